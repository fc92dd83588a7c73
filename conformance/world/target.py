"""Reads the target file. Every complaint names the file, the key and the fix."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

from pydantic import RootModel, ValidationError
from pydantic_core import ErrorDetails

from conformance.core.errors import SetupError, did_you_mean
from conformance.world.files import paste_hint, read_text
from conformance.world.placeholders import is_placeholder, variables_in
from conformance.world.tables import (
    CloudTable,
    ClusterTable,
    ErrorTable,
    GateTable,
    ImplementationTable,
    SuiteTable,
    Table,
    TimeoutsTable,
)

T = TypeVar("T", bound=Table)

_SHARED: dict[str, type[Table]] = {
    "implementation": ImplementationTable,
    "gate": GateTable,
    "cluster": ClusterTable,
    "cloud": CloudTable,
    "timeouts": TimeoutsTable,
}
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|(^|[_-]|API|ACCESS)KEY($|[_-])", re.IGNORECASE)
_REFERENCE = "docs/target-file.md lists every key."


class _Written(float):
    """A number that remembers its spelling, so that VERSION = 1.30 reaches a program as 1.30 and not as 1.3."""

    def __init__(self, text: str) -> None:
        self._text = text.replace("_", "")

    def __str__(self) -> str:
        return self._text


@dataclass(frozen=True)
class Target:
    path: Path
    implementation: ImplementationTable
    gate: GateTable
    cluster: ClusterTable
    cloud: CloudTable
    timeouts: TimeoutsTable
    known_failures: dict[str, str]
    suites: dict[str, SuiteTable]

    @property
    def folder(self) -> Path:
        return self.path.parent

    def secrets(self) -> list[str]:
        """Values to hide: those that come from the user's environment, and those whose name says so."""
        found = [os.environ.get(name, "") for name in variables_in(self.cloud.api or "")]
        for table in (self.cloud, *self.suites.values()):
            words = [*(table.command or []), *(table.build or [])]
            flags = [word.partition("=")[::2] for word in words if "=" in word]
            flags += [pair for pair in pairwise(words) if re.fullmatch(r"-[\w-]+", pair[0]) and pair[1][:2] != "--"]
            found += [value for name, value in [*table.env.items(), *flags] if _SECRET_NAME.search(name)]
            found += [os.environ.get(name, "") for text in [*words, *table.env.values()] for name in variables_in(text)]
        return [value for value in found if not is_placeholder(value)]


def load_target(path: Path, suite_tables: Mapping[str, type[SuiteTable]]) -> Target:
    text = read_text(path, hint="Name your target file with -c. Each suite's page in docs/ shows how to write one.")
    try:
        data = tomllib.loads(text, parse_float=_Written)
    except tomllib.TOMLDecodeError as error:
        hint = f"{paste_hint(text)}Fix that line; text needs straight quotes."
        raise SetupError(f"{path} is not valid TOML: {error}", hint=hint) from error
    models = {**_SHARED, **suite_tables}
    if stray := [key for key in data if key not in {*models, "known_failures"}]:
        raise SetupError(f"{path}: unknown table or key `{stray[0]}`", hint=_where_does_it_go(stray[0], models))
    suites = {name: _table(path, name, model, data) for name, model in suite_tables.items() if name in data}
    if not suites:
        tables = " or ".join(f"[{name}]" for name in suite_tables)
        raise SetupError(f"{path} names no suite to run", hint=f"Add a {tables} table. {_REFERENCE}")
    cloud = _table(path, "cloud", CloudTable, data)
    if cloud.api and "{cloud_url}" not in str(data):
        raise SetupError(
            f"{path}: cloud.api is set, but nothing is given {{cloud_url}}, so no call would pass the gateway",
            hint="Make {cloud_url} the provider's endpoint, in its `env` or `command`.",
        )
    return Target(
        path=path.absolute(),
        implementation=_table(path, "implementation", ImplementationTable, data),
        gate=_table(path, "gate", GateTable, data),
        cluster=_table(path, "cluster", ClusterTable, data),
        cloud=cloud,
        timeouts=_table(path, "timeouts", TimeoutsTable, data),
        known_failures=_known_failures(path, data.get("known_failures", {})),
        suites=suites,
    )


def _table(path: Path, name: str, model: type[T], data: dict[str, Any]) -> T:
    try:
        return model.model_validate(data.get(name, {}))
    except ValidationError as error:
        # A misspelt key also shows up as a missing one; the misspelling is the better clue.
        details = sorted(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        first, *others = (_complaint(name, model, each) for each in details)
        raise SetupError(f"{path}: {first}", detail="\n".join(others), hint=_REFERENCE) from error


def _complaint(table: str, model: type[Table], error: ErrorDetails) -> str:
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error["loc"])
    if error["type"] == "extra_forbidden":
        keys = (ErrorTable if (table, error["loc"][0]) == ("cloud", "errors") else model).model_fields
        return f"unknown key {table}{key}. {did_you_mean(str(error['loc'][-1]), keys)}".strip()
    if error["type"] == "missing":
        return f"{table}{key} is missing"
    if error["type"] == "model_type":
        return f"{table}{key} should be a table: write [{table}{key}] on a line of its own"
    return f"{table}{key}: {error['msg'].removeprefix('Value error, ').removeprefix('Input ')}"


def _where_does_it_go(key: str, models: Mapping[str, type[Table]]) -> str:
    if homes := [f"[{name}]" for name, model in models.items() if key in model.model_fields]:
        return f"Move it under {' or '.join(homes)}."
    names = [*models, "known_failures"]
    return did_you_mean(key, names) + f"The tables are {', '.join(names)}."


def _known_failures(path: Path, entries: Any) -> dict[str, str]:
    example = 'Write each as "karpenter.get.not-found" = "the reason", with the id in quotes.'
    try:
        known = RootModel[dict[str, str]].model_validate(entries).root
    except ValidationError as error:
        raise SetupError(f"{path}: [known_failures] should map rule ids to reasons", hint=example) from error
    if bare := [entry for entry, reason in known.items() if not reason.strip()]:
        raise SetupError(f"{path}: the known failure {bare[0]} has no reason", hint=example)
    return known
