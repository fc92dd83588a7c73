"""When one worker's worlds start and close. Each holds about half a gigabyte, so few are up at once."""

import fcntl
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain, count, pairwise
from pathlib import Path
from typing import TextIO

from conformance.core.errors import Problem, SetupError
from conformance.core.findings import Needs
from conformance.core.rule import Case
from conformance.core.text import Scrubber
from conformance.runner.plan import Plan, world_of
from conformance.runner.worker.judgement import FINDINGS, problem_of
from conformance.suites import catalogue
from conformance.world.owner import Artifacts, WorldOwner
from conformance.world.world import World
from fakecloud.host.capacity import cores

Key = tuple[str, str]
"""A world is known by its suite and its way."""
_TURN_SECONDS = 0.05


@contextmanager
def _turn(scratch: Path) -> Iterator[None]:
    """Lets one testbed a core start at a time. Started all at once, each would be as late as the last."""
    with ExitStack() as stack:
        turns = [stack.enter_context((scratch / f"turn-{core}").open("w")) for core in range(cores())]
        while not any(map(_take, turns)):
            time.sleep(_TURN_SECONDS)
        yield


def _take(turn: TextIO) -> bool:
    try:
        fcntl.flock(turn, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@dataclass
class Worlds:
    _plan: Plan
    _artifacts: dict[str, Artifacts]
    _scratch: Path
    _suffix: str
    """The suffix sets this worker's folders apart from the others'."""
    _scrubber: Scrubber
    _save_logs: Callable[[WorldOwner], None]

    def __post_init__(self) -> None:
        self.up: dict[Key, WorldOwner] = {}
        self.broken: dict[Key, Problem] = {}
        """A world that could not start, or lost a part, is not tried again. Its other cases end at once."""
        self.problems: list[Problem] = []
        self.notices: list[Problem] = []
        """Closing a world adds to these two lists, and the worker takes from them."""
        self._unstarted: dict[Key, Exception] = {}
        """These worlds got no further than a finding, which ends each of their cases."""
        self._ahead: dict[Key, WorldOwner] = {}
        """These worlds have a testbed that is starting, and no case has asked for them yet."""
        self._places = {case_id: place for place, case_id in enumerate(self._plan.cases)}
        self._stretches = self._plan.stretches()

    def require_usable(self, key: Key) -> None:
        if problem := self.broken.get(key):
            raise SetupError(problem.message, detail=problem.detail, hint=problem.hint)
        if finding := self._unstarted.get(key):
            raise finding

    def get(self, key: Key) -> World:
        """Starts the world unless it is up."""
        if (owner := self.up.get(key)) and owner.world:
            return owner.world
        owner = self.up[key] = self._ahead.pop(key) if key in self._ahead else self._make(*key)
        try:
            if self._plan.request.options.workers > 1:
                return owner.start(_turn(self._scratch))
            owner.launch()
            if owner.subject.cluster == "embedded":
                self._launch_the_next(key)
            return owner.start()
        except FINDINGS as finding:
            if isinstance(finding, Needs) or not owner.world:
                self._unstarted[key] = finding
            raise

    def close_finished(self, case: Case) -> None:
        """A worker that takes over another's cases may go back in the plan, and is then done with later worlds."""
        if not world_of(self._plan.target, case):
            return
        place = self._places.get(case.id, 0)
        for worlds in (self.up, self._ahead):
            for key, owner in list(worlds.items()):
                stretch = self._stretches.get(key, range(0))
                if place >= stretch.stop or (place < stretch.start and worlds is self.up):
                    try:
                        self._close(owner)
                    except Exception as error:  # noqa: BLE001 (it is no fault of the case at hand)
                        self.problems.append(problem_of(error))
                    del worlds[key]

    def close(self) -> None:
        with ExitStack() as closing:  # Each is closed, even if another fails to.
            for worlds in (self.up, self._ahead):
                for owner in worlds.values():
                    closing.callback(self._close, owner)
                worlds.clear()

    def _close(self, owner: WorldOwner) -> None:
        told = len(owner.notices)
        try:
            owner.close()
        finally:
            self.notices += owner.notices[told:]
            self._save_logs(owner)

    def _launch_the_next(self, after: Key) -> None:
        """The next testbed starts while this world works, unless two are up. Of several workers, none does this."""
        key = dict(pairwise(self._stretches)).get(after)
        if key and len(self.up) + len(self._ahead) < 2:
            try:
                owner = self._ahead[key] = self._make(*key)
                if owner.subject.cluster == "embedded":
                    owner.launch()
            except Exception as error:  # noqa: BLE001 (it ends that world's cases, not the one at hand)
                self.broken[key] = problem_of(error)

    def _make(self, suite: str, way: str) -> WorldOwner:
        """A worker that takes over another's cases may need a suite again. Names stay short, for sockets' sake."""
        names = chain([f"{suite}{way and '-'}{way}"], (f"{suite}-{number}" for number in count(2)))
        folder = next(each for name in names if not (each := self._scratch / f"{name}{self._suffix}").exists())
        folder.mkdir()
        kind = catalogue.suite(suite).world_for(way)
        cases = self._plan.cases_of(suite, way)
        return WorldOwner(kind, suite, way, self._plan.target, self._artifacts[suite], folder, self._scrubber, cases)
