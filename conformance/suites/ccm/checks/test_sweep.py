"""Each operation, with each of its cloud calls going wrong in each way."""

from collections.abc import Callable, Mapping
from functools import partial

from conformance.core.findings import Needs
from conformance.core.rule import MUST, SHOULD, Control, rule
from conformance.core.text import count
from conformance.explore.sweep import Attempt, Caller, Sweep
from conformance.suites.ccm import scenarios, sources
from conformance.suites.ccm.features import (
    BACKENDS,
    BOTH_WAYS,
    BY_NAME,
    ENSURING,
    INITIALIZATION,
    OF_BALANCERS,
    OF_NODES,
    OF_ROUTES,
)
from conformance.suites.ccm.observe.ways import instances_in
from conformance.suites.ccm.target import BLACK_BOX
from conformance.suites.ccm.world import CcmWorld
from conformance.world.cloud_features import API

_Scenarios = Mapping[str, Callable[[CcmWorld, Attempt], None]]
_BASICS = [Control.LAUNCH, Control.FAULTS]
_OF_A_BALANCER = (BACKENDS, Control.FAULTS, Control.LOAD_BALANCERS)


def _sweep(world: CcmWorld, named: _Scenarios, basis: str, *, periodic: bool = False) -> None:
    """`periodic` says that the controller at work goes over everything again and again."""
    bound = {name: partial(scenario, world) for name, scenario in named.items()}
    caller = Caller.SUITE if world.way != BLACK_BOX else Caller.LOOP if periodic else Caller.CONTROLLER
    Sweep(world, bound, basis=basis, caller=caller, second=world.way == BLACK_BOX and world.table.bridged).run()


@rule(
    "ccm.sweep.instances",
    level=MUST,
    source=sources.MONITOR,
    matters="One failed call deletes or taints a live Node, or leaves a new one with no zone or type for good.",
    fix="Return the error of every call that a lookup makes, the later ones as well as the first.",
    when=[*OF_NODES, API],
    needs=[*_BASICS, Control.TERMINATE],
    may_need=[BY_NAME, INITIALIZATION],
    cases=BOTH_WAYS,
    faults=["failed-subnet-check-is-gone"],
    explores=True,
)
def test_lookups_survive_any_one_fault(world: CcmWorld) -> None:
    """Whichever cloud call of InstanceMetadata, InstanceExists or InstanceShutdown fails, a live instance is not
    reported as gone or shut down, and gets no partial metadata.

    In `join`, a Node is initialized, and in the end must have all that it gets when nothing fails. In `monitor`, a Node
    stops being Ready; once the fault is over its instance is terminated, and then it must go.
    """
    monitoring = scenarios.Monitoring()
    named: _Scenarios = {"join": scenarios.Initializing(), "monitor": monitoring}
    if world.way == BLACK_BOX and not world.has(INITIALIZATION):
        named = {"monitor": monitoring}
    _sweep(world, named, instances_in(world).blocker, periodic=True)
    if monitoring.unfelt:
        slow = f"in {count(monitoring.unfelt, 'trial')} its SDK was still retrying after {world.deadlines.converge}"
        raise Needs(why=f"{slow}, so its own code saw no error; raise that, or turn the retries down")


@rule(
    "ccm.sweep.lb-ensure",
    level=MUST,
    source=sources.interface("LoadBalancer.EnsureLoadBalancer"),
    matters="After a success the controller does not call again, so the Service has an address that leads nowhere.",
    fix="Return the error of every step, and have each step look before it acts, so that EnsureLoadBalancer can "
    "resume anywhere.",
    when=[*OF_BALANCERS, API],
    needs=_OF_A_BALANCER,
    cases=ENSURING,
    faults=["half-made-is-taken-as-made"],
    explores=True,
)
def test_ensure_survives_any_one_fault(world: CcmWorld) -> None:
    """Whichever cloud call of EnsureLoadBalancer fails, the load balancer has its listeners and backends in the end."""
    _sweep(world, {"": scenarios.ensure}, "ccm.lb.ensure-address")


@rule(
    "ccm.sweep.lb-delete",
    level=MUST,
    source=sources.SYNC_SERVICE,
    matters="The Service goes while its load balancer stays and is paid for; or the Service is stuck terminating.",
    fix="Return the error of every call that GetLoadBalancer and EnsureLoadBalancerDeleted make, and take a part that "
    'is "not found" as deleted.',
    when=[*OF_BALANCERS, API],
    needs=_OF_A_BALANCER,
    cases=ENSURING,
    faults=["failed-status-lookup-is-absence"],
    explores=True,
)
def test_deletion_survives_any_one_fault(world: CcmWorld) -> None:
    """Whichever cloud call fails as a Service is deleted, the Service and its load balancer both go in the end."""
    _sweep(world, {"": scenarios.delete}, "ccm.lb.delete-complete")


@rule(
    "ccm.sweep.routes",
    level=MUST,
    source=sources.route("reconcile"),
    matters="The controller deletes a route that is listed wrongly, which cuts off a live Node's pods.",
    fix="Return the error of every call that ListRoutes makes. Set Blackhole only on the cloud's own word.",
    when=[*OF_ROUTES, API],
    needs=[*_BASICS, Control.ROUTES],
    cases=BOTH_WAYS,
    faults=["failed-lookup-is-a-blackhole"],
    explores=True,
)
def test_routes_survive_any_one_fault(world: CcmWorld) -> None:
    """Whichever cloud call fails as a Node's route is created or deleted, that change is made in the end, and no other
    route is touched.
    """
    _sweep(world, {"add": scenarios.add_route, "remove": scenarios.remove_route}, "ccm.routes.created", periodic=True)


# The longest comes last, and so gets what the others leave of a budget.
@rule(
    "ccm.sweep.lb-no-leak",
    level=SHOULD,
    source=sources.SYNC_SERVICE,
    matters="Leaked parts cost money, use up quotas, leave ports open, and keep the network from being deleted.",
    fix="Find every part from the Service's UID. Have GetLoadBalancer say that it exists while any part does.",
    when=[*OF_BALANCERS, API],
    needs=[*_OF_A_BALANCER, Control.PARTS],
    cases=ENSURING,
    faults=["retry-makes-a-second-firewall"],
    explores=True,
)
def test_no_fault_leaks_a_part(world: CcmWorld) -> None:
    """Whichever cloud call fails as a load balancer is created or deleted, none of its cloud resources outlives the
    Service.

    In `give-up`, the Service is deleted before the controller tries again; in `retry`, after that has succeeded. In
    `delete`, the fault is in the deletion.
    """
    named = {
        "give-up": scenarios.leak_on_giving_up,
        "retry": scenarios.leak_on_retrying,
        "delete": scenarios.leak_on_deleting,
    }
    _sweep(world, named, "ccm.lb.delete-complete")
