"""What Create returns."""

from conformance.core.findings import Breach, NotApplicable, require
from conformance.core.rule import MUST, rule
from conformance.core.waiting import Deadlines, attempts, overdue
from conformance.suites.karpenter import sources
from conformance.suites.karpenter.client import Typed
from conformance.suites.karpenter.core import Core
from conformance.suites.karpenter.node_class import NodeClass
from conformance.suites.karpenter.requirements import CAPACITY_TYPE, INSTANCE_TYPE, ON_DEMAND, SPOT, ZONE


@rule(
    "karpenter.create.provider-id",
    level=MUST,
    source=sources.SYNCED,
    matters="While any claim lacks a provider ID, Karpenter holds its state to be out of sync, and provisions nothing.",
    fix="Set Status.ProviderID on the returned NodeClaim. Until the ID is known, return an error: Karpenter retries.",
    faults=["no-provider-id"],
)
def test_success_carries_a_provider_id(core: Core) -> None:
    """A successful Create returns a NodeClaim with a provider ID."""
    claim, answer = core.create(core.menu().cheapest(types=3))

    require(claim.id, "Create succeeded without a provider ID", expected="Status.ProviderID to be set", got=str(answer))


@rule(
    "karpenter.create.resolved-labels",
    level=MUST,
    source=sources.interface("CloudProvider.Create"),
    matters="Karpenter finds a node's offering by these labels. Without them the node has no price, and drifts.",
    fix="Set the labels on the returned NodeClaim from the instance that was launched.",
    cases=[ON_DEMAND, SPOT],
    faults=["echoes-the-claim", "no-capacity-type-on-spot"],
)
def test_labels_say_what_was_launched(case: str, core: Core) -> None:
    """The returned labels give the instance type, the capacity type and the zone.

    The zone is needed only where every offering that could have been launched has one.
    """
    menu = core.menu()
    claim, _ = core.create(menu.cheapest(case, types=3))

    zoned = all(offering.zone for offering in claim.choice.offerings(menu.types))
    wanted = [INSTANCE_TYPE, CAPACITY_TYPE, *[ZONE] * zoned]
    missing = [key for key in wanted if not claim.labels.get(key)]
    require(
        not missing,
        f"Create's result has no {' or '.join(missing)} label",
        expected=", ".join(wanted),
        got=", ".join(sorted(claim.labels)),
    )


@rule(
    "karpenter.create.nodeclass-not-ready",
    level=MUST,
    source=sources.interface("NodeClassNotReadyError"),
    matters="On this error Karpenter deletes the claim and names the cause. On a plain one it retries for minutes.",
    fix="Check the Ready condition first, and return cloudprovider.NewNodeClassNotReadyError if it is False.",
    may_need=["karpenter.not_ready_patch"],
    faults=["plain-error-when-not-ready", "shortage-when-not-ready"],
)
def test_a_refusal_for_the_node_class_is_typed(core: Core, node_class: NodeClass, deadlines: Deadlines) -> None:
    """When Create refuses because the NodeClass has Ready=False, the error is NodeClassNotReadyError.

    The NodeClass is broken with the target's not_ready_patch. Without one, its status is written directly, which
    works unless a controller writes it back. The rule does not apply to a provider that launches regardless.
    """
    tries = core.keep_trying(core.menu().cheapest())
    node_class.make_unready()

    for _ in attempts(deadlines.converge.sparingly()):  # The provider's cache takes a moment to show the change.
        _, answer = next(tries)
        if answer.refusal is Typed.NOT_READY:
            return
        node_class.require_still_unready()

    if not answer.error:
        raise NotApplicable("Create launches whatever the NodeClass's Ready condition says")
    message = "Create did not report a NodeClass with Ready=False as NodeClassNotReadyError"
    raise overdue(Breach(message, expected=Typed.NOT_READY, got=answer.in_full), deadlines.converge)
