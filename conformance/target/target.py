"""Reads the target file. Every complaint names the file, the key and the fix."""

import os
import tomllib
from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from conformance.core.errors import Problem, SetupError, did_you_mean
from conformance.target import tables, todos
from conformance.target.addresses import ADDRESS, as_template, misspelt_addresses
from conformance.target.errors import KNOWN_FAILURES, Models, complaint, dotted_key, key_of, syntax_hint, where_it_goes
from conformance.target.files import checkout_of, read_manifests, read_text
from conformance.target.placeholders import (
    Placeholders,
    check_home,
    files_in,
    is_placeholder,
    packages_in,
    unset,
    variables_in,
)
from conformance.target.secrets import Search, inherited_secrets, secrets_in
from fakecloud.clouds.backend import CloudBackend
from fakecloud.errors import FakeCloudError
from fakecloud.gateway.hosts import bypassed

T = TypeVar("T", bound=tables.Table)
S = TypeVar("S", bound=tables.SuiteTable)

_SHARED: dict[str, type[tables.Table]] = {
    "implementation": tables.ImplementationTable,
    "gate": tables.GateTable,
    "cluster": tables.ClusterTable,
    "cloud": tables.CloudTable,
    "network": tables.NetworkTable,
    "timeouts": tables.TimeoutsTable,
}
_REFERENCE = "docs/target-file.md lists every key."
_OBJECTS = {"crds", "manifests", "rbac"}
_WITH_ADDRESSES = ("manifests", "node_class", "storage_class")
_NEVER_FILLED = {
    *("paths", "reads", "later_page", "context", "provider_id_pattern", "without"),
    *("config", "bad_config", "handles", "bad_handle"),
}


class _Written(float):
    """A number that remembers its spelling, so that VERSION = 1.30 reaches a program as 1.30 and not as 1.3."""

    def __init__(self, text: str) -> None:
        self._text = text.replace("_", "")

    def __str__(self) -> str:
        return self._text


@dataclass(frozen=True)
class Target:
    path: Path
    implementation: tables.ImplementationTable
    gate: tables.GateTable
    cluster: tables.ClusterTable
    cloud: tables.CloudTable
    network: tables.NetworkTable
    timeouts: tables.TimeoutsTable
    known_failures: dict[str, str]
    suites: dict[str, tables.SuiteTable]

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def name(self) -> str:
        """Returns its path within its git checkout, which is the same wherever that is; or else its file name."""
        path = self.folder.resolve() / self.path.name
        return path.relative_to(checkout_of(path) or path.parent).as_posix()

    @property
    def cloud_outlives_run(self) -> str:
        """Returns the declaration by which the cloud is not a fake that the run starts and stops, if there is one."""
        cloud = self.cloud
        if cloud.is_ours:
            return ""
        if cloud.api:
            return "cloud.api is given with no cloud.command"
        if cloud.allow_hosts:
            return "cloud.allow_hosts names a host"
        if self.network.isolate is False and any(table.uses_cloud for table in self.suites.values()):
            return "network.isolate is false and [cloud] has no api"
        return ""

    @property
    def waived(self) -> set[str]:
        """Returns the keys of the features that its tables list in `without`, or that its cloud is known to lack."""
        listed = {key: table.without for key, table in self.suites.items()}
        listed["cloud"] = [*self.cloud.without, *self.cloud.backend.without]
        return {f"{key}.{name}" for key, names in listed.items() for name in names}

    def table(self, kind: type[S]) -> S:
        """Returns the one suite's table that is of this class."""
        [table] = (each for each in self.suites.values() if isinstance(each, kind))
        return table

    def manifests(self, key: str) -> list[dict[str, Any]]:
        """Returns the objects in the files and folders that a key such as dra.manifests lists."""
        suite, _, name = key.partition(".")
        locate = Placeholders(self.folder).path
        return [each for path in getattr(self.suites[suite], name) for each in read_manifests(locate(path), key)]

    def texts(self, name: str) -> Iterator[tuple[str, str]]:
        """Yields what `filled` does for this table, and the text of each {file:PATH} that can be read by now."""
        found = list(filled(name, self.suites.get(name) or getattr(self, name)))
        seen = set()
        for key, text in found:
            yield key, text
            for file in files_in(text):
                if file not in seen:
                    seen.add(file)
                    with suppress(SetupError):  # A build may write it. If not, the world says what is wrong.
                        path = Placeholders(self.folder).path(file)
                        found.append((f"{{file:{file}}}", read_text(path, hint="")))

    def require_variables(self, name: str) -> None:
        """Requires that each {env:NAME} in this table is set. Only those of the suites that run need to be."""
        for table in (name, "cluster"):
            for key, text in self.texts(table):
                if missing := [variable for variable in variables_in(text) if variable not in os.environ]:
                    raise unset(missing[0], f"{self.path}: {key}")

    def secrets(self) -> list[str]:
        """Returns the values to hide. Ask again after a build, which may write a file that the target names."""
        search = Search(self.folder)
        for name, table in {"cloud": self.cloud, "cluster": self.cluster, **self.suites}.items():
            for key, text in self.texts(name):
                search.variables(text)
                if is_placeholder(key):
                    search.text(text)
            search.table(table.model_dump(exclude=_OBJECTS, exclude_defaults=True, warnings=False))
            for path in getattr(table, "manifests", ()):
                if not packages_in(path):  # A world adds those as it applies them.
                    with suppress(SetupError):  # It also says what is wrong with a file.
                        search.found += secrets_in(read_manifests(Placeholders(self.folder).path(path), name))
        return sorted({*search.found, *inherited_secrets()})

    def notices(self) -> list[Problem]:
        """TOML puts every key after [SUITE.env] in env, where a program would pass it over."""
        stray = [
            Problem(
                f"{name}.env holds {key}, which is also a key of [{name}]",
                hint=f"It is passed on as a variable. If you meant the key, move it above [{name}.env] in {self.name}.",
            )
            for name, table in {"cloud": self.cloud, **self.suites}.items()
            for key in table.stray_keys
        ]
        misspelt = (each for key, text in _templates(self) for each in misspelt_addresses(key, text or ""))
        return [*stray, *misspelt, *todos.reminders(self.path)]


