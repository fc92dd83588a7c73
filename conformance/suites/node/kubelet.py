"""The real kubelet as a target: the author's settings, and a machine to suit them."""

from collections.abc import Callable
from decimal import Decimal
from ipaddress import ip_address
from typing import Any

from conformance.core.errors import SetupError
from conformance.suites.node.intent import Intent, reserved_cpus
from conformance.suites.node.model import show_amount
from conformance.suites.node.target import NodeTable
from conformance.target.files import read_documents
from conformance.target.manifest_checks import misspelt_kind
from conformance.target.placeholders import Placeholders
from conformance.target.target import Target
from fakecloud.host import user_namespaces
from fakecloud.host.scratch import Scratch
from fakecloud.kubelet.machine import DEFAULT_ADDRESS, Machine, why_unavailable
from fakecloud.kubelet.settings import Settings

_KIND = "KubeletConfiguration"
_DEFAULT_IPV6 = "2001:db8::10"


def require_namespaces() -> None:
    with Scratch("conformance-") as folder:
        if why := why_unavailable(folder):
            message = f"the real kubelet runs only in a jail of Linux namespaces, which this machine refuses ({why})"
            raise SetupError(message, hint=user_namespaces.hint("It needs Linux, and root or user namespaces."))


def read_config(target: Target) -> dict[str, Any]:
    if (name := target.table(NodeTable).kubelet_config) is None:
        return {}
    path = Placeholders(target.folder).path(name)
    documents = read_documents(path, "node.kubelet_config")
    found = [each for each in documents if each.get("kind") == _KIND]
    if len(found) != 1:
        hint = f"{misspelt_kind(documents, _KIND)}It must have one document with `kind: {_KIND}`."
        raise SetupError(f"{path} (node.kubelet_config) holds {len(found)} kubelet configurations", hint=hint)
    return found[0]


def settings_of(target: Target, fill: Callable[[str], str]) -> Settings:
    config = read_config(target)
    if isinstance(config.get("providerID"), str):
        config["providerID"] = fill(config["providerID"])
    return Settings([fill(word) for word in target.table(NodeTable).kubelet_flags or []], config)


def machine_for(intent: Intent, settings: Settings) -> Machine:
    """It has the addresses and the CPUs that the kubelet is told it has."""
    own = [each for each in intent.node_ips if not (ip_address(each).is_loopback or ip_address(each).is_multicast)]
    usual = _DEFAULT_IPV6 if settings.text("node-ip") == "::" else DEFAULT_ADDRESS
    cpus = max(Machine.cpus, max(reserved_cpus(settings), default=0) + 1)
    for name, whole in (("cpu", cpus), ("memory", Machine.memory)):
        if intent.reserved[name] > whole:  # The kubelet would exit, perhaps only after it had registered.
            wanted, had = show_amount(name, intent.reserved[name]), show_amount(name, Decimal(whole))
            hint = "Check the units. If they are right, give the reservations of a smaller instance type."
            raise SetupError(f"the settings reserve {wanted}, and the kubelet's machine here has {had}", hint=hint)
    return Machine(intent.name, list(dict.fromkeys(own)) or [usual], cpus)
