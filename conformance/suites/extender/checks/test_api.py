"""What the API server refuses it. Every other check is watched for the same."""

from contextlib import suppress

from conformance.core.findings import Blocked, Needs
from conformance.suites.extender.rounds import Rounds
from conformance.suites.extender.world import ExtenderWorld
from conformance.world.api import rules


def _call_each_verb(world: ExtenderWorld) -> None:
    for verb in world.usable_verbs:
        with suppress(Blocked, Needs):
            Rounds(world).play(verb, world.table.modes[0], lambda _: None)


@rules.valid_writes("extender")(faults=["annotates-the-pod-wrongly"])
def test_its_writes_are_valid(world: ExtenderWorld) -> None:
    """The API server refuses none of the extender's writes as invalid, such as a Binding.

    A dry run, a write that loses a race, and a write that is corrected at once do not count.
    """
    with rules.judging_writes(world):
        _call_each_verb(world)


@rules.permitted("extender")(faults=["extender-lacks-a-permission"])
def test_its_calls_are_permitted(world: ExtenderWorld) -> None:
    """The roles in extender.rbac permit every call to the API server that the extender needs.

    The calls that count are its writes, its informers' calls, and any read whose refusal makes it fail.
    """
    with rules.judging_permissions(world):
        _call_each_verb(world)
