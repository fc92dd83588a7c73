"""The half of the plugin that collects and runs checks: in each xdist worker, or else beside the controller."""

import fcntl
import os
import threading
import time
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from functools import cached_property

import pytest
from _pytest.runner import runtestprotocol

from conformance.core.findings import Needs
from conformance.core.judging.verdict import breaks_gate
from conformance.core.outcome import Observation, Outcome, RuleResult
from conformance.core.rule import Case, rule_of
from conformance.report.escaping import inert
from conformance.report.text import describe_rule, plain
from conformance.runner import handover
from conformance.runner.artifacts import prepare
from conformance.runner.plan import Plan
from conformance.runner.worker.pulse import pulse
from conformance.runner.worker.worker import Worker
from conformance.world.world import World
from fakecloud.host.scratch import Scratch
from fakecloud.host.signals import interrupter

_ENDING = pytest.StashKey[BaseException]()


class Executor:
    def __init__(self, config: pytest.Config, plan: Plan) -> None:
        self._config = config
        self._plan = plan
        self._name: str = getattr(config, "workerinput", {}).get("workerid", "")
        self._output = handover.WorkerOutput()
        self._own_scratch: Scratch | None = None
        self._unprepared: Exception | None = None
        if self._name and (worker_input := handover.input_of(config)):
            _die_with(worker_input.controller_pid)

    @cached_property
    def _worker(self) -> Worker:
        if worker_input := handover.input_of(self._config):
            return Worker(self._plan, worker_input.artifacts, worker_input.scratch, self._name)
        self._own_scratch = Scratch.for_sockets(keep=self._plan.request.keep)
        artifacts = {}
        try:
            path = self._plan.target.path
            with path.open("r+" if os.access(path, os.W_OK) else "r") as target:  # NFS locks only for a writer.
                fcntl.flock(target, fcntl.LOCK_EX)  # Other workers may build in the same checkout.
                artifacts = prepare(self._plan, self._own_scratch.path, lambda _: None, lambda *_: None)
        except Exception as error:  # noqa: BLE001 (it ends each case that this worker is given)
            self._unprepared = error
        return Worker(self._plan, artifacts, self._own_scratch.path, self._name, self._output)

    @pytest.fixture
    def world(self, request: pytest.FixtureRequest) -> World:
        worker = self._worker
        if self._unprepared:
            raise self._unprepared
        return worker.begin(self._plan.cases[handover.case_id(request.node.nodeid)])

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if rule := rule_of(metafunc.function):
            if "case" not in metafunc.fixturenames:
                metafunc.fixturenames.append("case")
            metafunc.parametrize("case", [str(case.name) for case in rule.cases], ids=[case.id for case in rule.cases])

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        order = {case_id: place for place, case_id in enumerate(self._plan.cases)}
        others = [item for item in items if not rule_of(getattr(item, "function", None))]
        selected = sorted(filter(self._case_of, items), key=lambda item: order[handover.case_id(item.nodeid)])
        self._config.hook.pytest_deselected(items=[item for item in items if item not in (*selected, *others)])
        items[:] = [*selected, *others]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        """Holds pytest's reports back until after teardown, when the outcome is known."""
        case = self._case_of(item)
        if case is None:
            return None
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        with self._pulse(item):
            reports = runtestprotocol(item, log=False, nextitem=nextitem)
        interrupter.raise_if_unheard()
        ending = item.stash.get(_ENDING, None)
        if not (ending or any(report.when == "call" for report in reports)):
            ending = Needs(why="pytest set the check up, and did not call it")
        self._restate(reports, case, self._worker.conclude(case, ending))
        handover.send_output(vars(reports[-1]), self._output)
        for report in reports:
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> pytest.TestReport | None:
        """Notes how the check ended, and spares pytest a traceback that nobody would see."""
        if not (call.excinfo and self._case_of(item)) or call.when == "collect":
            return None
        item.stash.setdefault(_ENDING, call.excinfo.value)
        return pytest.TestReport(item.nodeid, item.location, {}, "failed", None, call.when, duration=call.duration)

    def pytest_sessionfinish(self) -> None:
        with ExitStack() as steps:  # They run in reverse, each even if one before it fails.
            steps.callback(handover.send_output, handover.final_carrier(self._config), self._output)
            if self._own_scratch:
                steps.callback(self._own_scratch.close)
            if "_worker" in vars(self):
                steps.callback(lambda: self._output.notices.extend(self._worker.last_notices))
                steps.callback(self._worker.close)
                with suppress(Exception):
                    self._worker.abandon()

    def _pulse(self, item: pytest.Item) -> AbstractContextManager[None]:
        """Under plain pytest there is none, since its reporter would take each beat for a test."""

        def tell(text: str) -> None:
            self._config.hook.pytest_runtest_logstart(nodeid=item.nodeid, location=handover.beat(text))

        ours = self._config.pluginmanager.is_blocked("terminal")
        return pulse(self._worker.last_event, self._worker.scrub, tell) if ours else nullcontext()

    def _case_of(self, item: pytest.Item) -> Case | None:
        return self._plan.cases.get(handover.case_id(item.nodeid)) if rule_of(getattr(item, "function", None)) else None

    def _restate(self, reports: list[pytest.TestReport], case: Case, observation: Observation) -> None:
        """Makes pytest's own output agree with ours. A failure that does not gate shows as expected to fail."""
        result = observation.result
        main = reports[-2]
        message = inert(observation.result.message)
        ruling = RuleResult.of(self._plan.rules[case.rule].under(observation.subject.contract), [result])
        for report in reports:
            report.outcome = "passed"
            report.longrepr = None
        if result.outcome is Outcome.ERROR or breaks_gate(ruling, result, strict=self._plan.request.options.strict):
            main.outcome = "failed"
            main.longrepr = plain(describe_rule(ruling))
        elif result.outcome is Outcome.FAILED:
            main.outcome = "skipped"
            main.longrepr = message
            main.wasxfail = message
        elif result.outcome is not Outcome.PASSED:
            main.outcome = "skipped"
            main.longrepr = (case.id, 0, f"{result.outcome}: {message}")
        handover.attach_observation(reports[-1], observation)


def _die_with(controller_pid: int) -> None:
    """A worker would otherwise finish its check, and keep its world up, after the controller is killed."""

    def watch() -> None:
        while os.getppid() == controller_pid:
            time.sleep(0.1)
        os._exit(2)

    if os.getppid() == controller_pid:
        threading.Thread(target=watch, daemon=True).start()
