"""Writes down the network that it finds, and then becomes the module that it is given, if any.

It tries one address: the test's own listener, whose port is in a file where no reader of the target would see it.
"""

import json
import os
import socket
import sys
from pathlib import Path

name, *then = sys.argv[1:]
with socket.socket() as probe:
    reached = probe.connect_ex(("127.0.0.1", int(Path("listener").read_text()))) == 0
seen = {
    "reached": reached,
    "interfaces": [each for _, each in socket.if_nameindex()],
    "ids": [os.getuid(), os.getgid()],
}
Path(f"seen-{name}-{os.getpid()}.json").write_text(json.dumps(seen))
if then:
    os.execv(sys.executable, [sys.executable, "-m", *then])
