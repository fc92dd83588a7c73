"""How many cores and how much memory this process may use. In a container, that is less than the machine has."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def cores(root: Path = Path("/")) -> int:
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = (math.ceil(int(quota) / int(period)) for quota, period in _limits(root, "cpu.max"))
    return min([visible, *quotas])


def free_memory(root: Path = Path("/")) -> int:
    """Returns bytes. It needs Linux's /proc."""
    [kilobytes] = re.findall(r"MemAvailable: +(\d+)", (root / "proc/meminfo").read_text())
    return min([int(kilobytes) * 1024, *(int(limit) for [limit] in _limits(root, "memory.max"))])


def _limits(root: Path, name: str) -> Iterator[list[str]]:
    """Yields the words of that file, in our cgroup and each above it that sets a limit."""
    with suppress(OSError):
        for path in re.findall(r"(?m)^0::(.*)", (root / "proc/self/cgroup").read_text()):
            for group in (Path(path), *Path(path).parents):
                with suppress(OSError):
                    if (words := Path(f"{root}/sys/fs/cgroup{group}", name).read_text().split())[0] != "max":
                        yield words
