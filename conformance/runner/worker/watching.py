"""From what a check's watches saw to failures of the rules that they watch for."""

from dataclasses import replace

from conformance.core.findings import Blocked, Needs, NotApplicable
from conformance.core.outcome import CaseResult, Finding, Outcome
from conformance.core.rule import Case
from conformance.core.watching import Sighting
from conformance.runner.plan import Plan, way_of
from conformance.runner.worker.judgement import judge
from conformance.world.check import CheckContext
from conformance.world.world import World


def last_look(check: CheckContext, ending: BaseException | None) -> BaseException | None:
    """Runs the judges, and returns how the check ends now. What it saw of its own rule is its own failure."""
    try:
        check.watches.judge(passed=ending is None)
    except Exception as error:  # noqa: BLE001 (a crash, or a part of ours that has died)
        return ending or error
    own = check.watches.sightings.get(check.rule)
    return own.breach if own and isinstance(ending, Blocked | Needs | None) else ending


def failures(plan: Plan, world: World, seeing: CaseResult) -> tuple[CaseResult, ...]:
    """Nothing is believed of a check that met an error."""
    check = world.check
    if seeing.outcome is Outcome.ERROR or not check.case or check.case.id != seeing.id:
        return ()
    found = []
    for rule_id, sighting in check.watches.sightings.items():
        rule = plan.rules[rule_id]
        assert rule.watched, f"{rule_id} needs watched=True"
        cases = sorted(rule.cases, key=lambda case: case.name not in (check.name, world.way))
        owed = next((case for case in cases if _may_apply(plan, case)), None)
        if owed and rule_id != check.rule and plan.watches(owed):
            failure = _failure(plan, owed, check.case, sighting)
            found.append(replace(failure, log=seeing.log, trace=tuple(check.trace.during(sighting.span))))
    return tuple(found)


def judged_writes_for(plan: Plan, world: World) -> str:
    """A write may come once a cluster, or in one check, and so in another worker than the rule's own."""
    cases = plan.rules[world.api.valid_rule].cases if world.api.has_written else ()
    return next((case.id for case in cases if case.name in ("", world.way)), "")


def _may_apply(plan: Plan, case: Case) -> bool:
    try:
        way_of(plan.target, case)
    except (Needs, NotApplicable) as why:
        return isinstance(why, Needs)
    return True


def _failure(plan: Plan, owed: Case, seeing: Case, sighting: Sighting) -> CaseResult:
    result = judge(owed, sighting.breach)
    where = f"{seeing.id}, trial {sighting.trial}" if sighting.trial else seeing.id
    rerun = plan.rerun(seeing, sighting.trial)
    finding = Finding(sighting.trial, result.message, result.expected, result.got, rerun)
    return replace(
        result,
        message=f"{result.message} (seen in {where})",
        rerun=rerun,
        findings=(finding,) if sighting.trial else (),
        seen_in=seeing.id,
        known_failure=plan.known_failure(owed),
    )
