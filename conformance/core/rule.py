"""A rule is data above a check. The catalogue, selection and reports all derive from it."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, TypeVar

Check = TypeVar("Check", bound=Callable[..., None])


class Level(StrEnum):
    MUST = "MUST"
    SHOULD = "SHOULD"


MUST = Level.MUST
SHOULD = Level.SHOULD


class Control(StrEnum):
    """What a check may do to the cloud behind the provider's back. The values name the operations."""

    INSTANCES = "Instances"
    TERMINATE = "Terminate"
    SOLD_OUT = "SetSoldOut"
    HOLD_TERMINATION = "HoldTermination"
    PAGE_SIZE = "SetPageSize"
    RESERVE = "Reserve"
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
    may_need: tuple[str, ...]
    faults: tuple[str, ...]

    @property
    def suite(self) -> str:
        return self.id.partition(".")[0]

    @property
    def needs(self) -> list[str]:
        return list(dict.fromkeys([*(need.value for case in self.cases for need in case.needs), *self.may_need]))


def rule(
    rule_id: str,
    *,
    level: Level,
    source: Source,
    matters: str,
    fix: str,
    faults: Sequence[str],
    needs: Sequence[Control] = (),
    may_need: Sequence[str] = (),
    cases: Sequence[str] | Mapping[str, Sequence[Control]] = ("",),
) -> Callable[[Check], Check]:
    """Declare a check. Its docstring's first paragraph is the rule's summary, and the rest says how it is checked.

    `needs` keeps a check from starting without those controls; `cases` may map each name to further ones, and the
    check gets the name as its `case` argument. `may_need` lists what the check asks for itself, if it turns out to
    apply. `faults` names faulty references that must fail it.
    """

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
            cases=tuple(Case(rule_id, name, (*needs, *more)) for name, more in further.items()),
            may_need=tuple(map(str, may_need)),
            faults=tuple(faults),
        )
        return check

    return declare


def rule_of(check: Any) -> Rule | None:
    found = getattr(check, "__rule__", None)
    return found if isinstance(found, Rule) else None