def load_target(path: Path, suite_tables: Mapping[str, type[tables.SuiteTable]]) -> Target:
    data = read_toml(path)
    models = ChainMap(suite_tables, _SHARED)  # type: ignore[arg-type]  # A suite is imported when it is looked up.
    if stray := [key for key in data if key not in {*models, KNOWN_FAILURES}]:
        names = [*models, KNOWN_FAILURES]
        hint = where_it_goes(stray[0], models, list(data)) or (
            f"{did_you_mean(stray[0], names)}The tables are {', '.join(names)}."
        )
        raise SetupError(f"{path}: unknown table or key `{stray[0]}`", hint=hint)

    def table(name: str, model: type[T]) -> T:
        return _table(path, name, model, data.get(name, {}), models)

    suites = {name: table(name, suite_tables[name]) for name in suite_tables if name in data}
    if not suites:
        choices = " or ".join(f"[{name}]" for name in suite_tables)
        raise SetupError(f"{path} names no suite to run", hint=f"Add a {choices} table. {_REFERENCE}")
    cloud = table("cloud", tables.CloudTable)
    _require_backend(path, cloud)
    _require_hosts_stay_here(path, cloud)
    for name, each in {"cloud": cloud, **suites}.items():
        _require_own_placeholders(path, name, each)
    shared: dict[str, Any] = {name: table(name, model) for name, model in _SHARED.items()}
    known = _known_failures(path, data.get(KNOWN_FAILURES, {}), models)
    target = Target(path.absolute(), known_failures=known, suites=suites, **shared)
    addressed = (text is None or ADDRESS.search(text) for _, text in _templates(target))
    if cloud.api and not cloud.hosts and not any(addressed):
        raise SetupError(
            f"{path}: cloud.api is set, but nothing is given {{cloud_url}}, so no call would pass the gateway",
            hint="Make {cloud_url} the provider's endpoint: in its `env` or `command`, a {file:PATH} or a manifest. If "
            "it has no such setting, list the cloud's host names under [cloud] hosts.",
        )
    return target


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path, hint="Name your target file with -c, or write one with `provider-conformance init SUITE`.")
    try:
        return tomllib.loads(text, parse_float=_Written)
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f"{path} is not valid TOML: {error}", hint=syntax_hint(text, str(error))) from error
    except (ValueError, RecursionError) as error:
        message = f"{path} has a number that is too long, or brackets that go too deep"
        raise SetupError(message, hint="Put that value in quotes.") from error


