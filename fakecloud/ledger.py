"""Containers belong to the engine, so they would outlive us. Each is written down before it is made.

A run holds a lock on its own page. A watcher waits for that lock, which the kernel frees however the run ends, and then
removes what the page still lists. If the watcher is killed too, the next run clears every page that nobody holds.
"""

import fcntl
import json
import os
import secrets
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from fakecloud.process import python_environment


class Ledger:
    def __init__(self, folder: Path, engine: str) -> None:
        """`engine` is a value for DOCKER_HOST."""
        folder.mkdir(parents=True, exist_ok=True)
        for page in folder.glob("*.page"):
            _clear(page, wait=False)
        self._engine = engine
        self._path = folder / f"{secrets.token_hex(8)}.new"
        self._page = self._path.open("x")
        fcntl.flock(self._page, fcntl.LOCK_EX)
        self._path = self._path.rename(self._path.with_suffix(".page"))  # Only now may another run find it.
        self._watcher = subprocess.Popen(
            [sys.executable, "-m", __name__, str(self._path)],
            env=python_environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def new_name(self) -> str:
        name = f"provider-conformance-{secrets.token_hex(8)}"
        print(json.dumps([self._engine, name]), file=self._page, flush=True)
        return name

    def close(self) -> None:
        self._watcher.kill()
        self._watcher.wait()
        self._page.close()
        _clear(self._path, wait=True)


def _clear(path: Path, *, wait: bool) -> None:
    """A page stays if its run is alive, or its engine cannot be reached now."""
    from docker.errors import DockerException

    with suppress(OSError, DockerException), path.open() as page:
        fcntl.flock(page, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        _remove_listed(page)
        path.unlink()


def _remove_listed(page: TextIO) -> None:
    from docker import APIClient
    from docker.errors import NotFound

    # A line that was cut short was never acted on.
    entries = [json.loads(line) for line in page if line.endswith("\n")]
    for engine in {engine for engine, _ in entries}:
        with APIClient(engine) as client:
            for _, name in entries:
                with suppress(NotFound):
                    client.remove_container(name, force=True, v=True)


if __name__ == "__main__":
    os.chdir("/")
    _clear(Path(sys.argv[1]), wait=True)
