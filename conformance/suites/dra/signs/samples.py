"""What a driver's manifests give its claims: a DeviceClass, opaque config, and CRDs."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

from conformance.core.text import some
from conformance.starter.draft import Draft
from conformance.starter.gosource import Code
from conformance.starter.source_tree import dig, is_aside, within
from conformance.suites.dra.signs.hardware import moves_links

_TYPE = ("apiVersion", "kind")


def driver_name(code: Code) -> str:
    """Returns the constant so called that is nearest to the main package, or nothing."""
    constants = ((home, name) for home in code.packages for name in home.constants if name.lower() == "drivername")
    return next(filter(None, (code.string(name, home) for home, name in constants)), "")


def device_class(draft: Draft, code: Code) -> None:
    """Takes the class that is called as the driver is, or else the broadest that is deployed with it.

    The files are read as text, since most are Helm templates.
    """
    driver = driver_name(code)
    selects = rf"""device\.driver\s*==\s*\\?["']{re.escape(driver)}\\?["']"""
    found = [
        (name[1] != driver, is_aside(draft.tree.name_of(file)), document.count("device."), name[1], file)
        for file, text in (draft.tree.texts("DeviceClass") if driver else ())
        for document in re.split(r"(?m)^---", re.sub(r"(?m)^\s*#.*", "", text))
        if re.search(r"(?m)^kind: *[\"']?DeviceClass\b", document) and re.search(selects, document)
        if (
            name := re.search(r"""(?m)^metadata:\s*\n(?:[ \t].*\n)*? {2}name: *["']?([a-z0-9.-]+)["']?\s*$""", document)
        )
    ]
    if found:
        *_, chosen, file = min(found)
        draft.guessed("device_class", f"{chosen}, from {draft.tree.name_of(file)}", chosen)


def config(draft: Draft, code: Code) -> None:
    """Takes the plainest sample of the kind that has the most, since an elaborate one needs more of the node."""
    samples = _configs(draft, code)
    with_mtu = [(file, each) for file, each in samples if _only_the_mtu(each, 0)] if moves_links(code) else []
    if with_mtu:
        file, parameters = with_mtu[0]
        why = "Every link of a claim gets it, so it can have no name or address"
        draft.guessed("config", f"an MTU, as in {draft.tree.name_of(file)}. {why}", _only_the_mtu(parameters, 1400))
        draft.guessed("second_config", "another MTU", _only_the_mtu(parameters, 1300))
    elif samples:
        kinds = Counter(each.get("kind") for _, each in samples)
        file, parameters = min(samples, key=lambda each: (-kinds[each[1].get("kind")], len(_values(each[1]))))
        what = parameters.get("kind", "config")
        draft.guessed("config", f"the plainest {what}, from {draft.tree.name_of(file)}", parameters)


def _configs(draft: Draft, code: Code) -> list[tuple[Path, dict[str, Any]]]:
    """Returns the samples that set something, and are for this driver by their kind or else by its name."""
    driver = driver_name(code)

    def is_ours(opaque: dict[str, Any]) -> bool:
        kind = opaque["parameters"].get("kind")
        if driver and opaque.get("driver", driver) != driver:
            return False
        return bool(driver) if kind is None else isinstance(kind, str) and code.has_struct(kind)

    return [
        (sample.file, parameters)
        for sample in draft.tree.samples("opaque")
        for each in within(sample.body)
        if isinstance(parameters := dig(each, "opaque", "parameters"), dict)
        and is_ours(each["opaque"])
        and _values(parameters)
        and not re.search(r"\$\{|\{\{", str(parameters))
    ]


def _values(parameters: dict[str, Any]) -> list[Any]:
    settings = [value for key, value in parameters.items() if key not in _TYPE]
    return [each for each in within(settings) if not isinstance(each, dict | list)]


def _only_the_mtu(table: dict[str, Any], mtu: int) -> dict[str, Any]:
    inner = {key: _only_the_mtu(value, mtu) for key, value in table.items() if isinstance(value, dict)}
    kept: dict[str, Any] = {key: value for key, value in inner.items() if value}
    kept |= {key: mtu for key, value in table.items() if str(key).lower() == "mtu" and isinstance(value, int)}
    return kept and {key: table[key] for key in _TYPE if key in table} | kept


def crds(draft: Draft, code: Code) -> None:
    files: dict[str, str] = {}
    for crd in draft.tree.of_kind("CustomResourceDefinition"):
        kind = str(dig(crd.body, "spec", "names", "kind"))
        if crd.alone and code.has_struct(kind):
            files.setdefault(kind, draft.path(crd.file))
    if files:
        draft.found("manifests", f"the CRDs of {some(files)}", list(files.values()))
        draft.advise("manifests", "if it publishes nothing until there is an object of such a kind, add one")
