"""Finds the kernel setting that keeps user namespaces from us, so that a refusal can name it. It changes nothing."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

SETTINGS = Path("/proc/sys")


@dataclass(frozen=True)
class _Setting:
    name: str
    refusing: str
    allowing: str
    cause: str
    binds_root: bool = False


_KNOWN = (
    _Setting(
        "user.max_user_namespaces", "0", "15000", "the kernel is set to allow no user namespaces", binds_root=True
    ),
    _Setting("kernel.unprivileged_userns_clone", "0", "1", "the kernel is set to give user namespaces only to root"),
    _Setting(
        "kernel.apparmor_restrict_unprivileged_userns",
        "1",
        "0",
        "AppArmor restricts the user namespaces of ordinary users, as Ubuntu does from 24.04",
    ),
)


def explained(refusal: str) -> str:
    """Adds the cause and the command to a refusal that has no hint of its own, if a setting is the cause."""
    if setting := _refusing():
        return f"{refusal}: {setting.cause}. `{_command(setting)}` allows them"
    return refusal


def hint(otherwise: str) -> str:
    """Puts the cause and the command before a hint, if a setting is the cause."""
    if setting := _refusing():
        return f"Here {setting.cause}. To allow them until the next boot, run:\n{_command(setting)}\n{otherwise}"
    return otherwise


def _command(setting: _Setting) -> str:
    return f"sudo sysctl -w {setting.name}={setting.allowing}"


def _refusing() -> _Setting | None:
    for setting in _KNOWN:
        with suppress(OSError):  # Most kernels lack some of them.
            value = SETTINGS.joinpath(*setting.name.split(".")).read_text().strip()
            if value == setting.refusing and (setting.binds_root or os.geteuid() != 0):
                return setting
    return None
