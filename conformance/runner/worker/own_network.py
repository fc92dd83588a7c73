"""Stands for `python` in a worker's command, and gives the worker a loopback of its own first.

So two copies of an implementation that listens on a fixed port do not meet. A worker cannot do this itself, since
xdist has started a thread in it before any of our code runs.
"""

import os
import sys

from fakecloud.host import loopback

if __name__ == "__main__":
    loopback.enter()
    os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
