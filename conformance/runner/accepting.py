"""Brings a target file's [known_failures] in line with a report. The rest of the file stays as it was saved."""

import codecs
import os
import shutil
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import tomlkit

from conformance.core import known
from conformance.core.errors import SetupError
from conformance.core.outcome import CaseResult, Outcome, without
from conformance.core.text import printable
from conformance.report.model import Report
from conformance.runner import catalogue, pinning
from conformance.runner.selection import select
from conformance.world.files import read_text
from conformance.world.target import Target

_TABLE = "known_failures"
_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be", b"": "utf-8"}
_LONGEST_REASON = 100


@dataclass(frozen=True)
class Change:
    added: dict[str, str]
    removed: list[str]
    left: list[str]
    """Cases that still fail the gate, since no pattern matches them."""


def change_for(target: Target, report: Report, patterns: Sequence[str], reason: str | None, *, strict: bool) -> Change:
    _require_answer(target, report)
    rules = [rule for rule in catalogue.rules() if rule.suite in target.suites]
    cases = [case for rule in rules for case in rule.cases]
    newer = [] if report.options.unpinned else pinning.held_back(target, cases, report.options.patterns)
    results = without(report.results, {case.id for case in newer})
    removed = known.stale(results, target.known_failures)
    lacking = known.lacking(results, target.known_failures.keys() - removed, strict=strict or report.options.strict)
    if unknown := {case.id for case in lacking} - {case.id for case in cases}:
        message = f"the report has a failure of {min(unknown)!r}, which is no rule of this release"
        raise SetupError(message, hint="Accept it with the release that wrote the report, or run again with this one.")
    wanted = {case.id for case in select(rules, patterns)}
    added = {case.id: reason or _reason(report, case) for case in lacking if case.id in wanted}
    return Change(added, removed, [case.id for case in lacking if case.id not in wanted])


def _require_answer(target: Target, report: Report) -> None:
    again = "Run `provider-conformance run` on this target, or name its report with --report."
    if report.gate.exit_code == 2:
        hint = "An error is never excused. Mend what the run reported, and run it to its end."
        raise SetupError(f"the report has no answer to accept: {'; '.join(report.gate.reasons)}", hint=hint)
    if foreign := [suite for suite in report.verdicts if suite not in target.suites]:
        raise SetupError(f"the report is of the {foreign[0]} suite, which {target.path} does not have", hint=again)
    if (name := report.implementation.get("name", "")) != target.implementation.name:
        message = f"the report is of {name!r}, and {target.path} is of {target.implementation.name!r}"
        raise SetupError(message, hint=again)
    if report.target not in ("", target.name):
        hint = f"Give that file with -c. Or: {again[0].lower()}{again[1:]}"
        raise SetupError(f"the report is of the target {report.target}, not of {target.name}", hint=hint)


def _reason(report: Report, case: CaseResult) -> str:
    said = " ".join(case.message.split())
    said = said if len(said) <= _LONGEST_REASON else f"{said[:_LONGEST_REASON]}..."
    return printable(f"{'failed' if case.outcome is Outcome.FAILED else 'blocked'} on {report.started[:10]}: {said}")


def write(target: Target, change: Change) -> None:
    path = target.path.resolve()
    text = read_text(path, hint="Name your target file with -c.")
    entries = {entry: why for entry, why in target.known_failures.items() if entry not in change.removed} | change.added
    edited = _edited(text, change)
    if not _holds_only(entries, edited, text):
        lines = tomlkit.dumps({_TABLE: entries})
        raise SetupError(f"cannot edit [{_TABLE}] in {path} safely", detail=lines, hint="Make the table read as above.")
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        saved = path.read_bytes()
        mark, encoding = next(pair for pair in _MARKS.items() if saved.startswith(pair[0]))
        newline = "\r\n" if "\r\n".encode(encoding) in saved else "\n"
        path.open("ab").close()  # A rename would get round a file that is read-only.
        draft.write_bytes(mark + edited.replace("\n", newline).encode(encoding))
        shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        hint = "Make it writable, or see the change with --dry-run."
        raise SetupError(f"cannot write {path}: {error.strerror}", hint=hint) from error


def _edited(text: str, change: Change) -> str:
    document = tomlkit.parse(text if text.endswith("\n") else f"{text}\n")
    table = document.setdefault(_TABLE, tomlkit.table())
    for entry in change.removed:
        table.pop(entry, None)
    table.update(change.added)
    return tomlkit.dumps(document)


def _holds_only(entries: Mapping[str, str], edited: str, before: str) -> bool:
    try:
        return tomllib.loads(edited) == tomllib.loads(before) | {_TABLE: entries}
    except tomllib.TOMLDecodeError:
        return False
