"""Most of a story is spent on core's timers, so those that leave each other alone are played side by side."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from conformance.core.findings import Crash, Needs, NotApplicable
from conformance.core.rule import Case, rule_of
from conformance.core.trace import Trace
from conformance.suites.karpenter.lifecycle.story import Story
from conformance.suites.karpenter.lifecycle.world import LifecycleWorld
from conformance.world import applicability

Script = Callable[[Story, str], None]
Check = Callable[[LifecycleWorld, str], None]

_SCRIPTS: dict[Check, Script] = {}


@dataclass
class Played:
    trace: Trace = field(default_factory=Trace)
    ended: float = 0.0
    ending: Exception | None = None
    doubtful: bool = False
    """Whether another story may be why it failed."""


def side_by_side(script: Script) -> Check:
    """Makes a check of a script. The first such check of a run plays them all, and each then reports its own."""

    def check(world: LifecycleWorld, case: str) -> None:
        own = world.check.case
        assert own
        if not world.company_has_played:
            _play_all(world, own)
        played = world.played.pop(own, None)
        if not isinstance(played, Played) or played.doubtful:
            if world.check.needs_restart:
                world.begin_again()
            script(Story(world, own, world.check.trace), case)
            return
        world.check.trace.take_in(played.trace, played.ended)
        if played.ending:
            raise played.ending

    check.__doc__ = script.__doc__
    _SCRIPTS[check] = script
    return check


def is_side_by_side(check: object) -> bool:
    return check in _SCRIPTS


def _play_all(world: LifecycleWorld, first: Case) -> None:
    world.company_has_played = True
    scripts = {rule.id: script for check, script in _SCRIPTS.items() if (rule := rule_of(check))}
    threads = []
    for case in world.planned:
        if case.rule in scripts and _applies(world, case):
            played = world.played[case] = Played()
            story = Story(world, case, played.trace)
            arguments = (scripts[case.rule], story, case, played, case == first)
            threads.append(threading.Thread(target=_play, args=arguments, daemon=True))
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    except BaseException:
        world.interrupted = True
        raise


def _play(script: Script, story: Story, case: Case, played: Played, is_first: bool) -> None:
    """A crash ends every story. It fails the first, and the others are played again."""
    try:
        script(story, case.name)
    except Exception as ending:  # noqa: BLE001 (its own check raises it)
        played.ending = ending
        played.doubtful = not is_first if isinstance(ending, Crash) else story.was_held_up
    played.ended = time.monotonic()


def _applies(world: LifecycleWorld, case: Case) -> bool:
    try:
        applicability.require_case(case, world, lambda: None)
    except (Needs, NotApplicable):
        return False
    return True
