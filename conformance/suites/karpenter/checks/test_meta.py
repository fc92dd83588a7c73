"""What a provider says about itself, and its duty to make a NodeClass ready."""

from collections.abc import Iterator

from conformance.core.findings import require, require_none
from conformance.core.release import before, since
from conformance.core.rule import MUST, SHOULD, rule
from conformance.core.text import some
from conformance.suites.karpenter import features, sources
from conformance.suites.karpenter.client import Provider
from conformance.suites.karpenter.contract.generation import REPAIR_ACTIONS, REPAIR_POLICIES, V1
from conformance.suites.karpenter.node_class import NodeClass
from conformance.suites.karpenter.world import KarpenterWorld
from fakecloud.cluster.api import Object, reference

_STATUSES = ("True", "False", "Unknown")
_PASSING_CONDITIONS = ("Ready", "MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable")
"""A healthy node has these for a moment, as it starts or under load."""


@rule(
    "karpenter.meta.nodeclass-ready",
    level=MUST,
    source=sources.READINESS,
    matters="Karpenter uses a NodePool only while its NodeClass has Ready=True, so no node is ever launched.",
    fix="Run a controller that sets the NodeClass's Ready condition. If you have one, its output shows what stopped "
    "it.",
    applies=since(V1),
    faults=["no-ready-condition"],
)
def test_the_node_class_becomes_ready(node_class: NodeClass) -> None:
    """The target's NodeClass reaches Ready=True.

    It fails if there is no Ready condition at all, and that blocks the other rules. With Ready=False or Unknown the
    provider may be right about the NodeClass, so that is an error of the set-up.
    """
    node_class.await_ready()


@rule(
    "karpenter.meta.name",
    level=SHOULD,
    source=sources.interface("CloudProvider.Name"),
    matters="The name is the provider label of Karpenter's metrics, which turn blank or multiply.",
    fix="Return a constant from Name.",
    faults=["no-name", "name-changes"],
)
def test_the_name_is_a_constant(provider: Provider) -> None:
    """CloudProvider.Name returns a name that is not empty, and is the same on every call."""
    first, second = provider.name(), provider.name()

    require(first.strip(), "Name is empty", expected="a name", got=f'"{first}"')
    require(first == second, "Name changed between two calls", expected=f'"{first}"', got=f'"{second}"')


@rule(
    "karpenter.meta.node-classes",
    level=MUST,
    source=sources.interface("CloudProvider.GetSupportedNodeClasses"),
    matters="Karpenter ignores a NodePool whose NodeClass is of another kind, and panics on a nil entry.",
    fix="Return an empty object of each of your NodeClass types.",
    applies=since(V1),
    faults=["supports-no-node-class", "supports-a-nil-node-class"],
)
def test_the_node_class_is_supported(provider: Provider, node_class: NodeClass) -> None:
    """GetSupportedNodeClasses returns the kind of the target's NodeClass, and no nil entry."""
    supported = provider.node_classes()

    kinds = {each.kind for each in supported}
    got = some(map(str, supported)) or "an empty list"
    message = f"{node_class.kind} is not a supported NodeClass"
    require(node_class.kind in kinds, message, expected=node_class.kind, got=got)
    require(all(kinds), "GetSupportedNodeClasses has a nil entry", expected="no nil entry", got=got)


@rule(
    "karpenter.meta.node-class-gvks",
    level=SHOULD,
    source=sources.NODE_CLASS_WATCH,
    matters="Karpenter watches the listed kinds to notice drift at once, and cannot watch one that is not served.",
    fix="Return the group, version and kind under which your NodeClass is served.",
    applies=before(V1),
    faults=["wrong-node-class-version", "unserved-node-class"],
)
def test_the_node_class_gvk_is_listed(provider: Provider, node_class: NodeClass, world: KarpenterWorld) -> None:
    """GetSupportedNodeClasses has the GVK of the target's NodeClass, and only GVKs that the API server serves."""
    supported = provider.node_classes()
    wanted = f"{node_class.api_version} {node_class.kind}"

    got = some(map(str, supported)) or "an empty list"
    require(wanted in map(str, supported), "the NodeClass's GVK is not listed", expected=wanted, got=got)
    unserved = {
        str(each): "no CRD in karpenter.crds serves it"
        for each in supported
        if not (each.api_version and world.testbed.cluster.api.serves(reference(each.api_version, each.kind)))
    }
    require_none(unserved, "GVK", "that cannot be watched", expected="only kinds that are served")


def _problems(policy: Object, *, has_actions: bool) -> Iterator[str]:
    if not policy["ConditionType"]:
        yield "no ConditionType"
    if policy["ConditionStatus"] not in _STATUSES:
        yield "ConditionStatus is not True, False or Unknown"
    if (policy["ConditionType"], policy["ConditionStatus"]) == ("Ready", "True"):
        yield "it matches every healthy node"
    # Core's own validation, which came with actions, allows zero. That suits a notice such as a spot eviction's.
    must_wait = not has_actions and policy["ConditionType"] in _PASSING_CONDITIONS
    if policy["TolerationDuration"] < (1 if must_wait else 0):
        yield f"TolerationDuration is {policy['TolerationDuration'] / 1e9:g}s"
    if has_actions and policy["Action"] not in ("ReplaceNode", "RebootNode"):
        yield f'Action is "{policy["Action"]}"'
    if has_actions and not 0 <= policy["Priority"] <= 100:
        yield "Priority is not from 0 to 100"
    if has_actions and (policy["TerminationGracePeriod"] or 0) < 0:
        yield "TerminationGracePeriod is negative"


@rule(
    "karpenter.meta.repair-policies",
    level=SHOULD,
    source=sources.REPAIR,
    matters="With node repair on, a bad policy replaces healthy nodes, never matches, or stops Karpenter starting.",
    fix="Name an unhealthy condition, and how long to tolerate it. From 1.15 also set Action, and have one fallback.",
    applies=since(REPAIR_POLICIES),
    when=[features.REPAIR_POLICIES],
    faults=["repairs-ready-nodes", "repairs-at-once", "two-fallback-policies"],
)
def test_repair_policies_are_valid(provider: Provider) -> None:
    """Each policy that RepairPolicies returns has a condition type, a valid status and a toleration, and none matches
    Ready=True.

    Before 1.15 the toleration must be above zero if a healthy node can have the condition for a moment.
    From 1.15 each also needs a valid Action and Priority, and exactly one, which replaces the node, has no ReasonRegex.
    """
    policies = provider.repair_policies()
    has_actions = provider.release >= REPAIR_ACTIONS

    invalid = {
        f"[{index}] {each['ConditionType']}={each['ConditionStatus']}": problems
        for index, each in enumerate(policies)
        if (problems := ", ".join(_problems(each, has_actions=has_actions)))
    }

    claim = f"that core cannot use safely: {some(dict.fromkeys(invalid.values()), 2, '; ')}"
    require_none(invalid, "RepairPolicy value", claim, expected="a valid, unhealthy condition")
    if has_actions:
        fallbacks = [each["Action"] for each in policies if not each["ReasonRegex"]]
        require(
            fallbacks == ["ReplaceNode"],
            "the repair policies do not have one fallback that replaces the node",
            expected="one policy with no ReasonRegex, whose Action is ReplaceNode",
            got=some(fallbacks) or "none",
        )
