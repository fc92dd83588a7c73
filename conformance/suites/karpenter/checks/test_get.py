"""Get, for instances that run, that are gone, and that cannot be looked up."""

from collections.abc import Callable

from conformance.core.findings import Breach, require
from conformance.core.rule import MUST, Control, rule
from conformance.core.waiting import Deadlines, attempts, overdue
from conformance.suites.karpenter import sources
from conformance.suites.karpenter.client import Provider, Typed
from conformance.suites.karpenter.core import Core
from conformance.suites.karpenter.generation import POLLS_GET
from conformance.suites.karpenter.lookups import Lookups
from conformance.suites.karpenter.outage import Outages
from conformance.suites.karpenter.termination import Termination
from conformance.world.cloud import FaultKind


@rule(
    "karpenter.get.round-trip",
    level=MUST,
    source=sources.NODE_FINALIZER,
    matters="When Get says NotFound for a node that is not Ready, Karpenter removes the node without draining it.",
    fix="Parse provider IDs with the inverse of the function that formats them, and return the same ID.",
    faults=["get-finds-nothing", "get-returns-the-first-instance"],
)
def test_a_live_instance_is_found(core: Core, lookups: Lookups) -> None:
    """Get finds each instance that Create launched, under the same provider ID."""
    claims = [core.launch(), core.launch()]

    for claim in claims:
        lookups.await_found(claim)


@rule(
    "karpenter.get.not-found",
    level=MUST,
    source=sources.NODE_FINALIZER,
    matters="On any other answer Karpenter may keep the dead node's finalizer, so the node is stuck terminating.",
    fix="Return cloudprovider.NewNodeClaimNotFoundError, and wrap it only with %w.",
    cases={"deleted": [], "terminated": [Control.TERMINATE]},
    faults=["get-flattens-not-found", "get-caches-for-ever"],
)
def test_a_gone_instance_is_not_found(
    case: str,
    provider: Provider,
    lookups: Lookups,
    termination: Termination,
    deadlines: Deadlines,
    note: Callable[[str], None],
) -> None:
    """Get returns NodeClaimNotFoundError for an instance that is gone.

    It is deleted through the provider, or terminated behind its back. A stale success fails from 1.0 to 1.2, where
    core polls Get to finish a deletion. Elsewhere it passes with a note, since core learns the truth from Delete.
    """
    claim = lookups.launch_found()
    if case == "terminated":
        termination.lose(claim)
    else:
        termination.delete(claim)

    for _ in attempts(deadlines.converge):
        answer = provider.get(claim.id)
        if answer.not_found:
            return
        provider.list()  # Some providers drop gone instances from their cache only here.

    if answer.error or provider.release in POLLS_GET:
        message = "Get did not report a gone instance as NodeClaimNotFoundError"
        raise overdue(Breach(message, expected=Typed.NOT_FOUND, got=answer.in_full), deadlines.converge)
    note(f"Get still succeeded {deadlines.converge} after the instance was gone, which slows the removal of dead nodes")


@rule(
    "karpenter.get.outage-is-not-absence",
    level=MUST,
    source=sources.NODE_FINALIZER,
    matters="Karpenter takes NotFound as proof that the machine is gone, and removes its node without draining it.",
    fix="Return NodeClaimNotFoundError only for the API's own not-found answer, and pass every other error on.",
    needs=[Control.FAULTS],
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
