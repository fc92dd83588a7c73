"""Names each call that the fake cloud lacks as it comes, since the implementation may retry it until a deadline."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus

from conformance.cloud.side import CloudSide

_PAUSE = 0.1
_FIRST = "The doctor waits, in case it can do without that. Ctrl-C ends the wait."


@contextmanager
def announcing(side: CloudSide, tell: Callable[[str], None]) -> Iterator[None]:
    """Reads the gateway's journal, since its listeners hear of no refused host. Each call is told once."""
    over = threading.Event()
    told: set[str] = set()

    def watch() -> None:
        while not over.wait(_PAUSE):
            for call in side.gateway.calls(0):
                if call.refused_host:
                    gap, how = f"it tried to reach {call.refused_host}, which the gateway refused", ""
                elif call.status == HTTPStatus.NOT_IMPLEMENTED and not call.faulted:
                    gap, how = f"the fake cloud does not implement {call.name}", call.name
                else:
                    continue
                if gap not in told:
                    lines = [gap, how and side.backend.why_unanswered(how), "" if told else _FIRST]
                    told.add(gap)
                    tell("\n".join(filter(None, lines)))

    watcher = threading.Thread(target=watch, name="gaps", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        over.set()
        watcher.join()
