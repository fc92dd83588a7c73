"""The sweep: records the cloud calls of an operation, then repeats it with each call going wrong in each way.

A scenario is plain code that sets the stage, does the operation within `at_risk`, and judges what came of it. It takes
what it needs from the world as it runs, since each run begins with the world made anew.
"""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from enum import Enum, auto
from typing import Protocol, TypeVar

from conformance.bridge.client import Overdue
from conformance.core.errors import SetupError, did_you_mean
from conformance.core.findings import Blocked, Breach, Crash
from conformance.core.outcome import Coverage
from conformance.core.text import Scrubber, some
from conformance.explore.stories import STORIES
from conformance.explore.trials import Points, Trial, default_share, in_order
from conformance.world.world import World
from fakecloud.gateway.calls import NO_ANSWER, Call
from fakecloud.gateway.tap import FORMS, MOST_HITS, Injection, Point, Tap, Trap

T = TypeVar("T")

SECOND_SHARE = 4
"""The trials of a case whose calls another case of its rule sweeps too, in a run that is not deep."""


class Channel(Protocol):
    """What the calls to be broken pass through."""

    tap: Tap | None

    def calls(self, since: float) -> list[Call]: ...


class Caller(Enum):
    """Who calls the operation."""

    SUITE = auto()
    CONTROLLER = auto()
    """The implementation's own controller calls it when something changes. We see only its cloud calls."""
    LOOP = auto()
    """The implementation's own loop calls it all the time. We see only its cloud calls."""


class _Unprovoked(Exception):
    """Carries a breach that came with no fault met out of the scenario, whose retries must not take it for theirs."""

    def __init__(self, rule: str, breach: Breach) -> None:
        super().__init__(breach.message)
        expected = f"{breach.expected or 'otherwise'}, as in {rule}"
        self.breach = Breach(f"with no call failing, {breach.message}", expected=expected, got=breach.got, by=rule)


class Attempt:
    """One run of a scenario: a trial, or with none the rehearsal."""

    def __init__(self, world: World, trial: Trial | None, caller: Caller, channel: Channel) -> None:
        self._world = world
        self._channel = channel
        self._trial = trial
        self._caller = caller
        trap = Trap(trial.point, trial.injection, world.implementation.stop) if trial else None
        self._tap = Tap(trap, polls=caller is Caller.LOOP)

    @property
    def calls(self) -> list[Point]:
        return self._tap.points

    @property
    def met(self) -> bool:
        return self._tap.hits > 0

    @property
    def hits(self) -> int:
        return self._tap.hits

    @property
    def injection(self) -> Injection | None:
        return self._trial.injection if self._trial else None

    @property
    def killed(self) -> bool:
        return self._has_met(Injection.KILLED)

    @property
    def worth_asking_again(self) -> bool:
        """Asking again shows what the failure has left in a cache. After throttling, the answer may take minutes."""
        return self.met and not (self.killed or self._has_met(Injection.THROTTLED))

    @property
    def felt(self) -> bool:
        """Returns whether the fault is sure to have reached its own code, past any retries of an SDK.

        Where we make the calls, that is so once ours has returned. From outside, the count of hits shows it, or else
        that a loop has gone on to other calls.
        """
        if self.met and self.injection in FORMS:  # No SDK tries again after a legal answer.
            return True
        if self._caller is Caller.LOOP and self.met and self._tap.calls_since_hit >= MOST_HITS:
            return True
        return self.killed or self._tap.hits >= (1 if self._caller is Caller.SUITE else MOST_HITS)

    @contextmanager
    def at_risk(self, then: Callable[[], object] = lambda: None) -> Iterator[None]:
        """Calls in here are numbered, and one may go wrong. By the end the cloud works and the implementation runs.

        `then` comes before that, for what must happen before the implementation gets another chance.
        """
        world = self._world
        began = time.monotonic()
        self._channel.tap = self._tap
        try:
            yield
        except Crash as crash:
            self._tap.close()
            if not (self.killed or (self._has_met(Injection.THROTTLED) and isinstance(crash.__cause__, Overdue))):
                raise
        finally:
            self._tap.close()
            self._channel.tap = None
            self._tell(began)
        then()
        if self.met:
            world.check.cloud.disturbed = True
            world.check.trace.add("cloud", "calls succeed again")
            if not self.worth_asking_again:  # An SDK that was throttled rightly slows all its calls down.
                world.implementation.restart()

    @contextmanager
    def as_in(self, rule: str) -> Iterator[None]:
        """With no fault met, a breach in here is one that this fixed rule should meet too. It ends the sweep."""
        try:
            yield
        except Breach as breach:
            if self.met:
                raise
            raise _Unprovoked(rule, breach) from breach

    def patiently(self, retries: Callable[[], T]) -> T:
        """After an error a provider may rightly hold back for minutes. A restart takes the place of that wait."""
        try:
            return retries()
        except Breach:
            if self._trial is None or not self.worth_asking_again:
                raise
        self._world.implementation.restart()
        result = retries()
        self._world.check.trace.note(f"when {self._trial.story}, it held back until it was restarted")
        return result

    def _has_met(self, injection: Injection) -> bool:
        return self.met and self._trial is not None and self._trial.injection is injection

    def _tell(self, since: float) -> None:
        """The world adds the calls that got an error."""
        for call in self._channel.calls(since):
            if call.status == NO_ANSWER:
                what = "we kill it before the reply" if self.killed else "the reply is lost"
                self._world.check.trace.add("api", f"{call.name} is done, and {what}", at=call.at)
            elif call.faulted and call.status < 400 and self.injection:
                self._world.check.trace.add("api", STORIES[self.injection].format(call.name), at=call.at)
            elif call.writes and call.status < 400:
                self._world.check.trace.add("api", f"{call.name} is done", at=call.at)


