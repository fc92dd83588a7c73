"""Says each second what the check at hand is waiting for, so that a long wait does not look like a hang."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from conformance.core.text import excerpt
from conformance.core.waiting import current_wait

_BEAT_SECONDS = 1.0
_LONGEST = 160


def describe(seconds: float, last_event: str | None) -> str:
    """`seconds` is how long the case has taken. `last_event` is None until its world is ready."""
    wait = current_wait()
    if wait and wait.what:
        doing = f"for {wait.what}"
    elif last_event is None:
        doing = "for the cluster and the implementation to start"
    else:
        doing = last_event and f"last step: {last_event}"
    how_long = f"{wait.waited:.0f}s of {wait.deadline}" if wait else f"{seconds:.0f}s so far"
    return ", ".join(filter(None, [how_long, doing]))


@contextmanager
def pulse(
    last_event: Callable[[], str | None], scrub: Callable[[str], str], tell: Callable[[str], None]
) -> Iterator[None]:
    began = time.monotonic()
    ended = threading.Event()

    def beat() -> None:
        while not ended.wait(_BEAT_SECONDS):
            text = scrub(describe(time.monotonic() - began, last_event()))
            tell(excerpt(" ".join(text.split()), _LONGEST))

    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
