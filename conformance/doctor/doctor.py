"""Builds and starts all that a target names, one suite at a time, and tells what it finds."""

import importlib
import traceback
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path

from rich.text import Text

from conformance.core.diagnosis import Diagnosis, Tried, Visit
from conformance.core.errors import Problem, SetupError, did_you_mean, our_bug
from conformance.core.findings import Needs, NotApplicable
from conformance.core.outcome import Network
from conformance.core.rule import Case
from conformance.doctor import guesses
from conformance.doctor.forecast import Forecast
from conformance.doctor.remedies import is_ruled_out, remedy
from conformance.doctor.visit import Visitor
from conformance.program.build import go
from conformance.report import diagnosis
from conformance.report.files import write_file
from conformance.report.model import Options
from conformance.report.text import describe_problem, field
from conformance.runner import isolation
from conformance.runner.artifacts import prepare
from conformance.runner.interrupts import SIGNALS
from conformance.runner.plan import Plan, Request, way_of
from conformance.runner.progress import Display
from conformance.runner.worker.logs import Logs
from conformance.suites import catalogue
from conformance.target.files import read_text
from conformance.target.todos import require_values
from conformance.world.owner import Artifacts, WorldOwner, as_problem
from conformance.world.survey import Survey
from conformance.world.world import World
from fakecloud.host.logfile import read_since
from fakecloud.host.scratch import Scratch
from fakecloud.host.signals import interrupter

_FOLDER = "doctor"
"""The doctor's folder is within --out, apart from all that a run writes."""


def survey_of(suite: str, way: str = "") -> type[Survey[World]]:
    folder = f"{suite}.{way}" if way in catalogue.suite(suite).ways else suite
    found: type[Survey[World]] = importlib.import_module(f"conformance.suites.{folder}.survey").SURVEY
    return found


def plan_for(suites: Sequence[str], target: Path, out: Path, *, keep: bool = False) -> Plan:
    if unknown := [name for name in suites if name not in catalogue.NAMES]:
        hint = f"{did_you_mean(unknown[0], catalogue.NAMES)}The suites are {', '.join(catalogue.NAMES)}."
        raise SetupError(f"there is no suite called {unknown[0]!r}", hint=hint)
    whole = Plan.of(request := Request(target, out, Options(), keep))
    if absent := [name for name in suites if name not in whole.target.suites]:
        hint = f"It has {' and '.join(f'[{name}]' for name in whole.target.suites)}. Name one of those, or none."
        raise SetupError(f"{target} has no [{absent[0]}] table", hint=hint)
    return Plan.of(replace(request, options=Options(patterns=tuple(suites)))) if suites else whole


def consult(plan: Plan) -> int:
    """Returns the exit code."""
    require_values(plan.target.path, plan.suites)
    # This comes before any build, so that no suite is called miswired for a folder that cannot be written.
    write_file(probe := plan.request.out / _FOLDER / ".probe", "")
    probe.unlink(missing_ok=True)
    isolation.require_if_demanded(plan.target, plan.suites)
    with interrupter.listening(SIGNALS):
        return _consult(plan)


def _consult(plan: Plan) -> int:
    folder = Scratch.for_sockets(keep=plan.request.keep)
    scratch = folder.path
    display = Display()
    doctor = Doctor(plan, scratch, display)
    found = []
    interrupted = False
    try:
        display.show(field("go", doctor.go_version()))
        doctor.prepare()
        display.show(field("network", str(doctor.isolate())))
        for suite in plan.suites:
            found.append(doctor.diagnose(suite))
            display.show([Text(), *diagnosis.describe(found[-1]), Text()])
    except KeyboardInterrupt:
        interrupter.heard()
        interrupted = True
    finally:
        display.stop()
        doctor.close()
        folder.close()
    notices = doctor.untold if interrupted else plan.notices
    display.show(line for notice in notices for line in (*describe_problem(notice, "NOTE"), Text()))
    places = field("logs", f"{doctor.out / 'logs'}/" if doctor.logged else "", wrap=False)
    places += field("kept", f"{scratch}, where logs are not redacted" if plan.request.keep else "", wrap=False)
    code, conclusion = diagnosis.conclude(found, interrupted=interrupted)
    display.show([*places, *([Text()] if places else []), Text(f"exit {code}: {conclusion}")])
    return code


