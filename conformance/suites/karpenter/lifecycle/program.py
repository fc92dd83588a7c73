"""Gets the release binary: from `main`, as `binary` names it, or out of an image."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from conformance.core.errors import SetupError
from conformance.program.build import build, require_program
from conformance.program.overlay import GoProgram
from conformance.program.program import Program
from conformance.suites.karpenter.target import KarpenterTable
from conformance.target.placeholders import Placeholders
from conformance.target.target import Target


class Controller(Program):
    """It has no socket of ours, so the world learns from the cluster that it is up."""

    def start(self) -> None:
        self._launch(self.command)


def release_command(target: Target, folder: Path, say: Callable[[str], None]) -> list[str]:
    table = target.table(KarpenterTable)
    placeholders = Placeholders(target.folder)
    binary = folder / "release"
    if table.binary:
        require_program(placeholders.command(table.binary[:1])[0], None, "karpenter.binary")
        return list(table.binary)
    if table.image:
        say(f"taking the controller out of the image {(image := placeholders.fill(table.image))}")
        return _out_of_image(image, binary)
    assert table.main
    say(f"building {table.main} unmodified")
    package = GoProgram(target.folder, placeholders.fill(table.main), "karpenter.main").root["ImportPath"]
    build(["go", "build", "-o", str(binary), package], target.folder, folder / "build.log", "karpenter.main")
    return [str(binary)]


def _out_of_image(image: str, binary: Path) -> list[str]:
    """It then runs as any binary does, so the run stays isolated."""
    if not find_spec("testcontainers"):
        hint = "Install provider-conformance with its `image` extra, as in: pipx install --force '.[image]'"
        raise SetupError("karpenter.image needs testcontainers, which is not installed", hint=hint)
    from fakecloud.host.container import copy_entry_point

    return [str(binary), *copy_entry_point(image, binary)]
