"""Tells, from what a program said, whether one of its connections failed because the run is isolated.

Nothing here connects to anything. The kernel's tables say who listens on each side of the namespace.
"""

import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TextIO

_TABLES = (Path("/proc/self/net/tcp"), Path("/proc/self/net/tcp6"))
_LISTENING = "0A"
_REACH = 400
"""An error may name the address this many characters before its cause."""

_NO_WAY_OUT = r"network is unreachable|ENETUNREACH|failure in name resolution|EAI_AGAIN|lookup \S+ on \S+:53: \w+ udp"
_NO_PRIVILEGE = r"sudo: .{0,80}(?:owned by uid|effective uid is not 0)"
_REFUSED = r"connection refused|ECONNREFUSED|(?:could not|couldn't|failed to) connect to|(?:not|nothing) listen(?:ed)?"
_FAILURE = re.compile(f"(?P<certain>{_NO_WAY_OUT}|{_NO_PRIVILEGE})|{_REFUSED}", re.IGNORECASE)
_PORT = re.compile(r"""(?:localhost|127\.\d+\.\d+\.\d+|\[::1?\]|0\.0\.0\.0|tcp )['"]?(?::|,? port[= ])(\d+)""")
_NO_REMEDY = re.compile(
    r"(?:169\.254\.\d+\.\d+|100\.100\.100\.200|\[fd00:ec2::254\]|dial tcp \[::1\])(?!\d|:53\b)|lookup metadata\b"
)
"""SDKs probe metadata addresses for the machine's own credentials, and must not get through. ::1 may be turned off."""


class Connections:
    """Make it before the process moves: a table that is open goes on showing the network that it was opened in."""

    def __init__(self, settings: str) -> None:
        """`settings` is the text of the target's values, for an error that names no port."""
        self._given = set(map(int, _PORT.findall(settings)))
        self._left = _network_of("self")
        self._outside: list[TextIO] = []
        for table in _TABLES:
            with suppress(OSError):
                self._outside.append(table.open())

    def close(self) -> None:
        for table in self._outside:
            table.close()

    def cut_off(self, text: str, *, starting: bool = False) -> str:
        """Returns the line that shows a connection failing for the isolation, or nothing.

        A program that is refused at a port of ours is itself outside, as a container is. That counts only while it is
        `starting`, since later the port may be one that was closed for a restart.
        """
        inside = cache(self._ports_inside)
        outside = cache(self._ports_outside)
        for found in _FAILURE.finditer(text):
            before = text[max(found.start() - _REACH, 0) : found.start()].rpartition("\n")[2]
            line = before + text[found.start() : found.end() + _REACH].partition("\n")[0]
            named = set(map(int, _PORT.findall(line)))
            if found["certain"]:
                shown = not _NO_REMEDY.search(line)
            elif (named or self._given) & (outside() - inside()):
                shown = True
            else:
                shown = starting and "dial tcp" in line and bool(named & inside())
            if shown:
                return line.strip()
        return ""

    def _ports_outside(self) -> set[int]:
        for table in self._outside:
            table.seek(0)
        return {port for table in self._outside for port in _ports(table.read())}

    def _ports_inside(self) -> set[int]:
        """Each worker is a child of ours, with a network of its own. A child from before the move is still outside."""
        children = " ".join(each.read_text() for each in Path(f"/proc/self/task/{os.getpid()}").glob("children"))
        ports: set[int] = set()
        for process in ["self", *(each for each in children.split() if _network_of(each) != self._left)]:
            for table in _TABLES:
                with suppress(OSError):
                    ports.update(_ports(Path("/proc", process, "net", table.name).read_text()))
        return ports


def _network_of(process: str) -> Path | None:
    with suppress(OSError):
        return Path("/proc", process, "ns/net").readlink()
    return None


def _ports(table: str) -> list[int]:
    rows = map(str.split, table.splitlines()[1:])
    return [int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == _LISTENING]
