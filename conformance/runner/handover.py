"""What crosses between the controller and a worker, as JSON, so that it works the same with and without xdist."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
from pydantic import BaseModel, TypeAdapter

from conformance.core.errors import Problem
from conformance.core.outcome import Observation
from conformance.world.world import Materials

_OBSERVATION = TypeAdapter(Observation)
_NAME = "conformance"
_PARCEL = "conformance_parcel"


@dataclass(frozen=True)
class Briefing:
    scratch: Path
    materials: dict[str, Materials]
    controller_pid: int


class Parcel(BaseModel):
    """The logs of a worker on another machine, and the notices that no observation was left to carry."""

    logs: dict[str, str] = {}
    notices: list[Problem] = []


BRIEFING = pytest.StashKey[Briefing]()
_LAST_OUTPUT = pytest.StashKey[dict[str, Any]]()
_BRIEFING: TypeAdapter[Briefing | None] = TypeAdapter(Briefing | None)


def brief_worker(workerinput: dict[str, object], briefing: Briefing | None) -> None:
    """None for a worker on another machine, which has its own scratch folder and materials."""
    workerinput[_NAME] = _BRIEFING.dump_json(briefing).decode()


def briefing_of(config: pytest.Config) -> Briefing | None:
    if workerinput := getattr(config, "workerinput", None):
        return _BRIEFING.validate_json(workerinput[_NAME])
    return config.stash[BRIEFING]


def attach(report: pytest.TestReport, observation: Observation) -> None:
    setattr(report, _NAME, _OBSERVATION.dump_json(observation).decode())


def attached(report: pytest.TestReport) -> Observation | None:
    text = getattr(report, _NAME, None)
    return _OBSERVATION.validate_json(text) if text else None


def last_output(config: pytest.Config) -> dict[str, Any]:
    """What xdist takes from a worker as it ends. Without workers, the controller looks here itself."""
    return getattr(config, "workeroutput", config.stash.setdefault(_LAST_OUTPUT, {}))


def send(carrier: dict[str, Any], parcel: Parcel) -> None:
    """Moves its contents into the attributes of a pytest report, or into a worker's last output."""
    if parcel.logs or parcel.notices:
        carrier[_PARCEL] = parcel.model_dump_json()
        parcel.logs.clear()
        parcel.notices.clear()


def receive(carrier: dict[str, Any]) -> Parcel:
    return Parcel.model_validate_json(carrier.pop(_PARCEL, "{}"))


def case_id(node_id: str) -> str:
    """A check's parameter id is its case id."""
    found = re.search(r"\[([^\[\]]+)\](?:@[\w.-]+)?$", node_id)
    return found[1] if found else ""
