"""Shows a program our folders in place of some of the machine's, such as /var/lib/kubelet. Linux only."""

import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

_JAILER = Path(__file__).with_name("_jailer.py")


class Jail:
    """It needs no privilege where user namespaces are allowed. The rest of the machine stays visible."""

    def __init__(self, folder: Path, mounts: Mapping[Path, Path]) -> None:
        """`folder` is private to it. `mounts` maps a path that the program sees to the file or folder that is there."""
        self.mounts = dict(mounts)
        self._stage = folder / "stage"
        self._stage.mkdir(parents=True, exist_ok=True)

    def wrap(self, command: Sequence[str]) -> list[str]:
        """The same program, with the same process id, inside."""
        pairs = [str(each) for pair in self.mounts.items() for each in pair]
        return [sys.executable, "-I", "-S", str(_JAILER), str(self._stage), *pairs, "--", *command]

    def obstacle(self) -> str:
        """Why it cannot be had here. Empty if it can."""
        if sys.platform != "linux":
            return "only Linux has them"
        trial = subprocess.run(self.wrap([]), capture_output=True, text=True, errors="replace", check=False)
        return (trial.stderr.strip() or f"exit code {trial.returncode}") if trial.returncode else ""
