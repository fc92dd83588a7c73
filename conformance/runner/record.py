"""The controller's record of a run. Every case starts as not run, and only an observation changes that."""

import datetime
import platform
import time
from collections.abc import Collection, Mapping
from dataclasses import replace

from conformance import __version__
from conformance.core.errors import Problem
from conformance.core.judging.blame import repeated, unexplained
from conformance.core.judging.scope import Scope
from conformance.core.judging.verdict import gate, group_result, verdict
from conformance.core.outcome import CaseResult, Observation, Outcome, Reason, RuleResult, Subject, without
from conformance.core.text import MOST_LINES, abridged
from conformance.core.trace import Event
from conformance.report.model import SCHEMA_VERSION, Report
from conformance.runner.plan import Plan
from conformance.world.api.rules import NO_WRITES

_MOST_EVENTS = 1000


class Record:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._started = datetime.datetime.now(datetime.UTC)
        self._began = time.monotonic()
        self._subjects = dict.fromkeys(plan.suites, Subject())
        self._problems: dict[str, Problem] = {}
        self._notices: dict[str, Problem] = {}
        self._sighted: dict[str, CaseResult] = {}
        self._had_writes: set[str] = set()
        self._cases = {
            case.id: _not_run(case.id, Reason.INTERRUPTED if case.id in plan.cases else Reason.DESELECTED)
            for rule in plan.rules.values()
            for case in rule.cases
        }
        for case in plan.held_back:
            self._cases[case.id] = CaseResult(
                case.id, Outcome.NOT_RUN, Reason.DESELECTED, f"added in {case.added}, after gate.release"
            )
        for notice in plan.notices:
            self.add_notice(notice)

    def pending(self, rule_id: str | None = None) -> list[str]:
        waiting = (case.id for case in self._plan.cases.values() if rule_id in (None, case.rule))
        return [case_id for case_id in waiting if self._cases[case_id].reason is Reason.INTERRUPTED]

    def may_change(self, rule_id: str) -> bool:
        """Any check of its suite may yet fail a watched rule. And a case that names another rule depends on that."""
        rule = self._plan.rules[rule_id]
        named = {self._cases[case.id].blocked_by for case in rule.cases}
        waiting = (self._plan.rules[self._plan.cases[each].rule] for each in self.pending())
        return any(other.id in named or (rule.watched and other.suite == rule.suite) for other in waiting)

    def keep_only(self, collected: Collection[str]) -> None:
        """pytest has its own ways to deselect, such as -k."""
        self._cases |= {each: _not_run(each, Reason.DESELECTED) for each in self.pending() if each not in collected}

    def observe(self, observation: Observation) -> None:
        self._cases[observation.result.id] = _bounded(observation.result)
        for sighting in observation.sightings:
            self._sighted.setdefault(sighting.id, _bounded(sighting))
        self._had_writes.add(observation.judged_writes_for)
        for case_id in self._had_writes & self._cases.keys():
            if NO_WRITES in (case := self._cases[case_id]).missing:
                self._cases[case_id] = CaseResult(case_id, Outcome.PASSED, seconds=case.seconds, log=case.log)
        suite = observation.result.id.partition(".")[0]
        before = self._subjects[suite]
        seen = observation.subject
        known = {name: value for name, value in vars(seen).items() if value}
        known["features"] = tuple(sorted({*before.features, *seen.features}))
        self._subjects[suite] = replace(before, **known)
        for problem in observation.problems:
            self.add_problem(problem)
        for notice in observation.notices:
            self.add_notice(notice)

    def add_notice(self, notice: Problem) -> None:
        (self._problems if notice.left_behind else self._notices).setdefault(notice.message, notice)

    def add_problem(self, problem: Problem) -> None:
        self._problems.setdefault(problem.message, problem)

    def abort(self, problem: Problem) -> None:
        """Ends every pending case with this problem, since nothing more can run."""
        self.add_problem(problem)
        self._cases |= {each: CaseResult(each, Outcome.ERROR, message=problem.message) for each in self.pending()}

    def result(self, rule_id: str) -> RuleResult:
        """Returns the rule's result so far."""
        result = self._result(rule_id, self._cases)
        depends = result.watched or any(case.blocked_by for case in result.cases)
        return self._result(rule_id, self._blamed()) if depends else result

    def _result(self, rule_id: str, cases: Mapping[str, CaseResult]) -> RuleResult:
        rule = self._plan.rules[rule_id]
        rule = rule.under(self._subjects[rule.suite].contract)
        return RuleResult.of(rule, (cases[case.id] for case in rule.cases))

    def _is_settled(self, case_id: str) -> bool:
        """Says whether another check's sighting leaves it as it is. Another may see a write where its own saw none."""
        case = self._cases[case_id]
        absent = case.outcome is Outcome.NOT_APPLICABLE and NO_WRITES not in case.missing
        return absent or case.outcome in (Outcome.FAILED, Outcome.ERROR)

    def _blamed(self) -> dict[str, CaseResult]:
        cases = self._cases | {
            case_id: each for case_id, each in self._sighted.items() if not self._is_settled(case_id)
        }
        results = [self._result(rule_id, cases) for rule_id in self._plan.rules]
        failures = {
            each.id: replace(each, known_failure=self._plan.known_failure(self._plan.cases[each.id]))
            for each in unexplained(results)
        }
        return cases | failures | {each.id: each for each in repeated(results)}

    def whole_suites(self) -> list[str]:
        narrowed = {
            rule.suite
            for rule in self._plan.rules.values()
            for case in rule.cases
            if self._cases[case.id].reason is Reason.DESELECTED and not self._plan.skips(case)
        }
        return [suite for suite in self._plan.suites if suite not in narrowed]

    def report(self) -> Report:
        target = self._plan.target
        options = self._plan.request.options
        cases = self._blamed()
        results = [self._result(rule_id, cases) for rule_id in self._plan.rules]
        # A problem that stopped a case spoils that case's suite. One that stopped none spoils them all.
        unplaced = bool(self._problems.keys() - {case.message for case in self._cases.values()})
        return Report(
            schema_version=SCHEMA_VERSION,
            tool={
                "name": "provider-conformance",
                "version": __version__,
                "platform": f"{platform.system()} {platform.machine()}",
            },
            implementation=target.implementation.published(),
            started=self._started.isoformat(timespec="seconds"),
            seconds=round(time.monotonic() - self._began, 2),
            verdicts={
                suite: verdict([each for each in results if each.suite == suite], had_error=unplaced)
                for suite in self._plan.suites
            },
            scopes={
                suite: Scope.of(
                    (rule for rule in self._plan.rules.values() if rule.suite == suite), cases, target.waived
                )
                for suite in self._plan.suites
            },
            groups={
                group: group_result([each for each in results if each.group == group])
                for group in dict.fromkeys(each.group for each in results)
            },
            target=target.name,
            pinned_release=target.gate.release or "",
            gate=gate(
                without(results, {case.id for case in self._plan.held_back}),
                list(target.known_failures),
                strict=options.strict,
                complete=options.complete,
                had_error=bool(self._problems),
                covered=self._plan.covered,
                whole=self.whole_suites(),
            ),
            suites=self._subjects,
            options=options,
            timeouts=target.timeouts.model_dump(),
            problems=list(self._problems.values()),
            notices=list(self._notices.values()),
            results=results,
        )


def _bounded(result: CaseResult) -> CaseResult:
    gap_at = result.trace[: _MOST_EVENTS // 2][-1].seconds if result.trace else 0.0
    trace = abridged(result.trace, _MOST_EVENTS, lambda text: Event(gap_at, "", text))
    return replace(result, trace=tuple(trace), notes=tuple(abridged(result.notes, MOST_LINES, str)))


def _not_run(case_id: str, reason: Reason) -> CaseResult:
    return CaseResult(case_id, Outcome.NOT_RUN, reason, message=reason.value)
