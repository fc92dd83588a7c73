"""How the runner builds and starts an extender, and how the demo starts the reference."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from conformance.suites.extender.inputs import Inputs
from conformance.suites.extender.target import MODES, VERBS, ExtenderTable, table_of
from conformance.suites.extender.world import ExtenderWorld
from conformance.world.build import require_program
from conformance.world.placeholders import Placeholders
from conformance.world.prepare import run_build
from conformance.world.references import reference_command
from conformance.world.suite import Suite
from conformance.world.target import Target


def _prepare(target: Target, folder: Path, say: Callable[[str], None]) -> list[str]:
    table = table_of(target)
    target.require_variables("extender")
    Inputs.of(target)  # A typo should not cost a Go build.
    run_build(target, "extender", table, folder, say)
    if table.command:
        require_program(Placeholders(target.folder).command(table.command[:1])[0], None, "extender.command")
    return list(table.command or [])


def _demo(fault: str | None, _version: str | None) -> dict[str, Any]:
    return {
        "command": [*reference_command("extender", fault), "--port={port}"],
        "verbs": {verb: verb for verb in VERBS},
        "modes": list(MODES),
        **({"http_timeout": "1s"} if fault else {}),
    }


SUITE = Suite(
    table=ExtenderTable,
    groups=("http", "timely", "filter", "score", "bind", "preempt", "scheduler"),
    prepare=_prepare,
    world=ExtenderWorld,
    demo=_demo,
)
