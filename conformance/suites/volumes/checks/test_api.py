"""What the API server refuses it. Every other check is watched for the same."""

from conformance.core.conditions import Feature
from conformance.suites.volumes.target import VolumesTable
from conformance.suites.volumes.world import VolumesWorld
from conformance.world.api import rules

_PROGRAM = Feature(
    "volumes.program",
    "volumes.command starts a program of yours",
    declared=lambda target: bool(target.table(VolumesTable).command),
    waivable=False,
    alternative=True,
)


def _provision(world: VolumesWorld) -> None:
    if world.provisions:
        world.require_first_volume()
        world.provisioning().provision(1)


@rules.valid_writes("volumes")(cases={"": [_PROGRAM]}, faults=["pv-label-is-too-long"])
def test_its_writes_are_valid(world: VolumesWorld) -> None:
    """The API server refuses none of the writes of volumes.command as invalid, such as a PersistentVolume.

    A dry run, a write that loses a race, and a write that is corrected at once do not count.
    """
    with rules.judging_writes(world):
        _provision(world)


@rules.permitted("volumes")(cases={"": [_PROGRAM]}, faults=["provisioner-lacks-a-permission"])
def test_its_calls_are_permitted(world: VolumesWorld) -> None:
    """The roles in volumes.rbac permit every call to the API server that volumes.command needs.

    The calls that count are its writes, its informers' calls, and any read whose refusal makes it fail.
    """
    with rules.judging_permissions(world):
        _provision(world)
