"""What a suite's folder gives the runner."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from conformance.target.tables import SuiteTable
from conformance.target.target import Target
from conformance.world.world import World

Prepare = Callable[[Target, Path, Callable[[str], None]], list[str]]


@dataclass(frozen=True)
class Way:
    """A way in that has a world and a program of its own. Its folder in the suite has its name, and a survey.py."""

    world: type[World]
    prepare: Prepare
    """This runs after the suite's own, and only if a selected case takes this way."""


@dataclass(frozen=True)
class Suite:
    table: type[SuiteTable]
    groups: tuple[str, ...]
    """The middle parts of its rule ids, in the order in which they run."""
    prepare: Prepare
    """Checks the target's files and builds into a folder, saying what it does. Returns the command to run."""
    world: type[World]
    demo: Callable[[str | None, str | None], dict[str, Any]]
    """The reference's table in a target file, given a fault and a version of the contract, or None for either."""
    fault_timeouts: dict[str, str] = field(default_factory=dict)
    """Further [timeouts] for a demo of one of its faults, some of which never answer."""
    ways: Mapping[str, Way] = field(default_factory=dict)

    def world_for(self, way: str) -> type[World]:
        return self.ways[way].world if way in self.ways else self.world
