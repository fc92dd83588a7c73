"""The marks that `init` leaves in a target: a TODO where a value is missing, and comments on what it is unsure of."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

TODO = "TODO"
OPEN = "TODO(init):"
"""It differs from a plain "TODO:", which may be the author's own note."""
GUESSED = "Guessed:"

_KEY = re.compile(r"""(#?)([\w-]+|"[^"]*") *=""")
_HEADING = re.compile(r"\s*\[+([\w.-]+)\]+\s*(#.*)?")


@dataclass(frozen=True)
class Mark:
    label: str
    line: int
    table: str
    key: str
    """The key that stands under the comment. It is empty if that is commented out, or there is none."""
    text: str


def marks_in(target: str) -> Iterator[Mark]:
    """A comment goes on until a line ends with a full stop."""
    table = ""
    lines = [each.strip() for each in target.split("\n")]
    for at, line in enumerate(lines):
        if heading := _HEADING.fullmatch(line):
            table = heading[1]
        for label in (each for each in (OPEN, GUESSED) if line.startswith(f"# {each}")):
            words: list[str] = []
            for each in lines[at:]:
                if not each.startswith("# ") or (words and words[-1].endswith(".")):
                    break
                words.append(each[2:])
            below = _KEY.match(next((each for each in lines[at:] if not each.startswith("# ")), ""))
            key = below[2].strip('"') if below and not below[1] else ""
            yield Mark(label, at + 1, table, key, " ".join(words).removeprefix(label).strip())
