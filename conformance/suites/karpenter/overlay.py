"""Builds a provider's own controller with the bridge in it, through `go build -overlay`. No file of theirs changes."""

import json
import re
from pathlib import Path
from typing import Any

from conformance.bridge.protocol import GO_SOURCE
from conformance.core.errors import SetupError
from conformance.core.release import Release
from conformance.suites.karpenter.generation import CORE_MODULE, supported
from conformance.world.build import build, go
from conformance.world.placeholders import Placeholders

Package = dict[str, Any]

GLUE = Path(__file__).with_name("glue")
_CONTROLLERS = f"{CORE_MODULE}/pkg/controllers"
_IMPORT = re.compile(
    rf"(?:^|[(;]|\bimport)[ \t]*(?:(?!import\b)(\w+|\.)[ \t]*)?[\"`]{re.escape(_CONTROLLERS)}[\"`]", re.M
)
_FIELDS = "Dir,ImportPath,Name,GoFiles,CgoFiles,EmbedFiles,Imports,Module,DepOnly"
_BY_HAND = "Otherwise serve the bridge yourself, and give `build` and `command` (docs/bridge.md)."
_BORROWED = "conformancemain"
_BRIDGE = "conformancebridge"


def build_with_bridge(folder: Path, main: str, work: Path) -> Path:
    overlay, package = write_overlay(folder, main, work)
    binary = work / "provider"
    build(
        ["go", "build", "-overlay", str(overlay), "-o", str(binary), package],
        folder,
        work / "build.log",
        "karpenter.main",
    )
    return binary


def write_overlay(folder: Path, main: str, work: Path) -> tuple[Path, str]:
    """The overlay file, and the package to build with it."""
    packages = _list(folder, main)
    root = _main_package(packages, main)
    core: Package = next((each["Module"] for each in packages if each["ImportPath"] == _CONTROLLERS), {})
    if not core.get("Replace") and Release.find(core.get("Version", "")):
        supported(core["Version"])  # The glue would not compile, and the compiler would not say why.
    caller, edited = _caller(packages, root)

    files: dict[Path, Path] = {}
    home, import_path, built = Path(caller["Dir"]), caller["ImportPath"], root["ImportPath"]
    if not root["Module"].get("Main"):
        # Go refuses overlays in its module cache, so a main package from there is shown inside the user's module.
        module = json.JSONDecoder().raw_decode(go(folder, "list", "-m", "-json"))[0]
        home, import_path = Path(module["Dir"], _BORROWED), f"{module['Path']}/{_BORROWED}"
        files = {home / name: Path(root["Dir"], name) for name in _sources(root) + root.get("EmbedFiles", [])}
        built = import_path

    for name in _glue_for(packages):
        glue = (GLUE / name).read_text().replace("package main", f"package {caller['Name']}")
        edited[f"conformance_{name}"] = glue.replace('"provider-conformance/bridge"', f'"{import_path}/{_BRIDGE}"')
    for name, text in edited.items():
        files[home / name] = work / name
        (work / name).write_bytes(text.encode())
    files[home / _BRIDGE / "bridge.go"] = GO_SOURCE
    overlay = work / "overlay.json"
    overlay.write_text(json.dumps({"Replace": {str(seen): str(actual) for seen, actual in files.items()}}))
    return overlay, built


def redirect(source: str) -> str | None:
    """The source with core's NewControllers wrapped, on the same lines; None if it does not use it."""
    imported = _IMPORT.search(source)
    if not imported or imported[1] == "_":
        return None
    qualifier = "" if imported[1] == "." else rf"{imported[1] or 'controllers'}\s*\.\s*"
    edited = re.sub(rf"(?<![\w.]){qualifier}NewControllers\b", r"conformanceInPlaceOf(\g<0>)", source)
    return edited if edited != source else None


def _glue_for(packages: list[Package]) -> list[str]:
    """Chosen from core's source, not from its version, which a fork or a checkout does not have."""

    def core_has(folder: str, text: str) -> bool:
        package = next((each for each in packages if each["ImportPath"] == f"{CORE_MODULE}/pkg/{folder}"), {})
        return any(text.encode() in Path(package["Dir"], name).read_bytes() for name in _sources(package))

    return [
        "glue.go",
        "v1beta1.go" if core_has("cloudprovider", "*v1beta1.NodeClaim") else "v1.go",
        *["reservations.go"] * core_has("cloudprovider", "ReservationIDLabel string"),
        *["builder.go"] * core_has("operator/controller", "Complete(Reconciler) error"),
    ]


def _list(folder: Path, main: str) -> list[Package]:
    placeholders = Placeholders(folder)
    path = placeholders.path(main)
    # To go, cmd/controller is an import path, and main.go a package of one file.
    pattern = str((path.parent if path.is_file() else path).resolve()) if path.exists() else placeholders.fill(main)
    rest, packages = go(folder.resolve(), "list", "-deps", f"-json={_FIELDS}", pattern), []
    while rest := rest.lstrip():
        package, end = json.JSONDecoder().raw_decode(rest)
        packages.append(package)
        rest = rest[end:]
    return packages


def _main_package(packages: list[Package], main: str) -> Package:
    roots = [each for each in packages if not each.get("DepOnly")]
    if len(roots) != 1 or roots[0]["Name"] != "main" or "Module" not in roots[0]:
        raise SetupError(
            f"karpenter.main ({main}) is not one main package in a Go module",
            hint='Name the folder that holds your controller\'s main.go, such as "./cmd/controller".',
        )
    return roots[0]


def _sources(package: Package) -> list[str]:
    return [*package.get("GoFiles", []), *package.get("CgoFiles", [])]


def _caller(packages: list[Package], root: Package) -> tuple[Package, dict[str, str]]:
    """The package that starts core's controllers, and its edited files."""
    own = [
        each for each in packages if each is root or (root["Module"].get("Main") and each.get("Module", {}).get("Main"))
    ]
    callers = []
    for package in (each for each in own if _CONTROLLERS in each.get("Imports", [])):
        sources = {name: Path(package["Dir"], name).read_bytes().decode() for name in _sources(package)}
        if edited := {name: text for name, source in sources.items() if (text := redirect(source))}:
            callers.append((package, edited))
    if len(callers) != 1:
        raise SetupError(
            f"{len(callers) or 'no'} packages of {root['ImportPath']} call {_CONTROLLERS}.NewControllers",
            hint=f"The bridge takes the place of that call, so it needs exactly one. Check karpenter.main. {_BY_HAND}",
        )
    return callers[0]
