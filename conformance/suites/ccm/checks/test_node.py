"""What the binary does to a Node, from its registration to its deletion."""

import time
from collections.abc import Callable

from conformance.cloud.client import Cloud, FaultKind
from conformance.core.findings import Blocked, Needs, require
from conformance.core.rule import MUST, RELEASE_0_2, SHOULD, Control, rule
from conformance.core.text import some
from conformance.core.waiting import Deadline, Deadlines, attempts, eventually
from conformance.suites.ccm import sources
from conformance.suites.ccm.blackbox.instances import BlackBoxInstances
from conformance.suites.ccm.features import (
    ADDRESSES,
    BY_NAME,
    FROM_OUTSIDE,
    INITIALIZING_FROM_OUTSIDE,
    KEEPS,
    LABELS,
    OF_NODES,
    OR_NO_LABELS,
)
from conformance.suites.ccm.flags import ADDRESS_SECONDS
from conformance.suites.ccm.objects.nodes import (
    BETA_LABELS,
    CLOUD_TAINT,
    SHUTDOWN_TAINT,
    STABLE_LABELS,
    Nodes,
    has_taint,
    taints_of,
)
from conformance.suites.ccm.watches import nodes as watches
from conformance.suites.ccm.world import CcmWorld
from conformance.world.cloud_features import API
from fakecloud.cluster.api import name_of

_OWN_TAINT = {"key": "example.com/dedicated", "value": "batch", "effect": "NoSchedule"}
_OWN_LABEL = {"example.com/team": "batch"}
_TWO_PASSES = Deadline("", 2.2 * ADDRESS_SECONDS, longest_pause=0.1)


@rule(
    "ccm.node.initialized",
    level=MUST,
    source=sources.SYNC_NODE,
    matters="Nothing is scheduled until the cloud taint goes, and other taints keep pods off a Node on purpose.",
    fix="Run the default node controller. In your own, set the ID and labels and remove that one taint, in one update.",
    when=OF_NODES,
    needs=[Control.LAUNCH],
    may_need=[BY_NAME, ADDRESSES],
    cases=INITIALIZING_FROM_OUTSIDE,
    faults=["clears-every-taint", "replaces-the-labels", "sets-no-addresses", "sets-no-id"],
)
def test_a_tainted_node_is_initialized(instances: BlackBoxInstances, nodes: Nodes, world: CcmWorld) -> None:
    """A Node with the cloud taint gets its provider ID and addresses, loses that taint, and keeps its other taints and
    labels.
    """
    instance = nodes.launch()
    provider_id = "" if world.has(BY_NAME) else instance.provider_id
    taints = [_OWN_TAINT, CLOUD_TAINT]
    node = nodes.register(instance.node_name, provider_id, taints=taints, metadata={"labels": _OWN_LABEL})

    member = instances.await_initialized(node, instance)

    require(member.metadata.provider_id, "the Node has no provider ID", expected="one, as the taint goes", got="none")
    left = ", ".join(each["key"] for each in taints_of(member.node)) or "no taint"
    require(has_taint(member.node, _OWN_TAINT), "another taint was removed", expected=_OWN_TAINT["key"], got=left)
    lost = node["metadata"]["labels"].keys() - member.node["metadata"].get("labels", {}).keys()
    message = "the kubelet's labels were removed"
    require(not lost, message, expected="all of them kept", got=f"no {', '.join(sorted(lost))}")
    if world.has(ADDRESSES):
        instances.await_addresses(member)


