"""The share of a real implementation's run that is not spent waiting on the implementation."""

import pkgutil
import time
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from scripts.bench import command, probe, tree
from scripts.bench.command import Unfit

_SLICE_SECONDS = 0.1
_OUR_PROGRAMS = ("python", "etcd", "kube-apiserver")
_COMPONENTS = ("kube-scheduler", "kube-controller-manager")
"""They are ours too, except in the example that checks them."""

Timeline = Sequence[tuple[float, str]]
"""When each state began, in order."""


@dataclass(frozen=True)
class Share:
    seconds: float
    """Of the whole run, without the build."""
    least: float
    """If the implementation was ready only as each poll's last pause ended."""
    most: float
    """If it was ready as soon as that pause began."""


def mark_last_pauses(timeline: Timeline) -> Timeline:
    """From the probe's `pause POLL NUMBER` to `pause`, or to `last` for the last one of each poll."""
    last = {state.split()[1]: state for _, state in timeline if state.startswith("pause ")}
    finals = set(last.values())
    return [(at, "last" if state in finals else state.split()[0]) for at, state in timeline]


def spent(timeline: Timeline, start: float, end: float) -> dict[str, float]:
    """The seconds in each state between two moments. What comes before the first line is ours."""
    first, last = (bisect_right(timeline, moment, key=lambda line: line[0]) for moment in (start, end))
    lines = [(start, timeline[first - 1][1] if first else "ours"), *timeline[first:last], (end, "")]
    seconds = dict.fromkeys(("build", "ours", "call", "pause", "last"), 0.0)
    for (at, state), (until, _) in pairwise(lines):
        seconds[state] += until - at
    return seconds


def share_of(timeline: Timeline, cpu: Sequence[tuple[float, float]]) -> Share:
    """`cpu` has moments from the run's start to its end, each with the CPU time that our processes had used by then.

    A wait during which the fake cloud or the API server is working is ours, though the stack does not show it. So a
    slice counts for its time outside waits or for our CPU time, whichever is more.
    """
    timeline, whole, least, most = mark_last_pauses(timeline), 0.0, 0.0, 0.0
    for (start, used), (end, used_after) in pairwise(cpu):
        seconds = spent(timeline, start, end)
        length = end - start - seconds["build"]
        ours = min(length, max(seconds["ours"], used_after - used))
        whole, least, most = whole + length, least + ours, most + min(length, ours + seconds["last"])
    return Share(whole, least / whole, most / whole)


def measure(arguments: Sequence[str], folder: Path, *, checks_components: bool = False) -> Share:
    _require_places()
    programs = _OUR_PROGRAMS + _COMPONENTS * (not checks_components)
    used: dict[int, float] = {}
    cpu: list[tuple[float, float]] = []

    def look(members: list[tree.Member]) -> None:
        used.update({each.pid: each.cpu for each in members if each.program.startswith(programs)})
        cpu.append((time.monotonic(), sum(used.values())))

    notes = folder / "timeline"
    done = command.run(arguments, folder, entry=[probe.__name__, str(notes)], watch=tree.every(_SLICE_SECONDS, look))
    done.require_success()
    timeline = _read(notes)
    if not any(state == "call" or state.startswith("pause") for _, state in timeline):
        raise Unfit("the probe saw no wait on the implementation: the checks must run in the command's main thread")
    return share_of(timeline, [(done.began, 0.0), *cpu, (done.began + done.seconds, cpu[-1][1])])


def _read(path: Path) -> Timeline:
    return [(float(at), state) for at, state in (line.split(" ", 1) for line in path.read_text().splitlines())]


def _require_places() -> None:
    for name in (name for places in probe.PLACES.values() for name in places):
        try:
            pkgutil.resolve_name(name)
        except (ImportError, AttributeError) as error:
            raise Unfit(f"{name} is gone. Give its new name in {Path(probe.__file__).name}.") from error
