"""Create launches an instance, and says which it is."""

from collections import Counter
from dataclasses import replace

from conformance.core.findings import given, require, require_none
from conformance.core.release import since
from conformance.core.rule import MUST, SHOULD, rule
from conformance.core.text import count
from conformance.core.waiting import Deadlines, eventually
from conformance.suites.karpenter import features, sources
from conformance.suites.karpenter.contract.generation import STATIC_POOLS
from conformance.suites.karpenter.core.launches import Core


@rule(
    "karpenter.create.provider-id",
    level=MUST,
    source=sources.SYNCED,
    matters="While any claim lacks a provider ID, Karpenter holds its state to be out of sync, and provisions nothing.",
    fix="Set Status.ProviderID on the returned NodeClaim. Until the ID is known, return an error: Karpenter retries.",
    needs=[features.LAUNCHES],
    faults=["no-provider-id"],
)
def test_success_carries_a_provider_id(core: Core) -> None:
    """A successful Create returns a NodeClaim with a provider ID."""
    claim, answer = core.create(core.menu().cheapest(types=3))

    require(claim.id, "Create succeeded without a provider ID", expected="Status.ProviderID to be set", got=str(answer))


@rule(
    "karpenter.create.distinct-ids",
    level=MUST,
    source=sources.REGISTRATION,
    matters="Claims with one provider ID share a node: its pods do not all fit, and deleting either claim ends it.",
    fix="Launch one instance for each claim. Look for state that calls share, and for IDs made from the time or the "
    "pool.",
    needs=[features.LAUNCHES],
    faults=["one-instance-a-pool", "shares-the-launch-in-flight"],
)
def test_claims_get_their_own_instances(core: Core, deadlines: Deadlines) -> None:
    """Create returns different provider IDs for NodeClaims that it is given at the same time."""
    choice = core.menu().cheapest(types=3)
    claims = [core.claim(choice) for _ in range(3)]

    def all_launched() -> None:
        core.attempt_together([claim for claim in claims if not claim.launched])
        require(all(claim.launched for claim in claims), "Create failed, as the trace shows")

    with given("three launches to succeed"):
        eventually(deadlines.converge.sparingly(), all_launched)
    with given("a provider ID from Create", rule="karpenter.create.provider-id"):
        require(all(claim.id for claim in claims), "Create returned none")

    shared = {each: count(times, "claim") for each, times in Counter(claim.id for claim in claims).items() if times > 1}
    require_none(shared, "provider ID", "given to several claims", expected="3 different provider IDs")


@rule(
    "karpenter.create.no-type-requirement",
    level=SHOULD,
    source=sources.TO_NODE_CLAIM,
    matters="The claims of a static NodePool name no instance type unless the pool does, so it never gets a node.",
    fix="Treat an absent instance-type requirement as allowing every type.",
    applies=since(STATIC_POOLS),
    needs=[features.LAUNCHES],
    faults=["demands-an-instance-type"],
)
def test_a_claim_need_not_name_a_type(core: Core) -> None:
    """Create succeeds for a NodeClaim with no instance-type requirement and no requests, as a static NodePool makes."""
    choice = core.menu().cheapest()
    core.create(choice)  # Otherwise a provider that launches nothing would be blamed for this.

    core.await_success(replace(choice, types=(), requests=()), "Create failed for a claim that names no instance type")