class Doctor:
    def __init__(self, plan: Plan, scratch: Path, display: Display) -> None:
        self.out = plan.request.out / _FOLDER
        self.logged = False
        self.untold: list[Problem] = []
        """The notices of the suite at hand, which may name what an interrupt has left behind."""
        self._plan = plan
        self._scratch = scratch
        self._display = display
        self._scrubber = plan.scrubber(scratch)
        self._artifacts: dict[str, Artifacts] = {}
        self._unprepared: dict[str, Problem] = {}
        self._closing = ExitStack()
        self._guessed: list[str] = []
        self._tried: list[dict[str, Tried]] = []
        self._advice: isolation.Advice | None = None

    def go_version(self) -> str:
        """Asks the toolchain that builds the target's module. A build that needs Go says so if there is none."""
        folder = self._plan.target.folder
        with suppress(SetupError):
            if any((each / "go.mod").exists() for each in (folder, *folder.parents)):
                return self._scrubber.scrub(go(folder, "env", "GOVERSION").strip())
        return ""

    def prepare(self) -> None:
        """Prepares every suite while there is still a network."""
        for suite in self._plan.suites:
            rules = {name: rule for name, rule in self._plan.rules.items() if rule.suite == suite}
            try:
                self._artifacts[suite] = self._prepare(suite, replace(self._plan, rules=rules))
            except Exception as error:  # noqa: BLE001 (the other suites are still tried)
                self._unprepared[suite] = self._explain(error)

    def isolate(self) -> Network:
        advice = self._closing.enter_context(closing(isolation.Advice(self._plan.target)))
        why = isolation.isolate(self._plan.target, self._plan.suites)
        self._advice = None if why else advice
        return Network(not why, why)

    def close(self) -> None:
        self._closing.close()

    def diagnose(self, suite: str) -> Diagnosis:
        cases = [case for case in self._plan.cases.values() if self._plan.rules[case.rule].suite == suite]
        forecast = Forecast(cases)
        self.untold = []
        self._tried = []
        target = self._plan.target
        text = read_text(target.path, hint="")
        self._guessed = guesses.guessed_keys(text, suite, uses_cloud=target.suites[suite].uses_cloud)
        try:
            if suite in self._unprepared:
                visits = [Visit("", problems=(self._unprepared[suite],))]
            else:
                ways = self._by_way(suite, cases, forecast).items()
                visits = [self._visit(suite, way, self._artifacts[suite], each, forecast) for way, each in ways]
        except Exception as error:  # noqa: BLE001 (the other suites are still tried)
            visits = [Visit("", problems=(self._explain(error),))]
        verdicts = guesses.judge(self._guessed, self._tried, [each for visit in visits for each in visit.problems])
        visits = [replace(each, facts=(*each.facts, verdicts)) if verdicts.value else each for each in visits]
        if visits[1:]:  # Each is shown under its name, which the suite's first way in does not have.
            visits = [replace(each, way=each.way or suite) for each in visits]
        lacking = forecast.missing(lambda name: remedy(suite, name, target))
        missing = tuple(each for each in lacking if not is_ruled_out(each, target))
        return Diagnosis(suite, self._scrubber.scrub(tuple(visits)), forecast.prospects(), missing)

    def _prepare(self, suite: str, plan: Plan) -> Artifacts:
        try:
            return prepare(plan, self._scratch, self._say, self._display.download)[suite]
        finally:
            self._scrubber.add(plan.target.secrets())
            logs = {"cloud": self._scratch / "build.log", suite: self._scratch / f"build-{suite}" / "build.log"}
            with suppress(SetupError):  # The build's own error comes first, and a world's logs will meet this one too.
                for name, log in logs.items():
                    if log.exists():
                        self._write(f"build/{name}.log", read_since(log, 0))

    def _by_way(self, suite: str, cases: Sequence[Case], forecast: Forecast) -> dict[str, list[Case]]:
        ways = defaultdict(list)
        for case in cases:
            try:
                way = way_of(self._plan.target, case)
            except (Needs, NotApplicable) as ending:
                forecast.expect(case, ending)
            else:
                ways[way].append(case)
        return ways

    def _visit(self, suite: str, way: str, artifacts: Artifacts, cases: list[Case], forecast: Forecast) -> Visit:
        self._say(f"starting {suite}{way and f' ({way})'}")
        (folder := self._scratch / f"{suite}{way and '-'}{way}").mkdir()
        kind = catalogue.suite(suite).world_for(way)
        owner = WorldOwner(kind, suite, way, self._plan.target, artifacts, folder, self._scrubber)
        survey = survey_of(suite, way)
        visitor = Visitor(owner, survey, self._plan.rules, forecast, self._explain_in_world, self._guessed)
        try:
            visitor.visit(cases, self._tell_of_a_gap)
        finally:
            self.untold += map(self._scrubber.scrub, owner.notices)
            unsaved = self._save_logs(owner)
        visit = visitor.result()
        self._tried.append(visitor.tried())
        if self._advice and (world := owner.world):
            visit = self._advice.on_visit(visit, self._scrubber.redact(read_since(world.implementation.log, 0)))
        return replace(visit, problems=(*visit.problems, *unsaved))

    def _save_logs(self, owner: WorldOwner) -> list[Problem]:
        try:
            Logs(self._keep, self._scrubber).save_world(owner)
            if owner.testbed and (calls := owner.testbed.gateway.calls(0)):
                lines = [f"{call.at - calls[0].at:6.2f}s  {call.name} -> HTTP {call.status}\n" for call in calls]
                self._write(f"{owner.scratch.name}/gateway.log", "".join(lines))
        except SetupError as error:
            return [error.problem]
        return []

    def _explain_in_world(self, error: Exception) -> Problem:
        """This runs while the world is still up, since who listens where is part of the evidence."""
        problem = self._explain(error)
        return self._advice.on_problem(problem) if self._advice else problem

    def _explain(self, error: Exception) -> Problem:
        if problem := as_problem(error):
            return problem
        with suppress(SetupError):
            self._write("bug.log", "".join(traceback.format_exception(error)))
        return replace(our_bug(error, "bug.log from the logs"), detail="")

    def _write(self, name: str, text: str) -> None:
        self._keep(f"logs/{name}", self._scrubber.redact(text))

    def _keep(self, name: str, text: str) -> None:
        write_file(self.out / name, text)
        self.logged = True

    def _tell_of_a_gap(self, text: str) -> None:
        self._display.show(field("missing", self._scrubber.scrub(text), wrap=False))

    def _say(self, step: str) -> None:
        self._display.say(self._scrubber.scrub(step))
