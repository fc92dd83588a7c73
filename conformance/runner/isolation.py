"""Gives a run that needs no outside network only loopback, once all is built and fetched, and says whether it did."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest

from conformance.core.errors import Problem, SetupError
from conformance.core.outcome import CaseResult, Network, Observation, Outcome, Reason
from conformance.report.text import describe_problem, plain
from conformance.runner import catalogue, handover, progress
from conformance.world import outside
from conformance.world.backends import SitePlan
from conformance.world.target import Target
from fakecloud import loopback

_WAY_OUT = "If it needs the host's network or interfaces, set isolate = false under [network]."
_NOTICE = Problem("the implementation had only loopback, which may be why a check did not pass", hint=_WAY_OUT)
_CUT_OFF = re.compile(
    r"network is unreachable|connection refused|ECONNREFUSED|ENETUNREACH|no such host|name resolution|dial (tcp|udp)"
    r"|could not connect|no such network interface|no default route",
    re.IGNORECASE,
)


def require_if_demanded(target: Target, suites: Collection[str], hindrance: str = "") -> None:
    """Before any build. `hindrance` is what rules it out, in the way that the run was asked for."""
    if target.network.isolate and (why := _why_not(target, suites, hindrance)):
        raise _refusal(why)


def isolate(target: Target, suites: Collection[str], hindrance: str = "") -> str:
    """Returns why it did not, or nothing. There is no way back for this process."""
    with progress.paused():  # A process can enter a user namespace only while it has one thread.
        if not (why := _why_not(target, suites, hindrance)):
            try:
                loopback.enter()
            except OSError as error:
                hint = "Run it again, or set isolate = false under [network]."
                raise SetupError(f"could not move to a network namespace: {error.strerror}", hint=hint) from error
    if why and target.network.isolate:
        raise _refusal(why)
    return why


def with_way_out(problem: Problem) -> Problem:
    """For what went wrong as an isolated world started. A host that the gateway refused has a remedy of its own."""
    return problem if "allow_hosts" in problem.hint else replace(problem, hint=f"{problem.hint} {_WAY_OUT}".strip())


def _why_not(target: Target, suites: Collection[str], hindrance: str) -> str:
    if target.network.isolate is False:
        return "network.isolate is false"
    sites: dict[str, SitePlan] = {}
    for suite in suites:
        with suppress(SetupError):  # Its own start says so.
            sites[suite] = catalogue.suites()[suite].world.plan(target)
    doubts = iter(()) if target.network.isolate else outside.doubts(target, sites)
    return hindrance or next(outside.needs(target, sites), "") or next(doubts, "") or loopback.obstacle()


def _refusal(why: str) -> SetupError:
    hint = "Change that, or leave out isolate to have the run isolated only where it can be (docs/safety.md)."
    return SetupError(f"network.isolate is true, but {why}", hint=hint)


class Isolation:
    """A plugin of the controller. The workers on this machine start after it has moved, and so share its network."""

    def __init__(self, target: Target, out: Path, hindrance: str = "", *, advise: bool = True) -> None:
        """`advise` is false if the target file is not the user's."""
        self._target = target
        self._out = out
        self._why = hindrance
        self._advise = advise

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        if briefing := session.config.stash.get(handover.BRIEFING, None):  # Otherwise nothing will run.
            try:
                self._why = isolate(self._target, briefing.materials, self._why)
            except SetupError as error:
                pytest.exit(plain(describe_problem(error.problem)), returncode=2)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if seen := handover.attached(report):
            network = Network(isolated=not self._why, reason=self._why)
            seen = replace(seen, subject=replace(seen.subject, network=network))
            handover.attach(report, self._advised(seen) if network.isolated and self._advise else seen)

    def _advised(self, seen: Observation) -> Observation:
        result = seen.result
        if seen.problems and (not result.log or self._looks_cut_off(result)):
            return replace(seen, problems=tuple(map(with_way_out, seen.problems)))
        if result.reason is Reason.BLOCKED or (result.outcome is Outcome.FAILED and self._looks_cut_off(result)):
            return seen if result.known_failure else replace(seen, notices=(*seen.notices, _NOTICE))
        return seen

    def _looks_cut_off(self, result: CaseResult) -> bool:
        said = [result.message, result.got, result.detail]
        with suppress(OSError):
            said.append((self._out / result.log).read_text(errors="replace"))
        return any(map(_CUT_OFF.search, said))
