"""What the terminal shows of a report: each finding once, and the verdicts."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from rich.text import Text

from conformance.core.conditions import UNSEEN
from conformance.core.errors import Problem
from conformance.core.judging.scope import Scope
from conformance.core.judging.verdict import GroupResult, Verdict
from conformance.core.outcome import CaseResult, Coverage, Outcome, Reason, RuleResult, Subject
from conformance.core.release import Release
from conformance.core.rule import Control
from conformance.core.text import count, excerpt, some
from conformance.report.model import Options, Report
from conformance.report.rule_lines import explains_itself, passed_in_part, selected, wants
from conformance.report.text import describe_blocked, describe_problem, describe_rule, field, label

_VERDICT_STYLES = {Verdict.CONFORMANT: "bold green", Verdict.PARTIAL: "bold yellow", Verdict.NOT_CONFORMANT: "bold red"}
_TALLY = {
    "pass": "passed",
    "sampled": "passed a sample",
    "FAIL": "failed",
    "KNOWN": "failed as known",
    "WARN": "warned",
    "ERROR": "in error",
    "BLOCKED": "blocked",
    "not run": "not run",
    "n/a": "not applicable",
}
_MOST_UNCHECKED = 6
_MOST_REASONS = 5
_LONGEST_REASON = 160


def findings(report: Report, out: Path) -> Iterator[list[Text]]:
    """The least serious comes first, so that what matters most is nearest the prompt."""
    results = [replace(each, cases=tuple(_located(case, out) for case in each.cases)) for each in report.results]
    yield from (describe_problem(notice, "NOTE") for notice in report.notices)
    for kind in ("KNOWN", "WARN"):
        yield from (describe_rule(each, also_for(report, each)) for each in results if label(each) == kind)
    blocked: dict[str, list[CaseResult]] = defaultdict(list)
    for case in (case for result in results for case in result.cases if case.reason is Reason.BLOCKED):
        blocked[case.message].append(case)
    yield from map(describe_blocked, blocked.values())
    yield from (describe_rule(each, also_for(report, each)) for each in results if label(each) == "FAIL")
    yield from problems(report)


def also_for(report: Report, result: RuleResult) -> str:
    """A rule cites one release of upstream. If the implementation is built on another, this says that it counts too."""
    contract = report.suites.get(result.suite, Subject()).contract
    own, cited = Release.find(contract), Release.find(result.source)
    # Kubernetes' modules are numbered v0.N for its release 1.N, so only the minor numbers can be compared.
    if own and cited and own.minor != cited.minor and contract.split()[0] == result.source.split()[0]:
        return f"The rule also applies to {contract}, which this run is against."
    return ""


def problems(report: Report) -> Iterator[list[Text]]:
    for problem in report.problems:
        ids = [each.id for each in stopped(problem, report.results)]
        yield describe_problem(problem) + field("stopped", some(ids, 2) if len(ids) < 3 else count(len(ids), "rule"))


def summary(report: Report, out: Path, advice: str = "", command: str = "") -> list[Text]:
    lines = [line for suite in report.verdicts for line in _suite_summary(report, suite)]
    reasons = "; ".join([*(report.gate.reasons or ["the gate holds"]), *excused(report)])
    return [
        *lines,
        *field("network", network(report)),
        *field("report", f"{out / 'report.html'}, beside report.json, junit.xml and logs/", wrap=False),
        *field("next step", advice),
        *field("", command, wrap=False),
        Text(),
        Text(f"exit {report.gate.exit_code} after {report.seconds:.0f}s: {reasons}"),
    ]


def excused(report: Report) -> list[str]:
    """A gate that holds because one known failure blocks half the suite must say so."""
    rules = sum(
        any(case.reason is Reason.BLOCKED and case.known_failure for case in each.cases) for each in report.results
    )
    return [f"known failures excuse {count(rules, 'rule')} that they block"] if rules else []


def scope_of(report: Report, suite: str) -> Scope:
    return report.scopes.get(suite, Scope())


def network(report: Report) -> str:
    """All the suites of a run have the same."""
    return next((str(subject.network) for subject in report.suites.values() if subject.network), "")


def _suite_summary(report: Report, suite: str) -> list[Text]:
    results = [result for result in report.results if result.suite == suite]
    verdict = report.verdicts[suite]
    subject = report.suites[suite]
    scope = scope_of(report, suite)
    chosen = [each for each in results if selected(each)]
    share = f"{len(chosen)} of {len(results)} rules selected" if len(chosen) < len(results) else ""
    if share and len(scope.left_out) > _MOST_UNCHECKED:  # The selection says it better than a list of nearly all.
        scope = replace(scope, left_out=())
    limits = "; ".join(filter(None, [share, scope.limits()]))
    return [
        Text.assemble((f"{suite}: ", "bold"), (verdict.value, _VERDICT_STYLES[verdict]), limits and f" ({limits})"),
        *field("rules", _selected_tally(chosen)),
        *field("groups", "\n".join(_groups(report, {each.group for each in chosen}))),
        *field("against", ", ".join(against(subject))),
        *field("covers", ", ".join(covered(report, suite))),
        *field("without", ", ".join(scope.without)),
        *field("unchecked", some(scope.left_out, _MOST_UNCHECKED)),
        *field("policies", ", ".join(subject.policies)),
        *field("explored", "\n".join(explored(results, report.options))),
        *field("not run", "\n".join(not_run(chosen, deselected=False))),
    ]


def _selected_tally(results: list[RuleResult]) -> str:
    """Counts each rule by the cases that were asked for, so that one case that passes is not told as "not run"."""
    asked = [each.only(selected(each)) for each in results]
    parts = {kind: f"{number} {words}" for kind, number, words in tally(asked)}
    if partly := sum(bool(passed_in_part(each)) for each in asked):
        parts["not run"] += f" ({partly} of which passed in part)"
    words = ", ".join(parts.values())
    cases = sum(len(each.cases) for each in results)
    chosen = sum(len(selected(each)) for each in results)
    return words if chosen == cases else f"{words}, with {chosen} of {cases} cases selected"


def tally(results: Iterable[RuleResult]) -> list[tuple[str, int, str]]:
    """Returns each label that occurs, with its count and its words."""
    kinds = Counter(map(label, results))
    return [(kind, kinds[kind], words) for kind, words in _TALLY.items() if kinds[kind]]


def against(subject: Subject) -> list[str]:
    facts = {"": subject.contract, "Kubernetes ": subject.kubernetes, "cloud tier ": subject.cloud}
    return [name + value for name, value in facts.items() if value]


def stopped(problem: Problem, results: Iterable[RuleResult]) -> list[RuleResult]:
    return [result for result in results if any(case.message == problem.message for case in result.cases)]


def covered(report: Report, suite: str) -> tuple[str, ...]:
    """Where no rule depends on a feature, or the report has no scope, it is what the checks met."""
    scope = scope_of(report, suite)
    return scope.covered if scope.covered or scope.without or scope.left_out else report.suites[suite].features


def explored(results: list[RuleResult], options: Options) -> list[str]:
    covered = [case.coverage for result in results for case in result.cases if case.coverage]
    sweeps, sequences = ([each for each in covered if (each.possible is None) is endless] for endless in (False, True))
    totals = [
        Coverage(
            sum(each.trials for each in group),
            sum(each.possible or 0 for each in group) or None,
            sum(each.unmet for each in group),
            sum(each.steps for each in group),
        )
        for group in (sweeps, sequences)
        if group
    ]
    unfinished = any(each.trials + each.unmet < (each.possible or 0) for each in sweeps) and not options.trial
    more = "(a larger --budget covers more)" if options.deep else "(--deep covers more)"
    return [*map(str, totals), *([more] if unfinished else [])]


def _groups(report: Report, shown: Collection[str]) -> list[str]:
    names: dict[GroupResult, list[str]] = {result: [] for result in GroupResult}
    for group, result in report.groups.items():
        if group in shown:
            names[result].append(group.partition(".")[2])
    return [f"{result}: {', '.join(groups)}" for result, groups in names.items() if groups]


def not_run(results: list[RuleResult], *, deselected: bool = True) -> list[str]:
    reasons = Counter(result.reason for result in results if result.outcome is Outcome.NOT_RUN)
    told = (Reason.DESELECTED, Reason.INTERRUPTED) if deselected else (Reason.INTERRUPTED,)
    lines = [f"{count(reasons[why], 'rule')} {why}" for why in told if reasons[why]]
    wanted = Counter(name for each in results for name in wants(each))
    lines += [f"{name} would unlock {count(number, 'rule')}" for name, number in wanted.most_common()]
    if controls := [name for name in wanted if name in set(Control)]:
        lines.append(f"(`doctor` says how to get the cloud control's {some(controls)})")
    said: dict[str, list[str]] = defaultdict(list)
    for each in results:
        for why in dict.fromkeys(map(_reason, filter(explains_itself, each.cases))):
            said[why].append(each.id)
    for why, rules in sorted(said.items(), key=lambda item: -len(item[1]))[:_MOST_REASONS]:
        step = f" (see `provider-conformance explain {rules[0]}`)" if why.startswith(UNSEEN) else ""
        lines.append(f"{count(len(rules), 'rule')}: {why}{step}")
    return lines + [f"and {count(len(said) - _MOST_REASONS, 'more reason')}"] * (len(said) > _MOST_REASONS)


def _reason(case: CaseResult) -> str:
    is_of_a_feature = case.message.startswith(UNSEEN) or ".without" in case.message
    keys = () if is_of_a_feature else case.missing  # A feature's name is no key to look up.
    unnamed = ", ".join(name for name in keys if name not in case.message)
    return excerpt(case.message, _LONGEST_REASON) + (f" (see {unnamed})" if unnamed else "")


def _located(case: CaseResult, out: Path) -> CaseResult:
    return replace(case, log=str(out / case.log)) if case.log else case
