"""Each operation, with each of its calls to the API server going wrong in each way."""

from functools import partial

from conformance.core.rule import MUST, RELEASE_0_2, SHOULD, Control, rule
from conformance.explore.api import OWN_CALLS, api_calls
from conformance.explore.sweep import Attempt
from conformance.suites.karpenter import features, scenarios, sources
from conformance.suites.karpenter.core.launches import Core
from conformance.suites.karpenter.core.lookups import Lookups
from conformance.suites.karpenter.core.termination import Termination
from conformance.suites.karpenter.world import KarpenterWorld
from conformance.world.api.rules import audited
from conformance.world.cloud_features import SLOW_TERMINATION

_LAUNCH = "karpenter.create.provider-id"
_GET = "karpenter.get.round-trip"


def _delete_at_once(world: KarpenterWorld, attempt: Attempt) -> None:
    """A machine that takes no time to end may be its Node, which goes only after Delete has said NotFound."""
    termination = Termination(world, core := Core(world))
    claim = Lookups(world, core).launch_found()
    core.claims.begin_deletion(claim)
    with attempt.at_risk():
        core.finalizer.ask(claim)
    with attempt.as_in("karpenter.delete.terminates"):
        attempt.patiently(lambda: termination.finalize(claim))
        termination.await_gone(claim, world.deadlines.terminate)


@rule(
    "karpenter.sweep.api-create",
    level=SHOULD,
    source=sources.LAUNCH,
    matters="An API server fails calls whenever it restarts or is busy. Each failure then costs a machine, or a claim.",
    fix="Return a plain error. Take a write with no answer as one that may have been done, and look before a repeat.",
    when=[audited("karpenter")],
    needs=[features.LAUNCHES, Control.INSTANCES],
    may_need=[OWN_CALLS],
    faults=["api-error-ends-the-instance"],
    explores=True,
    added=RELEASE_0_2,
)
def test_create_survives_any_one_api_fault(world: KarpenterWorld) -> None:
    """Whichever Kubernetes API call of Create fails, no instance is left that List omits, and a retry launches an
    instance.

    It does not apply to a Create that only reads from its informers.
    """
    with api_calls(world) as calls:
        calls.restart()
        with calls.trying("", _LAUNCH):
            Core(world).launch()
        calls.sweep_those_that_call({"": partial(scenarios.create, world)}, _LAUNCH)


@rule(
    "karpenter.sweep.api",
    level=MUST,
    source=sources.NODE_FINALIZER,
    matters="Karpenter takes NotFound, or a shortened list, as proof that a machine is gone, and stops looking for it.",
    fix="Return NodeClaimNotFoundError only if apierrors.IsNotFound says so. Pass on every other error.",
    when=[audited("karpenter")],
    needs=[features.LAUNCHES, Control.INSTANCES],
    may_need=[OWN_CALLS],
    faults=["api-error-is-not-found"],
    explores=True,
    added=RELEASE_0_2,
)
def test_lookups_and_delete_survive_any_one_api_fault(world: KarpenterWorld) -> None:
    """Whichever Kubernetes API call of Get, List or Delete fails, a live instance is never reported as gone, and a
    deleted instance goes in the end.

    It does not apply if all three only read from their informers.
    """
    delete = scenarios.delete if world.has(SLOW_TERMINATION) else _delete_at_once
    named = {"get": scenarios.get, "list": scenarios.list_all, "delete": delete}
    with api_calls(world) as calls:
        calls.restart()
        lookups = Lookups(world, core := Core(world))
        claim = core.launch()
        with calls.trying("get", _GET):
            lookups.await_found(claim)
        with calls.trying("list", "karpenter.list.includes-created"):
            lookups.await_listed([claim])
        with calls.trying("delete", "karpenter.delete.terminates"):
            core.claims.begin_deletion(claim)
            core.finalizer.ask(claim)
        calls.sweep_those_that_call({name: partial(each, world) for name, each in named.items()}, _GET)
