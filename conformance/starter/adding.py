"""Adds the keys that a target lacks. Lines are only ever inserted, so nothing of the author's changes."""

import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from conformance.starter.draft import TODO, Draft
from conformance.starter.source_tree import within

Tables = dict[str, Any]

_STARTS_IT = {"build", "command", "main", "bridge_command", "binary", "image", "socket"}
_NAMES_A_CLOUD = {"tier", "command", "api", "allow_hosts"}


@dataclass(frozen=True)
class Setting:
    table: str
    key: str
    value: Any
    lines: list[str]
    """Its comments, and then its own line."""

    @property
    def name(self) -> str:
        return f"{self.table}.{self.key}"


@dataclass
class Addition:
    text: str
    """The whole target, with what was added."""
    is_a_new_suite: bool
    added: list[Setting] = field(default_factory=list)
    left_out: list[tuple[Setting, str]] = field(default_factory=list)
    """Each has the reason."""
    differing: list[Setting] = field(default_factory=list)
    """The author has another value for these."""
    overriding: list[str] = field(default_factory=list)
    """The target has these variables, which the run or its cloud would otherwise set."""


def main_in(theirs: Tables, draft: Draft) -> Path | None:
    """Returns the main package that the target builds, so that a second program's settings are not added to it."""
    own = _table(theirs, draft.suite)
    words = " ".join(str(each) for key in ("main", "build") for each in within(own.get(key)) if isinstance(each, str))
    mains = [each for each in draft.tree.packages.values() if each.name == "main"]
    named = (each for word in words.split() for each in mains if word in (draft.package(each.folder), each.import_path))
    return next((each.folder for each in named), None)


def add_to(text: str, draft: Draft, fresh: str, model: type[BaseModel]) -> Addition:
    """`text` is the author's target, `fresh` is what init would write, and `model` is that of the suite's table."""

    def is_valid(tables: Tables) -> bool:
        with suppress(ValidationError):
            return bool(model.model_validate(tables.get(draft.suite), context={"folder": draft.target.parent}))
        return False

    theirs = tomllib.loads(text)
    addition = Addition(text, draft.suite not in theirs)
    addition.overriding = [each for each in _table(theirs, f"{draft.suite}.env") if each in draft.provided]
    for table, lines in _sections(fresh):
        if table in ("implementation", "gate"):  # They say what the gate is, which is the author's to decide.
            continue
        if addition.is_a_new_suite and table.partition(".")[0] == draft.suite:
            addition.text = _appended(addition.text, [f"[{table}]", *lines])
            addition.added += _settings(table, lines)
            continue
        for setting in _settings(table, lines):
            if setting.key in (own := _table(theirs, table)):
                addition.differing += [setting] if own[setting.key] != setting.value else []
            elif why := _why_not(setting, theirs, text, draft) or _insert(addition, setting, is_valid):
                addition.left_out.append((setting, why))
    return addition


def companions_for(addition: Addition, draft: Draft) -> dict[Path, str]:
    """Returns the files that an added key names or an option asks for, and those that they name in turn."""
    wishes = draft.wishes
    asked = {".go": wishes.bridge, ".py": wishes.cloud_control, ".sh": wishes.hardware}
    named = [str(each.value) for each in addition.added]
    files = {
        path: text
        for path, text in draft.companions.items()
        if asked.get(path.suffix) or any(draft.path(path) in each for each in named)
    }
    return files | {path: text for path, text in draft.companions.items() if draft.path(path) in str(files.values())}


def is_asked_for(setting: Setting, draft: Draft) -> bool:
    """Returns whether an option of init's has no effect without this setting."""
    wishes = draft.wishes
    keys = {
        **dict.fromkeys(("setup", "mounts"), bool(wishes.hardware)),
        **dict.fromkeys(("build", "command", "bridge_command"), wishes.bridge),
        "tier": wishes.cloud_control,
    }
    return keys.get(setting.key, False)


