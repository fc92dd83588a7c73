"""Copies logs from the scratch folder to the report's, with secrets removed."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from conformance.core.errors import SetupError
from conformance.core.rule import Case
from conformance.core.text import Scrubber
from conformance.core.trace import Event
from conformance.world.owner import WorldOwner
from conformance.world.world import World
from fakecloud.host.logfile import end_of, read_since

_LARGEST_LOG = 4 << 20
_ALL_LOGS = 128 << 20
_SHORT_LOG = 64 << 10
"""Each log is cut to this once a worker has saved _ALL_LOGS."""


class Logs:
    def __init__(self, keep: Callable[[str, str], None], scrubber: Scrubber) -> None:
        """`keep` gets a file's name in the report's folder, and its text."""
        self._keep = keep
        self._scrubber = scrubber
        self._marks: dict[Path, list[tuple[float, int]]] = defaultdict(lambda: [(0.0, 0)])
        """For each log, when each check began and how long the log was then."""
        self._saved = 0
        self._refused = False

    def mark(self, world: World) -> None:
        log = world.implementation.log
        self._marks[log].append((time.monotonic(), end_of(log)))

    def save_case(self, case: Case, world: World, events: Sequence[Event]) -> str:
        """Saves the trace, the cloud calls and the implementation's output since `mark`. Returns the file's name."""
        trace = world.check.trace
        # A story that was played beside others began before the check that reports it.
        began = min(trace.began, trace.focus[0]) if trace.focus else trace.began
        log = world.implementation.log
        marks = self._marks[log]
        earlier = [offset for at, offset in marks if at <= began < trace.began]
        sections = {
            "trace": "\n".join(
                f"{event.seconds + trace.began - began:z6.2f}s  {event.actor:8}  {event.text}" for event in events
            ),
            "cloud calls": "\n".join(
                f"{call.at - began:6.2f}s  {call.name} -> HTTP {call.status}"
                for call in world.testbed.gateway.calls(began)
            ),
        }
        sections = {title: self._last_of(text) for title, text in sections.items()}
        sections["output"] = read_since(log, earlier[-1] if earlier else marks[-1][1], self._most)
        name = f"logs/{case.rule}/{case.name or 'check'}.log"
        try:
            self._write(name, "\n".join(f"== {title}\n{text or '(none)'}\n" for title, text in sections.items()))
        except SetupError as error:  # The check's outcome stands, and it has yet to clean up.
            if not self._refused:
                world.notices.append(error.problem)
            self._refused = True
        return name

    def save_world(self, owner: WorldOwner) -> None:
        for log in owner.logs():
            self._write(f"logs/{owner.scratch.name}/{log.name}", read_since(log, 0, self._most))

    @property
    def _most(self) -> int:
        return _LARGEST_LOG if self._saved < _ALL_LOGS else _SHORT_LOG

    def _last_of(self, text: str) -> str:
        return text if len(text) <= self._most else "(the start is cut)\n" + text[-self._most :].partition("\n")[2]

    def _write(self, name: str, text: str) -> None:
        text = self._scrubber.redact(text)
        self._saved += len(text)
        self._keep(name, text)
