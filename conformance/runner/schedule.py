"""Which worker gets which case. Most of a run is waiting, so the long waits start first and overlap the rest."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import pytest
from xdist.scheduler import WorkStealingScheduling

from conformance.core.rule import Rule
from conformance.runner import handover
from conformance.runner.plan import Plan, world_of

WorldKey = tuple[str, str] | None

_SLOW = 60
_EXPLORING = 20
_FAILING = 15
_TOGETHER = 8
_PLAIN = 1
"""These five are the seconds that a case takes on a real implementation, roughly. Only the order depends on them."""
_WORTH_A_WORLD = 10
"""A worker joins another in a world only for this much work, since it must start a cluster of its own first."""


@dataclass
class _Job:
    """One worker runs all these cases."""

    cases: list[str]
    world: WorldKey
    seconds: int


def _seconds(rule: Rule, known_failure: str) -> int:
    """A known failure usually waits out a deadline, for the answer that never comes."""
    if rule.slow or rule.explores:
        return _SLOW if rule.slow else _EXPLORING
    return _FAILING if known_failure else _TOGETHER if rule.together else _PLAIN


class Schedule:
    def __init__(self, plan: Plan) -> None:
        jobs: dict[object, _Job] = {}
        for case in plan.cases.values():
            rule = plan.rules[case.rule]
            world = world_of(plan.target, case)
            job = jobs.setdefault(world if rule.together and world else case.id, _Job([], world, 0))
            job.cases.append(case.id)
            job.seconds += _seconds(rule, plan.known_failure(case)) if world else 0
        self._jobs = list(jobs.values())
        self._worlds: dict[object, WorldKey] = {}
        self._last: dict[object, _Job] = {}

    def next_for(self, worker: object) -> list[str]:
        """Returns the ids of its next cases, or none if the others will finish sooner without it.

        xdist gives a worker its next case before the one at hand has ended. So a short case follows a long one, and
        another worker takes the next long one.
        """
        world = self._worlds[worker] = self._world_for(worker)
        jobs = [job for job in self._jobs if job.world in (world, None)]
        if not jobs:
            return []
        busy = worker in self._last and self._last[worker].seconds >= _FAILING
        job = self._last[worker] = (min if busy else max)(jobs, key=lambda job: job.seconds)
        self._jobs.remove(job)
        return job.cases

    def leave(self, worker: object) -> None:
        self._worlds.pop(worker, None)

    def _world_for(self, worker: object) -> WorldKey:
        """A worker stays while its world has work, and then goes where each worker has the most left."""
        work: Counter[WorldKey] = Counter()
        for job in self._jobs:
            work[job.world] += job.seconds
        if work[own := self._worlds.pop(worker, None)]:
            return own
        crews = Counter(self._worlds.values())
        is_new = worker not in self._last
        wanted = [each for each in +work if is_new or not crews[each] or work[each] >= _WORTH_A_WORLD * crews[each]]
        return max(wanted, key=lambda world: work[world] / (crews[world] + 1), default=None)


class _Scheduler(WorkStealingScheduling):  # type: ignore[misc]
    """xdist's scheduler keeps the books, and `Schedule` takes its decisions."""

    def __init__(self, config: pytest.Config, log: Any, schedule: Schedule) -> None:
        super().__init__(config, log)
        self._schedule = schedule

    def check_schedule(self) -> None:
        places = {handover.case_id(node_id): place for place, node_id in enumerate(self.collection or ())}
        for held in (0, 1):  # Each worker gets its first case before any gets its second.
            for node, queue in self.node2pending.items():
                if places and len(queue) == held and not node.shutting_down:
                    self._give(node, [places[each] for each in self._schedule.next_for(node)])

    def _give(self, node: Any, places: list[int]) -> None:
        if places:
            self.pending[:] = [*places, *(each for each in self.pending if each not in places)]
            self._send_tests(node, len(places))
        else:
            self._schedule.leave(node)
            node.shutdown()


class Scheduling:
    """The plugin that gives xdist our scheduler."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_make_scheduler(self, config: pytest.Config, log: Any) -> Any:
        return _Scheduler(config, log, Schedule(self._plan))
