"""Besides what is missing, these rules look for what is extra or has changed. Other checks can fail them too."""

from dataclasses import replace

from conformance.core.findings import Needs, require
from conformance.core.rule import RELEASE_0_2, SHOULD, Control, rule
from conformance.core.text import count, some
from conformance.core.waiting import eventually
from conformance.suites.ccm import sources
from conformance.suites.ccm.features import (
    BACKENDS,
    BALANCER_LIST,
    BRIDGE,
    ELSEWHERE,
    ENSURE,
    ENSURING,
    LB,
    OF_BALANCERS,
    ONE_WAY,
)
from conformance.suites.ccm.objects.services import OTHER_NAMESPACE, Services
from conformance.suites.ccm.observe.load_balancers import LoadBalancers
from conformance.suites.ccm.shapes import catalogue
from conformance.suites.ccm.shapes.edits import Comparisons
from conformance.suites.ccm.shapes.lineup import Lineup
from conformance.suites.ccm.target import INTERFACE
from conformance.suites.ccm.watches.load_balancers import AT_REST, LEAVES_NOTHING, NOTHING_INHERITED, OTHERS_UNTOUCHED
from conformance.suites.ccm.world import CcmWorld

_BASICS = (BACKENDS, Control.LOAD_BALANCERS)
_HANDED_OVER = "ccm.lb.handed-over"


@rule(
    OTHERS_UNTOUCHED,
    level=SHOULD,
    source=sources.interface("LoadBalancer.EnsureLoadBalancerDeleted"),
    matters="Work on one Service cuts the traffic of another, perhaps in another cluster, and nothing mends that.",
    fix="Change and delete only what carries this Service's UID. In a shared firewall, leave other rules as they are.",
    when=OF_BALANCERS,
    needs=_BASICS,
    cases=ONE_WAY,
    faults=["clears-the-shared-firewall", "probe-set-on-every-group"],
    watched=True,
    added=RELEASE_0_2,
)
def test_work_on_one_service_changes_no_other(lineup: Lineup) -> None:
    """Creating, editing and deleting a Service changes nothing in the load balancer of another Service, or of another
    cluster.

    The other Service has the same name, in another namespace. A built-in cloud holds another cluster's load balancer,
    with its rules in the Nodes' firewall, through every check and trial that makes a load balancer.
    """
    name = lineup.plain.service["metadata"]["name"]

    namesake = lineup.make(replace(catalogue.RICH, name=name, namespace=OTHER_NAMESPACE))
    lineup.change(namesake, catalogue.PLAIN)
    lineup.sync(namesake)
    lineup.delete(namesake)


@rule(
    NOTHING_INHERITED,
    level=SHOULD,
    source=sources.service("processServiceCreateOrUpdate"),
    matters="A Service gets the ports, ranges or settings of another, or the address of one that is gone.",
    fix="Key caches by the Service's UID, and copy shared defaults before you change them.",
    when=OF_BALANCERS,
    needs=_BASICS,
    cases=ONE_WAY,
    faults=["ranges-remembered-by-name"],
    watched=True,
    added=RELEASE_0_2,
)
def test_a_service_gets_nothing_of_another(lineup: Lineup, comparisons: Comparisons) -> None:
    """A Service's load balancer inherits nothing from other Services, whether they have its name in another namespace,
    had its name before, or were served earlier.
    """
    other = lineup.make(catalogue.RICH)
    name = other.service["metadata"]["name"]

    comparisons.require_plain(name, OTHER_NAMESPACE, "beside a namesake")
    lineup.delete(other)
    comparisons.require_plain(name, "default", "under the name of a deleted one")


@rule(
    "ccm.lb.name-reused",
    level=SHOULD,
    source=sources.service("processServiceCreateOrUpdate"),
    matters="After a restore from a backup, or a finalizer that was removed by hand, a Service is shown as served by a "
    "load balancer that has another's ports, node ports and ranges.",
    fix="Find a load balancer by the Service's UID. If you go by its name, bring all of what you find up to date, or "
    "return an error.",
    when=OF_BALANCERS,
    needs=_BASICS,
    cases={INTERFACE: [BRIDGE, ENSURE]},
    faults=["takes-over-as-it-is"],
    added=RELEASE_0_2,
)
def test_a_new_service_may_take_an_old_name(lineup: Lineup, comparisons: Comparisons, world: CcmWorld) -> None:
    """A new Service with the name of an old one, whose load balancer was never deleted, is served like any new Service
    or is visibly refused.

    The CCM may take the old load balancer over, or leave it and make another.
    """
    if not world.target.cloud.backend.disposable:
        raise Needs(why="it would leave a load balancer in a cloud that is not ours")
    old = lineup.make(catalogue.RICH)
    if old.error or old.unjudged:
        raise Needs(why=f"a Service with {old.shape.words} is not served")
    world.check.mark_dirty()

    new = lineup.replace_unseen(old, catalogue.PLAIN)

    def alike() -> None:
        if refusal := lineup.refusal(new):
            lineup.note(f"it refuses the new Service: {refusal}")
        else:
            message = "a Service with the name of one that was never cleaned up is not served like any other"
            comparisons.require_like(new, comparisons.usual, message)

    lineup.confirm(alike)


