"""The author's tree: its Go packages, and the Kubernetes objects in its samples."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from conformance.core.errors import SetupError
from conformance.program.gosyntax import GoFile
from conformance.starter.gomod import GoMod
from conformance.starter.gosource import Code, Package, is_built
from conformance.target.files import read_documents, read_text
from fakecloud.cluster.api import Object

_NOT_THEIRS = ("vendor", "testdata", "node_modules", "third_party", "conformance-out")
_ASIDE = re.compile(r"(^|/)(hack|tools?|tests?|e2e|examples?|demo|scripts|docs?|fake|mock)s?(/|$)")
_MOST_FILES = 200_000
_LARGEST_FILE = 4 << 20
_MANIFESTS = (".yaml", ".yml", ".json")


@dataclass(frozen=True)
class Sample:
    file: Path
    body: Object
    alone: bool
    """Whether the file holds nothing else, and so can be named as it is."""


class SourceTree:
    """A file that cannot be read or parsed, such as a Helm template, is passed over."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.module = GoMod.read(root / "go.mod") if (root / "go.mod").is_file() else None
        self._by_kind: dict[str, list[Sample]] = {}

    @classmethod
    def around(cls, folder: Path) -> "SourceTree":
        """Returns the tree of the module that holds the folder, or else of the folder itself."""
        return cls(next((each for each in (folder, *folder.parents) if (each / "go.mod").is_file()), folder))

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    @cached_property
    def files(self) -> list[Path]:
        return list(islice(self._walk(), _MOST_FILES))

    def _walk(self) -> Iterator[Path]:
        for folder, folders, names in os.walk(self.root):
            folders[:] = sorted(each for each in folders if _can_be_named(each) and each not in _NOT_THEIRS)
            yield from (Path(folder, each) for each in sorted(names) if _can_be_named(each))

    @cached_property
    def nested_modules(self) -> list[Path]:
        return [each.parent for each in self.files if each.name == "go.mod" and each.parent != self.root]

    @cached_property
    def packages(self) -> dict[str, Package]:
        """The keys are import paths."""
        if not self.module:
            return {}
        others = [each for each in self.nested_modules if not self._is_built_in(each)]
        sources: dict[Path, dict[str, GoFile]] = {}
        for file in (each for each in self.files if each.suffix == ".go" and not each.name.endswith("_test.go")):
            if not any(map(file.is_relative_to, others)) and is_built(file.name, go := GoFile(text_of(file))):
                sources.setdefault(file.parent, {})[file.name] = go
        return {self.import_path(at): Package(at, self.import_path(at), files) for at, files in sources.items()}

    def _is_built_in(self, nested: Path) -> bool:
        """Returns whether go.mod replaces that module by this folder, so that a build takes its code from here."""
        assert self.module
        return self.module.forks.get(self.import_path(nested), "").rstrip("/") == f"./{self.name_of(nested)}"

    def import_path(self, folder: Path) -> str:
        assert self.module
        return "/".join([self.module.path, *folder.relative_to(self.root).parts])

    def reach(self, package: Package) -> Code:
        """Returns the package and those of the module's own packages that it leads to, nearest first."""
        found = [package]
        for each in found:
            found += [own for path in sorted(each.imports) if (own := self.packages.get(path)) and own not in found]
        return Code(found)

    def mains(self, suits: Callable[[Code], object], usual: str) -> list[Package]:
        """Returns those whose code suits, the likeliest first.

        `usual` matches what such a folder tends to be called.
        """

        def rank(main: Package) -> tuple[bool, bool, bool, int]:
            name = self.name_of(main.folder)
            return is_aside(name), not re.search(usual, main.folder.name), "cmd/" not in name, len(name)

        mains = [each for each in self.packages.values() if each.name == "main"]
        theirs = [each for each in mains if not _serves_the_bridge(self.reach(each))]
        return sorted((each for each in theirs if suits(self.reach(each))), key=rank)

    def texts(
        self, needle: str, suffixes: tuple[str, ...] = _MANIFESTS, folder: Path | None = None
    ) -> Iterator[tuple[Path, str]]:
        """Yields the files that have the needle."""
        files = (each for each in self.files if each.suffix.lower() in suffixes and folder in (None, each.parent))
        texts = ((each, text_of(each)) for each in files)
        return ((file, text) for file, text in texts if needle in text)

    def samples(self, needle: str) -> Iterator[Sample]:
        """Yields the objects in those files."""
        for file, _ in self.texts(needle):
            try:
                documents = read_documents(file, "a sample")
            except (SetupError, RecursionError):
                continue
            yield from (Sample(file, each, len(documents) == 1) for each in documents)

    def of_kind(self, kind: str) -> list[Sample]:
        if kind not in self._by_kind:
            self._by_kind[kind] = [each for each in self.samples(kind) if each.body.get("kind") == kind]
        return self._by_kind[kind]


def is_aside(name: str) -> bool:
    """Returns whether the path leads through a folder of tools, tests or examples."""
    return bool(_ASIDE.search(name))


def dig(value: Any, *path: str) -> Any:
    """Returns None where the path ends early, since a sample may have any shape."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def within(value: Any) -> Iterator[Any]:
    """Yields the value and all that it holds."""
    yield value
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from within(each)


def _serves_the_bridge(code: Code) -> bool:
    return code.mentions("conformancebridge") or bool(code.imports("provider-conformance/.*|.*/conformancebridge"))


def _can_be_named(name: str) -> bool:
    """In a target file, braces would be a placeholder."""
    return name.isprintable() and not name.startswith((".", "_")) and "{" not in name


def text_of(file: Path) -> str:
    """Returns nothing for a file that cannot be read, or is too large to be anyone's writing."""
    try:
        return read_text(file, hint="") if file.is_file() and file.stat().st_size <= _LARGEST_FILE else ""
    except (SetupError, OSError):
        return ""
