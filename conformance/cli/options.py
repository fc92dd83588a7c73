"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_OUT = Path("conformance-out")
DEFAULT_TARGET = Path("conformance.toml")

Patterns = Annotated[
    list[str] | None,
    typer.Argument(metavar="[PATTERN]...", help="A rule id, ID/case, a dotted prefix or a glob. Default: every rule."),
]
TargetFile = Annotated[Path, typer.Option("-c", "--config", metavar="FILE", help="The target file.")]
Skip = Annotated[
    list[str] | None,
    typer.Option("--skip", metavar="PATTERN", help="Leave these rules out. `--skip slow` leaves out the long waits."),
]
Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="Where the reports and logs go.")]
Workers = Annotated[
    int | None,
    typer.Option(
        "-n", metavar="N", min=0, help="Workers, each with its own cluster and cloud. Default: chosen for the run."
    ),
]
Strict = Annotated[bool, typer.Option("--strict", help="A failed SHOULD fails the run too.")]
Complete = Annotated[bool, typer.Option("--complete", help="A MUST that did not run fails the run.")]
Shuffle = Annotated[bool, typer.Option("--shuffle", help="Run the checks in an order drawn from the seed.")]
Seed = Annotated[int, typer.Option("--seed", metavar="N", help="The seed, which the report records.")]
Deep = Annotated[bool, typer.Option("--deep", help="Sweep every fault and generate more sequences, within the budget.")]
Budget = Annotated[
    str | None, typer.Option("--budget", metavar="TIME", help="The time for --deep, which this implies. Default: 10m.")
]
Trial = Annotated[
    str | None, typer.Option("--trial", metavar="NAME", help="Run only this trial, as a finding's rerun line does.")
]
Keep = Annotated[bool, typer.Option("--keep", help="Keep the scratch folder, with the built binary and raw logs.")]


def selection(patterns: list[str] | None, skip: list[str] | None) -> tuple[str, ...]:
    return (*(patterns or ()), *(f"!{pattern}" for pattern in skip or ()))
