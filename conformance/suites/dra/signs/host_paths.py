"""What the hostPath volumes of a driver's DaemonSet show: where it looks for /sys, and where its CDI specs go."""

import re
from pathlib import PurePosixPath

from conformance.core.text import some
from conformance.starter.draft import Draft
from conformance.starter.gosource import Code
from conformance.starter.workloads import Container
from conformance.suites.dra.signs.hardware import FAKE_SYS

_KEPT = "/etc/cdi"
_OURS = r"/var/lib/kubelet(/.*)?|(/var)?/run(/.*)?|/etc/cdi|/var/lib/.*|/proc|/dev(/.*)?"
"""The driver's node has these already, or lets it make them. What it needs in /dev is told from its code."""


def mount(draft: Draft, code: Code) -> None:
    if not (container := draft.container):
        return
    _cdi_folder(draft, code, container)
    others = []
    for at, source in container.host_paths.items():
        if source == "/" and code.in_strings(f'^"{re.escape(at)}/sys\\b'):
            _show_the_fake(draft, container, f"{at}/sys", "/sys")
        elif not code.in_strings(f'^"{re.escape(at)}["/]') or re.fullmatch(_OURS, source):
            continue
        elif PurePosixPath(source).is_relative_to("/sys"):
            _show_the_fake(draft, container, at, source)
        else:
            others.append(at)
    if others:
        given = f"{container.file} gives it {some(others, 5)} from its node"
        draft.advise("mounts", f"{given}. If it needs files there, mount a folder of yours in that place")


def _show_the_fake(draft: Draft, container: Container, at: str, source: str) -> None:
    if at == source:
        return
    fake = FAKE_SYS + source.removeprefix("/sys")
    draft.extend("mounts", {at: fake})
    draft.guessed("mounts", f"{container.file} shows it the node's {source} at {at}, so the fake is there")
    if "setup" not in draft.values:
        read = draft.code_of(None).in_strings(f'^"{re.escape(at)}/[^"%]+')
        example = f", such as {FAKE_SYS}{source.removeprefix('/sys')}{read[0][len(at) + 1 :]}" if read else ""
        draft.missing(
            "setup", f"this only makes an empty folder. Have it write the files that the driver reads{example}"
        )
        draft.values["setup"] = ["mkdir", "-p", fake]


def _cdi_folder(draft: Draft, code: Code, container: Container) -> None:
    """The folder is the one that its container is told, or else the only one of the two that its code names."""
    told = (str(entry.get("value")) for name, entry in container.env.items() if re.search("CDI_(ROOT|DIR)", name))
    flags = (value for name, value in container.flags.items() if re.match("cdi[-_](root|dir|spec)", name))
    named = [each for each in (_KEPT, "/var/run/cdi") if code.in_strings(f'^"{each}/?"')]
    folder = next(flags, "") or next(told, "") or (named[0] if len(named) == 1 else "")
    if folder and container.on_the_host(folder) == _KEPT:
        draft.guessed("cdi_survives_reboot", f"its CDI specs go to the node's {_KEPT}, by {container.file}", True)
