"""A private folder that goes when we do, even when we are killed with SIGKILL."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from fakecloud.errors import FakeCloudError


class Scratch:
    def __init__(self) -> None:
        try:
            self.path = Path(tempfile.mkdtemp(prefix="conformance-cloud-")).absolute()
        except OSError as error:
            hint = "Set TMPDIR to a folder that you can write to."
            raise FakeCloudError(f"could not make a scratch folder: {error.strerror}", hint=hint) from error
        self._janitor = subprocess.Popen(
            [sys.executable, "-I", "-S", str(Path(__file__).with_name("_janitor.py")), str(self.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def take_along(self, file: Path) -> None:
        """A file elsewhere that refers to this folder. It stays if someone else has written it since."""
        assert self._janitor.stdin
        self._janitor.stdin.write(json.dumps(str(file.absolute())).encode() + b"\n")
        self._janitor.stdin.flush()

    def close(self) -> None:
        self._janitor.communicate()