@rule(
    LEAVES_NOTHING,
    level=SHOULD,
    source=sources.interface("LoadBalancer.EnsureLoadBalancerDeleted"),
    matters="The resources that only some Services get are leaked, or a Service that was refused can never be deleted.",
    fix="Find the parts in the cloud, by the Service's UID. Its spec may be invalid, or not the one that you served.",
    when=OF_BALANCERS,
    needs=(*_BASICS, Control.PARTS),
    cases=ONE_WAY,
    faults=["deletes-one-target-group"],
    watched=True,
    added=RELEASE_0_2,
)
def test_no_shape_leaves_a_part(lineup: Lineup, world: CcmWorld) -> None:
    """Any Service, served or refused, can be deleted and leaves no cloud resource behind, even just after an edit that
    the CCM has not seen.
    """
    subject = lineup.make(catalogue.RICH)

    if catalogue.is_editable(subject.shape, world.target):
        lineup.change(subject, replace(catalogue.PLAIN, words=f"{subject.shape.words} until a moment before"))
    lineup.delete(subject)


@rule(
    _HANDED_OVER,
    level=SHOULD,
    source=sources.interface("LoadBalancer"),
    matters="The other controller makes a load balancer of its own, and yours is paid for and open for ever.",
    fix="Have GetLoadBalancer and EnsureLoadBalancerDeleted find what you made, whoever serves the Service by now.",
    when=[*OF_BALANCERS, ELSEWHERE],
    needs=(*_BASICS, Control.PARTS),
    cases={INTERFACE: [BRIDGE, ENSURE]},
    faults=["elsewhere-is-absent"],
    watched=True,
    added=RELEASE_0_2,
)
def test_a_service_that_changed_hands_leaves_no_part(lineup: Lineup, world: CcmWorld) -> None:
    """A load balancer is deleted with its Service, even if ccm.elsewhere_annotations have since handed that Service to
    another controller.
    """
    annotations = world.table.elsewhere_annotations
    handed_over = catalogue.Shape("annotations that hand it to another controller", annotations=annotations)
    if not catalogue.is_editable(handed_over, world.target):
        raise Needs(why="ccm.fixed_at_creation has one of ccm.elsewhere_annotations")

    lineup.change(lineup.plain, handed_over)
    lineup.sync(lineup.plain)

    lineup.delete(lineup.plain, _HANDED_OVER)


@rule(
    AT_REST,
    level=SHOULD,
    source=sources.interface("LoadBalancer.EnsureLoadBalancer"),
    matters="A part that is made anew drops its connections at every restart. A loop of writes uses up the rate limit.",
    fix="Compare as the cloud spells things before you write, and put nothing on the Service that changes each time.",
    when=[LB],
    needs=[BACKENDS, BALANCER_LIST],
    cases=ENSURING,
    faults=["listeners-made-anew", "stamps-the-service"],
    watched=True,
    added=RELEASE_0_2,
)
def test_nothing_changes_at_rest(lineup: Lineup, balancers: LoadBalancers, services: Services, world: CcmWorld) -> None:
    """A repeated EnsureLoadBalancer changes and replaces no part of a load balancer, and the CCM stops writing once its
    Services are served.

    A repeated call may write what is already so. In the black-box case, a second must pass with no write to the cloud
    or to a Service.
    """
    lineup.require_repeatable(lineup.plain)

    def rests() -> None:
        writes = balancers.writes_at_rest(lineup.plain.service)
        got = f"{count(len(writes), 'write')}: {some(dict.fromkeys(writes))}"
        require(not writes, "it keeps writing for a Service that is served", expected="no write", got=got)

    eventually(world.deadlines.converge, rests)
