"""Runs one command in a mount namespace of its own, in which some paths show other files.

Usage: python -I -S _jailer.py STAGE [PATH SOURCE]... -- [COMMAND...]

STAGE is an empty folder. A PATH that does not exist is not made on the machine: in the namespace, its nearest parent
is replaced by a tmpfs that holds the same entries, and it is made there. The command takes this process's place, as
the same user.
"""

import ctypes
import os
import signal
import sys

CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000
MS_BIND, MS_MOVE, MS_REC, MS_SLAVE = 0x1000, 0x2000, 0x4000, 0x80000

libc = ctypes.CDLL(None, use_errno=True)


def check(result: int, what: str) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), what)


def mount(source: str, path: str, flags: int, kind: bytes | None = None, options: bytes | None = None) -> None:
    check(libc.mount(os.fsencode(source), os.fsencode(path), kind, ctypes.c_ulong(flags), options), f"mount {path}")


def leave_the_machines_mounts() -> None:
    user, group = os.geteuid(), os.getegid()
    if libc.unshare(CLONE_NEWNS):
        check(libc.unshare(CLONE_NEWUSER | CLONE_NEWNS), "unshare")
        for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
    mount("none", "/", MS_REC | MS_SLAVE)


def make_like(path: str, source: str) -> None:
    if os.path.isdir(source):
        os.makedirs(path, exist_ok=True)
    else:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        open(path, "x").close()


def shadow(folder: str, stage: str) -> None:
    if folder == "/":
        raise OSError(0, "a new entry cannot be added there", folder)
    mount("tmpfs", stage, 0, b"tmpfs", b"mode=755")
    for entry in os.scandir(folder):
        copy = os.path.join(stage, entry.name)
        try:
            if entry.is_symlink():
                os.symlink(os.readlink(entry.path), copy)
            else:
                make_like(copy, entry.path)
                mount(entry.path, copy, MS_BIND | MS_REC)
        except FileNotFoundError:  # It went while we looked.
            continue
    mount(stage, folder, MS_MOVE)


def show(path: str, source: str, stage: str) -> None:
    path = parent = os.path.realpath(path)
    if not os.path.exists(path):
        while not os.path.exists(parent):
            parent = os.path.dirname(parent)
        shadow(parent, stage)
        make_like(path, source)
    mount(source, path, MS_BIND)


def main() -> None:
    split = sys.argv.index("--")
    (stage, *pairs), command = sys.argv[1:split], sys.argv[split + 1 :]
    try:
        leave_the_machines_mounts()
        for path, source in zip(pairs[::2], pairs[1::2], strict=True):
            show(path, source, stage)
    except OSError as error:
        sys.exit(f"{error.filename}: {error.strerror}")
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        if command:
            os.execvp(command[0], command)
    except OSError as error:
        sys.exit(f"cannot run {command[0]}: {error.strerror}")


if __name__ == "__main__":
    main()
