"""Whether an instance exists. The lifecycle controller deletes a Node that is not Ready on one (false, nil)."""

from conformance.cloud.client import Cloud, FaultKind
from conformance.core.findings import given, require
from conformance.core.rule import MUST, RELEASE_0_2, SHOULD, Control, rule
from conformance.core.waiting import Deadlines, attempts, eventually
from conformance.suites.ccm import sources
from conformance.suites.ccm.blackbox.instances import BlackBoxInstances
from conformance.suites.ccm.features import (
    ADDRESSES,
    BOTH_WAYS,
    BY_NAME,
    FROM_OUTSIDE,
    OF_NODES,
    SMALL_PAGES,
    THROUGH_THE_BRIDGE,
    V1,
)
from conformance.suites.ccm.interface.client import NOT_FOUND, Provider
from conformance.suites.ccm.objects.nodes import SHUTDOWN_TAINT, Nodes
from conformance.suites.ccm.observe.instances import Instances
from conformance.suites.ccm.target import INTERFACE
from conformance.suites.ccm.world import CcmWorld
from conformance.world.cloud_features import API, PAGES
from fakecloud.cluster.api import name_of

_BASICS = [Control.LAUNCH, Control.TERMINATE]


def _given_that_not_all_are_gone(instances: Instances) -> None:
    """A stub's (false, nil) is right about a dead instance by accident."""
    [alive] = instances.admit_new()
    with given("a live instance's Node to be kept", rule="ccm.instances.running-exists"):
        instances.require_kept([alive.node], "the Node of a running instance", may_fail=True)


@rule(
    "ccm.instances.running-exists",
    level=MUST,
    source=sources.MONITOR,
    matters="A live Node is deleted, with its pods, as soon as it misses a heartbeat.",
    fix="Look the instance up by its ID, or follow the list to its last page.",
    when=OF_NODES,
    needs=_BASICS,
    may_need=[SMALL_PAGES, PAGES],
    cases=BOTH_WAYS,
    faults=["first-page-only"],
)
def test_running_instances_exist(instances: Instances, cloud: Cloud, world: CcmWorld) -> None:
    """InstanceExists returns true for every running instance, whichever page of the cloud's list the instance is on.

    The cloud is made to answer in pages of one. If it has pages and its control has no SetPageSize, the rule can fail
    but not pass.
    """
    members = instances.admit_new(3)
    if cloud.offers(Control.PAGE_SIZE):
        cloud.set_page_size(1)

    instances.require_kept([each.node for each in members], "the Node of a running instance")
    world.require(SMALL_PAGES)


@rule(
    "ccm.instances.new-exists",
    level=SHOULD,
    source=sources.MONITOR,
    matters="A joining Node is not Ready yet, so it is deleted, and its kubelet does not register it again.",
    fix="On a cache miss, ask the cloud before you say that the instance is gone.",
    when=OF_NODES,
    needs=_BASICS,
    cases=BOTH_WAYS,
    faults=["trusts-a-cache-miss"],
)
def test_a_new_instance_exists_at_once(instances: Instances, nodes: Nodes, cloud: Cloud) -> None:
    """InstanceExists does not return (false, nil) for an instance that was launched just after a lookup."""
    [earlier] = instances.admit_new()
    cloud.terminate(earlier.instance)
    with given("a dead instance to be noticed", rule="ccm.instances.gone-not-exists"):  # This fills any cache.
        instances.require_gone(earlier.node, "a Node whose instance is terminated")

    instance = nodes.launch()
    node = nodes.register(instance.node_name, instance.provider_id, ready=False)

    instances.require_kept([node], "the Node of an instance that has just been launched", may_fail=True)


