"""A load balancer depends on what its Service and the Nodes are now, and not on how they came to be so."""

from functools import partial

from conformance.core.rule import RELEASE_0_2, SHOULD, Control, rule
from conformance.suites.ccm import sources
from conformance.suites.ccm.features import (
    BACKENDS,
    BALANCER_LIST,
    BRIDGE,
    DUAL_STACK_CLUSTER,
    ENSURE,
    LB,
    OF_BALANCERS,
    ONE_WAY,
)
from conformance.suites.ccm.interface.load_balancers import InterfaceLoadBalancers
from conformance.suites.ccm.objects.nodes import Nodes
from conformance.suites.ccm.observe.load_balancers import LoadBalancers
from conformance.suites.ccm.shapes import catalogue
from conformance.suites.ccm.shapes.edits import Comparisons
from conformance.suites.ccm.shapes.lineup import Lineup
from conformance.suites.ccm.target import INTERFACE
from conformance.suites.ccm.world import CcmWorld
from conformance.world.cloud_features import MACHINES

_BASICS = (BACKENDS, Control.LOAD_BALANCERS)


@rule(
    "ccm.lb.edits-converge",
    level=SHOULD,
    source=sources.service("needsUpdate"),
    matters="Two Services with the same spec behave differently, and the only cure is to delete one and lose its "
    "address.",
    fix="Work out all that is wanted from the Service, defaults included, and compare every part with that. If a field "
    "cannot change, return an error, or list it in ccm.fixed_at_creation.",
    when=OF_BALANCERS,
    needs=_BASICS,
    cases=ONE_WAY,
    faults=["probe-never-set-back", "listener-added-before-removed"],
    added=RELEASE_0_2,
)
def test_an_edited_service_is_like_a_new_one(comparisons: Comparisons, world: CcmWorld) -> None:
    """After an edit of any Service field that the service controller reacts to, the load balancer is the same as for a
    Service created with that spec, or the edit is visibly refused.

    Each edit is made and undone. The Service's status is compared, with all that the cloud control shows. A write that
    the cloud keeps rejecting is no refusal, since the CCM serves both specs.
    """
    shapes = [
        each for each in catalogue.EDITS if each is not catalogue.PREFERS_DUAL_STACK or world.has(DUAL_STACK_CLUSTER)
    ]

    comparisons.leave_and_return()
    comparisons.go_round(shapes)

    comparisons.conclude()


@rule(
    "ccm.lb.annotations-converge",
    level=SHOULD,
    source=sources.service("needsUpdate"),
    matters="An annotation that is added does nothing, or one that is removed stays in force where nobody can see it.",
    fix="Apply annotations to a load balancer that exists too, and go back to the default for one that is absent. If "
    "one cannot change, return an error, or list it in ccm.fixed_at_creation.",
    when=OF_BALANCERS,
    needs=_BASICS,
    cases=ONE_WAY,
    faults=["annotation-never-undone"],
    added=RELEASE_0_2,
)
def test_annotations_come_and_go(comparisons: Comparisons, world: CcmWorld) -> None:
    """After a Service's annotations are added, removed or changed, the load balancer is the same as for a Service
    created with those annotations, or the edit is visibly refused.

    The annotations are upstream's one for source ranges, and each set in ccm.annotation_sets.
    """
    comparisons.go_round([catalogue.RANGES_BY_ANNOTATION, *catalogue.annotated(world.target)])

    comparisons.conclude()


