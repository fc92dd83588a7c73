"""provider-conformance cloud"""

import contextlib
import os
import shutil
import signal
import sys
import time
from enum import StrEnum
from functools import cache
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from conformance.core.errors import SetupError

if TYPE_CHECKING:
    from fakecloud.standalone import FakeCloud


class Part(StrEnum):
    CLOUD = "cloud"
    CLUSTER = "cluster"
    AWS = "aws"
    """This is the cloud, under the name of the default one."""


def cloud(
    command: Annotated[
        list[str] | None,
        typer.Argument(metavar="[-- COMMAND...]", help="Run this in the environment, and end with its exit code."),
    ] = None,
    tier: Annotated[
        str | None,
        typer.Option("--tier", metavar="NAME", help="A built-in cloud, or a dialect's FILE.py. Default: aws."),
    ] = None,
    only: Annotated[Part | None, typer.Option("--only", help="Start only this part.")] = None,
    kubernetes: Annotated[
        str | None, typer.Option("--kubernetes", metavar="VERSION", help="The cluster's version, such as 1.33.")
    ] = None,
    apply: Annotated[
        list[Path] | None,
        typer.Option("--apply", metavar="PATH", help="A file or folder of CRDs or other manifests. Repeatable."),
    ] = None,
    nodes: Annotated[
        bool, typer.Option("--nodes", help="Give each machine a Node, and run the scheduler and controller manager.")
    ] = False,
    json: Annotated[bool, typer.Option("--json", help="Give the environment as JSON, not as shell commands.")] = False,
    env_file: Annotated[
        Path | None,
        typer.Option("--env-file", metavar="FILE", help="Write the environment here once all is ready, not to stdout."),
    ] = None,
) -> None:
    """Start a fake cloud and a Kubernetes API server for your own tests, until Ctrl-C or for one command."""
    from fakecloud.host.signals import STOP_SIGNALS, interrupter
    from fakecloud.standalone import FakeCloud

    if only is Part.AWS and tier not in (None, only):
        raise SetupError(f"--only {only} and --tier {tier} name different clouds", hint="Use --only cloud.")
    parts = {"cloud": only is not Part.CLUSTER, "cluster": only in (None, Part.CLUSTER)}
    if not parts["cluster"]:
        _refuse("cluster", only, apply=apply, kubernetes=kubernetes is not None, nodes=nodes)
    if not parts["cloud"]:
        _refuse("cloud", only, nodes=nodes)
    if command:
        _check_command(command[0], prints=json and not env_file)
    elif not (env_file or sys.stdout):
        raise SetupError("stdout is closed, so the environment has nowhere to go", hint="Add --env-file.")
    manifests = [each for path in apply or [] for each in _read(path.expanduser())]
    if env_file:
        _vacate(env_file := env_file.expanduser())

    with (
        interrupter.listening(STOP_SIGNALS, once=True),
        FakeCloud(
            tier=tier, **parts, kubernetes=kubernetes, progress=lambda name, _, size: _announce(name, size), say=_say
        ) as fake,
    ):
        _prepare(fake, manifests, nodes=nodes)
        code = _use(fake, command, json, env_file)
        if parts["cloud"]:
            _name_gaps(fake)
    if code == 128 + signal.SIGINT:
        os._exit(code)  # `main` would take this code for an interruption of our own, and make it 2.
    raise typer.Exit(code)


def _refuse(part: str, only: Part | None, **flags: object) -> None:
    """Raises if any of these flags, which need that part, was given."""
    if given := [name for name, value in flags.items() if value]:
        raise SetupError(f"--{given[0]} needs the {part}, which --only {only} leaves out", hint="Drop one of the two.")


def _prepare(fake: "FakeCloud", manifests: list[dict[str, Any]], *, nodes: bool) -> None:
    if manifests:
        fake.apply(manifests)
    if nodes:
        fake.start_nodes()
    _say(f"started {fake.describe()}; logs are in {fake.scratch.path} until the end")


