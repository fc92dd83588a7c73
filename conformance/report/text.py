"""A failure, told to someone who writes Go and has never opened this repository.

Lines are rich Text, never markup, so whatever an implementation wrote stays text.
"""

import textwrap
from collections.abc import Iterable, Sequence

from rich.text import Text

from conformance.core.errors import Problem
from conformance.core.outcome import CaseResult, Outcome, Reason, RuleResult
from conformance.core.rule import MUST
from conformance.core.trace import Event
from conformance.report.escaping import inert

WIDTH = 100
EXTENSION = "upstream leaves this open; the rule is ours, for the policy that the target file declares"
_NAME_WIDTH = 10
_LONGEST_TRACE = 24
_MOST_FINDINGS = 8
STYLES = {
    "pass": "green",
    "sampled": "green",
    "FAIL": "bold red",
    "WARN": "yellow",
    "KNOWN": "yellow",
    "ERROR": "bold magenta",
    "BLOCKED": "yellow",
    "NOTE": "yellow",
    "in part": "yellow",
    "not run": "dim",
    "n/a": "dim",
}


def label(result: RuleResult) -> str:
    if result.outcome is Outcome.FAILED:
        if all(case.known_failure for case in result.cases if case.outcome is Outcome.FAILED):
            return "KNOWN"
        return "FAIL" if result.level is MUST else "WARN"
    if result.outcome is Outcome.NOT_RUN:
        return "BLOCKED" if result.reason is Reason.BLOCKED else "not run"
    if result.sampled:
        return "sampled"
    return {Outcome.PASSED: "pass", Outcome.ERROR: "ERROR", Outcome.NOT_APPLICABLE: "n/a"}[result.outcome]


def plain(lines: Iterable[Text]) -> str:
    """Makes the text safe to print."""
    return inert(verbatim(lines))


def verbatim(lines: Iterable[Text]) -> str:
    """Gives the text unescaped, for a format that escapes it in its own way."""
    return "\n".join(line.plain for line in lines)


def heading(kind: str, title: str) -> Text:
    return Text.assemble((kind, STYLES[kind]), "  ", (title, "bold"))


def paragraph(text: str, margin: int = 2) -> list[Text]:
    return [Text(" " * margin + line) for line in _wrap(text, WIDTH - margin)]


def field(name: str, value: str, *, wrap: bool = True) -> list[Text]:
    lines = _wrap(value, WIDTH - 2 - _NAME_WIDTH) if wrap else value.splitlines()
    return [Text.assemble("  ", (("" if n else name).ljust(_NAME_WIDTH), "dim"), line) for n, line in enumerate(lines)]


def describe_rule(result: RuleResult, also_for: str = "") -> list[Text]:
    """Tells the worst case in full, and gives a line to each other case that failed."""
    case = max(result.cases, key=lambda each: (each.rank, not each.known_failure))
    others = [each for each in result.cases if each is not case and each.outcome is Outcome.FAILED]
    further = [*case.findings[1:], *(finding for each in others for finding in each.findings)]
    others = [each for each in others if not each.findings]
    failed = case.outcome is Outcome.FAILED
    facts = [*field("expected", case.expected), *field("got", case.got)]
    if failed and not case.detail:  # After a crash, advice about the rule would be beside the point.
        facts += [*field("matters", result.matters), *field("usual fix", result.fix)]
    if failed:
        facts += field("contract", result.source, wrap=False)
        facts += field("", also_for)
        facts += field("extension", EXTENSION if result.extension else "")
    return _sections(
        [heading(label(result), f"{case.id}  ({result.level})"), *paragraph(case.message)],
        _quote(case.detail),
        facts,
        _trace(case.trace),
        [
            *field("also", "\n".join(f"{each.id.partition('/')[2]}: {each.message}" for each in others)),
            *field("known", case.known_failure),
            *field("rerun", case.rerun, wrap=False),
            *field("logs", case.log, wrap=False),
        ],
        *([*field("also", each.message), *field("rerun", each.rerun, wrap=False)] for each in further[:_MOST_FINDINGS]),
        field("also", f"{len(further) - _MOST_FINDINGS} more, in report.json" if further[_MOST_FINDINGS:] else ""),
    )


def describe_blocked(cases: Sequence[CaseResult]) -> list[Text]:
    """Tells of the cases that one precondition blocked."""
    first = cases[0]
    return _sections(
        [heading("BLOCKED", first.id if len(cases) == 1 else f"{len(cases)} checks"), *paragraph(first.message)],
        [*field("got", first.got), *field("see", first.blocked_by)],
        [] if first.blocked_by else _trace(first.trace),
        [*field("rerun", first.rerun, wrap=False), *field("logs", first.log, wrap=False)],
    )


def describe_problem(problem: Problem, kind: str = "ERROR") -> list[Text]:
    return _sections([heading(kind, problem.message)], _quote(problem.detail), field("next step", problem.hint))


def _sections(*sections: list[Text]) -> list[Text]:
    return [line for section in sections if section for line in (Text(), *section)][1:]


def _quote(detail: str) -> list[Text]:
    return [Text.assemble(("  | ", "dim"), line.expandtabs(4)) for line in detail.splitlines()]


def _trace(events: Sequence[Event]) -> list[Text]:
    width = max([5, *(len(f"{event.seconds:.2f}") for event in events)])
    lines = [
        Text.assemble((f"  {event.seconds:{width}.2f}s  {event.actor:8}  ", "dim"), " ".join(event.text.splitlines()))
        for event in events
    ]
    if len(lines) <= _LONGEST_TRACE + 1:  # To say that one line is left out would take a line too.
        return lines
    half = _LONGEST_TRACE // 2
    return [*lines[:half], Text(f"  ({len(lines) - 2 * half} more lines are in the logs)", "dim"), *lines[-half:]]


def _wrap(text: str, width: int) -> list[str]:
    wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    return [part for line in text.splitlines() for part in wrapper.wrap(line)]