@rule(
    "ccm.instances.stopped-still-exists",
    level=MUST,
    source=sources.interface("Instances.InstanceExistsByProviderID"),
    matters="Stopping or rebooting a machine deletes its Node, with its labels and pods.",
    fix="Do not filter on the running state. Only a terminated or unknown instance is gone.",
    when=OF_NODES,
    needs=[*_BASICS, Control.STATE],
    cases=BOTH_WAYS,
    faults=["only-running-exists", "stopping-is-gone"],
)
def test_a_stopped_instance_still_exists(instances: Instances, cloud: Cloud) -> None:
    """InstanceExists returns true for an instance that is stopped, stopping or pending."""
    members = instances.admit_new(3)

    for member, state in zip(members, ("stopped", "stopping", "pending"), strict=True):
        cloud.set_state(member.instance, state)

    what = "the Node of an instance that is stopped, stopping or pending"
    instances.require_kept([each.node for each in members], what)


@rule(
    "ccm.instances.gone-not-exists",
    level=MUST,
    source=sources.MONITOR,
    matters="On any error, InstanceNotFound included, the dead Node stays, and so do its pods and volume attachments.",
    fix="Return (false, nil), both for a terminated instance and for an ID that the cloud no longer knows.",
    when=OF_NODES,
    needs=_BASICS,
    cases=BOTH_WAYS,
    faults=["gone-is-an-error", "terminated-still-exists"],
)
def test_a_gone_instance_does_not_exist(instances: Instances, cloud: Cloud) -> None:
    """InstanceExists returns (false, nil) for a terminated instance, and for a well-formed ID unknown to the cloud."""
    terminated, forgotten = instances.admit_new(2)

    cloud.terminate(terminated.instance)
    instances.require_gone(terminated.node, "a Node whose instance is terminated")

    if cloud.offers(Control.FORGET):
        cloud.forget(forgotten.instance)
        instances.require_gone(forgotten.node, "a Node whose instance is no longer known")
    _given_that_not_all_are_gone(instances)


@rule(
    "ccm.instances.gone-by-name",
    level=SHOULD,
    source=sources.MONITOR,
    matters="A machine that dies before it is initialized leaves a Node that nothing ever removes.",
    fix="When the lookup by name finds nothing, return (false, nil) and not InstanceNotFound.",
    when=[*OF_NODES, BY_NAME],
    needs=_BASICS,
    cases=BOTH_WAYS,
    faults=["unknown-name-is-an-error"],
)
def test_a_gone_instance_without_an_id_does_not_exist(instances: Instances, nodes: Nodes, cloud: Cloud) -> None:
    """InstanceExists returns (false, nil) for a Node with no provider ID whose name matches no instance."""
    instance = nodes.launch()
    cloud.terminate(instance)

    node = nodes.register(instance.node_name, ready=False)

    instances.require_gone(node, "a Node with no provider ID and no instance")
    _given_that_not_all_are_gone(instances)


@rule(
    "ccm.instances.error-is-not-gone",
    level=MUST,
    source=sources.MONITOR,
    matters="One expired credential or one outage deletes every Node that is not Ready.",
    fix='Return the error. Only the cloud\'s own "not found" means that the instance is gone.',
    when=[*OF_NODES, API],
    needs=[*_BASICS, Control.FAULTS],
    may_need=[BY_NAME],
    cases=BOTH_WAYS,
    faults=["refusal-is-gone", "failed-name-lookup-is-gone", "throttling-is-gone"],
)
def test_a_failed_call_is_not_absence(instances: Instances, nodes: Nodes, cloud: Cloud, world: CcmWorld) -> None:
    """InstanceExists never returns (false, nil) because a cloud call failed.

    Calls first fail with a server error. They are then refused, for a Node with no provider ID too, and then throttled.
    """
    nameless = nodes.launch()
    [member] = instances.admit_new()
    kept = [member.node]

    for kind in (FaultKind.SERVER_ERROR, FaultKind.REFUSED):
        instances.require_kept_during(cloud.inject(kind), kept, f"with calls failing ({kind}), a live instance's Node")
    if world.has(BY_NAME):
        outage = cloud.inject(FaultKind.REFUSED)
        kept.append(nodes.register(nameless.node_name, taints=(), ready=False))
        what = "with calls failing, a live instance's Node that has no provider ID"
        instances.require_kept_during(outage, kept, what)
    cloud.clear_fault()

    instances.require_kept(kept, "after an outage, a live instance's Node", may_fail=True)
    # Throttling comes last, because a provider may rightly slow all its calls down for minutes afterwards.
    outage = cloud.inject(FaultKind.THROTTLED)
    instances.require_kept_during(outage, kept[:1], "with calls throttled, a live instance's Node")


