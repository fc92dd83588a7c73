"""Delete, which core repeats until it returns NodeClaimNotFoundError."""

from collections.abc import Iterator
from functools import partial

from conformance.cloud.client import Cloud, FaultKind, Scope
from conformance.core.errors import SetupError
from conformance.core.findings import Breach, given, require
from conformance.core.release import since
from conformance.core.rule import MUST, SHOULD, Control, rule
from conformance.core.waiting import Deadlines, eventually
from conformance.suites.karpenter import features, sources
from conformance.suites.karpenter.client import Answer, Provider
from conformance.suites.karpenter.cloud.hold import Hold
from conformance.suites.karpenter.cloud.outage import Outages
from conformance.suites.karpenter.contract.generation import POLLS_DELETE
from conformance.suites.karpenter.core.claims import Claim
from conformance.suites.karpenter.core.launches import Core
from conformance.suites.karpenter.core.lookups import Lookups
from conformance.suites.karpenter.core.termination import Termination
from conformance.suites.karpenter.world import KarpenterWorld
from conformance.world import cloud_features

_REPEATS = 4


@rule(
    "karpenter.delete.terminates",
    level=MUST,
    source=sources.interface("CloudProvider.Delete"),
    matters="An instance that outlives its claim is paid for and forgotten. Ending another one is an outage.",
    fix="Terminate the instance that Status.ProviderID names, and only that one.",
    needs=[features.LAUNCHES, Control.INSTANCES],
    faults=["delete-does-nothing", "delete-takes-the-whole-pool", "repeated-delete-takes-another"],
)
def test_that_instance_goes_and_no_other(
    core: Core, termination: Termination, cloud: Cloud, deadlines: Deadlines
) -> None:
    """Delete terminates the NodeClaim's instance, and no other instance.

    The calls are those of the provider's own release of core: while the Node is terminating, and again once the Node is
    gone. Only the end state is judged.
    """
    choice = core.menu().one_offering()  # A provider may keep a group of instances for each offering.
    doomed, bystander = core.launch(choice), core.launch(choice)
    core.instance_of(doomed)
    core.instance_of(bystander)

    termination.finalize(doomed, gone=lambda: cloud.find(doomed.id) is None)

    termination.await_gone(doomed, deadlines.terminate)
    if not doomed.released:  # Core does not know that it is gone, and calls again.
        termination.finalize(doomed, gone=lambda: True)
    survivor = cloud.find(bystander.id)
    require(
        survivor and survivor.state != "terminating",
        f"deleting {doomed.id} also ended another claim's instance",
        expected=f"{bystander.id} to keep running",
        got=f"it is {survivor.state if survivor else 'gone'}",
    )


@rule(
    "karpenter.delete.not-found-when-gone",
    level=MUST,
    source=sources.interface("CloudProvider.Delete"),
    matters="Karpenter repeats Delete until it gets NodeClaimNotFoundError, so the claim and its node never go away.",
    fix="Return cloudprovider.NewNodeClaimNotFoundError once the instance is terminated, and wrap it only with %w.",
    needs=[features.LAUNCHES],
    cases={"deleted": [], "terminated": [Control.TERMINATE]},
    faults=["delete-returns-nil-for-ever", "delete-flattens-not-found"],
)
def test_delete_ends_in_not_found(
    case: str, provider: Provider, core: Core, lookups: Lookups, termination: Termination, deadlines: Deadlines
) -> None:
    """Delete returns NodeClaimNotFoundError once the NodeClaim's instance is gone.

    The instance is deleted through the provider, or terminated behind its back. Before 1.3, nil passes too.
    """
    claim = lookups.launch_found()
    if case == "terminated":
        termination.lose(claim)

    termination.finalize(claim)

    if provider.release < POLLS_DELETE or not claim.released:
        termination.confirm_gone(claim)
        eventually(deadlines.converge, partial(termination.require_deleted, claim))


