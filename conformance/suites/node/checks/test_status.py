"""What a Node offers the scheduler, and how it shows that it is alive."""

from decimal import Decimal

from conformance.core.findings import require_none
from conformance.core.rule import MUST, RELEASE_0_2, SHOULD, rule
from conformance.suites.node import features, sources
from conformance.suites.node.model import Node, age, show_amount
from conformance.suites.node.nodes import Nodes
from conformance.suites.node.world import NodeWorld

_BASIC = ("cpu", "memory", "pods")
_ROUNDING = Decimal("1e-6")
"""Allocatable may be off by this share of the capacity: a kubelet works out a percentage in single precision."""


@rule(
    "node.ready",
    level=MUST,
    source=sources.api("NodeReady"),
    matters="Until it is Ready, the Node keeps its not-ready taint, and autoscalers take it for a failed launch.",
    fix="Set the Ready condition to True, and set it again if the control plane has made it Unknown.",
    faults=["never-ready", "ready-only-once"],
)
def test_the_node_is_ready(world: NodeWorld, nodes: Nodes) -> None:
    """The Node reports Ready=True.

    An agent must also report it again after the control plane has marked it Unknown, as it does after any outage.
    """
    nodes.require_each(
        lambda node: not node.ready and node.readiness,
        "not Ready",
        expected="Ready=True",
        deadline=world.deadlines.ready,
    )
    if not world.table.read_only:
        nodes.mark_silent("the control plane misses some heartbeats")
        nodes.await_ready("the Node stayed Ready=Unknown")


@rule(
    "node.capacity",
    level=MUST,
    source=sources.setter("MachineInfo"),
    matters="The scheduler finds that nothing fits on a Node that lacks cpu, memory or pods.",
    fix="Report cpu, memory and pods in status.capacity.",
    faults=["no-pod-capacity"],
)
def test_capacity_is_positive(nodes: Nodes) -> None:
    """The Node's status.capacity for cpu, memory and pods is above zero."""
    nodes.require_each(
        lambda node: ", ".join(f"no {name}" for name in _BASIC if node.amounts("capacity").get(name, 0) <= 0),
        "with a capacity missing",
        expected="cpu, memory and pods above zero",
    )


@rule(
    "node.allocatable",
    level=MUST,
    source=sources.setter("MachineInfo"),
    matters="The scheduler fills a Node up to its allocatable, so too much starves the system and too little is waste.",
    fix="Subtract what is reserved, the hard eviction threshold and huge pages from the capacity.",
    may_need=[features.RESERVED],
    faults=["reserves-nothing", "allocatable-above-capacity"],
)
def test_allocatable_is_what_is_left(world: NodeWorld, nodes: Nodes) -> None:
    """The Node's status.allocatable is its capacity less reservations, the hard eviction threshold and huge pages.

    The Nodes of a cluster do not show their reservations, so theirs must only not exceed the capacity.
    """

    def wrong(node: Node) -> str:
        capacity, allocatable = node.amounts("capacity"), node.amounts("allocatable")
        huge = sum(value for name, value in capacity.items() if name.startswith("hugepages-"))
        bad = [name for name, value in allocatable.items() if name in capacity and value > capacity[name]]
        bad += [name for name in _BASIC if name in capacity and name not in allocatable]
        for name, reserved in world.intent.reserved.items():
            whole = capacity.get(name, Decimal(0))
            left = max(whole - reserved - (huge if name == "memory" else 0), Decimal(0))
            slack = whole * _ROUNDING + (world.intent.cpu_rounding if name == "cpu" else 0)
            if abs(allocatable.get(name, 0) - left) > slack:
                bad.append(name)
        told = node.status.get("allocatable", {}), node.status.get("capacity", {})
        said = (f"{name} {told[0].get(name, 'none')} of {told[1].get(name, 'none')}" for name in dict.fromkeys(bad))
        return "; ".join(said) if allocatable else "no allocatable"

    less = " and ".join(show_amount(name, value) for name, value in world.intent.reserved.items())
    expected = f"the capacity, less {less}" if less else "at most the capacity"
    nodes.require_each(wrong, "with a wrong allocatable", expected=expected)
    world.require(features.RESERVED)


@rule(
    "node.lease",
    level=SHOULD,
    source=sources.LEASE,
    matters="Without a Lease each heartbeat rewrites the whole Node, and one with no owner outlives the Node.",
    fix="Renew a Lease of the Node's name in kube-node-lease, with the Node as its owner.",
    faults=["no-lease", "unowned-lease", "lease-never-renewed"],
)
def test_the_node_holds_a_lease(world: NodeWorld, nodes: Nodes) -> None:
    """The Node holds a Lease of its own name in kube-node-lease, owns it and renews it.

    Among the Nodes of a cluster, a Lease that has not run out counts as renewed.
    """
    first_seen: dict[str, str | None] = {}

    def wrong(node: Node) -> str:
        if not (lease := nodes.lease(node)):
            return "no Lease"
        if (holder := lease["spec"].get("holderIdentity")) != node.name:
            return f"a Lease that is held by {holder or 'nobody'}"
        if node.uid not in [each["uid"] for each in lease["metadata"].get("ownerReferences") or []]:
            return "a Lease that this Node does not own"
        renewed = lease["spec"].get("renewTime")
        seconds = lease["spec"].get("leaseDurationSeconds", 0)
        current = world.table.read_only and renewed and age(renewed).total_seconds() < seconds
        if current or first_seen.setdefault(node.uid, renewed) != renewed:
            return ""
        return f"a Lease that was last renewed at {renewed}" if renewed else "a Lease with no renewTime"

    expected = "one that it holds, owns and renews"
    nodes.require_each(wrong, "without a live Lease of its own", expected=expected, deadline=world.deadlines.ready)


@rule(
    "node.others-kept",
    level=SHOULD,
    source=sources.status("tryUpdateNodeStatus"),
    matters="Problem detectors, network plugins and administrators write to the Node too. What they report or "
    "advertise would be lost at each heartbeat.",
    fix="Patch the fields that are yours, and conditions by their type, in place of whole maps and lists.",
    needs=[features.AGENT],
    faults=["replaces-all-conditions", "replaces-all-annotations"],
    added=RELEASE_0_2,
)
def test_what_others_wrote_is_kept(nodes: Nodes) -> None:
    """The node agent's status updates keep the labels, annotations, conditions and extended resources that others gave
    the Node.
    """
    key = "conformance.example.com/other"
    condition = {"type": "ConformanceProblem", "status": "False", "reason": "NoProblem"}

    node = nodes.after_a_status_update(
        "someone adds a label, an annotation, a condition and an extended resource",
        metadata={"labels": {key: "1"}, "annotations": {key: "1"}},
        status={"conditions": [condition], "capacity": {key: "1"}},
    )

    status = node.manifest["status"]
    kept = {
        f"the label {key}": node.labels.get(key) == "1",
        f"the annotation {key}": node.annotations.get(key) == "1",
        f"the condition {condition['type']}": any(condition.items() <= each.items() for each in status["conditions"]),
        f"the capacity {key}": status["capacity"].get(key) == "1",
    }
    lost = {what: "changed or removed" for what, is_kept in kept.items() if not is_kept}
    require_none(lost, "thing", "of someone else's lost in a status update", expected="each as it was")
