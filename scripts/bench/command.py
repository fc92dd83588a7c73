"""Runs the command as a user would, in a process of its own."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = sorted(path.parent.name for path in ROOT.glob("examples/*/conformance.toml"))
LONGEST_SECONDS = 3600
"""A run that takes longer has hung."""

_GRACE_SECONDS = 60


class Unfit(Exception):
    """What was to be measured did not work, so there is no figure."""


@dataclass(frozen=True)
class Run:
    code: int
    began: float
    """On the monotonic clock."""
    seconds: float
    folder: Path
    """It has output.txt, and what the command wrote."""

    @property
    def output(self) -> str:
        return (self.folder / "output.txt").read_text(errors="replace")

    @property
    def report(self) -> dict[str, Any]:
        """Empty if there is none."""
        try:
            return json.loads((self.folder / "report.json").read_text(encoding="utf-8"))
        except (OSError, ValueError):
            return {}

    @property
    def cases(self) -> list[dict[str, Any]]:
        """Those that were selected."""
        results = self.report.get("results", [])
        return [case for result in results for case in result["cases"] if case["reason"] != "deselected"]

    def require_success(self) -> "Run":
        if self.code:
            raise Unfit(f"the command exited with code {self.code}:\n" + "\n".join(self.output.splitlines()[-20:]))
        return self


def example_arguments(name: str) -> list[str]:
    return ["run", "-c", f"examples/{name}/conformance.toml"]


def run(
    arguments: Sequence[str],
    folder: Path,
    *,
    entry: Sequence[str] = ("conformance",),
    env: Mapping[str, str] | None = None,
    watch: Callable[[subprocess.Popen[bytes]], None] | None = None,
) -> Run:
    """`watch` is called once the process has started, and returns when it has ended."""
    folder.mkdir(parents=True, exist_ok=True)
    out = ["--out", str(folder.resolve())] * (arguments[0] in ("demo", "run"))
    # An installed package has its bytecode.
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **(env or {})}
    with (folder / "output.txt").open("wb") as output:
        began = time.monotonic()
        process = subprocess.Popen(
            [sys.executable, "-m", *entry, *arguments, *out],
            cwd=ROOT,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        # Not wait(timeout), which polls and so would round the time up.
        hung = threading.Timer(LONGEST_SECONDS, _end, [process])
        hung.daemon = True
        hung.start()
        try:
            if watch:
                watch(process)
            return Run(process.wait(), began, time.monotonic() - began, folder)
        finally:
            hung.cancel()
            _end(process)


def _end(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(_GRACE_SECONDS)
    process.kill()
