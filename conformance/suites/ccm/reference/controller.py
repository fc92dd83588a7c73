"""What the controllers have in common: each goes over every object, on any change and once a period."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from conformance.bridge.values import GoError
from conformance.suites.ccm.reference.api import Api
from conformance.suites.ccm.reference.context import Context, Part
from conformance.suites.ccm.reference.go import Object


class Controller(Part):
    resource = "nodes"
    period_flag = "node_monitor_period"
    watches = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.api = context[Api]

    def run(self) -> None:
        changed = threading.Event()
        if self.watches:
            self.api.listeners.append(lambda *_: changed.set())
        while True:
            changed.clear()
            with logged("a pass"):
                self.sync_all()
            changed.wait(getattr(self.context.options, self.period_flag))

    def sync_all(self) -> None:
        for each in self.api.all(self.resource):
            with logged(each["metadata"]["name"]):
                self.sync(each)

    def sync(self, target: Object) -> None:
        raise NotImplementedError


@contextmanager
def logged(what: str) -> Iterator[None]:
    """An error holds up nothing else, and the next pass tries again."""
    try:
        yield
    except GoError as error:
        print(f"level=error {what}: {error}", file=sys.stderr)


def is_deleted(target: Object) -> bool:
    return bool(target["metadata"].get("deletionTimestamp"))
