"""The half of the plugin that prepares the run, keeps its record, and writes the report and the exit code."""

import os
import threading
from collections.abc import Generator, Sequence
from contextlib import ExitStack, nullcontext
from typing import Any

import pytest
from rich.text import Text

from conformance.core.errors import Problem, SetupError
from conformance.core.judging.known import unlisted
from conformance.core.judging.verdict import lost, unproven
from conformance.core.outcome import Outcome
from conformance.core.rule import MUST
from conformance.core.text import Scrubber, count, some
from conformance.gate import covers, replay
from conformance.report import folder, rule_lines, terminal
from conformance.report.files import write_file, write_report
from conformance.report.model import Report
from conformance.report.text import plain
from conformance.runner import handover, interrupts
from conformance.runner.artifacts import prepare
from conformance.runner.plan import Plan
from conformance.runner.progress import Display
from conformance.runner.record import Record
from conformance.runner.refusal import refuse
from conformance.runner.remote import Remotes, is_remote, specs_of
from conformance.runner.worker.judgement import problem_of
from conformance.suites import catalogue
from fakecloud.host.scratch import Scratch
from fakecloud.host.signals import handling, interrupter, release

_ONLY_LISTING = ("collectonly", "help", "showfixtures", "show_fixtures_per_test", "markers", "cacheshow")