@rule(
    "ccm.instances.foreign-not-gone",
    level=SHOULD,
    source=sources.MONITOR,
    matters="In a hybrid cluster, another cloud's Node is deleted whenever it misses a heartbeat.",
    fix="Return an error, or true, for a provider ID that you cannot parse.",
    when=OF_NODES,
    needs=_BASICS,
    cases=BOTH_WAYS,
    faults=["bad-id-is-gone"],
)
def test_another_clouds_id_is_not_gone(instances: Instances, nodes: Nodes) -> None:
    """InstanceExists does not return (false, nil) for a Node with another cloud's provider ID."""
    node = nodes.register("hybrid-node", "othercloud://rack-7/machine-42", taints=())

    instances.require_kept([node], "the Node of another cloud", may_fail=True)


@rule(
    "ccm.instances.id-beats-name",
    level=SHOULD,
    source=sources.interface("InstancesV2.InstanceMetadata"),
    matters="Names are reused. The Node then gets another machine's addresses, and outlives its own.",
    fix="Use node.Spec.ProviderID whenever it is set, and the name only when it is empty.",
    when=OF_NODES,
    needs=_BASICS,
    may_need=[ADDRESSES],
    cases=BOTH_WAYS,
    faults=["name-first", "exists-falls-back-on-the-name"],
)
def test_the_id_wins_over_the_name(instances: Instances, nodes: Nodes, cloud: Cloud, world: CcmWorld) -> None:
    """A Node that has one instance's name and another's provider ID gets none of its namesake's addresses, and counts
    as gone once the instance with that ID is terminated.
    """
    namesake, own = nodes.launch(), nodes.launch()
    _given_that_not_all_are_gone(instances)

    renamed = own.model_copy(update={"node_name": namesake.node_name})
    member = instances.await_initialized(instances.register(renamed), renamed)

    ips = {each.address for each in namesake.addresses or [] if each.type.endswith("IP")}
    reported = instances.addresses(member) if world.has(ADDRESSES) else []
    wrong = [str(each) for each in reported if each.address in ips]
    got = f"{', '.join(wrong)}, of {namesake.provider_id}"
    require(not wrong, "the Node got its namesake's addresses", expected=f"those of {own.provider_id}", got=got)
    cloud.terminate(own)
    instances.require_gone(member.node, "a Node whose instance is terminated, while another has its name,")


@rule(
    "ccm.instances.v1-not-found",
    level=MUST,
    source=sources.interface("Instances.InstanceID"),
    matters="With any error but InstanceNotFound, a dead Node stays. With InstanceNotFound for a stopped instance, a "
    "live Node is deleted.",
    fix="Return cloudprovider.InstanceNotFound itself, unwrapped, and only if no instance has the name.",
    when=[*OF_NODES, V1, BY_NAME],
    needs=[*_BASICS, Control.STATE],
    cases=THROUGH_THE_BRIDGE,
    faults=["wraps-not-found", "stopped-has-no-id"],
)
def test_instance_id_says_not_found(
    provider: Provider, nodes: Nodes, cloud: Cloud, deadlines: Deadlines, world: CcmWorld
) -> None:
    """Instances.InstanceID returns InstanceNotFound for an absent instance, and never for a stopped one.

    Before cloud-provider v0.37 the lifecycle controller compares with ==, so a wrapped error fails. From then on it
    may be wrapped.
    """
    absent, stopped = nodes.launch(), nodes.launch()
    unknown, sleeping = nodes.register(absent.node_name), nodes.register(stopped.node_name)
    cloud.terminate(absent)
    cloud.set_state(stopped, "stopped")

    def not_found() -> None:
        answer = provider.provider_id(unknown)
        message = f"InstanceID {'wraps' if answer.wraps(NOT_FOUND) else 'does not return'} InstanceNotFound"
        require(provider.means_not_found(answer), message, expected="err == InstanceNotFound", got=str(answer))
        if not answer.is_bare(NOT_FOUND):
            world.check.trace.note("InstanceID wraps InstanceNotFound, which releases before cloud-provider v0.37 miss")

    eventually(deadlines.converge, not_found)
    for _ in attempts(world.settle):
        answer = provider.provider_id(sleeping)
    require(not answer.wraps(NOT_FOUND), "a stopped instance is not found", expected="its ID", got=str(answer))


