"""Runs the command as a user would, for the bench and the soak."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from conformance.core.outcome import Reason
from conformance.report.reading import read_report
from fakecloud.host.capacity import cores

CORES = cores()


@dataclass(frozen=True)
class Run:
    code: int
    seconds: float
    output: Path
    outcomes: dict[str, str]
    """The outcome of each selected case, with its reason if it was not run."""


def run(arguments: Sequence[str], folder: Path, watch: Callable[[subprocess.Popen[bytes]], None] | None = None) -> Run:
    """`folder` must be new. `watch` is called once the process has started, and returns when it has ended."""
    folder.mkdir(parents=True)
    command = [sys.executable, "-m", "conformance", *arguments]
    if arguments[0] in ("demo", "doctor", "run"):
        command.append(f"--out={folder / 'out'}")
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # An installed package has its bytecode.
    log = folder / "output.txt"
    began = time.monotonic()
    with log.open("wb") as output, subprocess.Popen(command, env=env, stdout=output, stderr=output) as process:
        if watch:
            watch(process)
    return Run(process.returncode, time.monotonic() - began, log, _outcomes(folder / "out" / "report.json"))


def _outcomes(report: Path) -> dict[str, str]:
    results = read_report(report).results if report.exists() else []
    cases = (case for result in results for case in result.cases if case.reason is not Reason.DESELECTED)
    return {case.id: f"{case.outcome} ({case.reason})" if case.reason else str(case.outcome) for case in cases}
