"""Writes the report's files, so that a reader never sees half of one."""

from pathlib import Path

from conformance.core.errors import SetupError
from conformance.report.junit import junit
from conformance.report.model import Report


def write_file(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{path.name}.partial")
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
    except OSError as error:
        hint = "Make room, or choose a folder that you can write to with --out."
        raise SetupError(f"cannot write {path}: {error.strerror}", hint=hint) from error


def write_report(report: Report, out: Path) -> None:
    write_file(out / "report.json", report.model_dump_json(indent=2) + "\n")
    write_file(out / "junit.xml", junit(report))
