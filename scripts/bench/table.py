"""Markdown tables, and their marked places in docs/performance.md."""

import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path

from scripts.bench.command import ROOT, Unfit

PAGE = ROOT / "docs" / "performance.md"

Cells = Sequence[str]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"^model name\s*: (.*)", info.read_text() if info.exists() else "", re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9
    chip = model[1] if model else platform.machine()
    return f"On {cores()} cores of {chip}, {memory:.0f} GB, {platform.system()}, Python {platform.python_version()}:"


def render(caption: str, head: Cells, rows: Sequence[Cells]) -> str:
    def line(cells: Cells) -> str:
        return "| " + " | ".join(" ".join(each.replace("|", "/").split()) for each in cells) + " |"

    return "\n".join([caption, "", line(head), "|---" * len(head) + "|", *map(line, rows)])


def rewritten(page: str, mark: str, caption: str, head: Cells, rows: Sequence[Cells], order: Sequence[str]) -> str:
    """The page with these rows in its marked table. `order` has the first cell of every row that there can be.

    A row of an earlier run stays, unless that was on other hardware.
    """
    start, end = f"<!-- {mark}: start -->\n", f"<!-- {mark}: end -->"
    before, _, rest = page.partition(start)
    old, found, after = rest.partition(end)
    if not found:
        raise Unfit(f"the page lacks the lines {start.strip()} and {end}. Put them back, around the table.")
    lines = old.splitlines()
    kept = [line[2:-2].split(" | ") for line in lines if line.startswith("| ")] if caption in lines else []
    by_name = {cells[0]: cells for cells in (*kept, *rows) if len(cells) == len(head)}
    table = render(caption, head, [by_name[name] for name in order if name in by_name])
    return f"{before}{start}{table}\n{end}{after}"


def write(mark: str, head: Cells, rows: Sequence[Cells], order: Sequence[str]) -> None:
    page = rewritten(PAGE.read_text(encoding="utf-8"), mark, hardware(), head, rows, order)
    PAGE.write_text(page, encoding="utf-8")