@rule(
    "ccm.node.label-keys",
    level=MUST,
    source=sources.interface("InstanceMetadata"),
    matters="Topology spread, volume affinity and node selectors use the stable keys.",
    fix="Set node.kubernetes.io/instance-type and topology.kubernetes.io/zone and /region, beside the beta labels.",
    when=[*OF_NODES, LABELS],
    needs=[Control.LAUNCH],
    cases=INITIALIZING_FROM_OUTSIDE,
    faults=["beta-labels-only"],
)
def test_the_stable_labels_are_set(
    instances: BlackBoxInstances, deadlines: Deadlines, note: Callable[[str], None]
) -> None:
    """A Node's instance type, zone and region, where the CCM reports them, are set under the stable label keys.

    The deprecated beta labels are optional.
    """
    [member] = instances.admit_new()
    if not (facts := [fact for fact in STABLE_LABELS if getattr(member.metadata, fact)]):
        raise Needs(why=f"it reports no type, zone or region; {OR_NO_LABELS}")

    def labelled() -> dict[str, str]:
        labels: dict[str, str] = instances.current(member.node)["metadata"]["labels"]
        for fact in facts:
            message = f"the {fact} has no stable label"
            require(
                labels.get(STABLE_LABELS[fact]), message, expected=STABLE_LABELS[fact], got=f"only {BETA_LABELS[fact]}"
            )
        return labels

    labels = eventually(deadlines.converge, labelled)
    if missing := [BETA_LABELS[fact] for fact in facts if BETA_LABELS[fact] not in labels]:
        note(f"it does not set the deprecated {', '.join(missing)}, which older volumes still select on")


@rule(
    "ccm.node.waits-for-cloud",
    level=MUST,
    source=sources.SYNC_NODE,
    matters="A Node is initialized only once. Let in early, it runs pods with no zone, type or provider ID for good.",
    fix="On an error, leave the taint and put the Node back in the queue.",
    when=[*OF_NODES, API],
    needs=[Control.LAUNCH, Control.FAULTS],
    cases=INITIALIZING_FROM_OUTSIDE,
    faults=["untaints-on-error", "gives-up-on-error"],
)
def test_a_node_waits_out_an_outage(instances: BlackBoxInstances, nodes: Nodes, cloud: Cloud) -> None:
    """A Node that registers while every cloud call fails keeps the cloud taint, and is initialized once calls work
    again.
    """
    instances.admit_new()
    nodes.clean_up()
    outage = cloud.inject(FaultKind.SERVER_ERROR)
    instance = nodes.launch()
    node = instances.register(instance)

    early = instances.initialized_despite(outage, node, instance)

    message = "a Node was initialized while every cloud call failed"
    require(early is None, message, expected="the cloud taint kept", got=f"no taint, and {early and early.metadata}")
    cloud.clear_fault()
    instances.await_initialized(node, instance)


@rule(
    "ccm.node.ready-kept",
    level=SHOULD,
    source=sources.MONITOR,
    matters="A kubelet that reports in is better evidence than the cloud's API. Deleting its Node evicts running pods.",
    fix="Leave a Ready Node alone, but for removing the shutdown taint.",
    when=OF_NODES,
    needs=[Control.LAUNCH, Control.TERMINATE],
    cases=FROM_OUTSIDE,
    faults=["deletes-ready-nodes", "shutdown-taint-stays"],
)
def test_a_ready_node_is_kept(instances: BlackBoxInstances, nodes: Nodes, cloud: Cloud, deadlines: Deadlines) -> None:
    """A Ready Node is kept even if its instance is terminated, and a Ready Node loses the shutdown taint."""
    orphan, restarted = instances.admit_new(2)

    cloud.terminate(orphan.instance)
    nodes.edit(restarted.node, "has the shutdown taint", spec={"taints": [SHUTDOWN_TAINT]})

    def untainted() -> None:
        holds = not has_taint(instances.current(restarted.node), SHUTDOWN_TAINT)
        require(holds, "a Ready Node keeps the shutdown taint", expected="the taint removed", got=SHUTDOWN_TAINT["key"])

    instances.throughout_a_pass(lambda: instances.require_present([orphan.node], "a Ready Node"))
    eventually(deadlines.converge, untainted)


@rule(
    "ccm.node.delete-keeps-instance",
    level=MUST,
    source=sources.NO_DELETE_METHOD,
    matters="People delete a Node to have its kubelet register afresh, and would lose the machine and its disks.",
    fix='Leave the instance alone, or declare node_deletion = "terminate".',
    when=[*OF_NODES, KEEPS],
    needs=[Control.LAUNCH, Control.TERMINATE],
    cases=FROM_OUTSIDE,
    extension=True,
    faults=["terminates-with-the-node"],
)
def test_deleting_a_node_keeps_its_instance(instances: BlackBoxInstances, nodes: Nodes, cloud: Cloud) -> None:
    """Under node_deletion = "keep", deleting a Node leaves its instance running."""
    [member] = instances.admit_new()
    instances.allow_for_finalizers([member], expected=False)

    nodes.delete(member.node)

    def running() -> None:
        found = cloud.find(member.instance.provider_id)
        state = found.state if found else "terminated"
        require(state in ("running", "pending"), "deleting a Node ended its instance", expected="running", got=state)

    for _ in range(2):
        instances.throughout_a_pass(running)


