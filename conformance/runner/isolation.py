"""Leaves a run only loopback once all is built and fetched, unless a key of its target rules that out."""

import os
import shlex
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from conformance.core.diagnosis import Visit
from conformance.core.errors import Problem, SetupError
from conformance.core.outcome import CaseResult, Network, Observation, Outcome, Reason
from conformance.report.text import describe_problem, plain
from conformance.runner import handover, progress
from conformance.runner.connections import Connections
from conformance.runner.worker import own_network
from conformance.suites import catalogue
from conformance.target.placeholders import variables_in
from conformance.target.target import Target, filled
from fakecloud.host import loopback

_CUT_OFF = "a connection failed because the run is isolated, with a loopback of its own and nothing else"
_WAY_OUT = (
    "If that is a fake that you started, give its address as api under [cloud], and {cloud_url} to the implementation. "
    "For anything else that it should reach, set isolate = false under [network]."
)


def require_if_demanded(target: Target, suites: Collection[str], ruled_out: str = "") -> None:
    """Call this before any build. `ruled_out` says why the way in which the run was started allows no isolation."""
    if target.network.isolate and (why := why_not(target, suites, ruled_out)):
        raise _refusal(why)


def isolate(target: Target, suites: Collection[str], ruled_out: str = "") -> str:
    """Returns why it did not, or nothing. There is no way back for this process."""
    with progress.paused():  # A process can enter a user namespace only while it has one thread.
        if not (why := why_not(target, suites, ruled_out)):
            try:
                loopback.enter()
            except OSError as error:
                hint = "Run it again, or set isolate = false under [network]."
                raise SetupError(f"could not move to a network namespace: {error.strerror}", hint=hint) from error
    if why and target.network.isolate:
        raise _refusal(why)
    return why


def why_not(target: Target, suites: Collection[str], ruled_out: str) -> str:
    if target.network.isolate is False:
        return "network.isolate is false"
    return ruled_out or next(_keys_against(target, suites), "") or loopback.why_unavailable()


def _keys_against(target: Target, suites: Collection[str]) -> Iterator[str]:
    """Yields each key that declares something that is outside. No value is searched for what it might mean."""
    if target.cluster.backend != "embedded":
        yield f'cluster.backend is "{target.cluster.backend}"'
    for suite in suites:
        if target.suites[suite].already_running:
            yield f"[{suite}] names an implementation that is already running"
        if target.suites[suite].in_a_container:
            yield f"{suite}.image runs in a container"
    if target.cloud.allow_hosts:
        yield "cloud.allow_hosts lists hosts"
    if target.cloud.api and not target.cloud.command:
        for suite in suites:
            with suppress(SetupError):  # The suite's own start reports this.
                if catalogue.suite(suite).world.plan(target).cloud:
                    yield "cloud.api is a fake that we do not start"


def _refusal(why: str) -> SetupError:
    hint = "Change that, or leave out isolate to have the run isolated only where it can be (docs/safety.md)."
    return SetupError(f"network.isolate is true, but {why}", hint=hint)


class Advice:
    """Names the isolation where a connection failed because of it, and nowhere else. Make it before `isolate`."""

    def __init__(self, target: Target) -> None:
        tables = {"cloud": target.cloud, **target.suites}
        texts = [text for each in tables.items() for _, text in filled(*each)]
        values = [os.environ.get(name, "") for text in texts for name in variables_in(text)]
        self._connections = Connections("\n".join([*texts, *values]))

    def close(self) -> None:
        self._connections.close()

    def on_case(self, seen: Observation, log: Path) -> Observation:
        """What a check got for want of a network is no breach. A line that is only in its log may be unrelated."""
        result = seen.result
        seen = replace(seen, problems=tuple(map(self.on_problem, seen.problems)))
        if result.outcome is Outcome.FAILED or result.reason is Reason.BLOCKED:
            if line := self._connections.cut_off(f"{result.message}\n{result.got}\n{result.detail}"):
                kept = {name: getattr(result, name) for name in ("seconds", "trace", "rerun", "log")}
                error = CaseResult(result.id, Outcome.ERROR, message=_CUT_OFF, **kept)
                return replace(seen, result=error, problems=(*seen.problems, Problem(_CUT_OFF, line, _WAY_OUT)))
        elif result.outcome is not Outcome.ERROR:
            return seen
        if result.log and not result.known_failure and not _advised(seen.problems):
            with suppress(OSError):
                return replace(seen, notices=(*seen.notices, *self._notices(log.read_text(errors="replace"))))
        return seen

    def on_visit(self, visit: Visit, output: str) -> Visit:
        """Advises the doctor. `output` is what the implementation printed."""
        said = "\n".join([*(fact.value for fact in visit.facts), output])
        return visit if _advised(visit.problems) else replace(visit, notices=(*visit.notices, *self._notices(said)))

    def on_problem(self, problem: Problem) -> Problem:
        if self._connections.cut_off(f"{problem.message}\n{problem.detail}", starting=True):
            return replace(problem, hint=f"{_CUT_OFF.capitalize()}. {_WAY_OUT}")
        return problem

    def _notices(self, text: str) -> list[Problem]:
        return [Problem(_CUT_OFF, line, _WAY_OUT)] if (line := self._connections.cut_off(text)) else []


def _advised(problems: Collection[Problem]) -> bool:
    return any(_WAY_OUT in problem.hint for problem in problems)


class Isolation:
    """Moves the controller. Each worker on this machine starts after that, and moves on to a network of its own."""

    def __init__(self, target: Target, out: Path, ruled_out: str = "", *, advise: bool = True) -> None:
        """`advise` is false if the target file is not the user's."""
        self._target = target
        self._out = out
        self._why = ruled_out
        self._advice = Advice(target) if advise else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        if worker_input := session.config.stash.get(handover.LOCAL_INPUT, None):  # Otherwise nothing will run.
            try:
                self._why = isolate(self._target, worker_input.artifacts, self._why)
            except SetupError as error:
                pytest.exit(plain(describe_problem(error.problem)), returncode=2)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self, specs: Sequence[Any]) -> None:
        for spec in () if self._why else specs:
            spec.python = shlex.join([spec.python or sys.executable, "-P", "-m", own_network.__name__])

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if seen := handover.observation_in(report):
            network = Network(isolated=not self._why, reason=self._why)
            seen = replace(seen, subject=replace(seen.subject, network=network))
            if network.isolated and self._advice:
                seen = self._advice.on_case(seen, self._out / seen.result.log)
            handover.attach_observation(report, seen)

    def pytest_unconfigure(self) -> None:
        if self._advice:
            self._advice.close()
