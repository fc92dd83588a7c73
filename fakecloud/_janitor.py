"""Removes a scratch folder when standard input closes, which the kernel does however the owner dies.

Usage: python -I -S _janitor.py FOLDER

Each line on standard input is the path of a file elsewhere, as JSON. It goes too, if it still names the folder.
"""

import contextlib
import json
import shutil
import sys
import time
from pathlib import Path

ATTEMPTS = 50


def main() -> None:
    folder = Path(sys.argv[1])
    for file in [Path(json.loads(line)) for line in sys.stdin]:
        with contextlib.suppress(OSError):
            if folder.name.encode() in file.read_bytes():
                file.unlink()
    for _ in range(ATTEMPTS):  # Programs that are still being killed may write to it.
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            return
        time.sleep(0.1)


if __name__ == "__main__":
    main()