@rule(
    "ccm.instances.joining-in-any-state",
    level=SHOULD,
    source=sources.MONITOR,
    matters="A machine that is starting, or is stopped before it is initialized, loses its Node or panics the CCM.",
    fix="Look a name up in every state but terminated, as you do an ID. Expect such an instance to lack addresses.",
    when=OF_NODES,
    needs=[*_BASICS, Control.STATE],
    may_need=[BY_NAME],
    cases=BOTH_WAYS,
    faults=["only-running-has-a-name"],
    added=RELEASE_0_2,
)
def test_a_joining_node_is_kept_in_any_state(
    case: str, instances: Instances, nodes: Nodes, cloud: Cloud, world: CcmWorld
) -> None:
    """A Node that is not initialized yet is kept while its instance is pending, stopping or stopped.

    With the feature by-name, the Node has no provider ID. InstanceMetadata is called too, and may return an error.
    """
    launched = {state: nodes.launch() for state in ("pending", "stopping", "stopped")}
    for state, instance in launched.items():
        cloud.set_state(instance, state)
    instances.admit_new()

    by_name = world.has(BY_NAME)
    joining = [
        nodes.register(each.node_name, "" if by_name else each.provider_id, ready=False) for each in launched.values()
    ]

    for node in joining if case == INTERFACE else []:
        world.provider.metadata(node)
    instances.require_kept(joining, "a joining Node whose instance is pending, stopping or stopped", may_fail=True)


@rule(
    "ccm.node.any-unready-deleted",
    level=SHOULD,
    source=sources.MONITOR,
    matters="A machine that dies while it is draining, starting or shutting down leaves a Node that nothing removes.",
    fix="Take every Node whose Ready condition is not True as not Ready, whatever its taints and other fields.",
    when=OF_NODES,
    needs=_BASICS,
    cases=FROM_OUTSIDE,
    faults=["only-unknown-is-unready"],
    added=RELEASE_0_2,
)
def test_a_dead_node_goes_however_it_is_unready(
    instances: BlackBoxInstances, nodes: Nodes, cloud: Cloud, deadlines: Deadlines
) -> None:
    """The Node of a terminated instance is deleted whether its Ready condition is False or missing, and even if it is
    cordoned and has the shutdown taint.
    """
    plain, *members = instances.admit_new(4)
    for member in (plain, *members):
        cloud.terminate(member.instance)
    with given("a dead instance to be noticed", rule="ccm.instances.gone-not-exists"):
        instances.require_gone(plain.node, "a Node whose instance is terminated")
    false, missing, drained = (each.node for each in members)

    nodes.edit(false, "has Ready=False", status={"conditions": [{"type": "Ready", "status": "False"}]})
    nodes.edit(missing, "has no conditions", status={"conditions": None})
    nodes.set_ready(nodes.edit(drained, "is cordoned", spec={"unschedulable": True, "taints": [SHUTDOWN_TAINT]}), False)

    def deleted() -> None:
        for node, what in ((false, "has Ready=False"), (missing, "has no Ready condition"), (drained, "is cordoned")):
            message = f"a dead instance's Node that {what} was not deleted"
            require(not nodes.read(node), message, expected="the Node deleted", got=f"{name_of(node)} is still there")

    eventually(deadlines.converge, deleted)