def _use(fake: "FakeCloud", command: list[str] | None, json: bool, env_file: Path | None) -> int:
    from fakecloud.environment import as_json, as_shell, changed
    from fakecloud.host.attached import run_attached

    changes = fake.environment()
    text = os.fsencode(as_json(changes) if json else as_shell(changes, fake.account_variables))
    if not command:
        return _serve(fake, text, env_file)
    if env_file:
        _write(fake, env_file, text)
    if removed := [name for name, value in changes.items() if value is None and name in os.environ]:
        _say(f"the command does not get your {', '.join(removed)}")
    code = run_attached(command, changed(os.environ, changes), fake.require_alive)
    fake.require_alive()
    return code


def _serve(fake: "FakeCloud", text: bytes, env_file: Path | None) -> int:
    from fakecloud.host.signals import interrupter

    try:
        if env_file:
            _write(fake, env_file, text)
        else:
            sys.stdout.buffer.write(text)
            sys.stdout.flush()
        if sys.stdout:  # Whoever reads to the end of our output then has it all.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        _say("ready; Ctrl-C or SIGTERM stops it")
        while True:
            fake.require_alive()
            time.sleep(0.1)
    except KeyboardInterrupt:
        interrupter.heard()
    return 0


def _check_command(program: str, *, prints: bool) -> None:
    if prints:
        raise SetupError("--json has nowhere to go: stdout is the command's", hint="Add --env-file, or drop --json.")
    if not shutil.which(program):
        hint = "Check its path, and that it is executable."
        if " " in program or "=" in program:
            hint = "Give it as separate words, such as `-- go test ./...`, after `env` if it sets variables."
        raise SetupError(f"cannot run {program!r}: no such program", hint=hint)


def _read(path: Path) -> list[dict[str, Any]]:
    from conformance.target.files import read_manifests
    from fakecloud.host.path_hints import why_missing

    if not os.access(path, os.R_OK):
        hint = f"{why_missing(path)}Give --apply a file or a folder of YAML or JSON manifests."
        raise SetupError(f"cannot read {path}", hint=hint)
    return read_manifests(path, "--apply")


def _vacate(path: Path) -> None:
    """Scripts wait for the file to appear, so an old one goes now."""
    from fakecloud.environment import is_ours

    try:
        if not os.access(path.parent, os.W_OK | os.X_OK) or not path.parent.is_dir():
            raise SetupError(f"cannot write {path}", hint="Give --env-file a path in a folder that you can write to.")
        if os.path.lexists(path):
            if path.is_symlink() or not path.is_file() or ((text := path.read_bytes()) and not is_ours(text)):
                raise SetupError(f"{path} is not ours, and would be overwritten", hint="Give --env-file a new name.")
            path.unlink()
    except OSError as error:
        raise SetupError(f"cannot write {path}: {error.strerror}", hint="Give --env-file another path.") from error


def _write(fake: "FakeCloud", path: Path, text: bytes) -> None:
    draft = path.with_name(f".{fake.scratch.path.name}")
    for each in (draft, path):
        fake.scratch.take_along(each)
    try:
        draft.write_bytes(text)
        draft.replace(path)
    except OSError as error:
        with contextlib.suppress(OSError):
            draft.unlink()
        raise SetupError(f"cannot write {path}: {error.strerror}", hint="Give --env-file another path.") from error


def _name_gaps(fake: "FakeCloud") -> None:
    from conformance.core.text import some

    if gaps := sorted({call["name"] for call in fake.control("Calls") if call["status"] == HTTPStatus.NOT_IMPLEMENTED}):
        _say(f"the fake cloud could not answer {some(gaps)}: see its page in docs/, or add a @call to your dialect")


def _say(text: str) -> None:
    from conformance.report.escaping import inert

    with contextlib.suppress(OSError):  # The terminal may have hung up.
        print(f"provider-conformance: {inert(text)}", file=sys.stderr, flush=True)


@cache  # Each download is named once.
def _announce(name: str, size: int | None) -> None:
    _say(f"downloading {name}{f' ({size / 1e6:.0f} MB)' if size else ''}, once")
