"""What regular expressions can tell of Go source: imports, constants, flags and environment variables."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

STRING_OR_NAME = r'"[^"\n]*"|[\w.]+'

_TOKEN = re.compile(r'("(?:[^"\\\n]|\\.)*"|`[^`]*`|\'(?:[^\'\\\n]|\\.)*\')|//[^\n]*|/\*.*?\*/', re.DOTALL)
_TAGS = re.compile(r"linux|unix|amd64|cgo|gc|go1\.\d+")
_FLAG = re.compile(
    rf"\.(?:String|U?[Ii]nt\d*)(?:VarP?\(\s*[^,\n]+,|P?\()\s*(?P<name>{STRING_OR_NAME})\s*,[^,\n]*,"
    rf"|\b(?:String|Path|Float64|U?[Ii]nt\d*)Flag\s*\{{(?P<fields>(?:[^{{}}]|\{{[^{{}}]*\}})*)\}}"
)
_VARIABLE = r'"([A-Z][A-Z0-9_]+)"'


@dataclass(frozen=True)
class Flag:
    name: str
    required: bool = False
    variables: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Package:
    folder: Path
    import_path: str
    files: dict[str, str]
    """The text of those that a plain build compiles, by name."""

    @cached_property
    def code(self) -> str:
        return "\n".join(map(without_comments, self.files.values()))

    @cached_property
    def name(self) -> str:
        found = re.search(r"^package\s+(\w+)", self.code, re.MULTILINE)
        return found[1] if found else ""

    @cached_property
    def imports(self) -> set[str]:
        declarations = re.findall(r"^import\b\s*(\([^)]*\)|.*)", self.code, re.MULTILINE)
        return {path for each in declarations for path in re.findall(r'["`]([^"`\s]+)["`]', each)}


class Code:
    """Some packages, read as one."""

    def __init__(self, packages: Iterable[Package]) -> None:
        self.packages = list(packages)

    def imports(self, pattern: str) -> list[str]:
        return sorted({path for each in self.packages for path in each.imports if re.fullmatch(pattern, path)})

    def matches(self, pattern: str | re.Pattern[str]) -> Iterator[tuple[Package, re.Match[str]]]:
        return ((each, found) for each in self.packages for found in re.finditer(pattern, each.code))

    def first(self, pattern: str) -> re.Match[str] | None:
        return next((found for _, found in self.matches(pattern)), None)

    def string(self, expression: str, home: Package, hops: int = 3) -> str | None:
        """The value of a literal, or of a constant as `home` names it."""
        if expression.startswith('"'):
            return expression[1:-1]
        qualifier, _, name = expression.rpartition(".")
        imported = [each for each in self.packages if each.import_path in home.imports]
        homes = sorted(imported, key=lambda each: each.name != qualifier) if qualifier else [home]
        for each in homes if hops else []:
            if value := self._constants[each].get(name):
                return self.string(value, each, hops - 1)
        return None

    @cached_property
    def _constants(self) -> dict[Package, dict[str, str]]:
        pattern = re.compile(rf"^(?:const|var)?[ \t]+(\w+)(?: +\w+)? *= *({STRING_OR_NAME})[ \t]*$", re.MULTILINE)
        return {each: dict(reversed(pattern.findall(each.code))) for each in self.packages}

    @cached_property
    def flags(self) -> list[Flag]:
        """Those of flag, pflag and urfave/cli that take text or a number."""
        flags = {}
        for home, found in self.matches(_FLAG):
            fields = found["fields"] or ""
            named = re.search(rf"\bName:\s*({STRING_OR_NAME})", fields)
            name = self.string(found["name"] or (named[1] if named else '""'), home)
            if name and re.fullmatch(r"[A-Za-z][\w.-]+", name):
                required = bool(re.search(r"\bRequired:\s*true", fields))
                flags[name] = Flag(name, required, tuple(re.findall(_VARIABLE, fields)))
        return list(flags.values())

    def flag(self, pattern: str) -> Flag | None:
        return next((each for each in self.flags if re.fullmatch(pattern, each.name, re.IGNORECASE)), None)

    @cached_property
    def variables(self) -> list[str]:
        """The environment variables that it reads by name."""
        calls = self.matches(rf"\b(?:\w*[Ee]nv\w*|WithDefault\w+)\(\s*({STRING_OR_NAME})\s*[,)]")
        names = {self.string(found[1], home) or "" for home, found in calls}
        names |= {name for flag in self.flags for name in flag.variables}
        return sorted(name for name in names if re.fullmatch(_VARIABLE, f'"{name}"'))


def without_comments(source: str) -> str:
    return _TOKEN.sub(lambda found: found[1] or "", source)


def is_built(name: str, source: str) -> bool:
    """Whether `go build` with no tags takes the file, on Linux."""
    if name.startswith(("_", ".")) or re.search(r"_(test|windows|darwin|freebsd)(_[a-z0-9]+)?\.go$", name):
        return False
    header = re.split(r"(?m)^package\s", source, maxsplit=1)[0]
    constraint = re.search(r"^//go:build (.*)", header, re.MULTILINE)
    if not constraint:
        return True
    bits = re.sub(r"[\w.]+", lambda tag: "1" if _TAGS.fullmatch(tag[0]) else "0", constraint[1])
    bits, groups = f"({''.join(bits.split())})", 1
    while groups:
        bits, groups = re.subn(r"\(([^()]*)\)", lambda group: _truth(group[1]), bits)
    return bits == "1"


def _truth(bits: str) -> str:
    return str(int(any(all(term in ("1", "!0") for term in each.split("&&")) for each in bits.split("||"))))
