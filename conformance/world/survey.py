"""What `doctor` asks of a suite. Each has a subclass, as SURVEY in its survey.py."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from typing import Generic, TypeVar

from conformance.core.conditions import Need
from conformance.core.diagnosis import Fact, Tried
from conformance.core.errors import Problem
from conformance.core.rule import Control, Rule
from conformance.world.world import World

W = TypeVar("W", bound=World)


class Survey(ABC, Generic[W]):
    advice: str
    """What to look at if `look` ends in a breach, and nothing in the testbed explains it."""

    def __init__(self, world: W) -> None:
        self.world = world
        self.used_the_cloud = False
        """Whether `look` has had the implementation do something that takes a call to its cloud."""
        self.guessed: Collection[str] = ()
        """`init` guessed these keys, such as "dra.config". `look` may take a further step to try one."""
        self.tried: dict[str, Tried] = {}
        """What `look` has shown of the target's keys. "dra.env" stands for each of the variables."""

    def held(self, why: str, *keys: str) -> None:
        self.tried |= dict.fromkeys(keys, Tried(held=True, why=why))

    def wrong(self, why: str, *keys: str) -> None:
        self.tried |= dict.fromkeys(keys, Tried(held=False, why=why))

    @abstractmethod
    def look(self) -> Iterator[Fact]:
        """Try what nearly every check builds on, and raise as a check does. A case has begun, if any can."""

    def explain(self, problem: Problem) -> Problem:
        """Adds a likely cause to what stopped the start or `look`, if the suite can tell one."""
        return problem

    def may_miss(self, rule: Rule) -> list[str]:
        """Returns what the target lacks, and the check may turn out to ask for."""
        return [str(each) for each in rule.may_need if isinstance(each, Control | Need) and not self.world.has(each)]
