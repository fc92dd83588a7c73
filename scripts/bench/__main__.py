"""Measures the goals of docs/performance.md. A missed goal is a result; the exit code is 1 if a row did not work."""

import argparse
import os
import signal
import sys
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from pathlib import Path
from tempfile import TemporaryDirectory

from fakecloud.errors import FakeCloudError
from scripts.bench import table
from scripts.bench.command import Unfit
from scripts.bench.rows import ROWS, Session, Skipped

HEAD = ("What", "Figure", "Goal", "Result", "Load before", "Date")


def main() -> int:
    parser = argparse.ArgumentParser("make bench ARGS=", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"a name or a glob; by default all: {', '.join(ROWS)}")
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="for the medians (default: 3)")
    parser.add_argument("--write", action="store_true", help="put the rows that were measured in docs/performance.md")
    options = parser.parse_args()
    if unknown := [glob for glob in options.rows if not any(fnmatchcase(name, glob) for name in ROWS)]:
        parser.error(f"no row matches {unknown[0]!r}. The rows are {', '.join(ROWS)}.")
    if options.repeats < 1:
        parser.error("--repeats must be 1 or more")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    lines, broken = [], False
    with TemporaryDirectory(prefix="bench-") as scratch:
        session = Session(Path(scratch), options.repeats)
        for name in (name for name in ROWS if any(fnmatchcase(name, glob) for glob in options.rows or "*")):
            print(f"measuring {name}", file=sys.stderr)
            goals, when = ROWS[name].goals, (f"{os.getloadavg()[0]:.1f}", f"{datetime.now(UTC):%Y-%m-%d}")
            try:
                results = [(each.text, "met" if each.met else "**missed**") for each in ROWS[name].measure(session)]
            except Skipped as reason:
                results = [(str(reason), "skipped")] * len(goals)
            except (Unfit, FakeCloudError) as error:
                print(f"{name} did not work: {error}\n{getattr(error, 'detail', '')}", file=sys.stderr)
                results, broken = [(str(error).splitlines()[0].rstrip(":"), "**broken**")] * len(goals), True
            new = [
                (what, text, goals[what], result, *when) for what, (text, result) in zip(goals, results, strict=True)
            ]
            lines += new
            if options.write and results[0][1] != "skipped":  # Row by row, since the whole takes half an hour.
                table.write("bench", HEAD, new, [what for row in ROWS.values() for what in row.goals])
    print(table.render(table.hardware(), HEAD, lines))
    return int(broken)


if __name__ == "__main__":
    sys.exit(main())
