"""The story of one check: what was called, and what was done to the cloud and the cluster."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

_LONGEST_CYCLE = 8


@dataclass(frozen=True)
class Event:
    seconds: float
    actor: str
    text: str


class Trace:
    def __init__(self) -> None:
        self.began = time.monotonic()
        self.notes: list[str] = []
        self.focus: tuple[float, float] | None = None
        """The part that explains a failure, on the monotonic clock, if the rest went well."""
        self._events: list[Event] = []

    def add(self, actor: str, text: str, *, at: float | None = None) -> None:
        self._events.append(Event((time.monotonic() if at is None else at) - self.began, actor, text))

    def note(self, text: str) -> None:
        """Records something to say even though the check passes."""
        if text not in self.notes:
            self.notes.append(text)

    def take_in(self, other: "Trace", ended: float) -> None:
        """Makes this the story of what was played earlier, under another trace."""
        for event in other._events:
            self.add(event.actor, event.text, at=other.began + event.seconds)
        self.notes += other.notes
        self.focus = (other.began, ended)

    @property
    def last(self) -> str:
        return self._events[-1].text if self._events else ""

    def events(self) -> list[Event]:
        return self._timed_from(0.0, self._events)

    def focused(self) -> list[Event]:
        return self.during(self.focus)

    def during(self, span: tuple[float, float] | None) -> list[Event]:
        if span is None:
            return self.events()
        start, end = (moment - self.began for moment in span)
        return self._timed_from(start, [each for each in self._events if start <= each.seconds <= end])

    @staticmethod
    def _timed_from(start: float, events: Iterable[Event]) -> list[Event]:
        ordered = sorted(events, key=lambda event: event.seconds)
        return [Event(round(each.seconds - start, 2), each.actor, each.text) for each in fold(list(fold(ordered)))]


def fold(events: Sequence[Event]) -> Iterable[Event]:
    """Polling repeats a few calls many times. Keep the first round, and say how many followed."""
    lines = [(event.actor, event.text) for event in events]
    start = 0
    while start < len(lines):
        size, rounds = next(
            ((size, rounds) for size in range(1, _LONGEST_CYCLE + 1) if (rounds := _rounds(lines, start, size)) > 2),
            (1, 1),
        )
        yield from events[start : start + size]
        start += size * rounds
        if rounds > 1:
            what = "the line above" if size == 1 else f"the {size} lines above"
            yield Event(events[start - 1].seconds, "", f"({what}, {rounds - 1} more times)")


def _rounds(lines: list[tuple[str, str]], start: int, size: int) -> int:
    rounds = 1
    while lines[start + rounds * size : start + (rounds + 1) * size] == lines[start : start + size]:
        rounds += 1
    return rounds