def _deletes_while_held(world: KarpenterWorld, core: Core, claim: Claim) -> Iterator[Answer[None]]:
    """Yields answers to repeated calls while the instance cannot finish its shutdown. One that waits is the last."""
    core.instance_of(claim)
    hold = Hold(world)
    core.claims.begin_deletion(claim)
    for _ in range(_REPEATS):
        answer = hold.around(partial(world.provider.delete, core.claims.current(claim)))
        if not hold.lifted and world.check.cloud.find(claim.id) is None:
            raise SetupError("an instance finished terminating despite HoldTermination", hint="Fix the cloud control.")
        yield answer
        if hold.lifted:
            return
        world.provider.list()


@rule(
    "karpenter.delete.not-found-only-when-gone",
    level=MUST,
    source=sources.interface("CloudProvider.Delete"),
    matters="On NotFound Karpenter drops the claim and stops trying, so an instance that fails to terminate is leaked.",
    fix="Return nil while the instance is shutting down, and pass API errors on as they are.",
    needs=[features.LAUNCHES],
    cases={
        "slow-termination": [*features.SLOW_TERMINATION, since(POLLS_DELETE)],
        **dict.fromkeys(FaultKind, (*features.API_ERRORS, Control.INSTANCES)),
    },
    faults=[
        "not-found-at-once",
        "not-found-while-terminating",
        "delete-maps-errors-to-not-found",
        "not-found-if-terminate-fails",
    ],
)
def test_not_found_means_gone(
    case: str, world: KarpenterWorld, provider: Provider, core: Core, lookups: Lookups, cloud: Cloud, outages: Outages
) -> None:
    """Delete never returns NodeClaimNotFoundError while the instance exists, even if it is shutting down or the cloud's
    API fails.

    The API first fails only calls that change something, then every call. A Delete may wait for a slow shutdown, which
    is then let finish.
    """
    claim = lookups.launch_found()

    def answers() -> Iterator[Answer[None]]:
        if case == "slow-termination":
            yield from _deletes_while_held(world, core, claim)
            return
        core.instance_of(claim)
        core.claims.begin_deletion(claim)
        for scope in (Scope.WRITES, Scope.EVERY_CALL):
            yield from outages.answers(lambda: provider.delete(core.claims.current(claim)), FaultKind(case), scope)

    for answer in answers():
        if answer.not_found and (instance := cloud.find(claim.id)):
            message = f"Delete reported an instance as gone while it was {instance.state}"
            raise Breach(message, expected="nil, or any other error", got=answer.in_full)


@rule(
    "karpenter.delete.repeatable",
    level=SHOULD,
    source=sources.CLAIM_FINALIZER,
    matters="Karpenter calls Delete every 5 seconds. Errors make it back off, which delays the node's removal.",
    fix="Return nil for an instance that is already shutting down.",
    when=[cloud_features.SLOW_TERMINATION],
    needs=[features.LAUNCHES, Control.HOLD_TERMINATION, Control.INSTANCES],
    faults=["conflict-while-terminating"],
)
def test_delete_can_be_repeated(world: KarpenterWorld, core: Core, lookups: Lookups, cloud: Cloud) -> None:
    """While the instance is shutting down, repeated calls to Delete return nil, or Delete waits until it is gone.

    Before 1.3, NodeClaimNotFoundError passes too.
    """
    claim = lookups.launch_found()

    first, *repeats = _deletes_while_held(world, core, claim)

    for answer in repeats or [first]:
        if answer.not_found and (world.provider.release < POLLS_DELETE or cloud.find(claim.id) is None):
            continue
        with given("Delete not to report it as gone", rule="karpenter.delete.not-found-only-when-gone"):
            require(not answer.not_found, f"Delete returned {answer}")
        message = "Delete failed for an instance that is shutting down"
        require(not answer.error, message, expected="nil", got=answer.in_full)
