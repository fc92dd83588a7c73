"""A program of the user's: started clean, restarted, and if it serves the bridge, called."""

import hashlib
import os
import shutil
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from conformance.bridge.client import BridgeClient, Overdue, Oversized, Unanswered
from conformance.bridge.identity import SOCKET_VARIABLE
from conformance.bridge.protocol import Handshake, Reply
from conformance.core.errors import SetupError
from conformance.core.findings import Crash
from conformance.core.waiting import Deadline, Deadlines, waiting
from conformance.program.build import require_program
from fakecloud.host import logfile
from fakecloud.host.jail import Jail
from fakecloud.host.process import Process, python_environment

_HANDSHAKE_SECONDS = 1.0
_DYING_SECONDS = 5.0
_STACK_FRAMES = 8
CLEAN_START = "It gets a clean environment: give what it needs in `env` or `manifests`."
_STARTED_BEFORE = "It had started earlier in this run, so look in its output for what was different this time."


class NoStart(SetupError):
    """It exited, or did not answer on its socket in time."""


@dataclass(frozen=True)
class InCluster:
    """What makes rest.InClusterConfig work in a program, or else why it does not."""

    jail: Jail | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    why_not: str = ""


class Runnable(ABC):
    """What a world needs of the program under test, however it is reached."""

    name: str
    """The name can be the subject of a sentence: "the driver"."""
    log: Path

    @property
    @abstractmethod
    def started(self) -> bool:
        """It is False before `start`, and after `stop` or a crash that has been reported."""

    @abstractmethod
    def start(self) -> None:
        """Start on a machine that has never seen it, if it keeps anything there."""

    def resume(self) -> None:
        """Start on the machine as its last process left it."""
        self.start()

    @abstractmethod
    def stop(self) -> None: ...

    @abstractmethod
    def require_alive(self) -> None:
        """Raise Crash if it has died."""

    def sha256(self) -> str:
        return ""


class Elsewhere(Runnable):
    """An implementation that someone else runs. There is nothing to start, stop or watch."""

    name = "the implementation"
    started = True

    def __init__(self, scratch: Path) -> None:
        self.log = scratch / "elsewhere.log"
        self.log.touch()

    def start(self) -> None:
        pass

    def stop(self) -> None:
        pass

    def require_alive(self) -> None:
        pass


def clean_environment(program: str, folder: Path) -> dict[str, str]:
    """Keeps nothing of the user's but PATH, and makes a home and a temporary folder in `folder`."""
    for each in ("home", "tmp"):
        (folder / each).mkdir(mode=0o700, parents=True, exist_ok=True)
    return {
        "PATH": os.environ.get("PATH", os.defpath),
        "HOME": str(folder / "home"),
        "TMPDIR": str(folder / "tmp"),
        "LANG": "C.UTF-8",
        "AWS_EC2_METADATA_DISABLED": "true",
        **(python_environment() if program == sys.executable else {}),
    }


def sha256_of(program: str, search_path: str) -> str:
    with Path(shutil.which(program, path=search_path) or program).open("rb") as binary:
        return hashlib.file_digest(binary, "sha256").hexdigest()


