"""Brings a target file's [known_failures] and [gate] in line with a report. The rest stays as it was saved."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import tomlkit
from tomlkit.items import Array, InlineTable

from conformance.core.errors import SetupError
from conformance.core.judging import known
from conformance.core.outcome import CaseResult, Reason, RuleResult, without
from conformance.core.rule import MUST, Rule
from conformance.core.selection import select
from conformance.core.text import printable
from conformance.gate import covers, pinning, replay
from conformance.report.model import Report
from conformance.suites import catalogue
from conformance.target.files import read_text
from conformance.target.saving import save
from conformance.target.target import Target

_TABLE = "known_failures"
_LONGEST_REASON = 100


@dataclass(frozen=True)
class Change:
    added: dict[str, str]
    removed: list[str]
    blocks: dict[str, list[str]]
    """Maps each entry, old or new, to the rules that it excuses by blocking them."""
    left: list[str]
    """Failed cases that still fail the gate, since no pattern matches them."""
    blocked: list[CaseResult]
    """Cases that still fail the gate, since no failure explains what blocked them."""
    covers: list[str] | None
    """The new gate.covers, if it changes."""
    gained: list[str]
    dropped: list[CaseResult]
    replay: list[str]
    """The new entries of gate.replay."""

    @property
    def edits(self) -> bool:
        return bool(self.added or self.removed or self.replay) or self.covers is not None


def change_for(target: Target, report: Report, patterns: Sequence[str], reason: str | None, *, strict: bool) -> Change:
    _require_answer(target, report)
    rules = catalogue.rules(*target.suites)
    cases = [case for rule in rules for case in rule.cases]
    newer = [] if report.options.unpinned else pinning.held_back(target, cases, report.options.patterns)
    results = without(report.results, {case.id for case in newer})
    strict = strict or report.options.strict
    removed = known.stale(results, target.known_failures)
    kept = [entry for entry in target.known_failures if entry not in removed]
    unlisted = known.unlisted(results, kept, strict=strict)
    if unknown := {case.id for case in unlisted} - {case.id for case in cases}:
        message = f"the report has a failure of {min(unknown)!r}, which is no rule of this release"
        raise SetupError(message, hint="Accept it with the release that wrote the report, or run again with this one.")
    wanted = {case.id for case in select(rules, patterns)}
    added = {case.id: reason or _reason(report, case) for case in unlisted if case.id in wanted}
    musts = [case for result in results if result.level is MUST for case in result.cases if case.id in wanted]
    gained, dropped, listed = _covering(target, rules, results, musts)
    staying = [pattern for pattern in target.gate.covers if pattern in listed]
    return Change(
        added,
        removed,
        blocks={entry: ids for entry in (*kept, *added) if (ids := known.blocked_by(entry, results))},
        left=[case.id for case in unlisted if case.id not in wanted],
        blocked=known.unexcused_blocks(results, [*kept, *(case.id for case in unlisted)], strict=strict),
        covers=list(dict.fromkeys([*staying, *listed])) if gained or dropped else None,
        gained=gained,
        dropped=dropped,
        replay=replay.lacking(target, (case for result in results for case in result.cases if case.id in wanted)),
    )


def _covering(
    target: Target, rules: Sequence[Rule], results: Sequence[RuleResult], musts: Sequence[CaseResult]
) -> tuple[list[str], list[CaseResult], list[str]]:
    """Returns what gate.covers gains and drops, and its patterns then. A case that was not selected stays as it was."""
    named = covers.named(target, rules)
    levels = {result.id: result.level for result in results}
    gained = [case.id for case in musts if case.judged and case.id not in named]
    dropped = [case for case in musts if case.id in named and not case.judged and case.reason is not Reason.DESELECTED]
    cases = [case for rule in rules if levels.get(rule.id, rule.level) is MUST for case in rule.cases]
    return gained, dropped, covers.patterns_for({*named, *gained} - {case.id for case in dropped}, cases)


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
        hint = f"A target is named by its path in its git checkout. {again}"
        raise SetupError(f"the report is of the target {report.target}, not of {target.name}", hint=hint)


def _reason(report: Report, case: CaseResult) -> str:
    said = " ".join(case.message.split())
    said = said if len(said) <= _LONGEST_REASON else f"{said[:_LONGEST_REASON]}..."
    return printable(f"failed on {report.started[:10]}: {said}")


def write(target: Target, change: Change) -> None:
    path = target.path.resolve()
    text = read_text(path, hint="Name your target file with -c.")
    entries = {entry: why for entry, why in target.known_failures.items() if entry not in change.removed} | change.added
    tables: dict[str, Any] = {_TABLE: entries} if change.added or change.removed else {}
    lists = {"covers": change.covers} if change.covers is not None else {}
    lists |= {"replay": list(dict.fromkeys([*target.gate.replay, *change.replay]))} if change.replay else {}
    if lists:
        tables["gate"] = tomllib.loads(text).get("gate", {}) | lists
    edited = _edited(text, change, lists)
    if not _holds_only(tables, edited, text):
        hint = "Make these tables read as above."
        raise SetupError(f"cannot edit {path} safely", detail=tomlkit.dumps(tables), hint=hint)
    try:
        save(path, edited)
    except OSError as error:
        hint = "Make it writable, or see the change with --dry-run."
        raise SetupError(f"cannot write {path}: {error.strerror}", hint=hint) from error


def _edited(text: str, change: Change, lists: dict[str, list[str]]) -> str:
    document = tomlkit.parse(text if text.endswith("\n") else f"{text}\n")
    for key, items in lists.items():
        gate = document.setdefault("gate", tomlkit.table())
        if not isinstance(gate.get(key), Array):
            gate[key] = tomlkit.array().multiline(len(items) > 1 and not isinstance(gate, InlineTable))
        _bring_in_line(gate[key], items)
    if change.added or change.removed:
        table = document.setdefault(_TABLE, tomlkit.table())
        for entry in change.removed:
            table.pop(entry, None)
        table.update(change.added)
    return tomlkit.dumps(document)


def _bring_in_line(array: Array, patterns: list[str]) -> None:
    """Edits in place, so that a pattern which stays keeps its comment."""
    for place in reversed(range(len(array))):
        if array[place] not in patterns or array[place] in array[:place]:
            del array[place]
    array.extend([pattern for pattern in patterns if pattern not in array])


def _holds_only(tables: dict[str, Any], edited: str, before: str) -> bool:
    try:
        return tomllib.loads(edited) == tomllib.loads(before) | tables
    except tomllib.TOMLDecodeError:
        return False
