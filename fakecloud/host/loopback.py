"""Moves this process, and all that it starts from then on, to a network that has only loopback. Linux only."""

import ctypes
import fcntl
import os
import re
import signal
import socket
import struct
import sys
import threading
import time
from pathlib import Path

from fakecloud.host import user_namespaces

_CLONE_NEWUSER = 0x10000000
_CLONE_NEWNET = 0x40000000
_SIOCSIFFLAGS = 0x8914
_IFF_UP = 1
_CAPABILITIES_V3 = 0x20080522
_THREAD_EXIT_SECONDS = 2.0
_ENTERED = "PROVIDER_CONFORMANCE_ISOLATED_IN"
_NAMESPACE = Path("/proc/self/ns/net")


def why_unavailable() -> str:
    """Returns nothing if the namespace can be had here.

    A child tries it, since there is no way back: Ubuntu, for one, grants the namespace and then refuses its set-up.
    """
    if sys.platform != "linux":
        return "only Linux has network namespaces"
    try:
        if not _has_one_thread():
            return "this process has other threads, which would stay outside a network namespace"
        refusal = _trial()
    except OSError as error:
        refusal = _describe(error)
    return refusal and user_namespaces.explained(f"this machine refuses a network namespace ({refusal})")


def enter() -> None:
    """Call it only if `why_unavailable` says nothing. The process keeps its ids, and gains no privilege."""
    libc = ctypes.CDLL(None, use_errno=True)
    user = os.geteuid()
    group = os.getegid()
    # A user namespace would take away the privileges that a process has, such as root's over the files of others.
    ordinary = user != 0 and bool(re.search(rb"^CapEff:\s*0+$", Path("/proc/self/status").read_bytes(), re.MULTILINE))
    _check(libc.unshare(_CLONE_NEWNET | (_CLONE_NEWUSER if ordinary else 0)), "unshare")
    if ordinary:
        for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
            Path("/proc/self", name).write_text(text)
    with socket.socket() as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sh22x", b"lo", _IFF_UP))
    if ordinary:
        header = (ctypes.c_uint32 * 2)(_CAPABILITIES_V3, 0)
        none = (ctypes.c_uint32 * 6)()
        _check(libc.capset(header, none), "capset")
    os.environ[_ENTERED] = str(_NAMESPACE.readlink())


def entered() -> bool:
    """Says whether this process, or the one that started it, has called `enter`."""
    return _ENTERED in os.environ and os.environ[_ENTERED] == str(_NAMESPACE.readlink())


def _has_one_thread() -> bool:
    """The kernel lists a thread for a moment after Python has joined it."""
    end = time.monotonic() + _THREAD_EXIT_SECONDS
    while len(list(Path("/proc/self/task").iterdir())) > 1:
        if threading.active_count() > 1 or time.monotonic() > end:
            return False
        time.sleep(0.001)
    return True


def _trial() -> str:
    reading, writing = os.pipe()
    # Otherwise Ctrl-C could send the child up our stack, to clean up what is ours.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        if not (child := os.fork()):
            try:
                enter()
                os.write(writing, b"\n")
            except OSError as error:
                os.write(writing, _describe(error).encode())
            finally:
                os._exit(0)
        os.waitpid(child, 0)
    except ChildProcessError:  # Whoever started us ignores SIGCHLD, so it has ended and left no status.
        pass
    finally:
        os.close(writing)
        with os.fdopen(reading) as pipe:
            answer = pipe.read()
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return answer.strip() if answer else "the process that asked was killed"


def _check(result: int, what: str) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), what)


def _describe(error: OSError) -> str:
    return f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror)
