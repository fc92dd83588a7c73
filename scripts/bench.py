"""Measures the rows of docs/performance.md, and prints them. It stops at a command that does not succeed."""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import tomlkit

from conformance.report.reading import read_report
from conformance.runner.demo import demo_target
from conformance.runner.plan import read_target
from conformance.suites import catalogue
from fakecloud.clouds.backend import cloud_names
from scripts import bench_clouds, bench_floor
from scripts.command import CORES, Run, run

_ROOT = Path(__file__).parent.parent
_RULE = "karpenter.instance-types.non-empty"
"""It needs both a cluster and the cloud."""
_SHORT = {"help": "--help", "rules": "rules", "explain": f"explain {_RULE}", "one-rule": f"demo {_RULE}"}
_GOALS = {"one-rule": 1.5, "demo": 45, "example": 50, "beyond-a-wait": 10}
"""These are in F."""
_TYPES = 1400
_OFFERINGS = 17000
_EXAMPLES = {path.parent.name: path for path in sorted(_ROOT.glob("examples/*/conformance.toml"))}
_DECLARED_WAITS = {"karpenter": "unavailable_ttl", "dra": "republish"}

floor = cache(bench_floor.floor)
"""It is measured anew for each row, since a shared machine's speed drifts within minutes."""


def memory(root: int) -> int:
    """Returns the PSS of a process and all its descendants, in bytes. It is 0 without Linux's /proc."""
    children: dict[int, list[int]] = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, IndexError):  # The process has just ended.
            parent = int(stat.read_bytes().rpartition(b")")[2].split()[1])
            children.setdefault(parent, []).append(int(stat.parent.name))
    family = [root]
    kilobytes = 0
    for pid in family:
        family += children.get(pid, [])
        with suppress(OSError):
            kilobytes += sum(map(int, re.findall(r"\bPss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())))
    return kilobytes * 1024


def seconds_of(done: Run, *, real: bool = False) -> float:
    """A run that left cases out or stopped early would look quick, so it gives no figure.

    A `real` implementation may fail rules and lack what others need. Its gate says whether a case went missing.
    """
    if done.code or (not real and set(done.outcomes.values()) - {"passed", "not-applicable"}):
        sys.exit(f"{done.output.read_text()}\nThat run did not pass in full, so there is no figure.")
    return done.seconds


def spell(what: str, seconds: float, unit: float, goal: float | None = None) -> str:
    """`unit` is F in seconds, and `goal` is in F."""
    result = "" if goal is None else f"{goal:.3g} F, {'met' if seconds <= goal * unit else '**missed**'}"
    return f"| {what} | {seconds:.{0 if seconds >= 10 else 1}f} s | {seconds / unit:.3g} F | {result} |"


def _short(name: str, scratch: Path) -> Iterator[str]:
    times = [seconds_of(run(_SHORT[name].split(), scratch / str(number))) for number in range(4)]
    yield spell(f"`{_SHORT[name]}`", median(times[1:]), floor(), _GOALS.get(name))  # The first run fills the caches.


def _demo(name: str, scratch: Path) -> Iterator[str]:
    sizes = [0]

    def watch(process: subprocess.Popen[bytes]) -> None:
        while process.poll() is None:
            sizes.append(memory(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(2)

    yield spell("`demo`", seconds_of(run([name], scratch, watch)), floor(), _GOALS[name])
    yield f"| Peak memory of `demo` | {max(sizes) / 1e9:.1f} GB | | |"


def _example(name: str, scratch: Path) -> Iterator[str]:
    """Runs it without its slow rules, and then with them if it has any."""
    target = ["-c", str(_EXAMPLES[name])]
    tables = read_target(_EXAMPLES[name]).suites
    run(["doctor", *target], scratch / "warm")  # This fills Go's cache.
    command = ["run", *target, *(["--skip=karpenter.lifecycle"] if "karpenter" in tables else [])]
    goal = _GOALS["example"]
    yield spell(
        f"{name}, `--skip slow`", seconds_of(run([*command, "--skip=slow"], scratch / "fast"), real=True), floor(), goal
    )
    if any(rule.slow for rule in catalogue.rules(*tables)):
        waits = [getattr(tables[suite], key) or 0 for suite, key in _DECLARED_WAITS.items() if suite in tables]
        goal = max([goal, *(wait / floor() + _GOALS["beyond-a-wait"] for wait in waits)])
        yield spell(name, seconds_of(run(command, scratch / "slow"), real=True), floor(), goal)


def _checks_at(scale: int, scratch: Path) -> float:
    """Returns the time in the checks that only read the catalogue. The others need it to come from the cloud."""
    tables = demo_target(patterns=["karpenter"]) | {"timeouts": {"scale": 10}}
    provider = ["{python}", "-m", "scripts.large_provider", str(_TYPES * scale), str(_OFFERINGS * scale)]
    tables["karpenter"] |= {"command": provider, "env": {"PYTHONPATH": str(_ROOT)}}
    scratch.mkdir(parents=True)
    (target := scratch / "conformance.toml").write_text(tomlkit.dumps(tables))
    groups = ("karpenter.instance-types.", "karpenter.offerings.")
    rules = [rule.id for rule in catalogue.rules("karpenter") if rule.id.startswith(groups) and not rule.needs]
    seconds_of(run(["run", "-c", str(target), "-n1", *rules], scratch / "run"))
    logs = "".join(log.read_text() for log in scratch.glob("run/out/logs/**/*.log"))
    if f"-> {_TYPES * scale} types" not in logs:
        sys.exit(f"The logs do not show {_TYPES * scale} types, so there is no figure.")
    return sum(case.seconds for result in read_report(scratch / "run/out/report.json").results for case in result.cases)


def _catalogue(_: str, scratch: Path) -> Iterator[str]:
    few, many = (_checks_at(scale, scratch / str(scale)) for scale in (1, 10))
    result = "met" if many <= 10 * few else "**missed**"
    yield f"| Ten times the catalogue | {few:.1f} s, then {many:.0f} s | {many / few:.1f} times | 10 times, {result} |"


_ROWS = {**dict.fromkeys(_SHORT, _short), "demo": _demo, "catalogue": _catalogue, **dict.fromkeys(_EXAMPLES, _example)}


def main() -> None:
    names = [*_ROWS, *cloud_names()]
    usual = [name for name in names if not (_ROOT / "examples" / name / "not-in-ci").exists()]
    parser = argparse.ArgumentParser("make bench ARGS=", description=__doc__)
    about = f"{', '.join(names)}. By default all, but for the examples that CI leaves out"
    parser.add_argument("rows", nargs="*", default=usual, metavar="ROW", help=about)
    chosen = parser.parse_args().rows
    if unknown := [name for name in chosen if name not in names]:
        parser.error(f"there is no row called {unknown[0]!r}. The rows are {', '.join(names)}.")
    if commands := [name for name in chosen if name in _ROWS]:
        print(f"| What, on {CORES} cores | Took | In F | Goal |\n|---|---|---|---|")
    for name in commands:
        with TemporaryDirectory(prefix="bench-") as scratch:
            for line in _ROWS[name](name, Path(scratch, name)):
                print(line, flush=True)
                floor.cache_clear()
    if clouds := [name for name in chosen if name not in _ROWS]:
        print(f"\n{bench_clouds.HEAD}")
    for name in clouds:
        print(bench_clouds.row(name), flush=True)


if __name__ == "__main__":
    main()
