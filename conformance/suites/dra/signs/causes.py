"""Why a driver may have died or found no device, from what it printed and what its Go binary holds."""

import mmap
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path, PurePosixPath

from conformance.core.errors import Problem
from conformance.suites.dra.target import DraTable

_FAILED = r"(?i)no such file|not found|does not exist|permission denied|read-only file|operation not permitted"
_SYS_PATH = r"(?<![\w./}-])/(host[-_/]?)?sys(fs)?/[\w:,./-]*\w"
"""A DaemonSet often mounts /sys somewhere else, such as at /host-sys."""
_BELOW_SYS = r"(?<=open )(devices|bus|class)/[\w:./-]*\w"
"""Go's os.DirFS leaves its root out of an error."""
_DEV_PATH = r"(?<![\w./}-])/dev/[\w:./-]*\w"
_LAST_LINES = 2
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
            step = "Change NRI_PLUGIN_IDX" if "NRI_PLUGIN_IDX" in self.table.env else "Set NRI_PLUGIN_IDX in dra.env"
            return [f"NRI's library needs the plugin's index. {step} to two digits, such as 42."]
        return [*self._runtime(), *self._sys(), *self._others()]

    def key_at_fault(self) -> str:
        """Returns the key that should have given it a file in /sys, if its last words are that it missed one.

        A driver may miss a file earlier and not mind.
        """
        missed = replace(self, output="\n".join(self.output.splitlines()[-_LAST_LINES:]))._missed_in_sys
        return missed and ("dra.setup" if self._mounted(missed) else "dra.mounts")

    def about_no_devices(self) -> str:
        """Asks only for what the target does not have yet."""
        table = self.table
        if not table.setup:
            step = "If it found no hardware, write some with dra.setup, and show it that with dra.mounts."
        elif not (table.mounts or self._is_told("{scratch}")):
            step = 'Nothing leads it to what dra.setup makes. Add mounts = { "/sys" = "{scratch}/sys" }, or its like.'
        else:
            step = "If it found no hardware, compare what dra.setup makes with the files and IDs that it looks for."
        objects = "see that dra.manifests has that too" if table.manifests else "give that in dra.manifests"
        return f"{step} It must use $NODE_NAME and $KUBECONFIG. If it waits for an object, {objects}."

    def notices(self, *, connected: bool) -> Iterator[Problem]:
        """Yields what is amiss with a driver that has published devices."""
        if self._trees and not (self._mounted("/sys") or self._is_told("{scratch}")):
            yield Problem(
                "the driver reads /sys and nothing is faked there, so its devices may be this machine's own",
                hint=f"Its report would then differ from one machine to the next. {self._fake('/sys')}",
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
        missed = self._missed_in_sys
        if missed and self._mounted(missed):
            yield f"It could not use {missed}, which is in a folder of dra.mounts. Have dra.setup make it."
        elif missed or (self._trees and not (self._mounted("/sys") or self._is_told("{scratch}"))):
            yield f"It reads {missed or '/sys'}, and dra.mounts puts nothing there. {self._fake(missed or '/sys')}"

    def _others(self) -> Iterator[str]:
        if missed := self._missed(_DEV_PATH):
            yield f"It could not use {missed}. Have dra.setup make a file in its place, and show that with dra.mounts."
        if "No pci-ids DB files found" in self.output:
            step = "PCIDB_PATH names none" if "PCIDB_PATH" in self.table.env else "Set PCIDB_PATH in dra.env to one"
            yield f"Its PCI library needs a pci.ids file, which may be empty. {step}."
        if Linked.LINKS in self.linked and not self.table.links:
            yield 'It lists network links, and the node has none. Give it some: links = ["eth1", "eth2"].'

    @property
    def _trees(self) -> list[str]:
        return [each.name.lower() for each in (Linked.CPU, Linked.PCI) if each in self.linked]

    @property
    def _missed_in_sys(self) -> str:
        return self._missed(_SYS_PATH) or ((below := self._missed(_BELOW_SYS)) and f"/sys/{below}")

    def _fake(self, path: str) -> str:
        """Returns how to put a fake at the place where the driver looks for /sys."""
        root = re.match(r".*?sys(fs)?", path)
        mount = f'"{root[0] if root else path}" = "{{scratch}}/sys"'
        if self.table.setup:
            return f"Show it what dra.setup makes, with an entry in dra.mounts such as {mount}."
        options = " ".join(f"--hardware {each}" for each in self._trees) or "--hardware cpu|pci"
        starter = f"`provider-conformance init dra {options}` writes a fake /sys, and mounts it."
        return starter if path.startswith("/sys") else f"{starter} Add {mount} to dra.mounts too."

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
