"""What the API server refuses it. Every other check is watched for the same."""

from contextlib import suppress

from conformance.core.findings import Blocked, Breach, Needs
from conformance.core.rule import Control
from conformance.suites.ccm.features import BACKENDS, BOTH_WAYS, ENSURE, LB, OF_NODES
from conformance.suites.ccm.objects.services import Services
from conformance.suites.ccm.observe.ways import instances_in, load_balancers_in
from conformance.suites.ccm.target import BLACK_BOX
from conformance.suites.ccm.world import CcmWorld
from conformance.world.api import rules


def _serve_a_node_and_a_service(world: CcmWorld) -> None:
    with suppress(Breach, Blocked, Needs):
        if all(map(world.has, OF_NODES)) and world.has(Control.LAUNCH):
            instances_in(world).admit_new()
    if world.has(LB) and world.has(BACKENDS) and (world.way == BLACK_BOX or world.has(ENSURE)):
        services = Services(world)
        balancers = load_balancers_in(world, services)
        balancers.ensure(service := services.create())
        services.delete(service)
        balancers.release(service)


@rules.valid_writes("ccm")(cases=BOTH_WAYS, faults=["annotates-with-a-bad-key"])
def test_its_writes_are_valid(world: CcmWorld) -> None:
    """The API server refuses none of the CCM's writes as invalid, including those at start-up.

    In this check the CCM initializes a Node and serves a Service. A dry run, a write that loses a race, and a write
    that is corrected at once do not count.
    """
    with rules.judging_writes(world):
        _serve_a_node_and_a_service(world)


@rules.permitted("ccm")(cases=BOTH_WAYS, faults=["ccm-lacks-a-permission"])
def test_its_calls_are_permitted(world: CcmWorld) -> None:
    """The roles in ccm.rbac permit every call to the API server that the CCM needs.

    The calls that count are its writes, its informers' calls, and any read whose refusal makes it fail.
    """
    with rules.judging_permissions(world):
        _serve_a_node_and_a_service(world)