Scenario = Callable[[Attempt], None]


class Sweep:
    def __init__(
        self,
        world: World,
        scenarios: Mapping[str, Scenario],
        *,
        basis: str,
        caller: Caller = Caller.SUITE,
        through: Channel | None = None,
        second: bool = False,
    ) -> None:
        """`basis` is the rule that fails if the operation goes wrong with no fault at all.

        The calls are those `through` the gateway, unless another channel is given. A case is `second` if another case
        of its rule sweeps the same calls in another way.
        """
        self._world = world
        self._scenarios = scenarios
        self._basis = basis
        self._caller = caller
        self._through = through
        self._second = second
        self._exploration = world.check.exploration

    def run(self) -> None:
        """A deep run goes on after a finding, and any other stops there."""
        try:
            self._sweep()
        except _Unprovoked as unprovoked:
            raise unprovoked.breach from None

    def _share(self, points: Points, trials: list[Trial]) -> list[Trial]:
        """Returns the trials that run whatever the budget. Those that have failed before come first."""
        effort = self._exploration.effort
        scrubber = self._world.testbed.scrubber
        if effort.trial:
            return [_named(effort.trial, trials, scrubber)]
        named = {scrubber.scrub(trial.name): trial for trial in trials}
        for name in effort.replay:
            if name not in named:
                self._world.check.trace.note(f"gate.replay has the trial {name}, whose call is no longer made")
        known = [named[name] for name in effort.replay if name in named]
        return known + self._default_share(points, trials)

    def _default_share(self, points: Points, trials: list[Trial]) -> list[Trial]:
        return trials[:SECOND_SHARE] if self._second else default_share(points, self._exploration.effort.seed)

    def _sweep(self) -> None:
        exploration = self._exploration
        chosen = exploration.effort.trial
        wanted = [name for name in self._scenarios if chosen.startswith(f"{name}:")] or self._scenarios
        points = {name: self._rehearse(name) for name in wanted}
        trials = in_order(points, exploration.effort.seed)
        share = self._share(points, trials)
        coverage = exploration.coverage = Coverage(0, len(trials))
        unreplayed = set(exploration.effort.replay)
        try:
            for trial in dict.fromkeys(share if chosen else [*share, *trials]):
                # An unmet trial is not made up for while another was met, or timing would choose the sample.
                owed = trial in share or (not coverage.trials and coverage.unmet < len(share) + SECOND_SHARE)
                if (exploration.findings or not owed) and not exploration.seconds_left:
                    break
                met = self._try(trial)
                unreplayed -= {self._world.testbed.scrubber.scrub(trial.name)} if met else set()
                replayed = bool(exploration.effort.replay) and not unreplayed
                coverage = Coverage(coverage.trials + met, len(trials), coverage.unmet + (not met), replayed=replayed)
                exploration.coverage = coverage
        except (_Unprovoked, Blocked, Crash, SetupError) as problem:
            if exploration.findings:
                self._world.check.trace.note(f"the sweep stopped early: {problem}")
            exploration.conclude()
            raise
        exploration.conclude()
        if not coverage.trials:
            self._without_a_fault_met()

    def _without_a_fault_met(self) -> None:
        raise Blocked("this needs an injected fault to be met", got="it did not make the same calls again")

    def _without_calls(self) -> None:
        got = f"none did; if a cache hides them, set {self._world.suite}.settle"
        raise Blocked("this needs its cloud calls to pass through the gateway", got=got)

    def _rehearse(self, scenario: str) -> list[Point]:
        attempt = self._begin(None)
        began = time.monotonic()
        with attempt.as_in(self._basis):
            self._scenarios[scenario](attempt)
        self._exploration.watches.end_trial("", began, passed=True)
        if not attempt.calls:
            self._without_calls()
        return attempt.calls

    def _try(self, trial: Trial) -> bool:
        """Returns whether its fault was met."""
        attempt = self._begin(trial)
        began = time.monotonic()
        try:
            with attempt.as_in(self._basis):
                self._scenarios[trial.scenario](attempt)
            self._world.implementation.require_alive()
            self._exploration.watches.end_trial(trial.name, began, passed=True)
        except (Breach, Crash) as ending:
            if not attempt.met:
                raise
            if cause := self._world.testbed.cloud_side.miswiring(began):
                raise cause.behind(f"in the trial {trial.name}") from ending
            self._exploration.found(trial.name, _attributed(trial, ending), (began, time.monotonic()))
            self._exploration.watches.end_trial(trial.name, began, passed=False)
        return attempt.met

    def _begin(self, trial: Trial | None) -> Attempt:
        self._world.begin_again()
        self._world.check.trace.add("suite", f"begins the trial {trial.name}" if trial else "rehearses, with no fault")
        return Attempt(self._world, trial, self._caller, self._through or self._world.check.cloud.gateway)


def _attributed(trial: Trial, ending: Breach | Crash) -> Breach | Crash:
    message = f"when {trial.story}, {ending.message}"
    return type(ending)(message, expected=ending.expected, got=ending.got, detail=ending.detail)


def _named(name: str, trials: list[Trial], scrubber: Scrubber) -> Trial:
    """A path may hold a secret, such as a project's name, which a rerun line has redacted."""
    known = {scrubber.scrub(trial.name): trial for trial in trials}
    name = scrubber.scrub(name)
    if name not in known:
        points = sorted({each.rpartition(":")[0] for each in known})
        faults = [each for each in Injection if any(trial.injection is each for trial in trials)]
        raise SetupError(
            f"this sweep has no trial {name!r}",
            detail=some(points, 40, "\n"),
            hint=f"{did_you_mean(name, sorted(known))}A trial is one of the calls above, which the operation has just "
            f"made, then a colon and one of {', '.join(faults)}.",
        )
    return known[name]