class Controller:
    def __init__(self, config: pytest.Config, plan: Plan) -> None:
        self._config = config
        self._plan = plan
        self._out = plan.request.out
        self._record = Record(plan)
        self._report: Report | None = None
        self._scratch: Scratch | None = None
        self._active = not any(config.getoption(name, False) for name in _ONLY_LISTING)
        # Under plain pytest its own reporter shows the checks, and we add only the verdict.
        self._alone = config.pluginmanager.is_blocked("terminal")

    def pytest_configure(self) -> None:
        """Runs before xdist starts its workers, which need what this builds."""
        if not self._active:
            return
        claim = ExitStack()
        self._config.add_cleanup(claim.close)
        try:
            claim.enter_context(folder.claimed(self._out))
        except SetupError as error:
            refuse(error, self._out)
        self._scrubber = Scrubber(self._plan.target.secrets())
        self._display = Display()
        self._unshown: list[str] = []
        self._unjudged: list[str] = []
        # Ctrl-C during the build comes before there is a session, or our other hooks are registered.
        self._config.add_cleanup(self._finish)
        if any(remote := [is_remote(spec) for spec in specs_of(self._config)]):
            suites = self._plan.suites if self._alone else None
            self._config.pluginmanager.register(Remotes(self._plan.request.target, suites, self._abort))
        try:
            # If we are killed, what is left says "interrupted", and not what an earlier run found.
            write_report(self._record.report(), self._out)
            release()  # The command has held signals until there was a report to finish.
            self._scratch = Scratch.for_sockets(keep=self._plan.request.keep)
            scratch = self._scratch.path
            artifacts = {}
            self._scrubber = self._plan.scrubber(scratch)
            if not (remote and all(remote)):
                artifacts = prepare(self._plan, scratch, self._say, self._display.download)
            self._config.stash[handover.LOCAL_INPUT] = handover.WorkerInput(scratch, artifacts, os.getpid())
        except Exception as error:  # noqa: BLE001 (it goes into the report)
            interrupter.raise_if_unheard()
            self._abort(problem_of(error))
            self._config.option.dist = "no"
            self._config.option.tx = []
        if self._alone and self._record.pending():
            workers = f", in {len(specs)} workers" if len(specs := specs_of(self._config)) > 1 else ""
            self._display.say(f"starting {' and '.join(self._plan.suites)}{workers}")
        else:
            self._display.stop()

    def _say(self, step: str) -> None:
        self._display.say(self._scrubber.scrub(step))

    def _abort(self, problem: Problem) -> None:
        self._scrubber.add(self._plan.target.secrets())  # The build may have written a file that holds some.
        self._record.abort(self._scrubber.scrub(problem))

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        worker_input = None if is_remote(node.gateway.spec) else self._config.stash[handover.LOCAL_INPUT]
        handover.send_input(node, worker_input)

    def _take_output(self, output: handover.WorkerOutput) -> None:
        for notice in output.notices:
            self._record.add_notice(notice)
        try:
            for name, text in output.logs.items():
                write_file(self._out / name, text)
        except SetupError as error:
            self._record.add_problem(error.problem)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> bool | None:
        """Collects nothing if nothing can run."""
        return True if self._active and not self._record.pending() else None

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._collected([item.nodeid for item in session.items])

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        self._collected(ids)

    def _collected(self, node_ids: Sequence[str]) -> None:
        self._record.keep_only(set(map(handover.case_id, node_ids)))

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._add_problem(f"pytest could not collect {report.nodeid}", report.longreprtext)

    def pytest_internalerror(self, excrepr: object) -> bool | None:
        self._add_problem("a bug in provider-conformance stopped the run", str(excrepr).replace("INTERNALERROR> ", ""))
        return self._alone or None

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        self._take_output(handover.receive_output(getattr(node, "workeroutput", {})))
        if error and error != "keyboard-interrupt":
            hint = "If its machine ran out of memory, use fewer workers. If it is remote, check the connection."
            self._add_problem(f"the worker {node.gateway.id} died", str(error), hint)

    def _add_problem(self, message: str, detail: str, hint: str = "Please report it, with report.json.") -> None:
        if self._active:
            self._record.add_problem(self._scrubber.scrub(Problem(message, "\n".join(detail.splitlines()[-30:]), hint)))

    def pytest_runtest_logstart(self, nodeid: str, location: Sequence[Any]) -> None:
        total = len(self._plan.cases)
        done = total - len(self._record.pending())
        self._display.running(handover.case_id(nodeid), handover.text_of_beat(location), done, total)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._display.finished(handover.case_id(nodeid))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._take_output(handover.receive_output(vars(report)))
        if observation := handover.observation_in(report):
            self._record.observe(observation)
            rule_id = self._plan.cases[observation.result.id].rule
            # A check that never began has no line: its problem is told once, at the end.
            began = observation.result.outcome is not Outcome.ERROR or observation.result.log
            if self._alone and began and not self._record.pending(rule_id):
                self._unshown.append(rule_id)
            self._show_settled()

    def _show_settled(self) -> None:
        for rule_id in [each for each in self._unshown if not self._record.may_change(each)]:
            self._unshown.remove(rule_id)
            if rule_lines.only_gives_a_reason(result := self._record.result(rule_id)):
                self._unjudged.append(rule_id)  # These are told at the end, with each reason once.
            else:
                self._display.show(rule_lines.rule_lines(result))

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> Generator[None]:
        """This wrapper is innermost, so the worlds are closed before this and pytest's summary comes after."""
        try:
            yield
        except SetupError as error:  # The worlds' logs could not be saved.
            self._record.add_problem(error.problem)
        if not self._active:
            return
        self._take_output(handover.receive_output(handover.final_carrier(self._config)))
        self._finish()
        assert self._report
        code = self._report.gate.exit_code
        # The user's own tests may be in the same session, and their failures must stay failures.
        session.exitstatus = code or (2 if exitstatus > pytest.ExitCode.TESTS_FAILED else exitstatus)

    def _next_step(self, report: Report) -> tuple[str, str]:
        """Returns the advice, and the command to copy."""
        if report.gate.exit_code == 2 or not (command := self._plan.accept()):
            return "", ""
        if unproven(report.results, self._record.whole_suites()):
            return "No list of known failures excuses a run in which no MUST passed. Mend the first finding.", ""
        if unjudged := [case for result in report.results for case in lost(result, self._plan.covered)]:
            why = some(dict.fromkeys(case.message for case in unjudged), separator="\n")
            advice = "Has something broken? Only if this is meant, take those checks out of the gate:"
            return f"Checks that the gate covers were not judged:\n{why}\n{advice}", command
        if unlisted(report.results, self._plan.target.known_failures, strict=report.options.strict):
            return "Mend what failed. To gate on new failures only, list these as known:", command
        if trials := replay.lacking(self._plan.target, (case for result in report.results for case in result.cases)):
            return f"Record the {count(len(trials), 'failed trial')} in gate.replay, for every run to repeat:", command
        named = covers.named(self._plan.target, catalogue.rules(*self._plan.target.suites))
        musts = [case for result in report.results if result.level is MUST for case in result.cases]
        if self._record.whole_suites() and (more := sum(case.judged and case.id not in named for case in musts)):
            return (
                f"Record the {count(more, 'MUST check')} that gate.covers lacks, so that none is lost unseen:",
                command,
            )
        return "", ""

    def _finish(self) -> None:
        """Every way out calls this, perhaps twice. It is short, and a signal would only lose the report."""
        if not self._report:
            interrupter.stop_listening()
            in_main = threading.current_thread() is threading.main_thread()
            with handling(interrupts.SIGNALS, lambda *_: None) if in_main else nullcontext():
                self._conclude()

    def _conclude(self) -> None:
        self._display.stop()
        self._display.show(rule_lines.unjudged_lines(map(self._record.result, self._unjudged)))
        report = self._record.report()
        try:
            write_report(report, self._out)
        except SetupError as error:
            self._record.add_problem(error.problem)
            report = self._record.report()
        self._report = report
        blocks = terminal.findings(report, self._out) if self._alone else terminal.problems(report)
        summary = terminal.summary(report, self._out, *self._next_step(report))
        lines = [line for block in (*blocks, summary) for line in (Text(), *block)]
        if self._scratch:
            self._scratch.close()
            if self._plan.request.keep:
                lines.append(Text(f"kept {self._scratch.path}, where logs are not redacted"))
        if reporter := self._config.pluginmanager.get_plugin("terminalreporter"):
            reporter.write_line(plain(lines))
        else:
            self._display.show(lines)
