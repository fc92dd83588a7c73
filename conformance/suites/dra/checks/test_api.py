"""What the API server refuses it. Every other check is watched for the same."""

from conformance.suites.dra.features import PREPARE
from conformance.suites.dra.lifecycle.api_faults import callers
from conformance.suites.dra.node.machine import Machine
from conformance.suites.dra.world import DraWorld
from conformance.world.api import rules


def _serve_a_claim(world: DraWorld) -> None:
    if world.has(PREPARE):
        kubelet, claims = callers(world)
        kubelet.have_prepared(claim := claims.new())
        kubelet.have_unprepared(claim)
    Machine(world).await_start_up()


@rules.valid_writes("dra")(faults=["version-is-not-semver", "taint-has-a-bad-key"])
def test_its_writes_are_valid(world: DraWorld) -> None:
    """The API server refuses none of the driver's writes as invalid, such as a ResourceSlice or an update of one.

    In this check the driver publishes, prepares and unprepares. A dry run, a write that loses a race, and a write that
    is corrected at once do not count.
    """
    with rules.judging_writes(world):
        _serve_a_claim(world)


@rules.permitted("dra")(faults=["driver-lacks-a-permission"])
def test_its_calls_are_permitted(world: DraWorld) -> None:
    """The roles in dra.rbac permit every call to the API server that the driver needs.

    The calls that count are its writes, its informers' calls, and any read whose refusal makes it fail.
    """
    with rules.judging_permissions(world):
        _serve_a_claim(world)
