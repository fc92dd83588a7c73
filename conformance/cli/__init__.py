"""The provider-conformance command. Each command imports what it needs when it runs, so --help is quick."""

import gc
import importlib
import importlib.util
import sys
from typing import Annotated

import typer

from conformance import __version__
from conformance.core.errors import SetupError

_TYPER_INTERRUPTED = 130
_ALLOCATIONS_PER_COLLECTION = 50_000
"""At Python's default, a fifth of the start goes on looking for garbage among what has just been imported."""

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for name in ("init", "doctor", "run", "accept", "report", "demo", "rules", "explain", "cloud", "bridge"):
    if not importlib.util.find_spec(f"{__name__}.{name}"):
        continue
    command = getattr(importlib.import_module(f"{__name__}.{name}"), name)
    if isinstance(command, typer.Typer):
        app.add_typer(command, name=name)
    else:
        app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"provider-conformance {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Check a Kubernetes provider's real code against its contract, with no cloud account and no Docker."""


def main() -> None:
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    try:
        app(prog_name="provider-conformance")
    except SetupError as error:
        from conformance.core.text import Scrubber
        from conformance.report.text import describe_problem
        from conformance.runner.progress import make_console

        make_console(stderr=True).print(*describe_problem(Scrubber().scrub(error.problem)), sep="\n")
        sys.exit(2)
    except SystemExit as end:
        sys.exit(2 if end.code == _TYPER_INTERRUPTED else end.code)
