"""Finds the container in which a project's Helm chart or manifests run its program."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from conformance.starter.gosource import Code
from conformance.starter.source_tree import SourceTree, dig, is_aside, text_of
from conformance.starter.templates import UNKNOWN, Chart
from fakecloud.cluster.api import Object

_KINDS = ("DaemonSet", "Deployment", "StatefulSet")
_IS_A_WORKLOAD = re.compile(rf"(?m)^kind: *[\"']?({'|'.join(_KINDS)}|\{{\{{)")
_FOR_TESTS = re.compile(r"(^|/)(tests?|e2e|hack)/")
_YAML = (".yaml", ".yml")


@dataclass(frozen=True)
class Container:
    file: str
    """The chart's template or the manifest, from the root of the tree."""
    from_a_chart: bool
    spec: Object
    pod: Object

    @property
    def words(self) -> list[str]:
        """Returns its command and arguments. A shell's script is split into words too."""
        given = (each for key in ("command", "args") for each in _list(self.spec.get(key)))
        return [word for each in given for word in str(each).split()]

    @property
    def flags(self) -> dict[str, str]:
        """Maps each flag's name to its value, which is "true" for a flag that stands alone."""
        flags = {}
        for word, following in zip(self.words, [*self.words[1:], "-"], strict=False):
            if flag := re.fullmatch(r"--?([A-Za-z][\w.-]*)(?:=(.*))?", word):
                apart = "true" if following.startswith("-") else following
                flags[flag[1]] = (apart if flag[2] is None else flag[2]).strip("\"'")
        return flags

    @property
    def env(self) -> dict[str, Object]:
        entries = (each for each in _list(self.spec.get("env")) if isinstance(dig(each, "name"), str))
        return {each["name"]: each for each in entries if re.fullmatch(r"[A-Z][A-Z0-9_]*", each["name"])}

    @property
    def secrets(self) -> list[str]:
        """Returns the Secrets from which it takes all of their keys as variables."""
        given = (dig(each, "secretRef") for each in _list(self.spec.get("envFrom")))
        return [str(each.get("name")) for each in given if isinstance(each, dict) and not each.get("optional")]

    @property
    def volumes(self) -> dict[str, Object]:
        """The keys are the paths at which it sees them."""
        named = {str(dig(each, "name")): each for each in _list(self.pod.get("volumes")) if isinstance(each, dict)}
        mounts = ((dig(each, "mountPath"), str(dig(each, "name"))) for each in _list(self.spec.get("volumeMounts")))
        return {str(PurePosixPath(at)): named[name] for at, name in mounts if _is_a_path(at) and name in named}

    @property
    def host_paths(self) -> dict[str, str]:
        """Maps the path at which it sees a folder of its node to that folder."""
        paths = {at: dig(volume, "hostPath", "path") for at, volume in self.volumes.items()}
        return {at: str(PurePosixPath(path)) for at, path in paths.items() if _is_a_path(path)}

    def on_the_host(self, path: str) -> str:
        """Returns where its node has this path of the container's, or nothing."""
        above = (at for at in sorted(self.host_paths, key=len, reverse=True) if PurePosixPath(path).is_relative_to(at))
        at = next(above, "")
        return at and str(self.host_paths[at] / PurePosixPath(path).relative_to(at))


def container_of(tree: SourceTree, code: Code, binary: str, sign: str) -> Container | None:
    """Returns the one that runs this binary, or else one whose image has no command given and that shows the sign.

    `sign` is a pattern that the settings of this suite's programs show, and those of a project's others seldom do.
    """

    def rank(container: Container) -> tuple[Any, ...]:
        read = sum(map(code.names, container.env))
        where = is_aside(container.file), not container.from_a_chart
        return not _runs(container, binary), *where, -read, len(container.file)

    def suits(container: Container) -> bool:
        runs_another = any(_runs(container, other) for other in others)
        return _runs(container, binary) or (bool(re.search(sign, str(container.spec))) and not runs_another)

    others = {each.folder.name for each in tree.packages.values() if each.name == "main"} - {binary}
    return min(filter(suits, _containers(tree)), key=rank, default=None)


def _runs(container: Container, binary: str) -> bool:
    """With no command, the image's name is all that shows what it runs."""
    words = container.words if container.spec.get("command") else [str(container.spec.get("image")), *container.words]
    return any(re.split("[:@]", word.rpartition("/")[2])[0] == binary for word in words)


def _containers(tree: SourceTree) -> Iterator[Container]:
    charts = {file.parent for file in tree.files if file.name == "Chart.yaml"}
    for file, text in tree.texts("containers:", _YAML):
        if not _IS_A_WORKLOAD.search(text) or _FOR_TESTS.search(tree.name_of(file)):
            continue
        home = next((each for each in file.parents if each in charts and file.is_relative_to(each / "templates")), None)
        for workload in _documents(_chart(home).render(text) if home else text):
            pod = dig(workload, "spec", "template", "spec")
            for spec in _list(dig(pod, "containers")) if dig(workload, "kind") in _KINDS else ():
                if isinstance(spec, dict):
                    yield Container(tree.name_of(file), bool(home), spec, pod)


def _chart(folder: Path) -> Chart:
    values: Any = next(_documents(text_of(folder / "values.yaml")), {})
    return Chart(folder.name, values, "".join(map(text_of, sorted(folder.glob("templates/*.tpl")))))


def _documents(text: str) -> Iterator[Any]:
    """One that does not parse is passed over, and so is a line that is nothing but an unknown value."""
    for document in re.split(r"(?m)^---.*", re.sub(rf"(?m)^\s*{UNKNOWN}\s*$", "", text)):
        with suppress(yaml.YAMLError, ValueError, RecursionError):
            if body := yaml.safe_load(document):
                yield body


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _is_a_path(value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"/[\w./-]*", value)) and UNKNOWN not in value
