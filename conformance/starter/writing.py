"""Creates all of some files, or none. The target is the only file that is ever written again."""

import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from conformance.core.errors import SetupError
from conformance.core.text import some
from conformance.target.saving import save

_INSTEAD = "Write another target with -c OTHER.toml, or see what init would write with --print."


def refuse_existing(*paths: Path) -> None:
    if taken := [os.path.relpath(each) for each in paths if os.path.lexists(each)]:
        verb = "exists" if len(taken) == 1 else "exist"
        raise SetupError(f"{some(taken)} already {verb}, and init overwrites nothing", hint=_INSTEAD)


def create_all(files: Mapping[Path, str], then: Callable[[], None] = lambda: None) -> list[Path]:
    """Returns those that it made. One that already has the very same text is left as it is.

    If `then` raises, they are removed again.
    """
    new = {path: text.encode() for path, text in files.items() if not _holds(path, text.encode())}
    refuse_existing(*new)
    packages = {path.parent for path in new if path.suffix == ".go"}
    if strangers := sorted(each for folder in packages for each in folder.glob("*.go") if each not in files):
        raise SetupError(f"{os.path.relpath(strangers[0])} would share a package with the new Go", hint=_INSTEAD)
    with ExitStack() as undo:
        for path, data in new.items():
            try:
                _create(path, data, undo)
            except OSError as error:
                raise SetupError(
                    f"cannot write {os.path.relpath(path)}: {error.strerror}",
                    hint=f"Nothing was written. Check {os.path.relpath(error.filename or path)}, or use --print.",
                ) from error
        then()
        undo.pop_all()
    return list(new)


def rewrite(target: Path, text: str) -> None:
    try:
        save(target, text)
    except OSError as error:
        hint = "Nothing was written. Make it writable, or see what init would write with --print."
        raise SetupError(f"cannot write {os.path.relpath(target)}: {error.strerror}", hint=hint) from error


def _create(path: Path, data: bytes, undo: ExitStack) -> None:
    for folder in reversed([each for each in path.parents if not each.is_dir()]):
        folder.mkdir()
        undo.callback(_remove, folder)
    with path.open("xb") as file:
        undo.callback(_remove, path)
        file.write(data)


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.rmdir() if path.is_dir() else path.unlink()


def _holds(path: Path, data: bytes) -> bool:
    try:
        return path.is_file() and path.read_bytes() == data
    except OSError:
        return False
