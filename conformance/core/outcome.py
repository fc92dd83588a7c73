"""What became of each case and each rule."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from enum import StrEnum

from conformance.core.errors import Problem
from conformance.core.rule import Level, Rule
from conformance.core.text import count
from conformance.core.trace import Event


class Outcome(StrEnum):
    """The members go from lowest to highest. A rule takes the highest among its cases."""

    NOT_APPLICABLE = "not-applicable"
    PASSED = "passed"
    NOT_RUN = "not-run"
    ERROR = "error"
    FAILED = "failed"


class Reason(StrEnum):
    """Why a case was not run, from least to most serious."""

    DESELECTED = "deselected"
    NEEDS = "needs"
    BLOCKED = "blocked"
    INTERRUPTED = "interrupted"


@dataclass(frozen=True)
class Coverage:
    """How far a check that explores has got."""

    trials: int
    """The number of trials that were run and judged."""
    possible: int | None = None
    """It is None if there is no end to the trials, as with generated sequences."""
    unmet: int = 0
    """The number that were begun and showed nothing, since the call to be broken was not made that time."""
    steps: int = 0
    """The number of steps in all the sequences together."""
    replayed: bool = False
    """Whether gate.replay has trials for it, and each of them was run and judged."""

    def __str__(self) -> str:
        if self.possible is None:
            return f"{count(self.trials, 'sequence')}, {count(self.steps, 'step')}"
        unmet = f"; {self.unmet} met no fault" if self.unmet else ""
        return f"{self.trials} of {count(self.possible, 'trial')}{unmet}"

    @property
    def whole(self) -> bool:
        return self.trials == self.possible


@dataclass(frozen=True)
class Finding:
    """A trial that failed."""

    trial: str
    """What --trial takes."""
    message: str
    expected: str = ""
    got: str = ""
    rerun: str = ""


@dataclass(frozen=True)
class CaseResult:
    id: str
    outcome: Outcome
    reason: Reason | None = None
    message: str = ""
    expected: str = ""
    got: str = ""
    detail: str = ""
    """A stack, or the end of a log."""
    notes: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    """The controls or target keys that would let it run."""
    blocked_by: str = ""
    known_failure: str = ""
    """The target file's reason, if it lists this case or the rule that blocked it."""
    seconds: float = 0.0
    trace: tuple[Event, ...] = ()
    rerun: str = ""
    log: str = ""
    """The path is relative to the report."""
    coverage: Coverage | None = None
    findings: tuple[Finding, ...] = ()
    """Only a check that explores has findings. The first is the one that the other fields tell."""
    seen_in: str = ""
    """The case that brought the breach out, if it was another. The trace, the log and any trial are that case's."""

    @property
    def judged(self) -> bool:
        return self.outcome in (Outcome.PASSED, Outcome.FAILED)

    @property
    def sampled(self) -> bool:
        """Whether it passed only some of the trials that it has."""
        return self.outcome is Outcome.PASSED and self.coverage is not None and not self.coverage.whole

    @property
    def rank(self) -> tuple[int, int]:
        return list(Outcome).index(self.outcome), list(Reason).index(self.reason) if self.reason else 0


@dataclass(frozen=True)
class RuleResult:
    id: str
    level: Level
    outcome: Outcome
    reason: Reason | None
    message: str
    summary: str
    matters: str
    fix: str
    source: str
    cases: tuple[CaseResult, ...]
    extension: bool = False
    """The rule is ours, where upstream leaves the matter open."""
    source_url: str = ""
    added: str = ""
    """The release of provider-conformance that added the rule."""
    watched: bool = False
    """Every other check of the suite is held to it too."""
    sampled: bool = False
    """It passed, but ran only some of its trials. This follows from its cases."""

    def __post_init__(self) -> None:
        sampled = self.outcome is Outcome.PASSED and any(case.sampled for case in self.cases)
        object.__setattr__(self, "sampled", sampled)

    @classmethod
    def of(cls, rule: Rule, cases: Iterable[CaseResult]) -> "RuleResult":
        results = tuple(cases)
        top = _highest(results)
        return cls(
            id=rule.id,
            level=rule.level,
            outcome=top.outcome,
            reason=top.reason,
            message=top.message,
            summary=rule.summary,
            matters=rule.matters,
            fix=rule.fix,
            source=str(rule.source),
            cases=results,
            extension=rule.extension,
            source_url=rule.source.url,
            added=str(rule.added),
            watched=rule.watched,
        )

    def only(self, cases: Iterable[CaseResult]) -> "RuleResult":
        """Returns the result as it would be if the rule had just these cases."""
        top = _highest(kept := tuple(cases))
        return replace(self, outcome=top.outcome, reason=top.reason, message=top.message, cases=kept)

    @property
    def suite(self) -> str:
        return self.id.partition(".")[0]

    @property
    def group(self) -> str:
        """A group is named like ccm.routes."""
        return ".".join(self.id.split(".")[:2])


def _highest(cases: Iterable[CaseResult]) -> CaseResult:
    """Among those that do not apply, a lacking feature says more than a release, and most so if most cases lack it."""
    listed = list(cases)
    absences = Counter(case.message for case in listed if case.missing and case.outcome is Outcome.NOT_APPLICABLE)
    return max(listed, key=lambda case: (case.rank, absences[case.message]))


def without(results: Iterable[RuleResult], case_ids: Collection[str]) -> list[RuleResult]:
    """Returns the results as they would be if those cases did not exist."""
    kept = ((result, [case for case in result.cases if case.id not in case_ids]) for result in results)
    return [result.only(cases) for result, cases in kept if cases]


@dataclass(frozen=True)
class Network:
    isolated: bool
    """Whether the implementation and all around it had only a loopback of their own."""
    reason: str = ""
    """Says why the run was not isolated."""

    def __str__(self) -> str:
        return "isolated, with only loopback" if self.isolated else f"not isolated: {self.reason}"


@dataclass(frozen=True)
class Subject:
    """What a suite's checks faced. A field is empty if the run did not get far enough to learn it."""

    contract: str = ""
    kubernetes: str = ""
    cluster: str = ""
    cloud: str = ""
    go: str = ""
    binary_sha256: str = ""
    settle: float = 0.0
    features: tuple[str, ...] = ()
    policies: tuple[str, ...] = ()
    """What the target declares where upstream leaves a choice, such as node_deletion = keep."""
    network: Network | None = None


@dataclass(frozen=True)
class Observation:
    """All that one case yields. It travels from the worker to the record inside pytest's report."""

    result: CaseResult
    subject: Subject
    problems: tuple[Problem, ...] = ()
    notices: tuple[Problem, ...] = ()
    """These are worth telling the user, and change no outcome."""
    sightings: tuple[CaseResult, ...] = ()
    """The failures of watched rules that this case brought out."""
    judged_writes_for: str = ""
    """The case of `api.valid-writes` for which this case saw a write accepted."""
