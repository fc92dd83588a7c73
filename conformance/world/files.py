"""Reads the user's text files, however their editor saved them."""

import codecs
from pathlib import Path
from typing import Any

import yaml

from conformance.core.errors import SetupError

_MARKS = ((codecs.BOM_UTF8, "utf-8-sig"), (codecs.BOM_UTF16_LE, "utf-16"), (codecs.BOM_UTF16_BE, "utf-16"))
_MANIFEST_SUFFIXES = (".yaml", ".yml", ".json")


def read_text(path: Path, *, hint: str) -> str:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise SetupError(f"cannot read {path}: {error.strerror}", hint=hint) from error
    try:
        text = data.decode(next((encoding for mark, encoding in _MARKS if data.startswith(mark)), "utf-8"))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SetupError(f"{path} is not UTF-8 text (line {line})", hint="Save it as UTF-8.") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Like kubectl, keeps as text what JSON has no type for."""


for _tag in ("timestamp", "value", "binary"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda loader, node: loader.construct_scalar(node))


def read_documents(path: Path, key: str) -> list[dict[str, Any]]:
    """The mappings in a YAML or JSON file. `key` is where the target file names it."""
    text = read_text(path, hint=f"Check {key}. Paths start at the target file's folder.")
    try:
        documents = [each for each in yaml.load_all(text, _Loader) if each is not None]
    except yaml.YAMLError as error:
        hint = "It looks like a template: render it first." if "{{" in text else "Fix the file."
        detail = str(error).replace('in "<unicode string>", ', "at ")
        raise SetupError(f"{path} ({key}) is not valid YAML", detail=detail, hint=hint) from error
    if not all(isinstance(each, dict) for each in documents):
        raise SetupError(f"{path} ({key}) holds something other than YAML mappings", hint=f"Check {key}.")
    return documents


def read_manifests(path: Path, key: str) -> list[dict[str, Any]]:
    """The Kubernetes objects in a file, or in the YAML and JSON files of a folder."""
    if path.is_dir():
        files = sorted(each for each in path.iterdir() if each.suffix.lower() in _MANIFEST_SUFFIXES)
        wanted = [each for each in files if each.stem.lower() != "kustomization" and not each.name.startswith(".")]
        return [manifest for each in wanted for manifest in read_manifests(each, key)]
    manifests: list[Any] = []
    for document in read_documents(path, key):
        manifests += document.get("items") or [] if document.get("kind") == "List" else [document]
    for number, manifest in enumerate(manifests, 1):
        if lacking := _lacking(manifest):
            raise SetupError(f"object {number} in {path} ({key}) has no {lacking}", hint=f"Add {lacking} to it.")
    return manifests


def _lacking(manifest: Any) -> str | None:
    fields = manifest if isinstance(manifest, dict) else {}
    metadata = fields.get("metadata")
    name = metadata.get("name") if isinstance(metadata, dict) else None
    found = {"apiVersion": fields.get("apiVersion"), "kind": fields.get("kind"), "metadata.name": name}
    return next((field for field, value in found.items() if not (value and isinstance(value, str))), None)
