"""What `init` will write, and how sure it is of each part."""

import json
import os
import re
import textwrap
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

import jinja2
import yaml

from conformance import __version__
from conformance.core.errors import SetupError, did_you_mean
from conformance.core.text import printable, some
from conformance.starter.gomod import GoMod, last_element
from conformance.starter.gosource import Code, Package
from conformance.starter.roles import role_files
from conformance.starter.source_tree import SourceTree
from conformance.starter.workloads import Container, container_of
from conformance.target.marks import GUESSED, OPEN, TODO
from fakecloud.data import fixture

__all__ = ["TODO", "Basis", "Draft", "Note", "Wishes", "render", "toml"]

_BIN = "bin/conformance"


class Basis(StrEnum):
    FOUND = "found"
    GUESSED = "guessed"
    ADVICE = "note"
    MISSING = TODO


@dataclass(frozen=True)
class Note:
    basis: Basis
    subject: str
    """A key of the target file, or else a word."""
    text: str


@dataclass(frozen=True)
class Wishes:
    main: Path | None = None
    bridge: bool = False
    cloud_control: bool = False
    hardware: tuple[str, ...] = ()


class _Dumper(yaml.SafeDumper):
    """Keeps the lines of a script as lines."""

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


class Draft:
    def __init__(self, suite: str, tree: SourceTree, target: Path, wishes: Wishes) -> None:
        self.suite = suite
        self.tree = tree
        self.target = target
        self.wishes = wishes
        self.notes: list[Note] = []
        self.values: dict[str, Any] = {}
        self.flags: list[str] = []
        """The cloud asks for these flags."""
        self.env: dict[str, str] = {}
        self.reasons: dict[str, list[str]] = defaultdict(list)
        """These become comments above the key or the variable."""
        self.offered_env: dict[str, str] = {}
        """These variables are written as comments."""
        self.companions: dict[Path, str] = {}
        self.usual_main: Path | None = None
        """The target that exists builds this, so of several main packages that suit, it is the one."""
        self.container: Container | None = None
        """The project's chart or manifests run the program in this."""
        self.provided = ["KUBECONFIG"]
        """These patterns match the variables that a run or its cloud sets, which the target must not override."""
        self._written: set[str] = set()
        if tree.module:
            self.found("module", tree.module.path)

    def found(self, key: str, text: str, value: Any = None) -> None:
        self._note(Basis.FOUND, key, text, value)

    def guessed(self, key: str, text: str, value: Any = None) -> None:
        self._note(Basis.GUESSED, key, text, value)

    def missing(self, key: str, text: str, value: Any = None) -> None:
        self._note(Basis.MISSING, key, text, value)

    def advise(self, key: str, text: str) -> None:
        """Tells of something that sets no value, and may need nothing done."""
        self._note(Basis.ADVICE, key, text, None)

    def _note(self, basis: Basis, key: str, text: str, value: Any) -> None:
        self.notes.append(Note(basis, key, printable(" ".join(text.split()))))
        if value is not None:
            self.values[key] = value

    def extend(self, key: str, value: Any) -> None:
        """A list or a table is added to the one that the key has. Any other value replaces it."""
        old = self.values.get(key)
        if isinstance(old, list):
            value = [*old, *(each for each in value if each not in old)]
        self.values[key] = old | value if isinstance(old, dict) else value

    def sets(self, variable: str) -> bool:
        return variable in self.env or any(re.fullmatch(each, variable) for each in self.provided)

    @property
    def has_a_fake(self) -> bool:
        return "cloud.tier" in self.values

    def find_container(self, main: Package | None, sign: str) -> None:
        if main:
            name = last_element(main.import_path)
            self.container = container_of(self.tree, self.tree.reach(main), name, sign)

    def require_module(self) -> GoMod:
        if self.tree.module:
            return self.tree.module
        below = some(map(self.tree.name_of, self.tree.nested_modules))
        raise SetupError(
            f"there is no go.mod in {self.tree.root} or above it",
            hint="The target file belongs in your Go module, so run init there"
            + (f": {below}." if below else f". For another language, write the file as docs/{self.suite}.md shows."),
        )

    def choose_main(self, key: str, suits: Callable[[Code], object], usual: str, does: str) -> Package | None:
        """`does` says what such a package does, after "a main package that"."""
        tree = self.tree
        asked = self.wishes.main
        if asked:
            mains = {each.folder: each for each in tree.packages.values() if each.name == "main"}
            if asked not in mains:
                names = [os.path.relpath(each) for each in mains]
                hint = did_you_mean(os.path.relpath(asked), names) + f"The module has {some(names, 8) or 'none'}."
                raise SetupError(f"{os.path.relpath(asked)} (--main) is not the folder of a main package", hint=hint)
            self.found(key, f"{self.package(asked)}, as you asked")
            return mains[asked]
        suited = tree.mains(suits, usual)
        best, *others = [each for each in suited if each.folder == self.usual_main] or suited or (None,)
        if best and others:
            names = [self.package(each.folder) for each in others if each]
            self.guessed(key, f"{self.package(best.folder)} {does}. So does {some(names)}: choose with --main")
        elif best:
            self.found(key, f"{self.package(best.folder)} {does}")
        else:
            nested = some(map(tree.name_of, tree.nested_modules))
            elsewhere = f", or run init in {nested}" if nested else ""
            self.missing(key, f"no main package {does}. Name yours{elsewhere}")
        return best

    def code_of(self, main: Package | None) -> Code:
        return self.tree.reach(main) if main else Code(self.tree.packages.values())

    def path(self, path: Path) -> str:
        """Returns the path as the target file names it."""
        name = Path(os.path.relpath(path, self.target.parent)).as_posix()
        return f"./{name}" if name.startswith("~") else name

    def package(self, folder: Path) -> str:
        name = self.path(folder)
        return name if name.partition("/")[0] in (".", "..") else f"./{name}"

    def build(self, *folders: Path) -> list[str]:
        return ["go", "build", "-o", f"{_BIN}/", *map(self.package, folders)]

    def binary(self, folder: Path) -> str:
        return f"{_BIN}/{last_element(self.tree.import_path(folder))}"

    def start(self, main: Package | None, *flags: str) -> None:
        """Sets `build` and `command`."""
        if main:
            self.values["build"] = self.build(main.folder)
        self.values["command"] = [self.binary(main.folder) if main else f"./{TODO}", *flags]

    @property
    def home(self) -> Path:
        """The files that go with this target are put here.

        Go among them must be in the module, under a path it can import.
        """
        root = self.tree.root
        name = re.sub(r"[^A-Za-z0-9]+", "-", self.target.stem).strip("-") or "conformance"
        for home in (root / "test" / name, root / "hack" / name):
            if not any(at.is_file() for each in (home.parent, home) for at in (each, each / "go.mod")):
                return home
        return root / name

    def add(self, name: str, text: str) -> str:
        """Returns how the target file names it."""
        self.companions[self.home / name] = text
        return self.path(self.home / name)

    def add_yaml(self, name: str, comment: str, body: object) -> str:
        return self.add(name, f"# {comment}\n{yaml.dump(body, Dumper=_Dumper, sort_keys=False, allow_unicode=True)}")

    def files(self) -> dict[Path, str]:
        self._written = set()
        text = render(
            f"{self.suite}.toml",
            draft=self,
            module=self.tree.module,
            name=self.tree.module.name if self.tree.module else printable(self.tree.root.name),
            release=".".join(__version__.split(".")[:2]),  # A patch release adds no check.
            home=self.path(self.home),
            roles=[self.path(each) for each in role_files(self.tree, self.suite)],
            setting=self._setting,
            rest=self._rest,
            unsure=self._unsure,
        )
        return {self.target: text, **self.companions}

    def _unsure(self, subject: str) -> str:
        """Returns the comments that are particular to this tree."""
        unsure = [each for each in self.notes if each.subject == subject and each.basis is not Basis.FOUND]
        labels = {Basis.GUESSED: GUESSED, Basis.ADVICE: "Note:", Basis.MISSING: OPEN}
        sentences = [*self.reasons[subject], *(f"{labels[each.basis]} {each.text}" for each in unsure)]
        return "".join(_comment(f"{each}.") for each in sentences)

    def _rest(self, table: str = "") -> str:
        """Returns the table's keys that have a value, and for which the template has no line."""
        keys = [key for key in self.values if key.rpartition(".")[0] == table and key not in self._written]
        return "".join(self._setting(key, "") for key in keys)

    def _setting(self, key: str, meaning: str, example: Any = None) -> str:
        """Returns the key's lines with its value, or else with the example as a comment, or else nothing."""
        self._written.add(key)
        value = self.values.get(key, example)
        name = key.rpartition(".")[2]
        if value is None:
            return ""
        return f"{_comment(meaning)}{self._unsure(key)}{'' if key in self.values else '#'}{name} = {toml(value)}\n"


def render(template: str, **values: Any) -> str:
    loader = jinja2.FileSystemLoader(fixture("starter"))
    jinja = jinja2.Environment(
        loader=loader, undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    jinja.filters["toml"] = toml
    return jinja.get_template(f"{template}.j2").render(values)


def toml(value: Any) -> str:
    """Writes one line, so that one # turns it off. TOML has no null, so those are left out."""
    if isinstance(value, dict):
        keys = {key: key if re.fullmatch(r"[\w-]+", str(key), re.ASCII) else toml(str(key)) for key in value}
        pairs = ", ".join(f"{keys[key]} = {toml(each)}" for key, each in value.items() if each is not None)
        return f"{{ {pairs} }}" if pairs else "{}"
    if isinstance(value, list):
        return f"[{', '.join(toml(each) for each in value if each is not None)}]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _comment(text: str) -> str:
    return "".join(f"# {line}\n" for line in textwrap.wrap(text, 116, break_long_words=False, break_on_hyphens=False))
