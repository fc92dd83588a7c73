"""What crosses between the controller and a worker, as JSON, so that it works the same with and without xdist."""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from conformance.core.outcome import Observation
from conformance.world.world import Materials

_OBSERVATION = TypeAdapter(Observation)
_NAME = "conformance"


@dataclass(frozen=True)
class Briefing:
    scratch: Path
    materials: dict[str, Materials]
    controller_pid: int


BRIEFING = pytest.StashKey[Briefing]()


def brief_worker(workerinput: dict[str, object], briefing: Briefing) -> None:
    workerinput[_NAME] = TypeAdapter(Briefing).dump_json(briefing).decode()


def briefing_of(config: pytest.Config) -> Briefing:
    if workerinput := getattr(config, "workerinput", None):
        return TypeAdapter(Briefing).validate_json(workerinput[_NAME])
    return config.stash[BRIEFING]


def attach(report: pytest.TestReport, observation: Observation) -> None:
    setattr(report, _NAME, _OBSERVATION.dump_json(observation).decode())


def attached(report: pytest.TestReport) -> Observation | None:
    text = getattr(report, _NAME, None)
    return _OBSERVATION.validate_json(text) if text else None


def case_id(node_id: str) -> str:
    """A check's parameter id is its case id."""
    found = re.search(r"\[([^\[\]]+)\](?:@[\w.-]+)?$", node_id)
    return found[1] if found else ""
