"""Why a driver may have died or found no device, from what it printed and what its Go binary holds."""

import mmap
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from pathlib import Path, PurePosixPath

from conformance.core.errors import Problem
from conformance.suites.dra.target import DraTable

_FAILED = r"(?i)no such file|not found|does not exist|permission denied|read-only file|operation not permitted"
_SYS_PATH = r"(?<![\w./}-])/sys/[\w:./-]*\w"
_BELOW_SYS = r"(?<=open )(devices|bus|class)/[\w:./-]*\w"
"""Go's os.DirFS leaves its root out of an error."""
_DEV_PATH = r"(?<![\w./}-])/dev/[\w:./-]*\w"
_NO_RUNTIME = r"(?i)nri\.sock.*(no such file|refused|denied)|failed to connect to NRI"
_NO_INDEX = r"invalid plugin index|invalid plugin name .*idx-pluginname"


class Linked(Enum):
    """Each value is text that a Go binary has if it does this. A stripped binary keeps the names of its functions."""

    NRI = (b"containerd/nri/pkg/stub.", b"nri.pkg.api")
    CPU = (b"physical_package_id", b"thread_siblings", b"jaypipes/ghw/pkg/topology.")
    PCI = (b"bus/pci/d", b"jaypipes/ghw/pkg/pci.")
    LINKS = (b"vishvananda/netlink.(*Handle).LinkList",)


def linked_into(binary: Path) -> frozenset[Linked]:
    with (
        suppress(OSError, ValueError),  # An empty file cannot be mapped.
        binary.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        return frozenset(each for each in Linked if any(data.find(text) >= 0 for text in each.value))
    return frozenset()


@dataclass(frozen=True)
class Evidence:
    table: DraTable
    private: bool
    """Whether the driver has its own mounts."""
    linked: frozenset[Linked]
    output: str

    def likely_causes(self) -> list[str]:
        """Each is a few sentences, and ends with what to do."""
        if re.search(_NO_INDEX, self.output):  # NRI's library stops at this, so nothing else that was printed matters.
            return ["NRI's library needs the plugin's index. Set NRI_PLUGIN_IDX in dra.env to two digits, such as 42."]
        return [*self._runtime(), *self._sys(), *self._others()]

    def notices(self, *, connected: bool) -> Iterator[Problem]:
        """Yields what is amiss with a driver that has published devices."""
        if self._trees and not (self._mounted("/sys") or self._is_told("{scratch}")):
            yield Problem(
                "the driver reads /sys and nothing is faked there, so its devices may be this machine's own",
                hint=f"Its report would then differ from one machine to the next. {self._get_a_starter}",
            )
        if Linked.NRI in self.linked and not connected:
            hint = next(self._runtime(), "If a flag or a mode of the driver's turns NRI on, give it in dra.command.")
            yield Problem("the driver has NRI's library, and no plugin connected, so no NRI hook is checked", hint=hint)

    def _runtime(self) -> Iterator[str]:
        needs_it = Linked.NRI in self.linked or re.search(_NO_RUNTIME, self.output)
        if needs_it and not (self.private or self._is_told("{nri_socket}")):
            yield (
                "It needs NRI, and without private mounts /var/run/nri/nri.sock is not ours. Let it have "
                "dra.private_mounts, or pass it {nri_socket}."
            )

    def _sys(self) -> Iterator[str]:
        missed = self._missed(_SYS_PATH) or ((below := self._missed(_BELOW_SYS)) and f"/sys/{below}")
        if missed and self._mounted(missed):
            yield f"It could not use {missed}, which is in a folder of dra.mounts. Have dra.setup make it."
        elif missed or (self._trees and not (self._mounted("/sys") or self._is_told("{scratch}"))):
            yield f"It reads {missed or '/sys'}, and dra.mounts puts nothing there. {self._get_a_starter}"

    def _others(self) -> Iterator[str]:
        if missed := self._missed(_DEV_PATH):
            yield f"It could not use {missed}. Have dra.setup make a file in its place, and show that with dra.mounts."
        if "No pci-ids DB files found" in self.output:
            yield "Its PCI library needs a pci.ids file. Set PCIDB_PATH in dra.env to one, which may be empty."
        if Linked.LINKS in self.linked and not self.table.links:
            yield 'It lists network links, and the node has none. Give it some: links = ["eth1", "eth2"].'

    @property
    def _trees(self) -> list[str]:
        return [each.name.lower() for each in (Linked.CPU, Linked.PCI) if each in self.linked]

    @property
    def _get_a_starter(self) -> str:
        options = " ".join(f"--hardware {each}" for each in self._trees) or "--hardware cpu|pci"
        return f"`provider-conformance init dra {options}` writes a fake /sys, and says how to mount it."

    def _missed(self, pattern: str) -> str:
        """Returns the last such path that it printed beside an error of the file system."""
        lines = (line for line in reversed(self.output.splitlines()) if re.search(_FAILED, line))
        return next((found[0] for line in lines if (found := re.search(pattern, line))), "")

    def _mounted(self, path: str) -> bool:
        """Returns whether the target mounts the path, a folder above it, or something in it."""
        ours = PurePosixPath(path)
        return any(ours.is_relative_to(each) or PurePosixPath(each).is_relative_to(ours) for each in self.table.mounts)

    def _is_told(self, placeholder: str) -> bool:
        return any(placeholder in each for each in (*(self.table.command or ()), *self.table.env.values()))
