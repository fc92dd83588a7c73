"""Notes, every few milliseconds, what a run's main thread is doing. Python imports it if this folder is on its path.

It writes a line for each change, `TIME STATE`, to a file of its own in $CONFORMANCE_BENCH_PROBE. Programs that a run
starts get a clean environment, so it sleeps in them.
"""

import os
import sys
import threading
import time
from types import FrameType

VARIABLE = "CONFORMANCE_BENCH_PROBE"
_PERIOD = 0.005

# By the start of a function's full name. The first state with a function anywhere on the stack is taken.
PLACES = {
    "build": ("conformance.world.build.build", "conformance.world.build.go", "conformance.world.overlay"),
    # These wait or call as the checks do, but on parts of the test bed.
    "ours": (
        "conformance.world.site",
        "conformance.world.api",
        "conformance.world.cloud",
        "conformance.world.control",
        "conformance.world.selfcheck",
        "conformance.suites.dra.allocator",
        "conformance.suites.dra.rpc.load_grpc",
        "conformance.suites.extender.stage",
        "fakecloud.process.Process.require_ready",
    ),
    "call": (
        "conformance.bridge.client",
        "conformance.suites.dra.rpc",
        "conformance.suites.extender.client.Client.post",
        "conformance.suites.dra.kubelet.Kubelet.at_once",
        "conformance.suites.karpenter.core.Core.attempt_together",
        "conformance.suites.dra.driver.LaunchedDriver.terminate",
        "fakecloud.process.Process.wait_until",
    ),
    "pause": ("conformance.core.waiting.attempts",),
}


def state_of(frame: FrameType | None) -> tuple[str, FrameType | None]:
    """The state, and the frame that decided it."""
    stack = []
    while frame:
        stack.append((f"{frame.f_globals.get('__name__')}.{frame.f_code.co_qualname}", frame))
        frame = frame.f_back
    for state, places in PLACES.items():
        for name, each in stack:
            if name.startswith(places):
                return state, each
    return "ours", None


def _sample(folder: str) -> None:
    main, last, poll, polls = threading.main_thread().ident or 0, "", None, 0
    with open(f"{folder}/{os.getpid()}", "a", buffering=1) as file:  # noqa: PTH123 (pathlib is slow to import)
        while True:
            state, frame = state_of(sys._current_frames().get(main))
            if state == "pause" and frame:
                polls, poll = polls + (frame is not poll), frame
                state = f"pause {polls} {frame.f_locals.get('number')}"
            if state != last:
                file.write(f"{time.monotonic()} {(last := state)}\n")
            time.sleep(_PERIOD)


if __name__ == "sitecustomize" and VARIABLE in os.environ:
    threading.Thread(target=_sample, args=[os.environ[VARIABLE]], daemon=True).start()
