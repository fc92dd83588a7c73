"""What in a report needs someone's attention, for the formats that have room for only so much."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from rich.text import Text

from conformance.core.judging.verdict import breaks_gate
from conformance.core.outcome import CaseResult, Outcome, Reason, RuleResult
from conformance.core.text import count
from conformance.report import terminal
from conformance.report.model import Report
from conformance.report.text import describe_blocked, describe_problem, describe_rule, label, plain

_KINDS = ("ERROR", "FAIL", "BLOCKED", "WARN", "KNOWN", "NOTE")


@dataclass(frozen=True)
class Concern:
    kind: str
    title: str
    text: str
    gates: bool = False
    source: str = ""
    source_url: str = ""
    rerun: str = ""


def concerns(report: Report) -> list[Concern]:
    """Those that break the gate come first, and then the most serious."""
    errors = zip(report.problems, terminal.problems(report), strict=True)
    found = [
        *(Concern("ERROR", problem.message, _body(lines), gates=True) for problem, lines in errors),
        *(_failure(report, each) for each in report.results if each.outcome is Outcome.FAILED),
        *_blocked(report),
        *(Concern("NOTE", notice.message, _body(describe_problem(notice))) for notice in report.notices),
    ]
    return sorted(found, key=lambda concern: (not concern.gates, _KINDS.index(concern.kind)))


def unfinished(report: Report) -> str:
    """Returns a word for why the run has no answer, if it has none."""
    cases = [case for result in report.results for case in result.cases]
    if report.problems or any(case.outcome is Outcome.ERROR for case in cases):
        return "error"
    if any(case.reason is Reason.INTERRUPTED for case in cases):
        return "interrupted"
    return "" if report.gate.exit_code in (0, 1) else "no answer"


def caveats(report: Report, suite: str) -> str:
    """Returns what must be read with this suite's verdict."""
    return "; ".join(filter(None, [unfinished(report), terminal.scope_of(report, suite).limits(most=20)]))


def gate_title(report: Report) -> str:
    return {0: "The gate holds", 1: "The gate fails"}.get(report.gate.exit_code, "The run has no answer")


def name_of(report: Report) -> str:
    return " ".join(filter(None, map(report.implementation.get, ("name", "version"))))


def _failure(report: Report, result: RuleResult) -> Concern:
    """The source and the rerun line are kept apart, so that no cut can lose them."""
    worst = max(result.cases, key=lambda case: (case.rank, not case.known_failure))
    cases = tuple(replace(case, rerun="") if case is worst else case for case in result.cases)
    text = _body(describe_rule(replace(result, source="", cases=cases), terminal.also_for(report, result)))
    strict = report.options.strict
    gates = any(case.outcome is Outcome.FAILED and breaks_gate(result, case, strict=strict) for case in result.cases)
    title = f"{worst.id} ({result.level})"
    return Concern(label(result), title, text, gates, result.source, result.source_url, worst.rerun)


def _blocked(report: Report) -> Iterator[Concern]:
    causes: dict[tuple[str, bool], list[CaseResult]] = defaultdict(list)
    for result in report.results:
        for case in result.cases:
            if case.reason is Reason.BLOCKED:
                causes[case.message, breaks_gate(result, case, strict=report.options.strict)].append(case)
    for (_, gates), (first, *rest) in causes.items():
        title = f"{first.id} and {count(len(rest), 'other check')}" if rest else first.id
        text = _body(describe_blocked([replace(first, rerun=""), *rest]))
        yield Concern("BLOCKED", title, text, gates, rerun=first.rerun)


def _body(lines: list[Text]) -> str:
    """Leaves out the heading, and the margin under it."""
    return "\n".join(line.removeprefix("  ") for line in plain(lines[1:]).split("\n")).strip("\n")
