"""Runs an image as Process runs a command: on this machine's network, with its output in a log."""

import io
import os
import posixpath
import signal
import sys
import tarfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from docker.errors import APIError, DockerException, ImageNotFound, NotFound
from docker.types import LogConfig, Mount
from testcontainers.core.config import testcontainers_config
from testcontainers.core.docker_client import DockerClient, get_docker_host

from fakecloud.errors import FakeCloudError
from fakecloud.host import logfile, process
from fakecloud.host._supervisor import trim
from fakecloud.host.disk import require_room
from fakecloud.host.ledger import CONTAINER, Entry, clear_abandoned, ledger, new_name

_DEFAULT_ENGINE = "unix:///var/run/docker.sock"
_WITHOUT = "Or name the binary in `command`, which needs no Docker. For Karpenter, that key is `binary`."
_KILLED = 128
MOST_TASKS = 4000
"""The engine counts threads too."""


@contextmanager
def _asking(what: str, hint: str) -> Iterator[None]:
    try:
        yield
    except (DockerException, OSError) as error:
        said = error.explanation if isinstance(error, APIError) else None
        raise FakeCloudError(f"could not {what}", detail=str(said or error), hint=hint) from error


def _engine() -> str:
    address = get_docker_host() or _DEFAULT_ENGINE
    if sys.platform != "linux" or not address.startswith("unix://"):
        raise FakeCloudError(
            f"the Docker engine at {address} does not run on this kernel, so sockets in a container cannot be reached",
            hint=f"Run on the Linux machine that has the engine. {_WITHOUT}",
        )
    return address


def fetch_image(name: str) -> str:
    """Returns its sha256. It is pulled only if the engine lacks it."""
    with _asking(f"reach the Docker engine at {_engine()}", f"Start it, or set DOCKER_HOST. {_WITHOUT}"):
        client = DockerClient().client
    name = testcontainers_config.hub_image_name_prefix + name
    try:
        with _asking(f"find or pull the image {name}", "Check its name, or build it first with `build`."):
            try:
                image = client.images.get(name)
            except ImageNotFound:
                image = client.images.pull(name)
    finally:
        client.close()
    return str(image.id).removeprefix("sha256:")


def copy_entry_point(name: str, copy: Path) -> list[str]:
    """Copies the program that the image starts, and returns the arguments that it gets. Nothing is run."""
    image = fetch_image(name)
    entry = Entry(CONTAINER, new_name(), _engine())
    with _asking(f"read the image {name}", "Check the engine."), ExitStack() as stack:
        client = stack.enter_context(closing(DockerClient().client))
        config = client.images.get(image).attrs["Config"]
        if not (words := [*(config.get("Entrypoint") or []), *(config.get("Cmd") or [])]):
            raise FakeCloudError(f"the image {name} has no entry point", hint="Name the program itself instead.")
        stack.callback(ledger.remove, entry)
        ledger.add(entry)
        container = client.containers.create(image, name=entry.name)
        variables = dict(each.split("=", 1) for each in config.get("Env") or [])
        folders = [config.get("WorkingDir") or "/"] if "/" in words[0] else variables.get("PATH", "").split(":")
        for folder in folders:
            with suppress(NotFound):
                copy.write_bytes(_file_in(container, posixpath.join(folder, words[0])))
                copy.chmod(0o700)
                return words[1:]
    raise FakeCloudError(f"the image {name} has no {words[0]}, which is its entry point", hint="Rebuild the image.")


def _file_in(container: Any, path: str) -> bytes:
    chunks, about = container.get_archive(path)
    content = io.BytesIO(b"".join(chunks))
    if about["linkTarget"]:  # The engine has followed every link on the way.
        return _file_in(container, about["linkTarget"])
    with tarfile.open(fileobj=content) as archive:
        file = archive.extractfile(archive.getmembers()[0])
        if file is None:
            raise NotFound(f"{path} is a folder")
        return file.read()


class Container:
    """It runs as our user, so that we can dial its sockets and remove its files."""

    pid = None

    def __init__(
        self, image: str, command: Sequence[str], *, env: Mapping[str, str], mounts: Mapping[Path, Path], log: Path
    ) -> None:
        """A `command` replaces the image's entry point and arguments, as in a pod."""
        self._log = log
        log.touch()
        self._log_start = logfile.end_of(log)
        self._entry = Entry(CONTAINER, new_name(), _engine())
        clear_abandoned(CONTAINER)
        self._code: int | None = None
        self._lost = ""
        hint = "The engine must see this machine's files, and the image needs an entry point, or else `command`."
        with _asking(f"start a container of {image}", hint), ExitStack() as unless_started:
            unless_started.callback(ledger.remove, self._entry)
            ledger.add(self._entry)
            self._client = DockerClient()
            unless_started.callback(self._client.client.close)
            self._container = self._client.create(
                testcontainers_config.hub_image_name_prefix + image,
                environment=dict(env),
                name=self._entry.name,
                network="host",
                user=f"{os.geteuid()}:{os.getegid()}",
                use_config_proxy=False,
                pids_limit=MOST_TASKS,
                log_config=LogConfig(type="none"),
                # Unlike a volume, a mount never makes a missing folder on the engine's machine.
                mounts=[Mount(str(path), str(source), type="bind") for path, source in mounts.items()],
                entrypoint=list(command) or None,
            )
            # Following the engine's own log would lose or repeat lines, when it is rotated and at the exit.
            self._output = self._container.attach(stream=True)
            unless_started.callback(self._output.close)
            self._container.start()
            unless_started.pop_all()
        self._follower = threading.Thread(target=self._follow, daemon=True)
        self._follower.start()

    @property
    def alive(self) -> bool:
        return self.wait(0) is None

    def wait(self, seconds: float | None = None) -> int | None:
        self._follower.join(seconds)
        if self._lost:
            require_room(self._log.parent, self._lost)
            raise FakeCloudError("the Docker engine lost the container", detail=self._lost, hint="Check the engine.")
        return self._code

    def send_signal(self, number: int) -> None:
        with suppress(APIError):  # It has ended already.
            self._container.kill(int(number))

    def stop(self) -> None:
        with suppress(DockerException, OSError):
            self.send_signal(signal.SIGKILL)
            self._follower.join()
        ledger.remove(self._entry)
        self._client.client.close()

    def ending(self) -> str:
        return process.describe_exit(self._code)

    def tail(self) -> str:
        return logfile.tail_of(self._log, self._log_start)

    def _follow(self) -> None:
        try:
            with closing(self._output), self._log.open("ab", buffering=0) as log, self._log.open("r+b") as whole:
                for chunk in self._output:
                    log.write(chunk)
                    trim(whole.fileno(), logfile.LARGEST_LOG)
            code = self._container.wait()["StatusCode"]
            self._code = _KILLED - code if code - _KILLED in signal.valid_signals() else code
        except Exception as error:  # noqa: BLE001 (`wait` raises it in the caller's thread)
            self._lost = str(error)
