"""How a driver's process is started. Nothing else in the suite knows."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from conformance.suites.dra.node import Layout, Node
from conformance.suites.dra.target import DraTable
from conformance.world.build import require_program
from conformance.world.program import clean_environment, sha256_of
from fakecloud.process import Process


@dataclass(frozen=True)
class Invocation:
    """With placeholders filled in from the launcher's own layout."""

    command: list[str]
    env: Mapping[str, str]
    """The kubeconfig, the proxy, upstream's conventional variables and the table's `env`."""
    cwd: Path
    log: Path
    """Output is appended to it."""


class Child(Protocol):
    """One run of the driver. fakecloud.process.Process describes each of these."""

    @property
    def alive(self) -> bool: ...

    def wait(self, seconds: float | None = None) -> int | None: ...

    def send_signal(self, number: int) -> None: ...

    def stop(self) -> None: ...

    def ending(self) -> str: ...

    def tail(self) -> str: ...


class Launcher(Protocol):
    @property
    def layout(self) -> Layout:
        """The node's folders as the driver sees them. They are emptied and made again between launches."""

    def sha256(self, invocation: Invocation) -> str:
        """Of what would run. Raise SetupError if there is no such thing."""

    def launch(self, invocation: Invocation) -> Child: ...

    def change_boot_id(self) -> bool:
        """Have later launches read another /proc/sys/kernel/random/boot_id. False if that cannot be done."""


class CommandLauncher:
    """An ordinary child process, which sees this machine's files."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self.layout = node.layout

    def sha256(self, invocation: Invocation) -> str:
        search_path = self._environment(invocation)["PATH"]
        require_program(invocation.command[0], search_path, "dra.command")
        return sha256_of(invocation.command[0], search_path)

    def launch(self, invocation: Invocation) -> Child:
        env = self._environment(invocation)
        return Process("the driver", invocation.command, env=env, cwd=invocation.cwd, log=invocation.log)

    def change_boot_id(self) -> bool:
        return False

    def _environment(self, invocation: Invocation) -> dict[str, str]:
        return {**clean_environment(invocation.command[0], self._node.root), **invocation.env}


def launcher_for(table: DraTable, node: Node) -> Launcher:
    return CommandLauncher(node)
