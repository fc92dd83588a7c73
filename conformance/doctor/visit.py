"""The doctor's visit to one world: it is started as for a run, and begins each case, but no check is called."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field

from conformance.core.diagnosis import Fact, Tried, Visit
from conformance.core.errors import Problem, SetupError
from conformance.core.findings import Blocked, Breach, Crash, Misbehaviour, Needs, NotApplicable
from conformance.core.rule import Case, Control, Rule
from conformance.core.text import count, some
from conformance.core.trace import Trace
from conformance.doctor.forecast import Forecast
from conformance.doctor.gaps import announcing
from conformance.world.owner import WorldOwner
from conformance.world.survey import Survey
from conformance.world.testbed import Testbed
from conformance.world.world import World

_MOST_CALLS = 6


@dataclass
class Visitor:
    _owner: WorldOwner
    _survey: type[Survey[World]]
    _rules: Mapping[str, Rule]
    _forecast: Forecast
    _explain: Callable[[Exception], Problem]
    _guessed: Sequence[str] = ()
    _facts: list[Fact] = field(default_factory=list)
    _problems: list[Problem] = field(default_factory=list)
    _begun: Survey[World] | None = None

    def visit(self, cases: Sequence[Case], tell_of_a_gap: Callable[[str], None]) -> None:
        """The world is closed afterwards, whatever happens."""
        with ExitStack() as afterwards:
            afterwards.callback(self._try, self._owner.close)
            try:
                afterwards.enter_context(announcing(self._owner.launch().cloud_side, tell_of_a_gap))
                self._examine(cases, afterwards)
            except Exception as error:  # noqa: BLE001 (it is told, and the other worlds are still visited)
                problem = self._explain(error)
                survey = self._begun or (self._owner.world and self._survey(self._owner.world))
                self._problems.append(survey.explain(problem) if survey else problem)

    def result(self) -> Visit:
        facts = (*self._setting(), *self._facts, *self._cloud())
        return Visit(self._owner.way, facts, tuple(self._problems), tuple(self._owner.notices))

    def tried(self) -> dict[str, Tried]:
        """A program that is up shows that it was built and started rightly, whichever suite it is of."""
        if not (survey := self._begun):
            return {}
        testbed = survey.world.testbed
        shown = {}
        if not self._problems:
            starts = (each for each in self._guessed if each.rpartition(".")[2] in ("main", "command"))
            shown = dict.fromkeys(starts, Tried(held=True, why="it starts"))
            if survey.used_the_cloud and _calls(testbed):
                shown["cloud.tier"] = Tried(held=True, why="the fake answers its calls")
        return shown | survey.tried

    def _try(self, step: Callable[[], None]) -> None:
        try:
            step()
        except Exception as error:  # noqa: BLE001 (it is told, and the other worlds are still visited)
            self._problems.append(self._explain(error))

    def _examine(self, cases: Sequence[Case], afterwards: ExitStack) -> None:
        try:
            world = self._owner.start()
        except Needs as ending:
            for case in cases:
                self._forecast.expect(case, ending)
            return
        if world.no_start:
            self._problems += _refusals(world)
            return
        afterwards.callback(self._try, world.end)
        self._problems += world.testbed.cloud_side.problems.values()
        self._begun = self._survey(world)
        self._begun.guessed = self._guessed
        try:
            _Examination(self._begun, self._facts).examine(cases, self._rules, self._forecast)
        except SetupError:
            if not world.api.hindering():
                raise
            self._problems += _refusals(world)
        else:
            world.notices += _refusals(world)
        if permissions := world.api.permissions:
            self._facts.append(Fact("rbac", f"it runs as the service account {permissions.rbac.account}"))

    def _setting(self) -> Iterator[Fact]:
        subject = self._owner.subject
        yield Fact("cluster", ", ".join(filter(None, [subject.cluster, _named("Kubernetes", subject.kubernetes)])))
        yield Fact("contract", ", ".join(filter(None, [subject.contract, _named("built with", subject.go)])))

    def _cloud(self) -> Iterator[Fact]:
        tier = self._owner.subject.cloud
        yield Fact("cloud", _named("tier", tier))
        if not (tier and self._owner.subject.kubernetes and (testbed := self._owner.testbed)):
            return
        side = testbed.cloud_side
        cloud = side.client(Trace())
        offered = [control.value for control in Control if cloud.offers(control)]
        results = [
            ("passed", [each for each in side.tried if each not in side.problems]),
            ("failed", list(side.problems)),
        ]
        lines = ["all" if len(offered) == len(Control) else ", ".join(offered) or "none"]
        lines += [f"{word} the self-check: {', '.join(names)}" for word, names in results if names]
        yield Fact("controls", "\n".join(lines))
        if not cloud.offers(Control.FAULTS):
            yield Fact("gateway", "not in front of the cloud's API, so no error can be injected")
        elif calls := _calls(testbed):
            yield Fact("gateway", f"{count(len(calls), 'call')} passed through: {some(sorted({*calls}), _MOST_CALLS)}")
        else:
            yield Fact("gateway", "no call passed through")


class _Examination:
    """What the doctor tries in a world that has started."""

    def __init__(self, survey: Survey[World], facts: list[Fact]) -> None:
        self._survey = survey
        self._world = survey.world
        self._facts = facts

    def examine(self, cases: Sequence[Case], rules: Mapping[str, Rule], forecast: Forecast) -> None:
        world = self._world
        try:
            if self._begin_any(cases):
                self._look()
            endings = {case: self._begin(case) for case in cases}
            world.testbed.require_alive()
        except Misbehaviour as error:
            raise self._miswiring(error) or self._stuck(error) from error
        for case, ending in endings.items():
            forecast.expect(case, ending, self._survey.may_miss(rules[case.rule]))
        if any(Control.FAULTS in case.needs and not ending for case, ending in endings.items()):
            self._require_gateway()

    def _begin_any(self, cases: Sequence[Case]) -> bool:
        """Begins the first case that can. Returns False if none even applies, which leaves nothing to look at."""
        applies = False
        for case in cases:
            if (ending := self._begin(case)) is None:
                return True
            applies |= isinstance(ending, Needs)
        return applies

    def _begin(self, case: Case) -> Needs | NotApplicable | None:
        try:
            self._world.begin(case)
        except (Needs, NotApplicable) as ending:
            return ending
        return None

    def _look(self) -> None:
        world = self._world
        try:
            with suppress(Needs, NotApplicable):  # The forecast tells these.
                for fact in self._survey.look():
                    self._facts.append(fact)  # They are added one by one, so that those before an error are shown.
            world.implementation.require_alive()
        except Crash as crash:
            if miswiring := self._miswiring(crash):
                raise miswiring from crash
            hint = "A run can start, and will fail the rules in which this happens. Is a setting missing from `env`?"
            world.notices.append(self._survey.explain(Problem(crash.message, crash.detail, hint)))
            world.check.mark_dirty()
        except SetupError as error:
            world.testbed.blame_miswiring(error, 0)
            raise
        # It got by without what it was denied, and a run minds that only where a check then fails.
        world.notices += world.testbed.cloud_side.all_miswiring()
        world.end()

    def _miswiring(self, error: Misbehaviour) -> SetupError | None:
        self._world.testbed.require_alive()
        cause = self._world.testbed.cloud_side.miswiring(0)
        return cause.behind(f"{_claim(error)}\n{_evidence(error)}") if cause else None

    def _stuck(self, error: Misbehaviour) -> SetupError:
        rule = error.by if isinstance(error, Blocked) else ""
        otherwise = f"`provider-conformance run {rule}`" if rule else "a run"
        hint = f"{self._survey.advice} If the target is right, the implementation is wrong, and {otherwise} says how."
        return SetupError(_claim(error), detail=_evidence(error), hint=hint)

    def _require_gateway(self) -> None:
        if self._survey.used_the_cloud and not _calls(self._world.testbed):
            raise SetupError(
                "no call of the implementation's reached the gateway, so it would meet no injected error",
                hint="It gets its answers from somewhere else. Give {cloud_url} as its endpoint, in `env` or a flag, "
                "in place of the fake's own address.",
            )


def _refusals(world: World) -> list[Problem]:
    """Returns what the API server has refused the implementation, which is seldom a slip in the target."""
    unless = "unless it is written for another release of Kubernetes (docs/clusters.md)"
    return [
        Problem(breach.message, _evidence(breach), f"The implementation is at fault, {unless}. A run will fail {rule}.")
        for rule, breach in world.api.breaches().items()
    ]


def _calls(testbed: Testbed) -> list[str]:
    return [call.name for call in testbed.gateway.calls(0) if not call.refused_host]


def _named(name: str, value: str) -> str:
    return value and f"{name} {value}"


def _claim(error: Misbehaviour) -> str:
    return error.message.replace("this needs", "the checks need", 1)


def _evidence(error: Misbehaviour) -> str:
    if isinstance(error, Breach):
        return "\n".join(filter(None, [_named("expected", error.expected), _named("got", error.got)]))
    return error.got or error.detail
