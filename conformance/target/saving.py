"""Writes an edited target file back as its author saved it."""

import codecs
import os
import shutil
from contextlib import suppress
from pathlib import Path

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be", b"": "utf-8"}


def save(target: Path, text: str) -> None:
    """Keeps its encoding, line endings and mode, and any link to it. On OSError, it is as it was."""
    path = target.resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        saved = path.read_bytes()
        mark, encoding = next(pair for pair in _MARKS.items() if saved.startswith(pair[0]))
        newline = "\r\n" if "\r\n".encode(encoding) in saved else "\n"
        path.open("ab").close()  # A rename would get round a file that is read-only.
        draft.write_bytes(mark + text.replace("\n", newline).encode(encoding))
        shutil.copymode(path, draft)
        draft.replace(path)
    except OSError:
        with suppress(OSError):
            draft.unlink()
        raise
