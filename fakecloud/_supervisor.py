"""Runs one command, and kills it and its descendants when standard input closes.

Usage: python -I -S _supervisor.py [--attached=FD] CWD COMMAND...

The owner holds the other end of standard input, and the kernel closes that however the owner dies. The first line
on standard input is the command's environment, as JSON. The command's pid goes to standard output, and its own
output to standard error. This process ends as the command did: with its exit code or its signal.

With --attached, the socket FD is the line to the owner, both ways. The command then keeps the owner's standard streams
and process group, and so its terminal.
"""

import contextlib
import ctypes
import json
import os
import resource
import select
import signal
import sys

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36


def prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def spawn(cwd: str, command: list[str], env: dict[str, str], attached: bool) -> int:
    pid = os.fork()
    if pid:
        return pid
    try:
        if not attached:
            os.setpgid(0, 0)
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.dup2(2, 1)
        # Covers the supervisor itself being killed. It is safe here because the supervisor has one thread.
        prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.chdir(cwd)
        os.execvpe(command[0], command, env)
    except OSError as error:
        where = f" in {cwd}" if error.filename == cwd else ""
        os.write(2, os.fsencode(f"cannot run {command[0]}{where}: {error.strerror}\n"))
    except ValueError as error:
        os.write(2, os.fsencode(f"cannot run {command[0]}: {error}\n"))
    finally:
        os._exit(127)


def children() -> list[int]:
    """Our own children, which on Linux include orphaned descendants that left the process group."""
    found = []
    for entry in os.listdir("/proc") if sys.platform == "linux" else []:
        with contextlib.suppress(OSError, ValueError, IndexError), open(f"/proc/{int(entry)}/stat", "rb") as stat:
            if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(entry))
    return found


def kill_all(pid: int, reaped: bool) -> None:
    victims = children() + [pid] * (not reaped)
    for kill, victim in [(os.killpg, pid), *((os.kill, each) for each in victims)]:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            kill(victim, signal.SIGKILL)


def wait_for_end(pid: int, lifeline: int, wakeups: int) -> int | None:
    """The command's wait status, or None if the owner went first or we were told to stop."""
    while True:
        reaped, status = os.waitpid(-1, os.WNOHANG)
        if reaped == pid:
            return status
        if reaped:
            continue
        readable, _, _ = select.select([lifeline, wakeups], [], [])
        if lifeline in readable or set(os.read(wakeups, 256)) != {signal.SIGCHLD}:
            return None


def main() -> None:
    attached = sys.argv[1].startswith("--attached=")
    lifeline = int(sys.argv.pop(1).partition("=")[2]) if attached else 0
    os.set_inheritable(lifeline, not attached)
    with open(lifeline, "rb", closefd=False) as owner:
        line = owner.readline()
    if not line.endswith(b"\n"):
        return
    wakeups, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    prctl(PR_SET_CHILD_SUBREAPER, 1)

    pid = spawn(sys.argv[1], sys.argv[2:], json.loads(line), attached)
    with contextlib.suppress(OSError):
        if attached:
            os.setpgid(0, 0)  # What is sent to the owner's group, by Ctrl-C or SIGKILL, must not end us.
        else:
            os.setpgid(pid, pid)  # The child does this too; whichever is first, the group exists before we kill it.
    with contextlib.suppress(OSError):
        os.write(lifeline if attached else 1, f"{pid}\n".encode())
    status = wait_for_end(pid, lifeline, wakeups)

    with contextlib.suppress(ChildProcessError):
        while True:
            kill_all(pid, reaped=status is not None)
            reaped, ended = os.wait()
            if reaped == pid:
                status = ended
    code = os.waitstatus_to_exitcode(status or 0)
    if code < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with contextlib.suppress(OSError):
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    os._exit(code)


if __name__ == "__main__":
    main()
