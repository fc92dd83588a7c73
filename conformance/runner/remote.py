"""Workers on other machines, reached by xdist's --tx. Each has its own install and checkout, and builds for itself."""

import dataclasses
import hashlib
import os
import shlex
import subprocess
from collections.abc import Callable, Generator, Sequence
from pathlib import Path
from typing import Any

import execnet
import pytest

import conformance.suites
from conformance import __version__
from conformance.core.errors import Problem, SetupError
from conformance.target.files import checkout_of

_SPEC_HINT = "Write it as ssh=HOST//python=PATH//chdir=FOLDER, or socket=HOST:PORT//chdir=FOLDER (docs/workers.md)."
_GREETING = """
try:
    from conformance.runner.remote import identify
except ImportError as error:
    channel.send(dict(absent=str(error)))
else:
    channel.send(identify(*{arguments!r}))
"""


def expand(specs: Sequence[str]) -> list[Any]:
    """Returns an XSpec for each worker, as xdist reads 3*SPEC."""
    expanded = []
    for each in specs:
        times, star, rest = each.partition("*")
        number, text = (int(times), rest) if star and times.isdecimal() else (1, each)
        try:
            spec = execnet.XSpec(text)
        except (ValueError, AttributeError, IndexError) as error:
            raise SetupError(f"--tx {each} is malformed", detail=str(error), hint=_SPEC_HINT) from error
        if not (number and (spec.popen or isinstance(spec.ssh or spec.socket, str))):
            raise SetupError(f"--tx {each} names no worker", hint=_SPEC_HINT)
        if is_remote(spec) and not isinstance(spec.chdir, str):
            raise SetupError(f"--tx {each} does not say where your checkout is on that machine", hint=_SPEC_HINT)
        expanded += [spec] * number
    return expanded


def specs_of(config: pytest.Config) -> list[Any]:
    """Returns the specs of the workers that xdist will start."""
    return [] if getattr(config.option, "dist", "no") == "no" else expand(config.option.tx)


def is_remote(spec: Any) -> bool:
    """Says whether the worker may have other files than ours."""
    return not spec.popen or bool(spec.chdir or spec.via)


def location_arguments(suites: Sequence[str]) -> list[str]:
    """Returns the arguments that tell pytest where the checks are on this machine."""
    root = Path(conformance.suites.__file__).parent
    folders = (str(root / suite / "checks") for suite in suites)
    return [*folders, "-c", os.devnull, f"--rootdir={root}", f"--confcutdir={root}"]


def isolate_pytest(options: Sequence[str] = ()) -> None:
    """Shuts out the user's options and plugins. xdist copies the command line to each machine, but not `options`."""
    for name in ("PYTEST_PLUGINS", "PYTEST_DEBUG"):
        os.environ.pop(name, None)
    os.environ.update(PYTEST_ADDOPTS=shlex.join(options), PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")


@dataclasses.dataclass(frozen=True)
class Checkout:
    """Holds what must be the same on each machine for the outcomes to be about one implementation."""

    folder: str
    target: str
    """This is the target file's checksum, or nothing if it cannot be read."""
    commit: str
    edits: str
    problem: str = ""
    """This says why git could not read the checkout."""

    @classmethod
    def of(cls, target: Path) -> "Checkout":
        try:
            saved = hashlib.sha256(target.read_bytes()).hexdigest()
        except OSError:
            return cls(str(Path.cwd()), "", "", "")
        try:
            commit = checkout_of(target) and _git(target.parent, "rev-parse", "--quiet", "--verify", "HEAD")
            edits = _git(target.parent, "diff-index", "--patch", "--full-index", "HEAD") if commit else b""
        except OSError as error:
            return cls(str(Path.cwd()), saved, "", "", str(error))
        return cls(str(Path.cwd()), saved, (commit or b"").decode().strip(), hashlib.sha256(edits).hexdigest())


def _git(folder: Path, *args: str) -> bytes:
    done = subprocess.run(["git", *args], cwd=folder, capture_output=True, check=False)
    if done.returncode and done.stderr:  # It fails in silence where there is no commit yet.
        raise OSError(done.stderr.decode(errors="replace").strip())
    return done.stdout


def identify(version: str, target: str, suites: list[str] | None) -> dict[str, str]:
    """Runs in the worker, before pytest does. Any two releases must get as far as comparing versions."""
    if version != __version__:
        return {"version": __version__}
    if suites is not None:
        isolate_pytest(location_arguments(suites))
    return dataclasses.asdict(Checkout.of(Path(target)))


class Remotes:
    """This plugin of the controller refuses a worker that would check something else than we would."""

    def __init__(self, target: Path, suites: list[str] | None, abort: Callable[[Problem], None]) -> None:
        """`suites` is given if the command line is ours, and so names no folder."""
        self._target = target
        self._suites = suites
        self._abort = abort
        self._waiting: list[Any] = []

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self, config: pytest.Config, specs: Sequence[Any]) -> None:
        self._waiting = list(specs)
        session: Any = config.pluginmanager.get_plugin("dsession")
        self._manager = session.nodemanager
        if self._suites is not None:
            self._manager.roots = []  # Otherwise xdist would copy pytest into the user's checkout.

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_newgateway(self, gateway: Any) -> None:
        channel = gateway.remote_exec(_GREETING.format(arguments=(__version__, str(self._target), self._suites)))
        self._compare(_name(gateway.spec), channel.receive())
        channel.waitclose()
        self._waiting.pop(0)

    @pytest.hookimpl(wrapper=True)
    def pytest_sessionstart(self, session: pytest.Session) -> Generator[None]:
        try:
            yield
        except Exception as error:
            if not self._waiting:
                raise
            self._manager.teardown_nodes()
            unreached = Problem(
                f"cannot start the worker {_name(self._waiting[0])}",
                f"{type(error).__name__}: {error}".strip().splitlines()[-1],
                "Check that it can be reached, and that its python and its chdir folder exist (docs/workers.md).",
            )
            self._abort(error.problem if isinstance(error, SetupError) else unreached)
            raise session.Interrupted from error

    def _compare(self, name: str, answer: dict[str, str]) -> None:
        if "absent" in answer or "version" in answer:
            has = f"provider-conformance {answer['version']}" if "version" in answer else "no provider-conformance"
            hint = f"Install {__version__} there, and name the Python of that install with //python=PATH."
            raise SetupError(f"the worker {name} has {has}", detail=answer.get("absent", ""), hint=hint)
        ours = Checkout.of(self._target)
        theirs = Checkout(**answer)
        hint = "Nothing is copied to a worker: give it the same checkout, and name that with //chdir=FOLDER."
        if not theirs.target:
            raise SetupError(f"the worker {name} cannot read {self._target} from {theirs.folder}", hint=hint)
        if theirs.target != ours.target:
            raise SetupError(f"the worker {name} has a different {self._target}", hint=hint)
        if problem := ours.problem or theirs.problem:
            where = "here" if ours.problem else f"on the worker {name}"
            hint = "Make `git rev-parse HEAD` work in the target's folder, so that the checkouts can be compared."
            raise SetupError(f"git cannot read the checkout {where}", detail=problem, hint=hint)
        if ours.commit and theirs.commit and (ours.commit, ours.edits) != (theirs.commit, theirs.edits):
            how = f"is at commit {theirs.commit[:12]}, not {ours.commit[:12]}"
            how = "has other uncommitted edits than we have" if ours.commit == theirs.commit else how
            raise SetupError(f"the checkout of the worker {name} {how}", hint=hint)


def _name(spec: Any) -> str:
    return f"{spec.id} ({spec.ssh or spec.socket or spec.chdir or 'on this machine'})"
