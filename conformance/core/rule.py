"""A rule is data above a check. The catalogue, selection and reports all derive from it."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, TypeVar

from conformance.core.conditions import Feature, Need
from conformance.core.release import EVERY_RELEASE, Release, Releases

Check = TypeVar("Check", bound=Callable[..., None])

FIRST_RELEASE = Release(0, 1)
RELEASE_0_2 = Release(0, 2)


class Level(StrEnum):
    MUST = "MUST"
    SHOULD = "SHOULD"


MUST = Level.MUST
SHOULD = Level.SHOULD


class Control(StrEnum):
    """What a check may do to the cloud behind the provider's back.

    The values are names from fakecloud.clouds.operations, which this package may not import. A test holds them to it.
    """

    INSTANCES = "Instances"
    TERMINATE = "Terminate"
    SOLD_OUT = "SetSoldOut"
    HOLD_TERMINATION = "HoldTermination"
    PAGE_SIZE = "SetPageSize"
    RESERVE = "Reserve"
    LAUNCH = "Launch"
    REGISTRATION = "Registration"
    RESOURCES = "Resources"
    STATE = "SetState"
    FORGET = "Forget"
    ADD_ADDRESS = "AddAddress"
    REPLACE_ADDRESS = "ReplaceAddress"
    LOAD_BALANCERS = "LoadBalancers"
    PARTS = "Parts"
    DELETE_LOAD_BALANCER = "DeleteLoadBalancer"
    PROVISIONING = "SetProvisioning"
    ROUTES = "Routes"
    ADD_ROUTE = "AddRoute"
    REMOVE_ROUTE = "RemoveRoute"
    DISKS = "Disks"
    FAULTS = "SetFault"


@dataclass(frozen=True)
class Source:
    """Where upstream states the rule, or relies on it."""

    project: str
    version: str
    path: str
    symbol: str

    def __str__(self) -> str:
        return f"{self.project.rpartition('/')[2]} {self.version}, {self.path}, {self.symbol}"

    @property
    def url(self) -> str:
        return f"https://github.com/{self.project}/blob/{self.version}/{self.path}"


@dataclass(frozen=True)
class Case:
    """One way of checking a rule. A rule that is checked in one way has a single case with no name."""

    rule: str
    name: str
    needs: tuple[Control, ...]
    applies: Releases = EVERY_RELEASE
    added: Release = FIRST_RELEASE
    """The release of ours that first had it."""
    features: tuple[Feature, ...] = ()
    keys: tuple[Need, ...] = ()
    """What it needs besides controls."""

    @property
    def id(self) -> str:
        return f"{self.rule}/{self.name}" if self.name else self.rule


@dataclass(frozen=True)
class Rule:
    id: str
    level: Level
    summary: str
    method: str
    """How it is checked, where the summary does not say."""
    matters: str
    fix: str
    source: Source
    cases: tuple[Case, ...]
    may_need: tuple[Control | Need | Feature, ...]
    faults: tuple[str, ...]
    applies: Releases = EVERY_RELEASE
    other_level: tuple[Level, Releases] | None = None
    slow: bool = False
    """A correct implementation may keep it waiting for half a minute or more."""
    extension: bool = False
    """Upstream leaves this open. The rule is ours, and holds an implementation to a policy that its target declares."""
    explores: bool = False
    """It makes its own trials as it runs: a sample by default, and with --deep as many as time allows."""
    watched: bool = False
    """Besides its own check, every other check and trial of its suite is held to it."""
    together: bool = False
    """The first such check in a world plays them all at once, so one worker should get them all."""
    real_faults: bool = False
    """No reference can meet it, so its faults wrap a real implementation, and `demo` has none of them."""

    def under(self, contract: str) -> "Rule":
        """Returns the rule at its level in this contract, such as "karpenter v1.2.0"."""
        release = Release.find(contract)
        if release and self.other_level and release in self.other_level[1]:
            return replace(self, level=self.other_level[0])
        return self

    @property
    def scope(self) -> str:
        """It is empty for a rule that is the same in every release."""
        parts = [str(self.applies)] if self.applies != EVERY_RELEASE else []
        parts += [f"{case.name} {case.applies}" for case in self.cases if case.applies != self.applies]
        if self.other_level:
            parts.append("a {} {}".format(*self.other_level))
        return "; ".join(parts)

    @property
    def suite(self) -> str:
        return self.id.partition(".")[0]

    @property
    def added(self) -> Release:
        return min(case.added for case in self.cases)

    @property
    def needs(self) -> list[str]:
        always = [need for case in self.cases for need in (*case.needs, *case.keys)]
        return list(dict.fromkeys(str(each) for each in (*always, *self.may_need) if not isinstance(each, Feature)))

    @property
    def features(self) -> list[Feature]:
        late = [each for each in self.may_need if isinstance(each, Feature)]
        return list(dict.fromkeys([*(feature for case in self.cases for feature in case.features), *late]))


def rule(
    rule_id: str,
    *,
    level: Level,
    source: Source,
    matters: str,
    fix: str,
    faults: Sequence[str],
    when: Sequence[Feature] = (),
    needs: Sequence[Control | Need] = (),
    may_need: Sequence[Control | Need | Feature] = (),
    cases: Sequence[str] | Mapping[str, Sequence[Control | Need | Feature | Releases]] = ("",),
    applies: Releases = EVERY_RELEASE,
    other_level: tuple[Level, Releases] | None = None,
    slow: bool = False,
    extension: bool = False,
    explores: bool = False,
    watched: bool = False,
    together: bool = False,
    real_faults: bool = False,
    added: Release = FIRST_RELEASE,
    cases_added: Mapping[str, Release] | None = None,
) -> Callable[[Check], Check]:
    """Declare a check. Its docstring's first paragraph is the rule's summary, and the rest says how it is checked.

    A check starts only `when` those features are there, and with all that it `needs`. `cases` may map each name to
    further conditions, and the check gets the name as its `case` argument. `may_need` lists what only the check can
    find that it needs, and asks for with `world.require`. `faults` names faulty references that must fail it.

    Outside the releases that it `applies` to, the rule is not applicable; a case may name its own. In those of
    `other_level`, it has that level. `slow` rules start first if there are several workers, and
    --skip slow drops them. A `watched` rule is one that the world names in `check.watch` or `check.saw`.

    `added` is the release of ours that first has the rule, and `cases_added` names the cases that came later.
    """

    def case(name: str, further: Sequence[Control | Need | Feature | Releases]) -> Case:
        conditions = (*when, *needs, *further)
        return Case(
            rule_id,
            name,
            needs=tuple(each for each in conditions if isinstance(each, Control)),
            applies=next((each for each in conditions if isinstance(each, Releases)), applies),
            added=(cases_added or {}).get(name, added),
            features=tuple(each for each in conditions if isinstance(each, Feature)),
            keys=tuple(each for each in conditions if isinstance(each, Need)),
        )

    def declare(check: Check) -> Check:
        summary, _, method = inspect.cleandoc(check.__doc__ or "").partition("\n\n")
        further = cases if isinstance(cases, Mapping) else dict.fromkeys(cases, ())
        vars(check)["__rule__"] = Rule(
            id=rule_id,
            level=level,
            summary=" ".join(summary.split()),
            method=" ".join(method.split()),
            matters=matters,
            fix=fix,
            source=source,
            cases=tuple(case(name, conditions) for name, conditions in further.items()),
            may_need=tuple(may_need),
            faults=tuple(faults),
            applies=applies,
            other_level=other_level,
            slow=slow,
            extension=extension,
            explores=explores,
            watched=watched,
            together=together,
            real_faults=real_faults,
        )
        return check

    return declare


def rule_of(check: Any) -> Rule | None:
    found = getattr(check, "__rule__", None)
    return found if isinstance(found, Rule) else None
