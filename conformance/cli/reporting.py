"""The commands that write a report. One that is refused must not leave the last report to be taken for its own."""

import argparse
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperCommand

from conformance.cli.options import DEFAULT_OUT


class ReportingCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        self._args = list(args)
        with _withdrawing(self._args):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with _withdrawing(self._args):
            return super().invoke(ctx)


@contextmanager
def _withdrawing(args: Sequence[str]) -> Iterator[None]:
    """It reads --out for itself, since the refusal may be of another flag."""
    try:
        yield
    except typer.Exit:
        raise
    except BaseException:
        from conformance.report.folder import withdraw

        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
        parser.add_argument("--out", type=Path, default=DEFAULT_OUT)
        with suppress(argparse.ArgumentError, RuntimeError):
            withdraw(parser.parse_known_args(args)[0].out.expanduser())
        raise
