"""The /sys and the network links that a driver's source looks for, and the scripts that fake them."""

import re
import shlex
from dataclasses import dataclass

from conformance.core.errors import SetupError, did_you_mean
from conformance.core.text import some
from conformance.starter.draft import TODO, Draft
from conformance.starter.gosource import Code
from fakecloud.data import fixture

FAKE_SYS = "{scratch}/sys"
_LINKS = 4
_PCI_IDENTITY = ("vendor", "class", "card_id", "card_driver")
_NETLINK = r"github\.com/(vishvananda/netlink|jsimonetti/rtnetlink)(/v\d+)?"
_GHW = r"github\.com/jaypipes/ghw(/.*)?"
_SYS_ROOT = r"(\w+[-_])?sys(fs)?[-_]?(root|path|dir|mount)"
_ANY_SYS = r'^"(/sys(?:/(?:class|bus|devices)[\w/.-]*|/?(?=")))'
_DEVICE_NODE = r'^"(/dev/(?!null|zero|u?random|std|shm|tty|fd|termination)[\w.-]+)'


@dataclass(frozen=True)
class _Tree:
    what: str
    folder: str
    """Where /sys has it."""
    strings: str
    ghw_calls: str

    def is_read_by(self, code: Code) -> bool:
        return bool(code.in_strings(self.strings) or (code.imports(_GHW) and code.calls(self.ghw_calls)))


_TREES = {
    "cpu": _Tree(
        "32 CPUs in 4 NUMA nodes",
        "/sys/devices/system",
        r"devices/system/(cpu|node)|physical_package_id",
        r"ghw\.(CPU|Topology)|\w*(cpu|topology)\.New",
    ),
    "pci": _Tree("PCI devices", "/sys/bus/pci", r"\bbus/pci\b", r"ghw\.(PCI|GPU|Accelerator)|\w*(pci|gpu)\.New"),
}


def moves_links(code: Code) -> bool:
    return bool(code.imports(_NETLINK) and code.mentions(r"LinkSetNs(Fd|Pid)|NsFd|IFLA_NET_NS_(FD|PID)"))


def furnish(draft: Draft, code: Code) -> list[str]:
    """Returns the flags that lead the driver to the fake."""
    if links := moves_links(code):
        names = [f"eth{number}" for number in range(1, _LINKS + 1)]
        draft.guessed("links", f"it moves network links into pods, so its node gets {_LINKS}", names)
    if kinds := _kinds(draft, code):
        _fake(draft, code, kinds, links=links)
    elif path := code.in_strings(_ANY_SYS):
        starters = f"`provider-conformance init dra --hardware {'|'.join(_TREES)}` writes a script to start from"
        draft.missing("setup", f"it reads {path[1]}. If it needs hardware, fake that here and mount it: {starters}")
    if node := code.in_strings(_DEVICE_NODE):
        draft.advise("mounts", f"it names {node[1]}. If it must find that, have setup make it, and mount it too")
    if code.in_strings(r'^"(.*/)?(modprobe|rmmod|insmod)"'):
        draft.advise("command", "it can load kernel modules, which no mount prevents. Do not run it as root")
    return _lead_to_the_fake(draft, code)


def _kinds(draft: Draft, code: Code) -> list[str]:
    asked = [*dict.fromkeys(draft.wishes.hardware)]
    if unknown := [each for each in asked if each not in _TREES]:
        hint = f"{did_you_mean(unknown[0].lower(), list(_TREES))}Give {' or '.join(_TREES)}, and edit what it writes."
        raise SetupError(f"there is no starter for {unknown[0]!r} (--hardware)", hint=hint)
    return asked or [kind for kind, tree in _TREES.items() if tree.is_read_by(code)]


def _fake(draft: Draft, code: Code, kinds: list[str], *, links: bool) -> None:
    # A card with no link of its name could be published and never prepared.
    settings: dict[str, object] = {"cards": _LINKS, "vfs_per_card": 0} if links else {}
    network_cards = links or bool(code.imports(_NETLINK) and not code.imports(r".*(?i:gpu|nvml|drm).*"))
    if not network_cards:
        settings = {"cards": 4, "vfs_per_card": 0, **dict.fromkeys(_PCI_IDENTITY, TODO)}
    scripts = {kind: draft.add(f"fake-{kind}.sh", _script(kind, settings)) for kind in kinds}
    first, *others = scripts.values()
    in_turn = " && ".join(f'sh {shlex.quote(each)} "$1"' for each in scripts.values())
    draft.values["setup"] = ["sh", "-c", in_turn, "sh", FAKE_SYS] if others else ["sh", first, FAKE_SYS]
    draft.values["mounts"] = {"/sys": FAKE_SYS}
    for kind, script in scripts.items():
        tree = _TREES[kind]
        why = "as you asked" if draft.wishes.hardware else f"it reads {tree.folder}"
        text = f"{why}, so {script} fakes {tree.what}, which it sees at /sys"
        if kind == "pci" and not network_cards:
            draft.missing("setup", f"{text}. Fill in their IDs and kernel driver, and add the files that it reads")
        else:
            draft.guessed("setup", text)
    if "pci" in kinds and code.imports(_GHW):
        draft.env["PCIDB_PATH"] = draft.add("pci.ids", "# The names of PCI devices, as in hwdata. None is needed.\n")
        draft.reasons["PCIDB_PATH"].append("ghw lists no device without this file, and not every machine has one")


def _script(kind: str, settings: dict[str, object]) -> str:
    text = (fixture("starter") / "hardware" / f"fake-{kind}.sh").read_text(encoding="utf-8")
    for name, value in settings.items():
        text = re.sub(rf"\b{name}=\w+", f"{name}={value}", text, count=1)
    return text


def _lead_to_the_fake(draft: Draft, code: Code) -> list[str]:
    """A driver that can be told where /sys is never gets the machine's, whether or not anything is faked yet.

    A flag may mean the folder above /sys, so none is given once the fake is mounted there.
    """
    variables = [each for each in code.variables if re.fullmatch(_SYS_ROOT, each, re.IGNORECASE)]
    draft.env |= dict.fromkeys(variables, FAKE_SYS)
    flag = None if variables or "/sys" in draft.values.get("mounts", {}) else code.flag(_SYS_ROOT)
    if flag or variables:
        names = f"--{flag.name}" if flag else some(variables)
        draft.guessed(
            "command" if flag else variables[0], f"{names} leads to the fake, in place of this machine's /sys"
        )
    draft.offered_env |= {each: "{scratch}/dev" for each in code.variables if re.fullmatch(r"DEV(FS)?_ROOT", each)}
    return [f"--{flag.name}={FAKE_SYS}"] if flag else []
