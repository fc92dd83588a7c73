"""What some Go packages hold between them: imports, calls, constants, flags and environment variables."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from conformance.program.gosyntax import Field, GoFile

_TAGS = re.compile(r"linux|unix|amd64|cgo|gc|go1\.\d+")
_FLAG_TYPE = r"(String|U?[Ii]nt\d*)"
_VARIABLE = r"[A-Z][A-Z0-9_]+"
_LIKE_GETENV = r"[Ee]nv\w*|\bWithDefault\w+"
_COMPLAINS = r"\b(Errorf|errors\.New|Fatal\w*|panic)"
_IS_REQUIRED = re.compile(r"(?i)is required|missing required|must be set|is not set|is missing")
_ONLY_SOMETIMES = re.compile(r"(?i)\b(when|if|but|unless|either|neither|for|with)\b")
_NOTHING = ("", '""', "0", "-1")


@dataclass(frozen=True)
class Flag:
    name: str
    required: bool = False
    variables: tuple[str, ...] = ()
    default: str = ""
    """The Go expression, if there is one."""
    help: str = ""

    @property
    def has_default(self) -> bool:
        """One that only falls back on a variable, as WithDefaultString(NAME, "") does, has none."""
        return self.default not in _NOTHING and not re.search(r'Getenv\(|, *""\)$', self.default)


@dataclass(frozen=True, eq=False)
class Package:
    folder: Path
    import_path: str
    files: dict[str, GoFile]
    """The files that a plain build compiles, by name."""

    @cached_property
    def name(self) -> str:
        return next((each.package for each in self.files.values() if each.package), "")

    @cached_property
    def imports(self) -> set[str]:
        return {path for each in self.files.values() for path in each.imports}

    @cached_property
    def constants(self) -> dict[str, str]:
        """Where two have one name, the first is taken."""
        constants: dict[str, str] = {}
        for name, value in (constant for each in self.files.values() for constant in each.constants):
            constants.setdefault(name, value)
        return constants


class Code:
    """Some packages, read as one. Each pattern is a regular expression."""

    def __init__(self, packages: Iterable[Package]) -> None:
        self.packages = list(packages)
        self._files = [(home, file) for home in self.packages for file in home.files.values()]

    def imports(self, pattern: str) -> list[str]:
        return sorted({path for each in self.packages for path in each.imports if re.fullmatch(pattern, path)})

    def calls(self, ending: str) -> list[tuple[Package, list[str]]]:
        """Returns the package and the arguments of each call whose function ends so."""
        pattern = re.compile(f"(?:{ending})$")
        return [
            (home, call.arguments) for home, file in self._files for call in file.calls if pattern.search(call.function)
        ]

    def answers(self, signature: str) -> list[tuple[Package, set[str]]]:
        """Returns, for each such method, its package and the last value of each of its return statements."""
        methods = ((home, method) for home, file in self._files for method in file.methods)
        return [(home, method.answers) for home, method in methods if re.fullmatch(signature, method.signature)]

    def mentions(self, identifier: str) -> bool:
        return any(file.mentions(identifier) for _, file in self._files)

    def has_struct(self, name: str) -> bool:
        return any(name in file.structs for _, file in self._files)

    def builds(self, pattern: str) -> bool:
        """Returns whether there is a literal of such a type."""
        return any(True for _, file in self._files for _ in file.composites(pattern))

    def fields(self) -> Iterator[Field]:
        return (field for _, file in self._files for field in file.fields)

    def in_strings(self, pattern: str) -> re.Match[str] | None:
        """Returns the first match within a string literal, which has its quotes."""
        strings = (string for _, file in self._files for string in file.strings)
        return next(filter(None, map(re.compile(pattern).search, strings)), None)

    def string(self, expression: str, home: Package, hops: int = 3) -> str:
        """Returns the value of a literal, a constant as `home` names it, or their sum. It is empty if not known."""
        if re.fullmatch(r'"(\\.|[^"\\])*"|`[^`]*`', expression):
            return expression[1:-1]
        if "+" in (terms := re.findall(r'"(?:\\.|[^"\\])*"|`[^`]*`|[^\s"`+]+|\+', expression)):
            values = [self.string(each, home, hops) for each in terms if each != "+"]
            return "".join(values) if all(values) else ""
        qualifier, _, name = expression.rpartition(".")
        imported = [each for each in self.packages if each.import_path in home.imports]
        homes = sorted(imported, key=lambda each: each.name != qualifier) if qualifier else [home]
        for each in homes if hops else []:
            if value := each.constants.get(name):
                return self.string(value, each, hops - 1)
        return ""

    @cached_property
    def flags(self) -> list[Flag]:
        """Returns the flags of flag, pflag and urfave/cli that take text or a number."""
        declared = self.calls(rf"\.{_FLAG_TYPE}P?")
        declared += [(home, words[1:]) for home, words in self.calls(rf"\.{_FLAG_TYPE}VarP?")]
        flags = [
            Flag(
                self.string(words[0], home),
                variables=self._variables_in(re.findall(r"\(\s*([^,()]+)", words[-2]), home),
                default=words[-2],
                help=self.string(words[-1], home),
            )
            for home, words in declared
            if words[2:]
        ]
        for home, file in self._files:
            for fields in file.composites(rf"(\w+\.)?({_FLAG_TYPE}|Path|Float64)Flag"):
                name, usage = (self.string(fields.get(each, ""), home) for each in ("Name", "Usage"))
                variables = tuple(re.findall(f'"({_VARIABLE})"', " ".join(fields.values())))
                flags.append(Flag(name, fields.get("Required") == "true", variables, fields.get("Value", ""), usage))
        return list({each.name: each for each in flags if re.fullmatch(r"[A-Za-z][\w.-]+", each.name)}.values())

    def flag(self, pattern: str) -> Flag | None:
        return next((each for each in self.flags if re.fullmatch(pattern, each.name, re.IGNORECASE)), None)

    def _variables_in(self, expressions: Iterable[str], home: Package) -> tuple[str, ...]:
        values = (self.string(each, home) for each in expressions)
        return tuple(each for each in values if re.fullmatch(_VARIABLE, each))

    @cached_property
    def _reads(self) -> list[tuple[str, str, list[str]]]:
        """Returns the variable, the function and the further arguments of each call that reads one."""
        calls = ((home, call) for home, file in self._files for call in file.calls if call.arguments)
        return [
            (name, call.function, call.arguments[1:])
            for home, call in calls
            if re.search(f"(?:{_LIKE_GETENV})$", call.function)
            for name in self._variables_in(call.arguments[:1], home)
            if self._reads_the_environment(call.function.rpartition(".")[2])
        ]

    def _reads_the_environment(self, function: str, hops: int = 3) -> bool:
        """A function of the module's own may only be named like Getenv, as one that edits a machine's kube-env is."""
        bodies = [
            file.functions[function] for _, file in self._files if function in file.text and function in file.functions
        ]
        if not bodies:
            return not re.match("(?i)(un)?set|add|append", function)
        inner = {each for body in bodies for each in re.findall(rf"(\w*(?:{_LIKE_GETENV}))\(", body)}
        if inner & {"Getenv", "LookupEnv"}:
            return True
        return bool(hops) and any(self._reads_the_environment(each, hops - 1) for each in inner - {function})

    @cached_property
    def variables(self) -> list[str]:
        """Returns the environment variables that it reads by name."""
        return sorted({name for name, *_ in self._reads} | {name for flag in self.flags for name in flag.variables})

    def names(self, variable: str) -> bool:
        """Returns whether a string or a struct tag has the variable's name, as any way of reading it needs."""
        return any(f'"{variable}"' in file.text or f'"{variable},' in file.text for _, file in self._files)

    def has_default(self, variable: str) -> bool:
        given = (rest[0] for name, _, rest in self._reads if name == variable and rest)
        flags = (flag for flag in self.flags if variable in flag.variables)
        return any(each not in _NOTHING for each in given) or any(flag.has_default for flag in flags)

    @cached_property
    def required_variables(self) -> list[str]:
        """Returns those that it reads through a function such as mustGetEnv, or that an error calls required."""
        must = re.compile(r"(?i:(require|must)\w*env\w*|env\w*(required|ordie))$")
        names = {name for name, function, _ in self._reads if must.search(function)}
        names |= {name for flag in self.flags if flag.required for name in flag.variables[:1]}
        for home, arguments in self.calls(_COMPLAINS):
            if arguments and _IS_REQUIRED.search(arguments[0]) and not _ONLY_SOMETIMES.search(arguments[0]):
                named = {*re.findall(_VARIABLE, arguments[0]), *self._variables_in(arguments[1:], home)}
                names |= named if len(named) == 1 else set()
        return [name for name in self.variables if name in names and not self.has_default(name)]


def is_built(name: str, file: GoFile) -> bool:
    """Returns whether `go build` with no tags takes the file, on Linux."""
    if name.startswith(("_", ".")) or re.search(r"_(test|windows|darwin|freebsd)(_[a-z0-9]+)?\.go$", name):
        return False
    if "//go:build" not in file.text or not file.build_constraint:  # The first test spares most files a parse.
        return True
    bits = re.sub(r"[\w.]+", lambda tag: "1" if _TAGS.fullmatch(tag[0]) else "0", file.build_constraint)
    bits = f"({''.join(bits.split())})"
    groups = 1
    while groups:
        bits, groups = re.subn(r"\(([^()]*)\)", lambda group: _truth(group[1]), bits)
    return bits == "1"


def _truth(bits: str) -> str:
    return str(int(any(all(term in ("1", "!0") for term in each.split("&&")) for each in bits.split("||"))))
