"""Children that die with us, even when we are killed with SIGKILL."""

import contextlib
import json
import os
import re
import signal
import site
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from fakecloud.errors import FakeCloudError

SUPERVISOR = (sys.executable, "-I", "-S", str(Path(__file__).with_name("_supervisor.py")))
_TAIL_BYTES = 8 << 20  # After a fatal error, Go prints the stack of every goroutine.
_TAIL_LINES = 20
_GO_CRASH = re.compile(r"^(panic|fatal error): ")
_USAGE = re.compile(r"^(Usage( of .*)?|NAME):$")  # How Go's flag libraries begin it.
_BEFORE_USAGE = 4


class Process:
    """A command under a supervisor, with its output appended to `log`. It gets `env` and nothing else."""

    def __init__(
        self, name: str, command: Sequence[str], *, env: Mapping[str, str], log: Path, cwd: Path | None = None
    ) -> None:
        self.name = name
        self.log = log
        with log.open("ab") as output:
            self._log_start = output.tell()
            self._supervisor = subprocess.Popen(
                [*SUPERVISOR, str(cwd or log.parent), *command],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=output,
                start_new_session=True,  # Ctrl-C reaches us alone, so we can still clean up through the child.
            )
        assert self._supervisor.stdin
        assert self._supervisor.stdout
        self._lifeline = self._supervisor.stdin
        self._lifeline.write(json.dumps(dict(env)).encode() + b"\n")
        self._lifeline.flush()
        with self._supervisor.stdout as pipe:
            self.pid = int(pipe.readline())

    @property
    def alive(self) -> bool:
        return self._supervisor.poll() is None

    def wait(self, seconds: float | None = None) -> int | None:
        """The exit code (negative for a signal), or None if it still runs after `seconds`."""
        try:
            return self._supervisor.wait(seconds)
        except subprocess.TimeoutExpired:
            return None

    def send_signal(self, number: int) -> None:
        """To the command alone, as a container runtime signals only the first process."""
        if self.alive:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def stop(self) -> None:
        """Kill it and its descendants, and wait until they are gone."""
        with contextlib.suppress(BrokenPipeError):
            self._lifeline.close()
        self._supervisor.wait()

    def wait_until(self, ready: Callable[[], bool], seconds: float) -> bool:
        """False if the process ends, or the time runs out, before `ready` holds."""
        end = time.monotonic() + seconds
        while True:
            late = time.monotonic() >= end
            if ready():
                return True
            if late or not self.alive:
                return False
            time.sleep(0.02)

    def ending(self) -> str:
        """How it ended, as the rest of a sentence."""
        return describe_exit(self._supervisor.poll())

    def tail(self) -> str:
        return tail_of(self.log, self._log_start)

    def require_alive(self) -> None:
        if not self.alive:
            raise FakeCloudError(f"{self.name} {self.ending()}", detail=self.tail())

    def require_ready(self, ready: Callable[[], bool], seconds: float) -> None:
        if not self.wait_until(ready, seconds):
            self.require_alive()
            raise FakeCloudError(
                f"{self.name} was not ready after {seconds:g}s",
                detail=self.tail(),
                hint="On a slow or busy machine, allow more time.",
            )


def describe_exit(code: int | None) -> str:
    if code is None:
        return "is still running"
    if code < 0:
        return f"was killed by signal {-code} ({signal.strsignal(-code)})"
    return f"exited with code {code}"


def tail_of(log: Path, start: int) -> str:
    """The end of a log. The cause comes first in a Go crash, and may come before a long usage text."""
    with log.open("rb") as file:
        file.seek(max(start, log.stat().st_size - _TAIL_BYTES))
        lines = file.read(_TAIL_BYTES).decode(errors="replace").strip("\n").splitlines()
    if (crash := _first(_GO_CRASH, lines)) is not None:
        return "\n".join(lines[crash : crash + _TAIL_LINES])
    if (usage := _first(_USAGE, lines)) is not None:
        lines = lines[max(usage - _BEFORE_USAGE, 0) :]
        if len(lines) > _TAIL_LINES:
            half = _TAIL_LINES // 2
            lines = [*lines[: half - 1], "...", *lines[-half:]]
    return "\n".join(lines[-_TAIL_LINES:])


def _first(pattern: re.Pattern[str], lines: Sequence[str]) -> int | None:
    return next((index for index, line in enumerate(lines) if pattern.match(line)), None)


def python_environment() -> dict[str, str]:
    """What a child running `sys.executable` needs to import what we can, and nothing from its working directory."""
    env = {"PYTHONSAFEPATH": "1", "PYTHONUNBUFFERED": "1"}
    if site.ENABLE_USER_SITE:
        env["PYTHONUSERBASE"] = site.getuserbase()
    if search := os.environ.get("PYTHONPATH"):
        env["PYTHONPATH"] = os.pathsep.join(str(Path(entry).resolve()) for entry in search.split(os.pathsep))
    return env | {name: os.environ[name] for name in ("PYTHONHOME", "LD_LIBRARY_PATH") if name in os.environ}


def free_ports(count: int) -> list[int]:
    """Distinct loopback ports that were free a moment ago."""
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]
