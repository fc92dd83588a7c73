"""Repeats runs and compares their outcomes, case by case. The exit code is 1 if any differ or went wrong.

Run it again with the same --out to go on where it stopped. Delete that folder to start afresh.
"""

import argparse
import signal
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from conformance.core.errors import SetupError
from conformance.core.text import count
from fakecloud.errors import FakeCloudError
from scripts.bench import schedule, table
from scripts.bench.command import EXAMPLES, ROOT, Unfit
from scripts.bench.comparison import Result, differences, of_rule
from scripts.bench.schedule import Job
from scripts.bench.store import Store

HEAD = ("What", "Runs", "Cases", "Outcomes", "Commit", "Date")
PARTS = {"demo": "`demo`", "alone": "Each rule alone", **{f"real-{name}": name for name in EXAMPLES}}


@dataclass(frozen=True)
class Summary:
    jobs: Sequence[Job]
    results: Mapping[str, Result]
    differences: list[str]

    @property
    def troubles(self) -> list[str]:
        return [f"{name}: {result.trouble}" for name, result in self.results.items() if result.trouble]

    def cells(self) -> list[str]:
        results, busy = self.results.values(), sum(job.busy for job in self.jobs)
        wrong = [f"{count(len(self.differences), 'case')} differed"] * bool(self.differences)
        wrong += [f"{count(len(self.troubles), 'run')} went wrong"] * bool(self.troubles)
        return [
            f"{len(self.jobs)}" + f", {busy} of them busy and shuffled" * bool(busy),
            str(len({case for result in results for case in result.outcomes})),
            f"**{', '.join(wrong)}**" if wrong else "identical",
            ", ".join(dict.fromkeys(result.commit for result in results)),
            max(result.date for result in results),
        ]


def repeat(store: Store, part: str, jobs: Sequence[Job]) -> Summary:
    """The first run's output is kept, to read beside those that differ from it."""
    results: dict[str, Result] = {}
    for job in jobs:
        result = results[job.name] = store.result(part, job)
        if job is not jobs[0] and not result.trouble and result.outcomes == results[jobs[0].name].outcomes:
            store.discard_output(part, job)
    return Summary(jobs, results, differences({name: result.outcomes for name, result in results.items()}))


def each_alone(store: Store, whole: Job, jobs: Sequence[Job]) -> Summary:
    results, lines = {f"demo/{whole.name}": (together := store.result("demo", whole))}, []
    for job in jobs:
        result = results[job.name] = store.result("alone", job)
        found = differences({"alone": result.outcomes, f"demo/{whole.name}": of_rule(job.name, together.outcomes)})
        lines += found
        if not found and not result.trouble:
            store.discard_output("alone", job)
    return Summary(jobs, results, lines)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("make soak ARGS=", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"a name or a glob; by default all: {', '.join(PARTS)}")
    add("--runs", type=int, default=20, metavar="N", help="of demo; every second one is busy (default: 20)")
    add("--real-runs", type=int, default=3, metavar="N", help="of each real implementation (default: 3)")
    add("--rules", action="append", default=[], metavar="PATTERN", help="only these rules")
    add("--out", type=Path, default=ROOT / "build" / "soak", metavar="DIR", help="for the runs (default: build/soak)")
    add("--write", action="store_true", help="put these parts' rows in docs/performance.md")
    options = parser.parse_args()
    if unknown := [glob for glob in options.parts if not any(fnmatchcase(part, glob) for part in PARTS)]:
        parser.error(f"no part matches {unknown[0]!r}. The parts are {', '.join(PARTS)}.")
    if min(options.runs, options.real_runs) < 2:
        parser.error("it takes 2 runs or more to compare them")
    if options.write and options.rules:
        parser.error("the page's table is of every rule: leave out --rules or --write")
    return options


def main() -> int:
    options = _options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    demos = schedule.demo(options.runs, options.rules)
    store, lines, sound = Store(options.out, options.rules), [], True
    for part in (part for part in PARTS if any(fnmatchcase(part, glob) for glob in options.parts or "*")):
        if part == "demo":
            summary = repeat(store, part, demos)
        elif part == "alone":
            summary = each_alone(store, demos[0], schedule.alone(options.rules))
        else:
            summary = repeat(store, part, schedule.real(PARTS[part], options.real_runs, options.rules))
        if wrong := summary.differences + summary.troubles:
            print(*wrong, f"The output of those runs is in {store.folder / part}.\n", sep="\n", flush=True)
            sound = False
        lines.append([PARTS[part], *summary.cells()])
        if options.write:
            table.write("soak", HEAD, lines[-1:], list(PARTS.values()))
    print(table.render(table.hardware(), HEAD, lines))
    return int(not sound)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        print("stopped. The same command goes on from the last finished run.", file=sys.stderr)
    except SetupError as error:
        print(f"{error.problem.message}. {error.problem.hint}", file=sys.stderr)
    except (Unfit, FakeCloudError, OSError) as error:
        print(error, file=sys.stderr)
    sys.exit(2)
