"""Get, for instances that run, that are gone, and that cannot be looked up."""

from collections.abc import Callable

from conformance.core.findings import Breach, given, require
from conformance.core.rule import MUST, Control, rule
from conformance.core.waiting import Deadlines, attempts, overdue
from conformance.suites.karpenter import sources
from conformance.suites.karpenter.client import Provider, Typed
from conformance.suites.karpenter.core import Core
from conformance.suites.karpenter.outage import Outages
from conformance.world.cloud import FaultKind


@rule(
    "karpenter.get.round-trip",
    level=MUST,
    source=sources.NODE_FINALIZER,
    matters="When Get says NotFound for a node that is not Ready, Karpenter removes the node without draining it.",
    fix="Parse provider IDs with the inverse of the function that formats them, and return the same ID.",
    faults=["get-finds-nothing", "get-returns-the-first-instance"],
)
def test_a_live_instance_is_found(core: Core) -> None:
    """Get finds each instance that Create launched, under the same provider ID."""
    claims = [core.launch(), core.launch()]

    for claim in claims:
        core.await_found(claim)


@rule(
    "karpenter.get.not-found",
    level=MUST,
    source=sources.NODE_FINALIZER,
    matters="On any other error Karpenter keeps the dead node's finalizer, so the node is stuck terminating.",
    fix="Return cloudprovider.NewNodeClaimNotFoundError, and wrap it only with %w.",
    cases={"deleted": [], "terminated": [Control.TERMINATE]},
    faults=["get-flattens-not-found"],
)
def test_a_gone_instance_is_not_found(
    case: str, provider: Provider, core: Core, deadlines: Deadlines, note: Callable[[str], None]
) -> None:
    """Get returns NodeClaimNotFoundError for an instance that is gone.

    It is deleted through the provider, or terminated behind its back. A stale success passes with a note: core then
    drains the node and learns the truth from Delete.
    """
    claim = core.launch_visible()
    if case == "terminated":
        core.lose(claim)
    else:
        with given("Delete to end in NotFound", rule="karpenter.delete.not-found-when-gone"):
            last = core.finalize(claim)
            require(last.not_found, f"Delete still returns {last.in_full}")

    for _ in attempts(deadlines.converge):
        answer = provider.get(claim.id)
        if answer.not_found:
            return
        provider.list()  # Some providers drop gone instances from their cache only here.

    if answer.error:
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
def test_an_api_error_is_not_absence(case: str, provider: Provider, core: Core, outages: Outages) -> None:
    """While the cloud's API fails, Get never returns NodeClaimNotFoundError for a live instance."""
    claim = core.launch_visible()

    for answer in outages.answers(lambda: provider.get(claim.id), FaultKind(case)):
        require(
            not answer.not_found,
            f"Get reported a running instance as gone while the API was failing ({case})",
            expected="the NodeClaim, or any other error",
            got=answer.in_full,
        )
