"""Repeats a run and compares its outcomes, case by case. The exit code is 1 if any differ, or a run does not pass."""

import argparse
import hashlib
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp

from conformance.core.text import count, some
from scripts.command import CORES, Run, run


def problems(runs: Mapping[str, Run]) -> Iterator[str]:
    """Runs that break alike agree with each other, so each must also pass by itself."""
    for name, each in runs.items():
        if each.code or not each.outcomes:
            yield f"run {name} exited with code {each.code}, and reported {count(len(each.outcomes), 'case')}"
    for case in sorted({case for each in runs.values() for case in each.outcomes}):
        by_outcome: dict[str, list[str]] = {}
        for name, each in runs.items():
            by_outcome.setdefault(each.outcomes.get(case, "absent"), []).append(name)
        if len(by_outcome) > 1:
            yield f"{case}: " + "; ".join(f"{outcome} in run {some(names)}" for outcome, names in by_outcome.items())


@contextmanager
def _busy(cores: int) -> Iterator[None]:
    """Threads cannot outlive the soak, and hashing releases the interpreter's lock, so each fills a core."""
    stop = threading.Event()

    def spin() -> None:
        while not stop.is_set():
            hashlib.pbkdf2_hmac("sha256", b"", b"", 100_000)

    for _ in range(cores):
        threading.Thread(target=spin, daemon=True).start()
    try:
        yield
    finally:
        stop.set()


def main() -> int:
    parser = argparse.ArgumentParser("make soak ARGS=", description=__doc__)
    parser.add_argument("--runs", type=int, default=10, metavar="N", help="default: 10")
    parser.add_argument("--shuffle", action="store_true", help="shuffle every second run, with a seed of its own")
    parser.add_argument("--stress", action="store_true", help="the same, and keep each core busy meanwhile")
    parser.add_argument("command", nargs=argparse.REMAINDER, help="`demo` or `run`, and its arguments (default: demo)")
    options = parser.parse_args()
    if options.runs < 2:
        parser.error("it takes 2 runs or more to compare them")
    folder = Path(mkdtemp(prefix="soak-"))
    runs = {}
    for number in range(1, options.runs + 1):
        shuffled = (options.shuffle or options.stress) and number % 2 == 0
        arguments = [*(options.command or ["demo"]), *(["--shuffle", f"--seed={number}"] if shuffled else [])]
        print(f"run {number} of {options.runs}, in {folder / str(number)}", flush=True)
        with _busy(CORES if shuffled and options.stress else 0):
            runs[str(number)] = done = run(arguments, folder / str(number))
        print(f"  exit {done.code} after {done.seconds:.0f} s, with {count(len(done.outcomes), 'case')}", flush=True)
    found = list(problems(runs))
    print("\n".join(found) or f"{options.runs} runs of {count(len(runs['1'].outcomes), 'case')} were identical")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
