"""Copies logs from the scratch folder to the report's, with secrets removed."""

from collections.abc import Callable, Sequence
from pathlib import Path

from conformance.core.rule import Case
from conformance.core.text import Scrubber
from conformance.core.trace import Event
from conformance.world.world import World

_LARGEST_LOG = 4 << 20


class Logs:
    def __init__(self, keep: Callable[[str, str], None], scrubber: Scrubber) -> None:
        """`keep` gets a file's name in the report's folder, and its text."""
        self._keep = keep
        self._scrubber = scrubber
        self._offset = 0

    def mark(self, world: World) -> None:
        self._offset = world.implementation.log.stat().st_size

    def save_case(self, case: Case, world: World, events: Sequence[Event]) -> str:
        """The trace, every cloud call, and the implementation's output since `mark`. Returns the file's name."""
        began = world.trace.began
        sections = {
            "trace": "\n".join(f"{event.seconds:6.2f}s  {event.actor:8}  {event.text}" for event in events),
            "cloud calls": "\n".join(
                f"{call.at - began:6.2f}s  {call.name} -> HTTP {call.status}"
                for call in world.site.gateway.calls(began)
            ),
            "output": _end_of(world.implementation.log, self._offset),
        }
        name = f"logs/{case.rule}/{case.name or 'check'}.log"
        self._write(name, "\n".join(f"== {title}\n{text or '(none)'}\n" for title, text in sections.items()))
        return name

    def save_world(self, world: World) -> None:
        for log in world.logs():
            self._write(f"logs/{world.scratch.name}/{log.name}", _end_of(log, 0))

    def _write(self, name: str, text: str) -> None:
        self._keep(name, self._scrubber.redact(text))


def _end_of(log: Path, offset: int) -> str:
    start = max(offset, log.stat().st_size - _LARGEST_LOG)
    with log.open("rb") as file:
        file.seek(start)
        text = file.read(_LARGEST_LOG).decode(errors="replace")
    # The first line of a cut log could hold half a secret, which would not be recognised.
    return text if start == offset else "(the start is cut)\n" + text.partition("\n")[2]
