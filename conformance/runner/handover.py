"""What crosses between the controller and a worker, as JSON, so that it works the same with and without xdist."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
from pydantic import BaseModel, TypeAdapter

from conformance.core.errors import Problem
from conformance.core.outcome import Observation
from conformance.world.owner import Artifacts

_OBSERVATION = TypeAdapter(Observation)
_KEY = "conformance"
_OUTPUT_KEY = "conformance_output"


@dataclass(frozen=True)
class WorkerInput:
    scratch: Path
    artifacts: dict[str, Artifacts]
    controller_pid: int


class WorkerOutput(BaseModel):
    """Holds the logs of a worker on another machine, and the notices that no observation was left to carry."""

    logs: dict[str, str] = {}
    notices: list[Problem] = []


LOCAL_INPUT = pytest.StashKey[WorkerInput]()
_FINAL_CARRIER = pytest.StashKey[dict[str, Any]]()
_INPUT: TypeAdapter[WorkerInput | None] = TypeAdapter(WorkerInput | None)


def send_input(node: Any, given: WorkerInput | None) -> None:
    """The input is None for a worker on another machine, which has its own scratch folder and artifacts."""
    node.workerinput[_KEY] = _INPUT.dump_json(given).decode()


def input_of(config: pytest.Config) -> WorkerInput | None:
    if workerinput := getattr(config, "workerinput", None):
        return _INPUT.validate_json(workerinput[_KEY])
    return config.stash[LOCAL_INPUT]


def attach_observation(report: pytest.TestReport, observation: Observation) -> None:
    setattr(report, _KEY, _OBSERVATION.dump_json(observation).decode())


def observation_in(report: pytest.TestReport) -> Observation | None:
    text = getattr(report, _KEY, None)
    return _OBSERVATION.validate_json(text) if text else None


def final_carrier(config: pytest.Config) -> dict[str, Any]:
    """Returns what xdist takes from a worker as it ends. Without workers, the controller looks here itself."""
    return getattr(config, "workeroutput", config.stash.setdefault(_FINAL_CARRIER, {}))


def send_output(carrier: dict[str, Any], output: WorkerOutput) -> None:
    """Moves the output into the attributes of a pytest report, or into a worker's final carrier."""
    if output.logs or output.notices:
        carrier[_OUTPUT_KEY] = output.model_dump_json()
        output.logs.clear()
        output.notices.clear()


def receive_output(carrier: dict[str, Any]) -> WorkerOutput:
    return WorkerOutput.model_validate_json(carrier.pop(_OUTPUT_KEY, "{}"))


def beat(text: str) -> tuple[str, None, str]:
    """xdist forwards only pytest's own hooks, so what a case waits for travels as the location of another logstart."""
    return "", None, text


def text_of_beat(location: Sequence[Any]) -> str:
    """Returns nothing for the logstart that begins a case."""
    return "" if location[0] else str(location[2])


def case_id(node_id: str) -> str:
    """A check's parameter id is its case id."""
    found = re.search(r"\[([^\[\]]+)\](?:@[\w.-]+)?$", node_id)
    return found[1] if found else ""