class Program(Runnable):
    def __init__(
        self,
        name: str,
        command: list[str],
        *,
        key: str,
        env: Mapping[str, str],
        cwd: Path,
        folder: Path,
        deadlines: Deadlines,
        in_cluster: InCluster | None = None,
    ) -> None:
        """`key` is where the target file gives the command. `folder` is private to this program."""
        self._in_cluster = in_cluster or InCluster()
        self._env = {**clean_environment(command[0], folder), **env}
        self.name = name
        self.command = command
        self.log = folder / f"{folder.name}.log"
        self.log.touch()
        self._cwd = cwd
        self._deadlines = deadlines
        self._process: Process | None = None
        self._has_started = False
        require_program(command[0], self._env["PATH"], key)

    @property
    def started(self) -> bool:
        return self._process is not None

    def sha256(self) -> str:
        return sha256_of(self.command[0], self._env["PATH"])

    def stop(self) -> None:
        process = self._process
        self._process = None
        if process:
            process.stop()

    def tail(self, lines: int) -> str:
        return "\n".join(self._process.tail().splitlines()[-lines:]) if self._process else ""

    def require_alive(self) -> None:
        """Catches a death that no call ran into, such as a panic in a goroutine."""
        process = self._process
        if process and not process.alive:
            self.stop()
            raise Crash(f"{self.name} {process.ending()}", detail=self._last_words(process))

    def _last_words(self, process: Process) -> str:
        """client-go names this variable when it finds no in-cluster config."""
        tail = process.tail()
        if self._in_cluster.why_not and "KUBERNETES_SERVICE_HOST" in tail:
            return f"{tail}\n(It gets no in-cluster config, since {self._in_cluster.why_not}.)"
        return tail

    def _launch(self, command: list[str]) -> Process:
        self.stop()
        if self._in_cluster.jail:
            command = self._in_cluster.jail.wrap(command)
        env = {**self._in_cluster.env, **self._env}
        self._process = Process(self.name, command, env=env, cwd=self._cwd, log=self.log)
        return self._process

    def _launch_until(self, command: list[str], ready: Callable[[], bool], *, to: str, did: str, hint: str) -> None:
        """Raises NoStart unless `ready` comes to hold. `to` follows "it did not", and `did` follows "before it"."""
        process = self._launch(command)
        if process.wait_until(ready, self._deadlines.start.seconds):
            self._has_started = True
            return
        if process.alive:
            message = f"{self.name} did not {to} within {self._deadlines.start}"
            hint += " If it is only slow, raise timeouts.start."
        else:
            message = f"{self.name} {process.ending()} before it {did}"
            hint = _STARTED_BEFORE if self._has_started else self._hint_after_exit()
        self.stop()
        raise NoStart(message, detail=self._last_words(process) or "(it printed nothing)", hint=hint)

    def _hint_after_exit(self) -> str:
        return CLEAN_START


class BridgedProgram(Program):
    def __init__(self, name: str, command: list[str], **settings: Any) -> None:
        super().__init__(name, command, **settings)
        self.handshake = Handshake(protocol=0, objects={})
        self._socket = self.log.with_name("sock")
        self._client = BridgeClient(self._socket)
        self._env[SOCKET_VARIABLE] = str(self._socket)

    def start(self) -> None:
        hint = f"It must serve the bridge on ${SOCKET_VARIABLE}; a release binary does not (docs/bridge.md)."
        where = "on its bridge socket"
        self._launch_until(self.command, self._answers, to=f"answer {where}", did=f"answered {where}", hint=hint)

    def stop(self) -> None:
        super().stop()
        self._socket.unlink(missing_ok=True)

    def call(self, name: str, method: str, *args: Any, deadline: Deadline | None = None) -> Reply:
        """A Go error is a reply like any other. A panic, a death or a hang is a Crash."""
        process = self._process
        deadline = deadline or self._deadlines.call
        if process is None:
            raise Crash(f"{self.name} is not running")
        mark = logfile.end_of(self.log)
        try:
            with waiting(deadline, f"{method} to return"):
                reply = self._client.call(name, method, *args, seconds=deadline.seconds)
        except Oversized as error:
            self.stop()
            raise Crash(f"the reply to {method} {error}", detail=process.tail()) from error
        except Overdue as error:
            self.stop()
            meanwhile = logfile.tail_of(self.log, mark) or "(it printed nothing during the call)"
            raise Crash(f"{method} did not return within {deadline}", detail=meanwhile) from error
        except Unanswered as error:
            ending = "closed the connection" if process.wait(_DYING_SECONDS) is None else process.ending()
            self.stop()
            raise Crash(f"{self.name} {ending} during {method}", detail=process.tail()) from error
        if reply.panic:
            raise Crash(f"{method} panicked: {reply.panic.value}", detail=_own_frames(reply.panic.stack))
        return reply

    def _answers(self) -> bool:
        if not self._socket.exists():  # A failed request costs CPU that the starting program could use.
            return False
        try:
            self.handshake = self._client.handshake(_HANDSHAKE_SECONDS)
        except Unanswered:
            return False
        return True


def _own_frames(stack: str) -> str:
    """Returns the frames of a Go stack that lie between the panic and the bridge's call."""
    lines = stack.splitlines()
    first = max((index + 2 for index, line in enumerate(lines) if line.startswith("panic(")), default=0)
    end = max((index for index, line in enumerate(lines) if line.startswith("reflect.Value.call(")), default=len(lines))
    frames = lines[first:end]
    return "\n".join(frames[: 2 * _STACK_FRAMES] if first else frames[-2 * _STACK_FRAMES :])
