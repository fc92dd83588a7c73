"""provider-conformance accept"""

from pathlib import Path
from typing import Annotated

import typer

from conformance.cli.options import DEFAULT_OUT, DEFAULT_TARGET, Patterns, TargetFile
from conformance.core.errors import SetupError


def accept(
    patterns: Patterns = None,
    target_file: TargetFile = DEFAULT_TARGET,
    report: Annotated[
        Path, typer.Option("--report", metavar="PATH", help="The run's report.json, or its folder.")
    ] = DEFAULT_OUT,
    reason: Annotated[
        str | None, typer.Option("--reason", metavar="TEXT", help="For the new entries. Default: what went wrong.")
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="List the failed SHOULD rules too.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the change, and write nothing.")] = False,
) -> None:
    """List the last run's failures as known, so that only new ones fail the gate.

    It adds them to [known_failures] in the target file, and removes the entries that passed.
    """
    from rich.text import Text

    from conformance.core.text import count, printable, some
    from conformance.report.reading import read_consistent_report
    from conformance.report.text import paragraph
    from conformance.runner import accepting
    from conformance.runner.plan import read_target
    from conformance.runner.progress import make_console

    if reason is not None and not reason.strip():
        raise SetupError("--reason is empty", hint="Say why the failure is tolerated, or leave the flag out.")
    target = read_target(target_file)
    stored = read_consistent_report(report)
    change = accepting.change_for(target, stored, patterns or (), reason and printable(reason), strict=strict)
    lines = [Text.assemble(("removed", "green"), f"  {entry}, which passed") for entry in change.removed]
    for entry, why in change.added.items():
        lines += [Text.assemble(("added", "yellow"), f"    {entry}"), *paragraph(why, margin=9)]
    if not lines:
        end = f"{target_file} needs no change."
    elif dry_run:
        end = f"{target_file} is unchanged (--dry-run)."
    else:
        accepting.write(target, change)
        end = f"Wrote [known_failures] in {target_file}."
        end += " They no longer fail the gate, and still count in the verdict." * bool(change.added)
    if change.left:
        end += f" The gate still fails on {count(len(change.left), 'check')}: {some(change.left)}."
    if gap := next((each for each in stored.gate.reasons if "(--complete)" in each), ""):
        end += f" No entry excuses this: {gap}."
    make_console().print(*lines, *[Text()] * bool(lines), Text(printable(end)), sep="\n")
