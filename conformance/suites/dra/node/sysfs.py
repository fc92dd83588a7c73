"""The machine's /sys, to which nothing that we start may write."""

from pathlib import Path

from conformance.core.errors import SetupError
from fakecloud.host import user_namespaces
from fakecloud.host.jail import writable_below

SYS = Path("/sys")


def require_sys_is_safe(problem: str, who: str, way_out: str) -> None:
    """Some drivers bind devices to another kernel driver as soon as they start, so no key allows this."""
    if exposed := writable_below(SYS):
        raise SetupError(
            f"{SYS} cannot be made read-only here ({problem}), so {who} could write to {exposed}",
            hint=user_namespaces.hint(
                f"{way_out} To check a driver on real hardware, start it yourself and give dra.socket."
            ),
        )
