"""What the user sees while a run goes on: a line a rule, and on a terminal, a live status under them."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console, ConsoleOptions, RenderableType
from rich.live import Live
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.segment import Segment
from rich.text import Text

from conformance.report.escaping import inert

_FIRST_WORD_SECONDS = 30
_NEXT_WORD_SECONDS = 60
_LIVE: set[Progress] = set()


@contextmanager
def paused() -> Iterator[None]:
    """Ends the threads that redraw the status, until the block is over."""
    for bar in _LIVE:
        bar.stop()
    for thread in threading.enumerate():
        if type(thread).__module__ == Live.__module__:  # rich tells it to end, and does not wait.
            thread.join()
    try:
        yield
    finally:
        for bar in _LIVE:
            bar.start()


class _Console(Console):
    """Whatever it is given stays text, in a terminal and in a job's log."""

    def render(self, renderable: RenderableType, options: ConsoleOptions | None = None) -> Iterator[Segment]:
        for segment in super().render(renderable, options):
            yield segment if segment.control else segment._replace(text=inert(segment.text))


def make_console(*, stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    if reconfigure := getattr(stream, "reconfigure", None):
        reconfigure(errors="backslashreplace")
    return _Console(stderr=stderr, soft_wrap=True, markup=False, highlight=False, emoji=False)


class Display:
    def __init__(self) -> None:
        self._console = make_console()
        self._bar = Progress(
            SpinnerColumn(),
            BarColumn(bar_width=20),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False),
            console=self._console,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
            disable=not self._console.is_interactive,
        )
        self._task = self._bar.add_task("", total=None)
        self._downloading = ""
        self._running: dict[str, str] = {}
        """This has what each case is waiting for, the oldest case first."""
        self._due: dict[str, float] = {}
        self._bar.start()
        if not self._bar.disable:
            _LIVE.add(self._bar)

    def show(self, lines: Iterable[Text]) -> None:
        for line in lines:
            self._console.print(line)

    def say(self, step: str) -> None:
        self.show([Text(inert(step), "dim")])
        self._bar.remove_task(self._task)
        self._task = self._bar.add_task("", total=None)

    def download(self, name: str, done: int, total: int | None) -> None:
        if name != self._downloading:
            self._downloading = name
            self.say(f"downloading {name}{f' ({total / 1e6:.0f} MB)' if total else ''}, once")
        self.status(f"{done / 1e6:.0f} MB", done, total)

    def status(self, text: str, done: int, total: int | None) -> None:
        self._bar.update(self._task, description=text, completed=done, total=total)

    def running(self, case_id: str, wait: str, done: int, total: int) -> None:
        """A terminal shows the case that has run longest. A job's log gets a line now and then for each long one."""
        self._running[case_id] = wait
        oldest, its_wait = next(iter(self._running.items()))
        self.status(inert(f"{oldest}  {its_wait}"), done, total)
        now = time.monotonic()
        if now >= self._due.setdefault(case_id, now + _FIRST_WORD_SECONDS) and self._bar.disable:
            self._due[case_id] = now + _NEXT_WORD_SECONDS
            self.show([Text(f"waiting  {case_id}  {wait}", "dim")])

    def finished(self, case_id: str) -> None:
        self._running.pop(case_id, None)

    def stop(self) -> None:
        if not self._bar.disable:
            _LIVE.discard(self._bar)
            self._bar.stop()
