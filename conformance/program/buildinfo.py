"""Reads what the Go linker wrote into a binary about its build, as `go version -m` does."""

import re
from pathlib import Path

from conformance.bridge.identity import Build, Module

_HEADER = re.compile(rb"\xff Go buildinf:.{18}.(go[ -~]+?)[^ -~]", re.DOTALL)
_MODULES = re.compile(rb"\xe6\xd6\x18\xe6(path\t.*?\n)\xf92C1\x86\x18", re.DOTALL)
"""The linker puts fixed bytes on each side of the list of modules. These are the nearest of them."""


def build_of(binary: Path) -> Build:
    """Returns an empty one for a program that Go did not link, such as a script."""
    content = binary.read_bytes()
    release = _HEADER.search(content)
    build = Build(go=release[1].decode() if release else "")
    last = None
    for line in found[1].decode(errors="replace").splitlines() if (found := _MODULES.search(content)) else ():
        kind, path, version = f"{line}\t\t".split("\t")[:3]
        module = Module(path=path, version=version)
        if kind == "mod":
            last = build.main = module
        elif kind == "dep":
            build.deps.append(last := module)
        elif kind == "=>" and last:
            last.replace = module
    return build