def _why_not(setting: Setting, theirs: Tables, text: str, draft: Draft) -> str:
    """A target that works must go on working, and go on checking as much."""
    own = _table(theirs, draft.suite)
    cloud = _table(theirs, "cloud")
    has_another_cloud = _NAMES_A_CLOUD & {*cloud} and cloud.get("tier") != draft.values.get("cloud.tier")
    if not is_asked_for(setting, draft) and re.search(rf"(?m)^\s*#\s*{re.escape(setting.lines[-1])}\s*$", text):
        return "you have it commented out"
    if setting.table == draft.suite and setting.key in _STARTS_IT and _STARTS_IT & {*own}:
        return "your target already says how it starts"
    if has_another_cloud and cloud.get("tier") != "none" and setting.table in ("cloud", f"{draft.suite}.env"):
        return "your target has another cloud"
    if setting.key == "without" and own:
        return "it would turn rules off"
    if TODO in str(setting.value) and own:
        return "its value is not known"
    return ""


def _insert(addition: Addition, setting: Setting, is_valid: Callable[[Tables], bool]) -> str:
    """Returns why it could not. The result is parsed, so a table in a form that takes no line is found out."""
    before = tomllib.loads(addition.text)
    wanted = deepcopy(before)
    table: Any = wanted
    for name in setting.table.split("."):
        table = table.setdefault(name, {}) if isinstance(table, dict) else None
    text = _with_lines(addition.text, setting.table, setting.lines)
    if isinstance(table, dict):
        table[setting.key] = setting.value
    if _parsed(text) != wanted:
        return f"[{setting.table}] is written so that no line can be added to it"
    if is_valid(before) and not is_valid(wanted):
        return "it does not go with your other keys"
    addition.text = text
    addition.added.append(setting)
    return ""


def _with_lines(text: str, table: str, new: list[str]) -> str:
    """They go after the table's last key, and so above any comments that belong to the next heading."""
    lines = text.split("\n")
    headings = dict(_headings(lines))
    start = next((at for at, name in headings.items() if name == table), None)
    if start is None:
        return _appended(text, [f"[{table}]", *new])
    end = next((at for at in headings if at > start), len(lines))
    while end > start + 1 and not lines[end - 1].strip():
        end -= 1
    gap = max((at for at in range(start + 1, end) if not lines[at].strip()), default=end)
    if all(each.lstrip().startswith("#") for each in lines[gap + 1 : end]):
        end = gap
    return "\n".join([*lines[:end], *new, *(lines[end:] or [""])])


def _appended(text: str, lines: list[str]) -> str:
    ended = text if text.endswith("\n") or not text else f"{text}\n"
    return ended + ("\n" if text else "") + "\n".join(lines).strip() + "\n"


def _headings(lines: list[str]) -> Iterator[tuple[int, str]]:
    """A line within a string or a list may look like a heading, but then what is above it does not parse."""
    for at, line in enumerate(lines):
        if (heading := re.match(r"\s*\[(\[?[^\]]*)\]", line)) and _parsed("\n".join(lines[:at])) is not None:
            yield at, re.sub(r"""[\s"']""", "", heading[1])


def _sections(text: str) -> Iterator[tuple[str, list[str]]]:
    lines = text.split("\n")
    headings = dict(_headings(lines))
    for start, end in zip(headings, [*headings, len(lines)][1:], strict=True):
        yield headings[start], lines[start + 1 : end]


def _settings(table: str, lines: list[str]) -> Iterator[Setting]:
    """Reads a section of our own writing, where each key has one line and a key that is off has no space after #."""
    comments: list[str] = []
    for line in lines:
        if line.startswith("# "):
            comments.append(line)
            continue
        for key, value in tomllib.loads(line).items():
            yield Setting(table, key, value, [*comments, line])
        comments = []


def _table(tables: Any, name: str) -> Tables:
    for part in name.split("."):
        tables = tables.get(part) if isinstance(tables, dict) else None
    return tables if isinstance(tables, dict) else {}


def _parsed(text: str) -> Tables | None:
    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(text)
    return None
