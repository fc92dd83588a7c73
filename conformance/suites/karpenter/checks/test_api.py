"""What the API server refuses it. Every other check is watched for the same."""

from conformance.suites.karpenter import features
from conformance.suites.karpenter.core.launches import Core
from conformance.suites.karpenter.core.termination import Termination
from conformance.suites.karpenter.world import KarpenterWorld
from conformance.world.api import rules


def _launch_and_delete(world: KarpenterWorld) -> None:
    world.require(features.LAUNCHES)
    core = Core(world)
    Termination(world, core).delete(core.launch())


@rules.valid_writes("karpenter")(faults=["record-has-a-bad-name"])
def test_its_writes_are_valid(world: KarpenterWorld) -> None:
    """The API server refuses none of the provider's writes as invalid, including those at start-up.

    In this check the provider launches and deletes a claim. A dry run, a write that loses a race, and a write that is
    corrected at once do not count.
    """
    with rules.judging_writes(world):
        _launch_and_delete(world)


@rules.permitted("karpenter")(faults=["provider-lacks-a-permission"])
def test_its_calls_are_permitted(world: KarpenterWorld) -> None:
    """The roles in karpenter.rbac permit every call to the API server that the provider needs.

    The calls that count are its writes, its informers' calls, and any read whose refusal makes it fail.
    """
    with rules.judging_permissions(world):
        _launch_and_delete(world)
