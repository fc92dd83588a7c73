"""Watches a process and its descendants through /proc."""

import os
import re
import subprocess
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_TICK = 1 / os.sysconf("SC_CLK_TCK")


@dataclass(frozen=True)
class Member:
    pid: int
    cpu: float
    """Seconds so far, without its children's."""

    @property
    def program(self) -> str:
        with suppress(OSError):
            return Path(f"/proc/{self.pid}/exe").readlink().name
        return ""

    def read(self, name: str) -> str:
        """Empty once it has ended."""
        with suppress(OSError):
            return Path(f"/proc/{self.pid}/{name}").read_text(errors="replace")
        return ""

    def size(self, file: str, field: str) -> int:
        """In bytes."""
        found = re.search(rf"^{field}:\s+(\d+) kB", self.read(file), re.MULTILINE)
        return int(found[1]) * 1024 if found else 0


def members(root: int, others: set[int]) -> list[Member]:
    """`others` remembers the processes that are not in the tree, which spares reading them all each time."""
    present = {int(each.name) for each in os.scandir("/proc") if each.name.isdecimal()}
    others &= present
    children: dict[int, list[int]] = {}
    cpu: dict[int, float] = {}
    for pid in present - others:
        if fields := Member(pid, 0).read("stat").rpartition(")")[2].split():
            children.setdefault(int(fields[1]), []).append(pid)
            cpu[pid] = (int(fields[11]) + int(fields[12])) * _TICK
    for parent in sorted(children):
        if parent == 0 or parent in others:
            others |= set(children[parent]) - {root}
    found = [root] if root in cpu else []
    for pid in found:
        found += children.get(pid, [])
    return [Member(pid, cpu[pid]) for pid in found]


def every(seconds: float, look: Callable[[list[Member]], None]) -> Callable[[subprocess.Popen[bytes]], None]:
    """A `watch` for command.run."""

    def watch(process: subprocess.Popen[bytes]) -> None:
        others: set[int] = set()
        while process.poll() is None:
            look(members(process.pid, others))
            with suppress(subprocess.TimeoutExpired):
                process.wait(seconds)

    return watch
