"""What `doctor` learns of a suite. None of it is a judgement of a rule."""

import re
from dataclasses import dataclass
from enum import StrEnum

from conformance.core.errors import Problem


@dataclass(frozen=True)
class Fact:
    name: str
    value: str


@dataclass(frozen=True)
class Tried:
    """What became of a setting that the doctor made use of."""

    held: bool
    why: str


@dataclass(frozen=True)
class Visit:
    """What the doctor found in one world."""

    way: str
    facts: tuple[Fact, ...] = ()
    problems: tuple[Problem, ...] = ()
    notices: tuple[Problem, ...] = ()


class Prospect(StrEnum):
    """What a run would do with a rule."""

    RUNS = "will run"
    PARTLY = "will run in part"
    LOCKED = "cannot run"
    NOT_APPLICABLE = "not applicable"
    UNKNOWN = "unknown until the error is fixed"


@dataclass(frozen=True)
class Missing:
    """A control or a key that the target does not have. The tuples hold rule ids."""

    name: str
    remedy: str
    unlocks: tuple[str, ...] = ()
    """A run will say that these need it."""
    widens: tuple[str, ...] = ()
    """These have cases that do not apply without it."""
    may_help: tuple[str, ...] = ()
    """Only running these shows whether they ask for it."""


@dataclass(frozen=True)
class Diagnosis:
    suite: str
    visits: tuple[Visit, ...]
    prospects: dict[str, Prospect]
    """The keys are rule ids."""
    missing: tuple[Missing, ...]

    @property
    def problems(self) -> list[Problem]:
        """What stops one way in often stops the next, with the same output. It is then told once."""
        told: list[Problem] = []
        for visit in self.visits:
            quoted = {_gist(each.detail) for each in told if each.detail}
            told += [each for each in visit.problems if _gist(each.detail) not in quoted]
        return list(dict.fromkeys(told))

    @property
    def notices(self) -> list[Problem]:
        told = dict.fromkeys(notice for visit in self.visits for notice in visit.notices)
        return [notice for notice in told if not any(notice in visit.problems for visit in self.visits)]


def _gist(output: str) -> str:
    """Leaves out what differs between two starts of two builds: times, ports, addresses and a Go stack's files."""
    return re.sub(r"\S+\.go:\d+ \+|0x[0-9a-f]+\??|\d+", "", output)
