"""When a case is judged, as data for `@rule`. `conformance.world.applicability` is the one place that evaluates it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

UNSEEN = "nothing shows that"
"""Begins the message of a case that is not run because nobody says whether a feature is there."""


def _unsaid(_: Any) -> None:
    return None


@dataclass(frozen=True)
class Feature:
    """Something that an implementation or its cloud may not have, such as load balancers or pages.

    A case is judged if the feature is there, and is not applicable if the target or the interface says that it is not.
    If nobody says either, the case is not run.
    """

    key: str
    """The table of the target file that speaks for it, and its name there, as in "cloud.pages"."""
    meaning: str
    """Completes "it applies if ..."."""
    remedy: str = ""
    """How to show that it is there, if that can be left unsaid."""
    declared: Callable[[Any], bool | None] = field(default=_unsaid, compare=False)
    """What the Target's own keys say, or None."""
    probe: Callable[[Any], bool | None] | None = field(default=None, compare=False)
    """Asks the World, if the target does not say. False is only for an interface that answers "unsupported".

    An implementation that merely does not do the thing gets None, since a broken one would look the same.
    """
    live: bool = False
    """The probe talks to the implementation, and so waits until the case could begin."""
    waivable: bool = True
    """Whether the table's `without` may list it. False if another key, or the interface alone, decides."""
    alternative: bool = False
    """One of several ways to do the same thing, such as a policy. A verdict is no narrower for its absence."""

    @classmethod
    def usual(cls, key: str, meaning: str) -> "Feature":
        """Makes a feature that is taken to be there, unless the table's `without` lists it."""
        return cls(key, meaning, declared=lambda _: True)

    @property
    def table(self) -> str:
        return self.key.partition(".")[0]

    @property
    def name(self) -> str:
        return self.key.partition(".")[2]

    @property
    def waiver(self) -> str:
        """Returns how a target says that it is not there."""
        return f'without = ["{self.name}"] under [{self.table}]'

    @property
    def label(self) -> str:
        """A verdict's scope shows this name."""
        return f"cloud {self.name}" if self.table == "cloud" else self.name


@dataclass(frozen=True)
class Need:
    """Something that the target must supply, most often a key. Without it the case is not run."""

    name: str
    remedy: str
    """If the name is an operation's, `doctor` first says how to get that, and this gives any other way."""
    met: Callable[[Any], object] = field(compare=False)
    """Asks the World."""

    def __str__(self) -> str:
        return self.name
