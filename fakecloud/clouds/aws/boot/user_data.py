"""Works out from an instance's user data which Node its kubelet would register."""

import email
import gzip
import re
import shlex
import tomllib
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import yaml

from fakecloud.clouds.aws.boot.room import Room
from fakecloud.clouds.aws.boot.shell import UNKNOWN, commands

_FLAGS = ("--provider-id", "--hostname-override", "--node-labels", "--register-with-taints")
_WINDOWS_ARGUMENTS = re.compile(r"""-KubeletExtraArgs[\s`:]+(?:'([^']*)'|"((?:`.|[^"`$])*)"|\S)""", re.I)


@dataclass(frozen=True)
class Machine:
    id: str
    zone: str
    hostname: str

    @property
    def provider_id(self) -> str:
        return f"aws:///{self.zone}/{self.id}"


class _Unreadable(ValueError):
    """A guess could accuse a correct provider, so a setting that we cannot work out gives no Node at all."""


@dataclass
class _Kubelet:
    name: str
    provider_id: str = ""
    labels: dict[str, str] = field(default_factory=dict)
    taints: list[dict[str, str]] = field(default_factory=list)
    room: Room = field(default_factory=Room)

    def with_flags(self, words: list[str]) -> "_Kubelet":
        """As in the kubelet, flags beat the configuration file, labels add up, and otherwise the last flag wins."""
        for flag, value in _flags(words):
            items = [each.strip() for each in value.split(",") if each.strip()]
            if flag == "--provider-id":
                self.provider_id = value
            elif flag == "--hostname-override":
                self.name = value.strip().lower() or self.name
            elif flag == "--node-labels":
                self.labels |= dict(each.split("=", 1) for each in items)
            else:
                self.taints = [_taint(each) for each in items]
        return self

    def node(self, capacity: Mapping[str, str]) -> dict[str, Any]:
        status = self.room.status(capacity)
        return {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": self.name, "labels": self.labels},
            "spec": ({"providerID": self.provider_id} if self.provider_id else {}) | {"taints": self.taints},
            **({"status": status} if status else {}),
        }


def registration(
    user_data: bytes, machine: Machine, capacity: Mapping[str, str] | None = None
) -> dict[str, Any] | None:
    """Returns the Node, with only what the user data says of it, or None if that shows no kubelet."""
    try:
        parts = list(_parts(user_data))
        for read in (_nodeadm, _bottlerocket, _windows, _script):
            if kubelet := read(parts, machine):
                return kubelet.node(capacity or {})
    except (ValueError, TypeError, KeyError, AttributeError, ArithmeticError, EOFError, gzip.BadGzipFile, zlib.error):
        pass  # The user data has the wrong shape for its form, so the image could not boot from it either.
    return None


def _parts(data: bytes) -> Iterator[str]:
    if data.startswith(b"\x1f\x8b"):
        yield from _parts(gzip.decompress(data))
    elif re.match(rb"\s*(MIME-Version|Content-Type):", data, re.I):
        for part in email.message_from_bytes(data.lstrip()).walk():
            if isinstance(body := part.get_payload(decode=True), bytes):
                yield from _parts(body)
    else:
        yield data.decode(errors="replace").replace("\r\n", "\n")


def _nodeadm(parts: list[str], machine: Machine) -> _Kubelet | None:
    specs = [each.get("spec") or {} for part in parts for each in _node_configs(part)]
    if not specs:
        return None
    config: dict[str, Any] = {}
    gates: dict[str, bool] = {}
    words: list[str] = []
    for spec in specs:
        kubelet = spec.get("kubelet") or {}
        config |= kubelet.get("config") or {}
        gates |= spec.get("featureGates") or {}
        words += shlex.split(" ".join(kubelet.get("flags") or []))
    return _Kubelet(
        name=machine.id if gates.get("InstanceIdNodeName") else machine.hostname,
        provider_id=str(config.get("providerID", machine.provider_id)),
        taints=[
            {key: str(each[key]) for key in ("key", "value", "effect") if each.get(key)}
            for each in config.get("registerWithTaints") or []
        ],
        room=Room(*map(config.get, ("maxPods", "kubeReserved", "systemReserved", "evictionHard"))),
    ).with_flags(words)


def _node_configs(part: str) -> list[dict[str, Any]]:
    try:
        documents = [each for each in yaml.safe_load_all(part) if isinstance(each, dict)]
    except yaml.YAMLError:
        return []
    return [
        each
        for each in documents
        if each.get("kind") == "NodeConfig" and str(each.get("apiVersion")).startswith("node.eks.aws/")
    ]


def _bottlerocket(parts: list[str], machine: Machine) -> _Kubelet | None:
    try:
        [whole] = parts  # Bottlerocket takes no MIME archive.
        settings = tomllib.loads(whole)["settings"]["kubernetes"]
    except (ValueError, KeyError):
        return None
    name = machine.id if settings.get("hostname-override-source") == "instance-id" else machine.hostname
    return _Kubelet(
        name=settings.get("hostname-override", name),
        provider_id=settings.get("provider-id", machine.provider_id),
        labels=dict(settings.get("node-labels", {})),
        taints=[
            _taint(f"{key}={each}")
            for key, values in settings.get("node-taints", {}).items()
            for each in ([values] if isinstance(values, str) else values)
        ],
        room=Room(*map(settings.get, ("max-pods", "kube-reserved", "system-reserved", "eviction-hard"))),
    )


def _windows(parts: list[str], machine: Machine) -> _Kubelet | None:
    script = next((each for each in parts if "<powershell>" in each and "Start-EKSBootstrap.ps1" in each), None)
    if script is None:
        return None
    kubelet = _Kubelet(machine.hostname, machine.provider_id)
    if not (given := _WINDOWS_ARGUMENTS.search(script)):
        return kubelet
    if given[1] is None and given[2] is None:
        raise _Unreadable(given[0])
    return kubelet.with_flags(shlex.split(given[1] or re.sub(r"`(.)", r"\1", given[2] or "")))


def _script(parts: list[str], machine: Machine) -> _Kubelet | None:
    metadata = {"instance-id": machine.id, "placement/availability-zone": machine.zone}
    metadata |= {"hostname": machine.hostname, "local-hostname": machine.hostname}
    for script in (each for each in parts if each.startswith("#!")):
        for program, *words in commands(script, metadata):
            if program == "/etc/eks/bootstrap.sh":
                extra = dict(_flags(words, ("--kubelet-extra-args",))).get("--kubelet-extra-args", "")
                return _Kubelet(machine.hostname, machine.provider_id).with_flags(shlex.split(extra))
            if program.rpartition("/")[2] == "kubelet" and not {"--version", "--help"} & {*words}:
                given = {each.partition("=")[0] for each in words}
                if "--config" in given and not {"--provider-id", "--register-with-taints"} <= given:
                    raise _Unreadable("the configuration file may set what the flags leave out")
                return _Kubelet(machine.hostname).with_flags(words)
    return None


def _flags(words: list[str], wanted: tuple[str, ...] = _FLAGS) -> Iterator[tuple[str, str]]:
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        flag, equals, value = word.partition("=")
        value = value if equals else after
        is_value = before.startswith("--") and "=" not in before
        if (flag in wanted and UNKNOWN in value) or (wanted is _FLAGS and UNKNOWN in flag and not is_value):
            raise _Unreadable(word)
        if flag in wanted:
            yield flag, value


def _taint(text: str) -> dict[str, str]:
    """Reads key=value:Effect, or key:Effect."""
    name, effect = text.split(":")
    key, _, value = name.partition("=")
    return {"key": key} | ({"value": value} if value else {}) | {"effect": effect}
