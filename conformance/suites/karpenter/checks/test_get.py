"""Get, for instances that run, that are gone, and that cannot be looked up."""

from conformance.cloud.client import FaultKind
from conformance.core.findings import Breach, Needs, require
from conformance.core.rule import MUST, RELEASE_0_2, SHOULD, Control, rule
from conformance.core.waiting import attempts, overdue
from conformance.suites.karpenter import features, sources
from conformance.suites.karpenter.client import CLOUD_COMMAND, Answer, Provider, Typed
from conformance.suites.karpenter.cloud.outage import Outages
from conformance.suites.karpenter.contract.generation import POLLS_GET
from conformance.suites.karpenter.core.claims import Claim
from conformance.suites.karpenter.core.launches import Core
from conformance.suites.karpenter.core.lookups import Lookups
from conformance.suites.karpenter.core.termination import Termination
from conformance.suites.karpenter.world import KarpenterWorld
from conformance.world import cloud_features
from fakecloud.cluster.api import Object


@rule(
    "karpenter.get.round-trip",
    level=MUST,
    source=sources.NODE_FINALIZER,
    matters="When Get says NotFound for a node that is not Ready, Karpenter removes the node without draining it.",
    fix="Parse provider IDs with the inverse of the function that formats them, and return the same ID.",
    needs=[features.LAUNCHES],
    faults=["get-finds-nothing", "get-returns-the-first-instance"],
)
def test_a_live_instance_is_found(core: Core, lookups: Lookups) -> None:
    """Get finds each instance that Create launched, under the same provider ID."""
    claims = [core.launch(), core.launch()]

    for claim in claims:
        lookups.await_found(claim)


def _gone(case: str, lookups: Lookups, termination: Termination) -> Claim:
    claim = lookups.launch_found()
    if case == "terminated":
        termination.lose(claim)
    else:
        termination.delete(claim)
    return claim


def _get_until_not_found(world: KarpenterWorld, claim: Claim) -> Answer[Object | None]:
    """Returns the last answer."""
    for _ in attempts(world.deadlines.converge):
        if (answer := world.provider.get(claim.id)).not_found:
            break
        world.provider.list()  # Some providers drop gone instances from their cache only here.
    return answer


@rule(
    "karpenter.get.not-found",
    level=MUST,
    source=sources.NODE_FINALIZER,
    matters="On any answer but NodeClaimNotFoundError, Karpenter may keep the dead node's finalizer, so the node is "
    "stuck terminating.",
    fix="Return cloudprovider.NewNodeClaimNotFoundError, and wrap it only with %w.",
    needs=[features.LAUNCHES],
    cases={"deleted": [], "terminated": [Control.TERMINATE]},
    may_need=[CLOUD_COMMAND],
    faults=["get-flattens-not-found", "get-caches-for-ever"],
)
def test_a_gone_instance_is_not_found(
    case: str, world: KarpenterWorld, lookups: Lookups, termination: Termination
) -> None:
    """Get returns NodeClaimNotFoundError for an instance that is gone.

    The instance is deleted through the provider, or terminated behind its back. A stale success fails from 1.0 to 1.2,
    where core polls Get to finish a deletion. Elsewhere core learns the truth from Delete, so the provider is restarted
    to empty its cache, and asked again.
    """
    claim = _gone(case, lookups, termination)
    may_be_stale = world.provider.release not in POLLS_GET

    answer = _get_until_not_found(world, claim)

    if may_be_stale and not answer.error:
        world.provider.empty_caches()
        answer = _get_until_not_found(world, claim)
        if not answer.error:
            raise Needs(why="Get never told of the instance's end, even after a restart, so it gave no error to judge")
    if not answer.not_found:
        message = "Get did not report a gone instance as NodeClaimNotFoundError"
        raise overdue(Breach(message, expected=Typed.NOT_FOUND, got=answer.in_full), world.deadlines.converge)


@rule(
    "karpenter.get.not-stale",
    level=SHOULD,
    source=sources.NODE_FINALIZER,
    matters="While Get still finds a dead node's instance, Karpenter tries to drain the node, which slows its removal.",
    fix="Drop an instance from Get's cache when List or Delete misses it. If it expires, set karpenter.settle.",
    needs=[features.LAUNCHES],
    cases={"deleted": [], "terminated": [Control.TERMINATE]},
    faults=["get-outlives-the-instance"],
    added=RELEASE_0_2,
)
def test_get_stops_finding_a_gone_instance(
    case: str, world: KarpenterWorld, lookups: Lookups, termination: Termination
) -> None:
    """Get stops returning an instance that is gone, without a restart of the provider.

    The instance is deleted through the provider, or terminated behind its back.
    """
    answer = _get_until_not_found(world, _gone(case, lookups, termination))

    if not answer.error:
        breach = Breach("Get still finds an instance that is gone", expected=Typed.NOT_FOUND, got=answer.in_full)
        raise overdue(breach, world.deadlines.converge)


@rule(
    "karpenter.get.outage-is-not-absence",
    level=MUST,
    source=sources.NODE_FINALIZER,
    matters="Karpenter takes NotFound as proof that the machine is gone, and removes its node without draining it.",
    fix="Return NodeClaimNotFoundError only for the API's own not-found answer, and pass every other error on.",
    when=[cloud_features.API],
    needs=[features.LAUNCHES, Control.FAULTS],
    cases=list(FaultKind),
    faults=["get-maps-errors-to-not-found", "failed-list-empties-the-cache"],
)
def test_an_api_error_is_not_absence(case: str, provider: Provider, lookups: Lookups, outages: Outages) -> None:
    """While the cloud's API fails, Get never returns NodeClaimNotFoundError for a live instance."""
    claim = lookups.launch_found()

    for answer in outages.answers(lambda: provider.get(claim.id), FaultKind(case)):
        require(
            not answer.not_found,
            f"Get reported a running instance as gone while the API was failing ({case})",
            expected="the NodeClaim, or any other error",
            got=answer.in_full,
        )
