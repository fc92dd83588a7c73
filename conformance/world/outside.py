"""What in a target needs the host's network, or may. A reason names a key and never its value, which may be secret."""

import base64
import mmap
import os
import re
import shutil
import stat
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from conformance.core.errors import SetupError
from conformance.world.backends import SitePlan
from conformance.world.placeholders import Placeholders, variables_in
from conformance.world.tables import CloudTable, ProgramTable
from conformance.world.target import Target, filled

_COMMANDS = ("command", "bridge_command", "ccm_command", "setup", "allocate")
_UNREAD = ("build", "main", "crds", "kubelet_flags", "kubelet_config")
"""What has had its turn before a world starts, is only a schema, or goes to the kubelet, which is jailed anyway."""
_LARGEST_FILE = 1 << 20

_LOOPBACK = r"(?:localhost|127\.\d+\.\d+\.\d+|\[?::1\]?|0\.0\.0\.0|\[::\])"
_FIXED_LOOPBACK = re.compile(rf"(?<![\w.-]){_LOOPBACK}:[1-9]|://{_LOOPBACK}(?![\w.:\]-])", re.IGNORECASE)
_ADDRESS = re.compile(
    rf"""://(?!{_LOOPBACK}:)[\w\[]                                # a URL
    | :[1-9]\d{{1,4}}(?![\w.-])                                   # a port
    | (?<![\w.])(?!{_LOOPBACK})\d+\.\d+\.\d+\.\d+(?![\w.]|/\d)    # an IP address, but not a range""",
    re.VERBOSE,
)
_NAMED_ADDRESS = re.compile(
    rf"""[\w.-]*(?:host|server|endpoint|addr|address|url|uri)s?=(?!{_LOOPBACK}$|unix:|/|true$|false$|0$)[^{{}}]+
    | (?:[\w.-]*[_.-])?port=[1-9]\d*""",
    re.VERBOSE | re.IGNORECASE,
)
_REROUTED = re.compile(r"[\w-]*(?:_proxy=.*|kubeconfig=(?!\{).+)", re.IGNORECASE)
_LAUNCHER = re.compile(r"(?:^|[\s/;&|(])(docker|podman|nerdctl|systemd-run|systemctl|ssh|sudo|doas|nsenter)(?=\s|$)")
"""What these start is not our descendant, or needs privileges that a user namespace does not give."""
_BASE64 = re.compile(r"[A-Za-z0-9+/]{16,}={0,2}")
_BUILD_INFO = b"\xff Go buildinf:\x08\x02"
_NETLINK = re.compile(rb"dep\tgithub\.com/\w+/(?:rt)?netlink\b")
"""In the list of modules that Go puts in a binary."""


def needs(target: Target, sites: Mapping[str, SitePlan]) -> Iterator[str]:
    """What cannot work with loopback alone. `sites` has the suites that run."""
    if target.cluster.backend != "embedded":
        yield f'cluster.backend is "{target.cluster.backend}"'
    for suite in sites:
        if target.suites[suite].already_running:
            yield f"[{suite}] names an implementation that is already running"
        if getattr(target.suites[suite], "image", None):
            yield f"{suite}.image runs in a container"
    if target.cloud.allow_hosts:
        yield "cloud.allow_hosts lists hosts"
    if target.cloud.api and not target.cloud.command and any(site.cloud for site in sites.values()):
        yield "cloud.api is a fake that we do not start"


def doubts(target: Target, sites: Mapping[str, SitePlan]) -> Iterator[str]:
    """What might not. Call it after the build, which may make the files that this reads."""
    tables: dict[str, ProgramTable] = {suite: target.suites[suite] for suite in sites}
    if any(site.cloud for site in sites.values()):
        tables["cloud"] = target.cloud
        if target.cloud.tier == "none" and not target.cloud.api:
            yield 'cloud.tier is "none", so the cloud could be anywhere'
    for name, table in tables.items():
        yield from _in_settings(name, table)
        yield from _in_files(name, table, target.folder)
        if table.command and not isinstance(table, CloudTable) and not sites[name].cloud:
            yield from _in_program(name, table.command, target.folder)


def _in_settings(name: str, table: ProgramTable) -> Iterator[str]:
    settings = [(f"{name}.env.{variable}", f"{variable}={value}") for variable, value in table.env.items()]
    for key in _COMMANDS:
        words = getattr(table, key, None) or []
        flags = [f"{flag}={value}" for flag, value in pairwise(words) if re.fullmatch(r"-[\w-]+", flag)]
        settings += [(f"{name}.{key}", each) for each in (*words, *(flag for flag in flags if "=-" not in flag))]
        if launcher := _LAUNCHER.search(" ".join(words)):
            yield f"{name}.{key} goes through {launcher[1]}"
    for key, text in settings:
        if variables_in(text) or re.search(r"(^|=)~/", text):
            yield f"{key} takes a setting from your environment or home, which could lead anywhere"
        elif "{package:" in text:
            yield f"{key} names a Go package, which may have to be downloaded"
        elif _REROUTED.fullmatch(text):
            yield f"{key} sets a proxy or a kubeconfig of its own"
        elif _FIXED_LOOPBACK.search(text) or _ADDRESS.search(text) or _NAMED_ADDRESS.fullmatch(text):
            yield f"{key} has an address or a port that is not ours"


def _in_files(name: str, table: ProgramTable, folder: Path) -> Iterator[str]:
    """Only a port on loopback counts here: files are full of links, and the gateway refuses other hosts as it is."""
    for key, text in filled(name, table):
        if key.split(".")[1] in _UNREAD or "{package:" in text:
            continue
        if _FIXED_LOOPBACK.search(text):
            yield f"{key} has a fixed port on loopback"
        for word in dict.fromkeys([text, *re.split(r"""[\s=,;"']+""", text)]):
            if word and any(map(_FIXED_LOOPBACK.search, _contents(folder, word, key.endswith(".manifests")))):
                yield f"{key} names a file that has a fixed port on loopback"


def _contents(folder: Path, word: str, may_be_folder: bool) -> Iterator[str]:
    """Of the text file that `word` names, if it names one; and of what is in base64 there, as in a Secret."""
    with suppress(OSError, ValueError, SetupError):
        path = Placeholders(folder).path(word)
        for file in sorted(path.iterdir()) if may_be_folder and path.is_dir() else [path]:
            found = file.stat()
            if stat.S_ISREG(found.st_mode) and 0 < found.st_size <= _LARGEST_FILE:
                yield (text := file.read_bytes().decode(errors="ignore").replace("\0", ""))
                encoded = (each for each in _BASE64.findall(text) if len(each) % 4 == 0)
                yield "\n".join(base64.b64decode(each).decode(errors="ignore") for each in encoded)


def _in_program(name: str, command: list[str], folder: Path) -> Iterator[str]:
    """A driver for network cards finds its devices among the host's interfaces."""
    with suppress(OSError, ValueError, SetupError):
        program = shutil.which(Placeholders(folder).command(command[:1])[0]) or os.devnull
        with Path(program).open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as binary:
            start = binary.rfind(_BUILD_INFO)
            if start >= 0 and _NETLINK.search(binary, start, start + _LARGEST_FILE):
                yield f"{name}.command is built with netlink, so it may look for the host's interfaces"