@rule(
    watches.UNTOUCHED,
    level=MUST,
    source=sources.SYNC_NODE,
    matters="Other controllers keep their state and taints on Nodes, and others' machines share the account.",
    fix="Patch only the fields that are yours, or update from the newest version. Stop and end no machine unasked.",
    when=OF_NODES,
    needs=[Control.LAUNCH, Control.TERMINATE],
    cases=FROM_OUTSIDE,
    faults=["untainting-clears-every-taint", "ends-machines-with-no-node"],
    watched=True,
    added=RELEASE_0_2,
)
def test_what_is_someone_elses_is_untouched(instances: BlackBoxInstances, nodes: Nodes, world: CcmWorld) -> None:
    """The CCM changes no label, annotation, taint, condition or spec field that someone else gave a Node, and stops or
    ends no machine unasked.

    This is judged after every check and trial. Here a Node is initialized and loses the shutdown taint, beside another
    cloud's Node and a machine that has no Node yet.
    """
    nodes.launch()
    nodes.register("hybrid-node", "othercloud://rack-7/machine-42", taints=[_OWN_TAINT])
    [member] = instances.admit_new()

    spec = {"unschedulable": True, "taints": [_OWN_TAINT, SHUTDOWN_TAINT]}
    nodes.edit(member.node, "is cordoned, and has the shutdown taint", spec=spec, metadata={"labels": _OWN_LABEL})

    instances.throughout_a_pass(lambda: watches.require_untouched(world))
    if not world.history.of(member.node):
        raise Blocked("this needs a watch of Nodes", got="the API server sent no version of them")


@rule(
    watches.AT_REST,
    level=SHOULD,
    source=sources.node("nodeAddressesChangeDetected"),
    matters="Each change of a Node wakes every watcher in the cluster, and each write uses up the cloud's rate limit.",
    fix="Write only what differs, put no time or counter on a Node, and give addresses in one order.",
    when=OF_NODES,
    needs=[Control.LAUNCH, Control.TERMINATE],
    may_need=[Control.ADD_ADDRESS, Control.STATE, Control.FAULTS],
    cases=FROM_OUTSIDE,
    faults=["stamps-each-pass", "tags-on-each-lookup"],
    watched=True,
    added=RELEASE_0_2,
)
def test_nothing_is_written_at_rest(instances: BlackBoxInstances, nodes: Nodes, cloud: Cloud, world: CcmWorld) -> None:
    """While nothing changes, the CCM changes no Node and writes nothing to the cloud.

    One Node has several addresses, one is not Ready, and one's instance is stopped. After every check and trial, no
    Node may have gone back and forth between states.
    """
    instance = nodes.launch(dual_stack=True)
    if cloud.offers(Control.ADD_ADDRESS):
        instance = cloud.change_address(instance, Control.ADD_ADDRESS)
    members = _, silent, stopped = instances.admit(instance, nodes.launch(), nodes.launch())
    if cloud.offers(Control.STATE):
        cloud.set_state(stopped.instance, "stopped")
    for member in (silent, stopped):
        nodes.set_ready(member.node, False)
    instances.throughout_a_pass(lambda: None)

    def at_rest() -> None:
        began = time.monotonic()
        before = [instances.current(each.node) for each in members]
        for _ in attempts(_TWO_PASSES):
            writes = cloud.calls(began, writes=True) if cloud.offers(Control.FAULTS) else []
            require(not writes, "it keeps writing to the cloud", expected="no writes", got=some(writes))
        for old in before:
            now = instances.current(old)
            changes = watches.differences(watches.state_of(old), watches.state_of(now)).values()
            got = some(changes, separator="\n") or "a new resourceVersion"
            holds = now["metadata"]["resourceVersion"] == old["metadata"]["resourceVersion"]
            require(holds, f"it keeps changing the Node {name_of(old)}", expected="no change", got=got)

    eventually(world.deadlines.converge, at_rest)
