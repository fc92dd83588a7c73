"""What `init` left for the author to do, and they have not done yet."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from conformance.core.errors import Problem, SetupError
from conformance.core.text import count
from conformance.target.files import read_text
from conformance.target.marks import OPEN, TODO, marks_in

_AS_A_VALUE = re.compile(rf"""["'](\./|/|--[\w.-]+=|--)?{TODO}(\.yaml|=\{{port\}})?["']""")
_IN_A_FILE = re.compile(rf"(:\s+|^\s*- |\w=){TODO}(\s|$)|--{TODO}=")
_NAMES_A_FILE = re.compile(r"""[\w./-]+\.(?:yaml|sh)\b""")
_TABLE = re.compile(r"\s*\[+\s*([\w-]+)")


def require_values(path: Path, suites: Iterable[str]) -> None:
    """Refuses a TODO that stands for a value, before a build is spent on a program that could not start."""
    if places := list(dict.fromkeys(_unfilled(path, {*suites, "cloud"}))):
        raise SetupError(
            f"{_shown(path)} is not finished: {TODO} still stands for a value on {count(len(places), 'line')}",
            detail="\n".join(places),
            hint=f"Replace each {TODO}, or remove a setting that your program does not need. The comment above its key "
            "in the target says what belongs there.",
        )


def reminders(path: Path) -> list[Problem]:
    """A comment may have been seen to and left in, so it stops nothing."""
    marks = [each for each in marks_in(_text(path)) if each.label == OPEN]
    detail = "\n".join(f"line {each.line}: {each.text}" for each in marks)
    hint = "See to each, and then delete its comment. Until then, a failure may come from the target."
    return [Problem(f"{path.name} has {count(len(marks), f'open {TODO}')} from init", detail, hint)] if marks else []


def _unfilled(path: Path, tables: set[str]) -> Iterator[str]:
    """Only the key of a line is shown, since its value may hold a secret."""
    table = ""
    for number, line in _lines(path):
        table = heading[1] if (heading := _TABLE.match(line)) else table
        if table not in tables:
            continue
        if value := _AS_A_VALUE.search(line):
            key = re.match(r"\s*([\w-]+) *=", line)
            yield f"{_shown(path)}:{number}: {f'{key[1]} has ' if key else ''}{value[0]}"
        for file in (path.parent / name for name in _NAMES_A_FILE.findall(line)):
            if re.match(r"\s*(node_class|setup|command|storage_class)\b", line):
                yield from (f"{_shown(file)}:{at}" for at, text in _lines(file) if _IN_A_FILE.search(text))


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yields each line without its comment."""
    return enumerate((re.sub(r"(^|\s)#.*", "", each) for each in _text(path).split("\n")), 1)


def _text(path: Path) -> str:
    with suppress(SetupError):  # Whatever needs the file says what is wrong with it.
        return read_text(path, hint="")
    return ""


def _shown(path: Path) -> str:
    return os.path.relpath(path)
