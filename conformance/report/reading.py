"""Opens a stored report.json. Every complaint names the file and the next step."""

import json
from pathlib import Path

from pydantic import ValidationError

from conformance.core.errors import SetupError
from conformance.report.model import SCHEMA_VERSION, Report

_AGAIN = "Reports are written by `provider-conformance run`: run it again, or fetch the file again."


def read_report(path: Path) -> Report:
    """`path` is the file, or the folder that holds it."""
    path = path / "report.json" if path.is_dir() else path
    try:
        stored = json.loads(path.read_bytes())
    except OSError as error:
        raise SetupError(f"cannot read {path}: {error.strerror}", hint="Name a report.json, or its folder.") from error
    except (ValueError, RecursionError) as error:
        raise SetupError(f"{path} is cut short, or is not JSON", detail=str(error), hint=_AGAIN) from error
    version = stored.get("schema_version") if isinstance(stored, dict) else None
    if type(version) is not int:
        raise SetupError(f"{path} is not a report: it has no schema_version", hint=_AGAIN)
    if version > SCHEMA_VERSION:
        message = f"{path} has schema version {version}, and this release reads up to {SCHEMA_VERSION}"
        raise SetupError(message, hint="Upgrade provider-conformance.")
    try:
        return Report.model_validate(stored)
    except ValidationError as error:
        faults = [f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:5]]
        raise SetupError(f"{path} is not a whole report", detail="\n".join(faults), hint=_AGAIN) from error
