"""Each operation, with each call that the provider's own code makes to the API server going wrong in each way."""

from collections.abc import Callable
from functools import partial

from conformance.core.rule import MUST, RELEASE_0_2, Control, rule
from conformance.explore.api import OWN_CALLS, ApiCalls, api_calls
from conformance.explore.sweep import Attempt
from conformance.suites.ccm import scenarios, sources
from conformance.suites.ccm.features import BACKENDS, ENSURE, OF_BALANCERS, OF_NODES, OF_ROUTES, THROUGH_THE_BRIDGE
from conformance.suites.ccm.objects.services import Services
from conformance.suites.ccm.observe.routes import Routes
from conformance.suites.ccm.observe.ways import instances_in, load_balancers_in
from conformance.suites.ccm.world import CcmWorld
from conformance.world.api.rules import audited

_Scenarios = dict[str, Callable[[CcmWorld, Attempt], None]]
_ENSURES = "ccm.lb.ensure-address"


def _try_instances(world: CcmWorld, calls: ApiCalls) -> _Scenarios:
    if not (all(map(world.has, OF_NODES)) and world.has(Control.LAUNCH) and world.has(Control.TERMINATE)):
        return {}
    instances = instances_in(world)
    with calls.trying("join", instances.blocker):
        [member] = instances.admit_new()
    with calls.trying("monitor", "ccm.instances.running-exists"):
        instances.require_kept([member.node], "a Node whose instance is running")
    return {"join": scenarios.Initializing(), "monitor": scenarios.Monitoring()}


def _try_balancers(world: CcmWorld, calls: ApiCalls) -> _Scenarios:
    if not (all(map(world.has, [*OF_BALANCERS, ENSURE])) and world.has(BACKENDS) and world.has(Control.LOAD_BALANCERS)):
        return {}
    balancers = load_balancers_in(world, services := Services(world))
    with calls.trying("ensure", _ENSURES):
        balancers.ensure(service := services.create())
    with calls.trying("delete", "ccm.lb.delete-complete"):
        services.delete(service)
        balancers.release(service)
    return {"ensure": scenarios.ensure, "delete": scenarios.delete}


def _try_routes(world: CcmWorld, calls: ApiCalls) -> _Scenarios:
    """In an account that outlives the run, only the rules about routes may touch them."""
    ours = world.target.cloud.backend.disposable and world.has(Control.LAUNCH) and world.has(Control.ROUTES)
    if not (ours and all(map(world.has, OF_ROUTES))):
        return {}
    with calls.trying("route", "ccm.routes.created"):
        Routes(world).establish(1)
    return {"route": scenarios.add_route}


@rule(
    "ccm.sweep.api",
    level=MUST,
    source=sources.MONITOR,
    matters="An API server fails calls whenever it restarts or is busy. One failure then deletes a live Node, or "
    "leaves a load balancer half made.",
    fix="Return the error of every call to the API server. Take only apierrors.IsNotFound as absence.",
    when=[audited("ccm")],
    cases=THROUGH_THE_BRIDGE,
    may_need=[OWN_CALLS],
    faults=["api-error-is-gone"],
    explores=True,
    added=RELEASE_0_2,
)
def test_the_provider_survives_any_one_api_fault(world: CcmWorld) -> None:
    """Whichever Kubernetes API call of the cloud provider's own code fails, a live instance is not reported as gone,
    and a load balancer or a route is still created or deleted in the end.

    Upstream's controllers do not run, so none of their calls is broken. It does not apply to a provider that only reads
    from informers.
    """
    with api_calls(world) as calls:
        calls.restart()
        named = _try_routes(world, calls) | _try_instances(world, calls) | _try_balancers(world, calls)
        calls.sweep_those_that_call({name: partial(each, world) for name, each in named.items()}, _ENSURES)
