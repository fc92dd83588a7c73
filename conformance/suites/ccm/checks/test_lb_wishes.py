"""What a Service's owner asks for in the provider's own words, or brings from the cloud."""

from collections.abc import Callable

from conformance.core.findings import Needs, require
from conformance.core.rule import RELEASE_0_2, SHOULD, Control, rule
from conformance.core.text import some
from conformance.suites.ccm import sources
from conformance.suites.ccm.features import BACKENDS, OF_BALANCERS, ONE_WAY, OWN_ANNOTATIONS
from conformance.suites.ccm.observe.load_balancers import LoadBalancers
from conformance.suites.ccm.shapes import catalogue
from conformance.suites.ccm.shapes.catalogue import PLAIN
from conformance.suites.ccm.shapes.edits import Comparisons
from conformance.suites.ccm.shapes.lineup import Lineup
from conformance.suites.ccm.world import CcmWorld
from fakecloud.clouds.operations import ADD_OWNERS_PART

_BASICS = (BACKENDS, Control.LOAD_BALANCERS)
_OWNERS_PARTS = "ccm.lb.owners-parts"


@rule(
    "ccm.lb.annotations-applied",
    level=SHOULD,
    source=sources.service("needsUpdate"),
    matters="The owner believes that a timeout, a probe or a restriction is in force, and nothing says otherwise.",
    fix="Pass the value on to the cloud, or return an error. If it is the default, list another in "
    "ccm.annotation_sets. If your fake cloud does not show it, add it to the load balancer's settings.",
    when=OF_BALANCERS,
    needs=(*_BASICS, OWN_ANNOTATIONS),
    cases=ONE_WAY,
    faults=["annotation-is-ignored"],
    added=RELEASE_0_2,
)
def test_each_annotation_has_an_effect(lineup: Lineup, comparisons: Comparisons, world: CcmWorld) -> None:
    """Each annotation in ccm.annotation_sets changes the load balancer or the Service's status, or is visibly refused.

    A Service with the whole set is compared with one that lacks only that annotation.
    """
    if not any(each.settings for each in lineup.look(lineup.plain).balancers):
        raise Needs("settings in LoadBalancers")

    judged = [comparisons.require_effects(shape) for shape in catalogue.annotated(world.target)]

    lineup.conclude()
    if not any(judged):
        raise Needs(why="every set of annotations was refused")


@rule(
    _OWNERS_PARTS,
    level=SHOULD,
    source=sources.interface("LoadBalancer.EnsureLoadBalancerDeleted"),
    matters="An address that is in DNS, or a firewall that others share, is lost for good. Or the one that it "
    "replaced is paid for and open for ever.",
    fix="Mark what you create, and delete only that. Delete it when it is replaced, or find it later by its mark.",
    when=OF_BALANCERS,
    needs=(*_BASICS, Control.PARTS),
    cases=ONE_WAY,
    faults=["deletes-the-owners-firewall", "replaced-firewall-stays"],
    watched=True,
    added=RELEASE_0_2,
)
def test_what_the_owner_brought_stays(
    lineup: Lineup, comparisons: Comparisons, balancers: LoadBalancers, world: CcmWorld, note: Callable[[str], None]
) -> None:
    """A firewall or an address that a Service's owner supplied outlives the Service, while the CCM's own one that it
    replaced is deleted.

    The Service names it from the start, or only after an edit, or only until one. The address goes in loadBalancerIP,
    and the firewall in each of ccm.firewall_annotations.
    """
    backend = world.testbed.cloud_side.backend
    if not (backend.disposable and ADD_OWNERS_PART in backend.operations):
        raise Needs(why="only a built-in cloud or a dialect can make a part for a Service's owner")
    used = False

    for kind, shape_with in catalogue.naming_a_part(world.target):
        earlier = balancers.parts()
        if not (name := backend.control(ADD_OWNERS_PART, kind)):
            continue
        theirs, shape = balancers.parts() - earlier, shape_with(name)
        world.check.trace.add("cloud", f"a Service's owner makes the {kind} {name}")
        edits = [(PLAIN, shape), (shape, PLAIN)] if catalogue.is_editable(shape, world.target) else []
        for first, then in [(shape, None), *edits]:
            subject = lineup.make(first)
            if not then and (subject.error or subject.unjudged or comparisons.is_like(subject, comparisons.usual)):
                note(f"it does not use {shape.words}: {lineup.refusal(subject) or 'nothing is changed by it'}")
                edits = []
            elif then:
                lineup.change(subject, then)
                lineup.sync(subject)
            else:
                used = True
            lineup.delete(subject, _OWNERS_PARTS)
            gone = sorted(map(str, theirs - balancers.parts()))
            story = f"a Service with {first.words}" + (f", and later {then.words}," if then else "")
            message = f"the owner's own {kind} is gone after {story} was deleted"
            require(not gone, message, expected="it is left alone", got=f"no {some(gone)}")
            if not edits:
                break

    if not used:
        raise Needs(why="it uses no address or firewall that this cloud can make for a Service's owner")
