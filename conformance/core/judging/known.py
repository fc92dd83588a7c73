"""Known failures: which entry excuses a case, which entries are stale, and which a run would need."""

from collections.abc import Collection, Iterable, Sequence

from conformance.core.outcome import CaseResult, Outcome, Reason, RuleResult
from conformance.core.rule import MUST


def entry_for(entries: Collection[str], case_id: str, blocked_by: str = "") -> str | None:
    """Returns the one that lists the case, its rule, or the rule that blocked it."""
    blockers = [entry for entry in entries if entry.partition("/")[0] == blocked_by]
    return next((entry for entry in (case_id, case_id.partition("/")[0], *blockers) if entry in entries), None)


def stale(results: Sequence[RuleResult], entries: Iterable[str]) -> list[str]:
    """An entry is stale once all that it covers has run and passed: a case or a trial left out might still fail.

    A sample is enough if it had the trials that are known to fail. Any check of its suite may fail a watched rule.
    """
    narrowed = {each.suite for each in results if any(case.reason is Reason.DESELECTED for case in each.cases)}
    passed = set()
    for result in results:
        if not (result.watched and result.suite in narrowed):
            passed |= {case.id for case in result.cases if case.outcome is Outcome.PASSED and _conclusive([case])}
            passed |= {result.id} if result.outcome is Outcome.PASSED and _conclusive(result.cases) else set()
    return [entry for entry in entries if entry in passed]


def _conclusive(cases: Sequence[CaseResult]) -> bool:
    return not any(case.sampled for case in cases) or any(case.coverage and case.coverage.replayed for case in cases)


def unlisted(results: Sequence[RuleResult], entries: Collection[str], *, strict: bool) -> list[CaseResult]:
    """Returns the failed cases to list. Never a whole rule, so that its other cases still gate.

    Never a blocked case either: it has not failed yet, and the entry would excuse it when it does.
    """
    causes = {case.blocked_by for case in unexcused_blocks(results, entries, strict=strict)}
    return [
        case
        for result in results
        if strict or result.level is MUST or result.id in causes
        for case in result.cases
        if case.outcome is Outcome.FAILED and not entry_for(entries, case.id, case.blocked_by)
    ]


def unexcused_blocks(results: Sequence[RuleResult], entries: Collection[str], *, strict: bool) -> list[CaseResult]:
    gating = (case for result in results if strict or result.level is MUST for case in result.cases)
    return [
        case for case in gating if case.reason is Reason.BLOCKED and not entry_for(entries, case.id, case.blocked_by)
    ]


def blocked_by(entry: str, results: Sequence[RuleResult]) -> list[str]:
    """Returns the rules that this entry excuses, although they were not judged."""
    return [
        result.id
        for result in results
        if any(case.reason is Reason.BLOCKED and entry_for([entry], case.id, case.blocked_by) for case in result.cases)
    ]
