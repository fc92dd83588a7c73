"""What must hold whatever a check does. A breach of it fails its own rule, and not the check that brought it out."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from conformance.core.findings import Blocked, Breach, Needs


@dataclass(frozen=True)
class Sighting:
    breach: Breach
    trial: str = ""
    span: tuple[float, float] | None = None
    """When the trial began and ended, on the monotonic clock."""


class Watches:
    """The judges of one check or trial, and the first breach of each rule that the check has seen."""

    def __init__(self) -> None:
        self.sightings: dict[str, Sighting] = {}
        self._judges: list[tuple[str, Callable[[], object], bool]] = []

    def add(self, rule: str, judge: Callable[[], object], *, always: bool = False) -> None:
        self._judges.append((rule, judge, always))

    def saw(self, rule: str, breach: Breach) -> None:
        self.sightings.setdefault(rule, Sighting(breach))

    def judge(self, *, passed: bool) -> None:
        """What failed may have stopped half way, so only the judges that run `always` look at it."""
        for rule, judge, always in self._judges.copy():
            if (passed or always) and rule not in self.sightings:
                try:
                    with suppress(Blocked, Needs):
                        judge()
                except Breach as breach:
                    self.saw(rule, breach)

    def end_trial(self, trial: str, began: float, *, passed: bool) -> None:
        """Judges it, and gives its name to what was seen since the last one."""
        self.judge(passed=passed)
        span = (began, time.monotonic())
        self.sightings |= {
            rule: replace(each, trial=trial, span=span) for rule, each in self.sightings.items() if not each.span
        }

    def forget(self, rule: str) -> None:
        self._judges = [each for each in self._judges if each[0] != rule]

    def forget_judges(self) -> None:
        self._judges.clear()
