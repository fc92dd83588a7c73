"""Runs the user's build tools: with their environment, in the target file's folder."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from conformance.core.errors import SetupError
from fakecloud.process import Process


def require_program(program: str, search_path: str | None, key: str) -> None:
    if shutil.which(program, path=search_path):
        return
    if program == "go":
        raise SetupError("go is not on PATH", hint=f"Install Go (https://go.dev/dl), which {key} needs.")
    if Path(program).is_file() and "/" in program:
        raise SetupError(
            f"{program} ({key}) is not executable", hint="Run chmod +x on it, or name its interpreter first."
        )
    raise SetupError(
        f"cannot find the program {program} ({key})",
        hint="A path starts at the target file's folder, as in ./bin/provider; a bare name is looked up on PATH.",
    )


def build(command: Sequence[str], folder: Path, log: Path, key: str) -> None:
    require_program(command[0], None, key)
    process = Process("the build", command, env=os.environ, cwd=folder, log=log)
    try:
        if process.wait():
            output = process.tail()
            hint = _go_hint(output) or f"Fix the error above, or {key}."
            raise SetupError(f"the build {process.ending()}", detail=f"$ {shlex.join(command)}\n{output}", hint=hint)
    finally:
        process.stop()


def go(folder: Path, *args: str) -> str:
    """The output of a go command that only asks."""
    require_program("go", None, "this target")
    done = subprocess.run(["go", *args], cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        complaints = [line for line in done.stderr.splitlines() if not line.startswith("go: downloading")]
        raise SetupError(
            f"`go {args[0]} {args[-1]}` failed in {folder}",
            detail="\n".join(complaints[-20:]),
            hint=_go_hint(done.stderr)
            or "The target file belongs in your Go module, and its paths start at its folder.",
        )
    return done.stdout


def _go_hint(output: str) -> str:
    if "requires go >=" in output:
        return (
            "Your Go is older than the module asks for. Upgrade it, or set GOTOOLCHAIN to auto or to a newer release."
        )
    return ""