@rule(
    "ccm.lb.update-keeps-shape",
    level=SHOULD,
    source=sources.interface("LoadBalancer.UpdateLoadBalancer"),
    matters="As Nodes are replaced, a port loses its backends, or they lose their probe, until the Service is edited.",
    fix="Have UpdateLoadBalancer and EnsureLoadBalancer share the code that reads the Service and sets the backends.",
    when=[*OF_BALANCERS, MACHINES],
    needs=_BASICS,
    cases=ONE_WAY,
    faults=["updates-the-first-port"],
    added=RELEASE_0_2,
)
def test_new_nodes_get_what_the_old_had(
    lineup: Lineup, comparisons: Comparisons, balancers: LoadBalancers, nodes: Nodes, world: CcmWorld
) -> None:
    """When UpdateLoadBalancer replaces a load balancer's Node with another, it changes nothing else of that load
    balancer.
    """
    [later] = balancers.launch(1)
    shapes = [catalogue.RICH, catalogue.MIXED, catalogue.AFFINITY, *catalogue.annotated(world.target)]
    subjects = [lineup.make(shape) for shape in shapes]
    before = {each: lineup.describe(each) for each in subjects if not (each.error or each.unjudged)}

    nodes.initialized(later)
    nodes.delete(balancers.first_node)
    lineup.members = [later]

    for subject, wanted in before.items():
        message = f"with another Node, the load balancer of a Service with {subject.shape.words} is not as it was"
        balancers.follow(subject.service, partial(comparisons.require_like, subject, wanted, message), nodes_only=True)


@rule(
    "ccm.lb.no-nodes",
    level=SHOULD,
    source=sources.service("ensureLoadBalancer"),
    matters="In a cluster that starts or scales from zero, a load balancer stays without traffic once Nodes have come.",
    fix="Treat an empty list of Nodes like any other, or return an error for it, so that you are called again.",
    when=[*OF_BALANCERS, MACHINES],
    needs=_BASICS,
    cases=ONE_WAY,
    faults=["no-listeners-without-nodes"],
    added=RELEASE_0_2,
)
def test_a_cluster_may_have_no_nodes(
    lineup: Lineup, comparisons: Comparisons, balancers: LoadBalancers, nodes: Nodes
) -> None:
    """A load balancer that has been through a time with no Nodes is the same as any other load balancer once a Node
    joins.

    One Service is there before the last Node leaves, and one is made after. Meanwhile the CCM may give an error, and
    may keep the last backend, as some do on purpose.
    """
    [later] = balancers.launch(1)
    old = lineup.plain

    nodes.delete(balancers.first_node)
    balancers.follow(old.service, lambda: None, nodes_only=True)
    lineup.forget_states()
    new = lineup.make(catalogue.PLAIN)
    lineup.forget_states()
    nodes.initialized(later)
    lineup.members = [later]

    for subject, which in ((old, "that lost its last Node"), (new, "that was made with no Nodes")):
        if lineup.error(subject):
            subject.service = balancers.prompt(subject.service)
            balancers.sync(subject.service, insist=True)
        message = f"a load balancer {which} is not like any other once a Node has joined"
        alike = partial(comparisons.require_like, subject, comparisons.usual, message)
        with lineup.going_on():
            balancers.follow(subject.service, alike, nodes_only=True)
    lineup.conclude()


@rule(
    "ccm.lb.update-before-ensure",
    level=SHOULD,
    source=sources.service("lockedUpdateLoadBalancerHosts"),
    matters="A change of the Nodes updates every Service, even one that is new or was refused. A panic ends the CCM.",
    fix="In UpdateLoadBalancer, return an error if there is no load balancer yet.",
    when=[LB],
    needs=[BACKENDS, BALANCER_LIST],
    cases={INTERFACE: [BRIDGE, ENSURE]},
    faults=["update-makes-a-bare-balancer"],
    added=RELEASE_0_2,
)
def test_update_may_come_first(lineup: Lineup, comparisons: Comparisons, balancers: InterfaceLoadBalancers) -> None:
    """UpdateLoadBalancer does not panic for a Service that has no load balancer yet, and EnsureLoadBalancer then serves
    that Service as usual.
    """
    subject = lineup.create(catalogue.PLAIN)

    balancers.call("UpdateLoadBalancer", subject.service)

    lineup.sync(subject, insist=True)
    message = "a Service that was updated before it was ensured is not served like any other"
    lineup.confirm(partial(comparisons.require_like, subject, comparisons.usual, message))
    lineup.delete(subject)
