"""A worker begins each case in the right world, and afterwards says what was observed."""

import math
import sys
import time
from dataclasses import replace
from pathlib import Path

from conformance.core.errors import Problem, SetupError
from conformance.core.findings import Blocked, Breach, Crash, Misbehaviour, NotApplicable
from conformance.core.outcome import CaseResult, Observation, Outcome, Reason, Subject
from conformance.core.rule import Case
from conformance.report.escaping import inert
from conformance.report.files import write_file
from conformance.runner.handover import WorkerOutput
from conformance.runner.plan import Plan, way_of
from conformance.runner.worker import watching
from conformance.runner.worker.budget import Budget
from conformance.runner.worker.judgement import FINDINGS, judge, problem_of
from conformance.runner.worker.logs import Logs
from conformance.runner.worker.worlds import Key, Worlds
from conformance.world.owner import Artifacts
from conformance.world.world import World


class Worker:
    def __init__(
        self, plan: Plan, artifacts: dict[str, Artifacts], scratch: Path, name: str, output: WorkerOutput | None = None
    ) -> None:
        """A worker on another machine has an `output`, which its logs go into."""
        self.last_notices: list[Problem] = []
        """These came after the last observation."""
        self.plan = plan
        self._output = output
        self._name = name
        self._scrubber = plan.scrubber(scratch)
        self._logs = Logs(self._keep_log, self._scrubber)
        self._budget = Budget(plan)
        self._asked: Key | None = None
        self._begun: World | None = None
        self._reached: World | None = None
        """It is set even if the case could not begin there."""
        suffix = f"-{name}" if name else ""
        self.worlds = Worlds(plan, artifacts, scratch, suffix, self._scrubber, self._logs.save_world)

    def begin(self, case: Case) -> World:
        self.worlds.close_finished(case)
        key = self._asked = (self.plan.rules[case.rule].suite, way_of(self.plan.target, case))
        self.worlds.require_usable(key)
        try:
            world = self._ready(key, case)
        except FINDINGS:
            raise
        except Exception as error:
            self.worlds.broken[key] = problem_of(error)
            raise
        self._begun = world
        self._logs.mark(world)
        return world

    def _ready(self, key: Key, case: Case) -> World:
        try:
            world = self._reached = self.worlds.get(key)
            world.begin(case, self._budget.effort(case))
        except Exception as error:
            # A driver cannot register with a dead API server, for one, and that must not block anything.
            if (owner := self.worlds.up.get(key)) and (testbed := owner.testbed):
                (testbed if isinstance(error, FINDINGS) else testbed.cluster).require_alive()
            raise
        return world

    def last_event(self) -> str | None:
        """Returns None until the case has begun."""
        return world.check.trace.last if (world := self._begun) else None

    def scrub(self, text: str) -> str:
        return self._scrubber.scrub(text)

    def conclude(self, case: Case, ending: BaseException | None) -> Observation:
        world, self._begun = self._begun, None
        known = self.worlds.up.get(self._asked) if self._asked else None
        reached, self._reached = self._reached, None
        self._asked = None
        if world is None:
            ending = ending or SetupError(f"{case.id} never asked for a world")
            if reached and isinstance(ending, Blocked):
                ending = watching.last_look(reached.check, ending) or ending
            result = replace(judge(case, ending), rerun=self.plan.rerun(case) if isinstance(ending, Breach) else "")
            problems = [] if isinstance(ending, FINDINGS) else [problem_of(ending)]
        else:
            result, problems = self._wind_up(case, world, ending)
        self._budget.spend(case, result.seconds)
        if result.outcome is Outcome.FAILED or result.reason is Reason.BLOCKED:
            result = replace(result, known_failure=self.plan.known_failure(case, result.blocked_by))
        problems += _take(self.worlds.problems)
        notices = [*_take(self.worlds.notices), *(known.notices if known else ())]
        subject = known.subject if known else Subject()
        sightings = watching.failures(self.plan, reached, result) if reached else ()
        observation = Observation(result, subject, tuple(problems), tuple(notices), sightings)
        # A secret may be a word such as "karpenter", and the record finds things by these, which are our own.
        clean = self._scrubber.scrub(observation)
        result, *others = map(_named_as, (clean.result, *clean.sightings), (result, *sightings))
        subject = replace(clean.subject, contract=subject.contract)
        wrote = watching.judged_writes_for(self.plan, world) if world and result.outcome is not Outcome.ERROR else ""
        return replace(clean, result=result, subject=subject, sightings=tuple(others), judged_writes_for=wrote)

    def abandon(self) -> None:
        """After an interrupt, still delete what the check launched: the account may be real."""
        world, self._begun = self._begun, None
        if world:
            told = len(world.notices)
            try:
                world.end()
            finally:
                self._tell(world.notices[told:])

    def close(self) -> None:
        try:
            self.worlds.close()
        finally:
            self._tell([*_take(self.worlds.problems), *_take(self.worlds.notices)])

    def _tell(self, notices: list[Problem]) -> None:
        """No observation is left to carry these."""
        self.last_notices += map(self._scrubber.scrub, notices)
        for notice in notices if self._name else ():  # A worker that is being stopped may not be heard.
            lines = [f"{notice.message}. {notice.hint}", *(f"  {line}" for line in notice.detail.splitlines())]
            print(inert(self._scrubber.scrub("\n".join(lines))), file=sys.stderr)

    def _keep_log(self, name: str, text: str) -> None:
        if self._output:
            self._output.logs[name] = text
        else:
            write_file(self.plan.request.out / name, text)

    def _wind_up(self, case: Case, world: World, ending: BaseException | None) -> tuple[CaseResult, list[Problem]]:
        ending = ending and world.api.account_for(ending, case.rule)
        ending = self._cause(world, watching.last_look(world.check, ending))
        world.record_cloud_calls()
        check = world.check
        findings = tuple(replace(each, rerun=self.plan.rerun(case, each.trial)) for each in check.exploration.findings)
        result = replace(
            judge(case, ending),
            notes=tuple(check.trace.notes),
            seconds=round(time.monotonic() - check.trace.began, 2),
            rerun=findings[0].rerun if findings else self.plan.rerun(case),
            coverage=check.exploration.coverage,
        )
        problems = [problem_of(ending)] if ending and result.outcome is Outcome.ERROR else []
        result = replace(result, log=self._logs.save_case(case, world, check.trace.events()))
        if result.outcome is Outcome.FAILED:
            result = replace(result, findings=findings)
        if result.outcome not in (Outcome.PASSED, Outcome.NOT_APPLICABLE):
            result = replace(result, trace=tuple(check.trace.focused()))
            check.mark_dirty()
        if (world.suite, world.way) in self.worlds.broken:
            _salvage(world)
            return result, problems
        try:
            world.end()
        except Exception as error:  # noqa: BLE001 (a world that cannot be restored must not serve another check)
            problem = problem_of(error)
            try:
                world.testbed.cluster.require_alive()
            except Exception as death:  # noqa: BLE001 (it is the better account)
                problem = problem_of(death)
            problems.append(self.worlds.broken.setdefault((world.suite, world.way), problem))
            if result.outcome is not Outcome.FAILED:
                result = replace(result, outcome=Outcome.ERROR, reason=None, message=problems[0].message)
        return result, problems

    def _cause(self, world: World, ending: BaseException | None) -> BaseException | None:
        """Suspect ourselves first: a dead API server or a refused host is not the implementation's failure."""
        try:
            world.testbed.require_alive()
            world.implementation.require_alive()
        except Crash as crash:
            ending = ending if isinstance(ending, Breach) else crash
        except Exception as error:  # noqa: BLE001
            self.worlds.broken[world.suite, world.way] = problem_of(error)
            return error
        if isinstance(ending, Misbehaviour | NotApplicable):
            said = "\n".join(filter(None, [str(ending), getattr(ending, "got", ""), getattr(ending, "detail", "")]))
            since, until = world.check.trace.focus or (world.check.trace.began, math.inf)
            if cause := world.testbed.cloud_side.miswiring(since, said, until):
                return cause.behind(said)
        return ending


def _named_as(scrubbed: CaseResult, result: CaseResult) -> CaseResult:
    return replace(
        scrubbed, **{name: getattr(result, name) for name in ("id", "blocked_by", "missing", "log", "seen_in")}
    )


def _take(problems: list[Problem]) -> list[Problem]:
    taken = problems.copy()
    problems.clear()
    return taken


def _salvage(world: World) -> None:
    """Undo what a broken world still can: the account may be real."""
    try:
        world.end()
    except Exception as error:  # noqa: BLE001 (what broke the world has been told)
        hint = "Look in the cloud for what the check made, and delete it."
        world.testbed.left_in_cloud("a check could not finish cleaning up", hint, problem_of(error).message)
