"""Opens a stored report.json. Every complaint names the file and the next step."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from pydantic import ValidationError

from conformance.core.errors import SetupError
from conformance.report.escaping import one_line
from conformance.report.model import SCHEMA_VERSION, Report

_AGAIN = "Reports are written by `provider-conformance run`: run it again, or fetch the file again."
_MOST_FAULTS = 5


def report_file(path: Path) -> Path:
    """`path` is the file, or the folder that holds it."""
    try:
        return path / "report.json" if path.is_dir() else path
    except OSError:  # Reading it will say why.
        return path


def read_report(path: Path) -> Report:
    """`path` is the file, or the folder that holds it."""
    path = report_file(path)
    stored = _read_json(path)
    version = stored.get("schema_version") if isinstance(stored, dict) else None
    if type(version) is not int:
        raise SetupError(f"{path} is not a report: it has no schema_version that is an integer", hint=_AGAIN)
    if version > SCHEMA_VERSION:
        message = f"{path} has schema version {version}, and this release reads up to {SCHEMA_VERSION}"
        raise SetupError(message, hint="Upgrade provider-conformance.")
    try:
        return Report.model_validate(stored)
    except ValidationError as error:
        faults = [f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()]
        raise _not_whole(path, faults) from error


def read_consistent_report(path: Path) -> Report:
    """Refuses a report that contradicts itself, since rendering or comparing it could lose a failure."""
    report = read_report(path)
    if faults := list(_contradictions(report)):
        raise _not_whole(report_file(path), faults)
    return report


def _not_whole(path: Path, faults: list[str]) -> SetupError:
    detail = "\n".join(map(one_line, faults[:_MOST_FAULTS]))
    return SetupError(f"{path} is not a whole report", detail=detail, hint=_AGAIN)


def _read_json(path: Path) -> object:
    try:
        content = path.read_bytes()
    except OSError as error:
        hint = "Name a report.json, or its folder."
        previous = path.parent / "previous-report.json"
        if isinstance(error, FileNotFoundError) and path.name == "report.json" and previous.is_file():
            hint = f"The last run was refused. Run again, or name the report of the run before it: {previous}"
        raise SetupError(f"cannot read {path}: {error.strerror}", hint=hint) from error
    if not content.strip():
        raise SetupError(f"{path} is empty", hint=_AGAIN)
    if content.startswith(b"PK\x03\x04"):
        raise SetupError(f"{path} is a zip archive", hint="Unpack it, and name the report.json inside.")
    try:
        return json.loads(content, parse_constant=_not_a_number)
    except (ValueError, RecursionError) as error:
        raise SetupError(f"{path} is cut short, or is not JSON", detail=str(error), hint=_AGAIN) from error


def _not_a_number(word: str) -> float:
    raise ValueError(f"{word} is not a number in JSON")


def _contradictions(report: Report) -> Iterator[str]:
    """Yields what the schema cannot say."""
    yield from (f"suites: {suite} is missing" for suite in report.verdicts if suite not in report.suites)
    for result in report.results:
        if result.suite not in report.verdicts:
            yield f"{result.id}: its suite has no verdict"
        if not result.cases:
            yield f"{result.id}: it has no cases"
        elif result.outcome is not max(result.cases, key=lambda case: case.rank).outcome:
            yield f"{result.id}: its outcome is not that of its cases"
    for names in ([each.id for each in report.results], [case.id for each in report.results for case in each.cases]):
        yield from (f"{name}: it is listed {times} times" for name, times in Counter(names).items() if times > 1)
