"""Checks ask for the right answer up to a named deadline: again on any news, and at growing intervals without."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TypeVar

from conformance.core.findings import Breach

T = TypeVar("T")


class News:
    """Something has happened that may change an answer. News only saves time: no outcome depends on it."""

    def __init__(self) -> None:
        self.count = 0
        self._told = threading.Condition()

    def tell(self) -> None:
        with self._told:
            self.count += 1
            self._told.notify_all()

    def wait(self, heard: int, seconds: float) -> None:
        """Waits until there is more than was `heard`, or for that long."""
        with self._told:
            self._told.wait_for(lambda: self.count > heard, seconds)


@dataclass(frozen=True)
class Deadline:
    name: str
    """Its key under [timeouts]. A wait of a fixed length has none."""
    seconds: float
    longest_pause: float = 0.5
    origin: str = ""
    """Who sets it, if no key of [timeouts] does."""
    first_pause: float = 0.01
    growth: float = 1.5
    """Each pause is this many times the last.

    With no news, an answer is seen late by up to a half of the time that it took.
    """
    news: News | None = field(default=None, compare=False)
    """It ends a pause early, but none is shorter than the first."""

    def __str__(self) -> str:
        origin = self.origin or (self.name and f"timeouts.{self.name}")
        return f"{self.seconds:g}s ({origin})" if origin else f"{self.seconds:g}s"

    def plus(self, seconds: float) -> "Deadline":
        return replace(self, seconds=self.seconds + seconds)

    def sparingly(self) -> "Deadline":
        """The pauses keep doubling, for attempts that may each launch a machine."""
        return replace(self, longest_pause=self.seconds, first_pause=0.02, growth=2, news=None)


@dataclass(frozen=True)
class Deadlines:
    start: Deadline
    ready: Deadline
    call: Deadline
    converge: Deadline
    terminate: Deadline

    def hearing(self, news: News) -> "Deadlines":
        return Deadlines(**{name: replace(each, news=news) for name, each in vars(self).items()})


@dataclass(eq=False)
class Wait:
    """A wait that is going on, for the user to see. No outcome depends on it."""

    deadline: Deadline
    what: str = ""
    began: float = field(default_factory=time.monotonic)

    @property
    def waited(self) -> float:
        return time.monotonic() - self.began


_WAITS: list[Wait] = []
_NOTICEABLE_SECONDS = 2


@contextmanager
def waiting(deadline: Deadline, what: str = "") -> Iterator[Wait]:
    _WAITS.append(wait := Wait(deadline, what))
    try:
        yield wait
    finally:
        _WAITS.remove(wait)


def current_wait() -> Wait | None:
    """Returns the innermost that has lasted a while: a call that hangs, or else the poll that repeats the call."""
    return next((each for each in _WAITS[::-1] if each.waited >= _NOTICEABLE_SECONDS), None)


def attempts(deadline: Deadline, what: str = "") -> Iterator[int]:
    """Yields at once, then after growing pauses. `what` is shown to a user who waits with us.

    There are at least two attempts and the last begins after the deadline, so a busy machine cannot fail a check
    on an answer that was read in time but returned late.
    """
    with waiting(deadline, what):
        yield from _attempts(deadline)


def _attempts(deadline: Deadline) -> Iterator[int]:
    end = time.monotonic() + deadline.seconds
    pause = deadline.first_pause
    number = 0
    while True:
        last = number > 0 and time.monotonic() >= end
        heard = deadline.news.count if deadline.news else 0
        yield number
        if last:
            return
        _pause(deadline, heard, max(0.0, min(pause, end - time.monotonic())))
        pause = min(pause * deadline.growth, deadline.longest_pause)
        number = number + 1


def _pause(deadline: Deadline, heard: int, seconds: float) -> None:
    least = min(deadline.first_pause, seconds) if deadline.news else seconds
    time.sleep(least)
    if deadline.news:
        deadline.news.wait(heard, seconds - least)


def eventually(deadline: Deadline, probe: Callable[[], T]) -> T:
    """Returns the probe's result once it stops raising Breach, or raises the last one with how long we waited."""
    with waiting(deadline) as wait:
        for _ in _attempts(deadline):
            try:
                return probe()
            except Breach as breach:
                last = breach
                wait.what = breach.expected and f"{breach.expected} (so far: {breach.got or 'no change'})"
    raise overdue(last, deadline)


def overdue(breach: Breach, deadline: Deadline) -> Breach:
    expected = f"{breach.expected or 'a change'}, within {deadline}"
    return Breach(breach.message, expected=expected, got=breach.got)
