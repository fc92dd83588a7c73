"""What became of each setting that `init` guessed, as far as the doctor's visits show."""

import re
from collections.abc import Iterable, Mapping, Sequence

from conformance.core.diagnosis import Fact, Tried
from conformance.core.errors import Problem
from conformance.target.marks import GUESSED, marks_in

_UNKNOWN_FLAG = re.compile(r"(?:unknown flag|flag provided but not defined):? (-[\w.-]+)")
_COMPLAINT = r"(?i:error|fatal|invalid|must|fail|panic|required)"


def guessed_keys(target: str, suite: str, *, uses_cloud: bool) -> list[str]:
    """Returns keys such as "dra.config". Deleting its "Guessed:" comment takes a key off the list."""
    tables = (suite, f"{suite}.env", *(["cloud"] if uses_cloud else []))
    marks = (each for each in marks_in(target) if each.label == GUESSED and each.key and each.table in tables)
    return list(dict.fromkeys(f"{each.table}.{each.key}" for each in marks))


def judge(keys: Sequence[str], visits: Iterable[Mapping[str, Tried]], problems: Sequence[Problem]) -> Fact:
    """One visit that shows a guess to be wrong outweighs another in which it held."""
    found: dict[str, list[Tried]] = {key: [*_blamed(key, problems)] for key in keys}
    for visit in visits:
        for key in keys:
            found[key] += filter(None, [visit.get(key) or visit.get(key.rpartition(".")[0])])
    groups: dict[Tried | None, list[str]] = {}
    for key, results in found.items():
        groups.setdefault(min(results, key=lambda each: each.held, default=None), []).append(key)
    lines = [
        f"{'held' if tried.held else 'wrong'}: {', '.join(groups[tried])} ({tried.why})"
        for tried in sorted(filter(None, groups), key=lambda each: not each.held)
    ]
    if None in groups:
        why = "the doctor did not get far enough" if problems else "only a run uses this"
        lines.append(f"not exercised: {', '.join(groups[None])} ({why})")
    return Fact("guesses", "\n".join(lines))


def _blamed(key: str, problems: Sequence[Problem]) -> list[Tried]:
    """Goes by the last words of a program that stopped."""
    output = "\n".join(each.detail for each in problems)
    table, _, name = key.rpartition(".")
    if name == "command" and (flag := _UNKNOWN_FLAG.search(output)):
        return [Tried(held=False, why=f"the program has no flag {flag[1]}")]
    naming = (line for line in output.splitlines() if re.search(rf"\b{re.escape(name)}\b", line))
    if table.endswith(".env") and any(re.search(_COMPLAINT, line) for line in naming):
        return [Tried(held=False, why="the program's error names it")]
    return []