def _table(path: Path, name: str, model: type[T], data: Any, models: Models) -> T:
    try:
        return model.model_validate(data, context={"folder": path.absolute().parent})
    except ValidationError as error:
        # A misspelt key also shows up as a missing one; the misspelling is the better clue.
        details = sorted(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        first, *others = dict.fromkeys(complaint(name, models, data, each) for each in details)
        hint = _REFERENCE if name in _SHARED else f"docs/{name}.md lists every key of [{name}]."
        raise SetupError(f"{path}: {first}", detail="\n".join(others), hint=hint) from error


def filled(name: str, table: tables.Table) -> Iterator[tuple[str, str]]:
    """Yields the key and the text of each value that has its placeholders filled in."""
    for key, value in table:
        if key not in _NEVER_FILLED:
            if isinstance(value, dict):
                yield from ((key_of([name, key, each]), text) for each, text in value.items() if isinstance(text, str))
            else:
                texts = value if isinstance(value, list) else [value]
                yield from ((key_of([name, key]), text) for text in texts if isinstance(text, str))


def _require_backend(path: Path, cloud: tables.CloudTable) -> type[CloudBackend]:
    try:
        return cloud.backend
    except FakeCloudError as error:
        raise SetupError(f"{path}: cloud.tier: {error.message}", detail=error.detail, hint=error.hint) from error


def _require_hosts_stay_here(path: Path, cloud: tables.CloudTable) -> None:
    for allowed in cloud.allow_hosts:
        if lost := bypassed([*cloud.hosts, *cloud.backend.hosts], allowed):
            raise SetupError(
                f"{path}: cloud.allow_hosts has {allowed}, so calls for the fake's {lost[0]} would go to the real one",
                hint="Each allowed host covers its subdomains. Remove it, or name only the real host that you mean.",
            )


def _templates(target: Target) -> Iterator[tuple[str, str | None]]:
    """Yields each text that may hold the cloud's address, with its key. A file that cannot be read yet is None."""
    for name in ("cloud", *target.suites):
        texts = list(target.texts(name))
        yield from texts
        unread = {f"{{file:{file}}}" for _, text in texts for file in files_in(text)} - {key for key, _ in texts}
        yield from dict.fromkeys(unread).items()
        for key, file in texts:
            if key.endswith(_WITH_ADDRESSES) and not packages_in(file):
                with suppress(SetupError):  # A variable in the path may be unset, in a suite that does not run.
                    yield key, _text_of_manifests(Placeholders(target.folder).path(file))


def _text_of_manifests(path: Path) -> str | None:
    try:
        return "\n".join(map(as_template, read_manifests(path, "")))
    except SetupError:  # The suite will say what is wrong with it, which is the better clue.
        return None if os.path.exists(path) else ""  # noqa: PTH110 (Path's raises on a name that is too long)


def _require_own_placeholders(path: Path, name: str, table: tables.Table) -> None:
    for key, text in filled(name, table):
        try:
            check_home(text, name)
        except ValueError as error:
            raise SetupError(f"{path}: {key}: {error}", hint="docs/target-file.md lists the placeholders.") from error


def _known_failures(path: Path, entries: Any, models: Models) -> dict[str, str]:
    example = 'Write each as "karpenter.get.not-found" = "the reason", with the id in quotes.'
    if not isinstance(entries, dict):
        hint = f"Put [{KNOWN_FAILURES}] on a line of its own, with single brackets. {example}"
        raise SetupError(f"{path}: [{KNOWN_FAILURES}] should map rule ids to reasons", hint=hint)
    for entry, reason in entries.items():
        if isinstance(reason, dict) and reason and "." not in entry:
            hint = f'Write it as "{dotted_key(entry, reason)}" = "the reason", with the id in quotes.'
            raise SetupError(f"{path}: [{KNOWN_FAILURES}] has an id whose dots TOML takes for tables", hint=hint)
        if "." not in entry and (home := where_it_goes(entry, models)):
            raise SetupError(f"{path}: [{KNOWN_FAILURES}] has the key {entry}, which is no rule id", hint=home)
        if not (isinstance(reason, str) and reason.strip()):
            raise SetupError(f"{path}: the known failure {entry} has no reason in words", hint=example)
    return entries
