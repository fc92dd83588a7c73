"""Lookups when the cloud answers in another form."""

from functools import partial

from conformance.cloud.client import Address, Cloud
from conformance.core.findings import Needs, given, require
from conformance.core.rule import MUST, RELEASE_0_2, SHOULD, Control, rule
from conformance.core.waiting import attempts, eventually
from conformance.explore.forms import LAGS, REORDERS, answering
from conformance.explore.lean import LeanSweep
from conformance.explore.sweep import Attempt, Caller
from conformance.suites.ccm import sources
from conformance.suites.ccm.features import ADDRESSES, BOTH_WAYS, INITIALIZING, OF_NODES
from conformance.suites.ccm.objects.nodes import Nodes
from conformance.suites.ccm.observe.instances import Instances, Member
from conformance.suites.ccm.observe.ways import instances_in
from conformance.suites.ccm.target import BLACK_BOX
from conformance.suites.ccm.world import CcmWorld
from conformance.world.cloud_features import API, SECOND_ADDRESS
from fakecloud.gateway.tap import FORMS, Injection


def _look_for_the_gone(world: CcmWorld, attempt: Attempt) -> None:
    cloud = world.check.cloud
    instance = world.nodes.launch(variant=0)
    node = world.nodes.initialized(instance)
    cloud.terminate(instance)
    with given("the cloud control's Terminate to end an instance"):
        message = f"{instance.provider_id} is still there"
        eventually(world.deadlines.terminate, lambda: require(not cloud.find(instance.provider_id), message))
    world.outlast_caches()
    require_gone = partial(instances_in(world).require_gone, node, "a Node whose instance is terminated")

    with attempt.at_risk():
        silent = world.nodes.set_ready(node, False)
        for _ in attempts(world.deadlines.converge):
            world.implementation.require_alive()
            if world.way == BLACK_BOX:
                done = attempt.felt or not world.nodes.read(node)
            else:
                world.provider.monitor(silent)
                world.provider.metadata(silent)  # The node controller asks for its addresses until it is deleted.
                done = bool(attempt.calls)
            if done:
                break
        if attempt.injection in FORMS:  # The cloud may answer so for ever.
            require_gone()
    attempt.patiently(require_gone)


@rule(
    "ccm.sweep.gone",
    level=MUST,
    source=sources.MONITOR,
    matters="A dead machine's Node stays for ever, or a panic takes every controller down each time it is looked at.",
    fix="Take a success that lacks the instance as its absence, and check each optional field for nil.",
    when=[*OF_NODES, API],
    needs=[Control.LAUNCH, Control.FAULTS, Control.TERMINATE],
    cases=BOTH_WAYS,
    faults=["empty-answer-is-an-error"],
    explores=True,
    added=RELEASE_0_2,
)
def test_a_gone_instance_is_gone_in_the_end(world: CcmWorld) -> None:
    """The Node of a terminated instance is deleted in the end, whichever error or form of answer the cloud gives about
    that instance.

    An injected error is temporary. Another form of answer is permanent, since a cloud may always answer that way.
    """
    caller = Caller.LOOP if world.way == BLACK_BOX else Caller.SUITE
    second = world.way == BLACK_BOX and world.table.bridged
    scenarios = {"": partial(_look_for_the_gone, world)}
    LeanSweep(world, scenarios, basis="ccm.instances.gone-not-exists", caller=caller, second=second).run()


@rule(
    "ccm.instances.shown-late",
    level=SHOULD,
    source=sources.SYNC_NODE,
    matters="A Node that registers before the cloud shows its machine stays tainted, or has no zone for good.",
    fix="Return an error for an instance that is not found, and remember that for no longer than ccm.settle.",
    when=[*OF_NODES, API, LAGS],
    needs=[Control.LAUNCH, Control.FAULTS],
    cases=INITIALIZING,
    faults=["not-found-is-remembered"],
    added=RELEASE_0_2,
)
def test_an_instance_that_is_shown_late_is_found(world: CcmWorld, instances: Instances, nodes: Nodes) -> None:
    """If the cloud's API does not show a new instance at first, its Node is still initialized, with nothing missing,
    once the API shows it.
    """
    [usual] = instances.admit(nodes.launch(variant=0))
    instance = nodes.launch(variant=0)
    early = None
    with answering(world, Injection.SHOWN_LATE, new=instance.provider_id) as tap:
        node = instances.register(instance)
        for _ in attempts(world.deadlines.converge):
            if world.way == BLACK_BOX:
                nodes.heartbeat(node)
                answered = not (nodes.read(node) or node)["spec"].get("taints")
            else:
                answered = bool(early := world.provider.metadata(node).value)
            if tap.hits or answered:
                break
    if not tap.hits:
        raise Needs(why="it makes no call in which this cloud shows an instance late")

    metadata = early or instances.await_initialized(node, instance).metadata

    lacking = sorted(usual.metadata.facts() - metadata.facts())
    message = f"a Node is initialized with no {' or '.join(lacking)}"
    require(not lacking, message, expected="an error, or everything", got=str(metadata))


@rule(
    "ccm.metadata.order-ignored",
    level=SHOULD,
    source=sources.node("updateNodeAddress"),
    matters="The first address of a type is the Node's IP, which then flaps whenever the cloud's order varies.",
    fix="Sort interfaces by their index, or by anything stable, instead of taking them as they are listed.",
    when=[*OF_NODES, API, ADDRESSES, SECOND_ADDRESS, REORDERS],
    needs=[Control.LAUNCH, Control.ADD_ADDRESS, Control.FAULTS],
    cases=INITIALIZING,
    faults=["interfaces-as-listed"],
    added=RELEASE_0_2,
)
def test_the_clouds_order_is_ignored(world: CcmWorld, instances: Instances, nodes: Nodes, cloud: Cloud) -> None:
    """A Node's first address of each type is the same in whatever order the cloud lists its interfaces."""

    def firsts(member: Member) -> dict[str, Address]:
        return {each.type: each for each in reversed(instances.addresses(member))}

    instance = cloud.change_address(nodes.launch(), Control.ADD_ADDRESS)
    [member] = instances.admit(instance)
    usual = firsts(member)

    with answering(world, Injection.REORDERED) as tap:
        world.outlast_caches()
        other = firsts(instances.ask_again(member))
    if not tap.hits:
        raise Needs(why="it reads no list that this cloud may give in another order")

    for kind in usual.keys() & other.keys():
        message = "the first address changed with the order of the cloud's answer"
        require(other[kind] == usual[kind], message, expected=str(usual[kind]), got=str(other[kind]))
