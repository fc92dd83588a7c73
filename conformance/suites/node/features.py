"""What a Node's agent may not have, and what a target must supply, for the rules to name."""

from collections.abc import Callable

from conformance.core.conditions import Feature, Need
from conformance.core.rule import Control
from conformance.suites.node.intent import Intent
from conformance.suites.node.nodes import Nodes
from conformance.suites.node.world import NodeWorld
from fakecloud.kubelet.node import ARCH, OS

AGENT = Need(
    "node.command",
    "Give node.command or node.kubelet_flags: these rules compare a Node with how its agent was set up.",
    lambda world: not world.table.read_only,
)


def _configured(world: NodeWorld, key: str, value: object) -> bool | None:
    """A kubelet's settings say all that there is. For a command, a key that is left out says nothing."""
    if value:
        return True
    return False if world.table.kubelet or key in world.table.model_fields_set else None


def _setting(key: str, meaning: str, read: Callable[[Intent], object]) -> Feature:
    """Makes a feature for a rule that needs an agent. Where there is none, the user is told of that need."""
    name = key.replace("_", "-")
    return Feature(
        f"node.{name}",
        meaning,
        f'Repeat what your agent is configured with in node.{key}. If it has no such setting, add "{name}" to '
        "node.without.",
        probe=lambda world: world.table.read_only or _configured(world, key, read(world.intent)),
    )


def _has_a_provider_id(world: NodeWorld) -> bool | None:
    found = world.intent.provider_id or any(each.provider_id for each in Nodes(world).judged())
    return _configured(world, "provider_id", found)


def _is_in_a_cloud(world: NodeWorld) -> bool | None:
    if world.intent.external_cloud or Nodes(world).in_a_cloud():
        return True
    return None if world.table.read_only else False


LABELS = _setting("labels", "labels are configured", lambda intent: intent.labels.keys() - {OS, ARCH})
TAINTS = _setting("taints", "taints are configured", lambda intent: intent.taints)
NODE_IP = _setting("node_ip", "a node IP is configured", lambda intent: intent.node_ips)
EXTERNAL_CLOUD = Feature(
    "node.external-cloud",
    "the cloud provider is external",
    "If a CCM initializes your Nodes, give the kubelet --cloud-provider=external, or set node.external_cloud.",
    probe=lambda world: world.table.read_only or world.intent.external_cloud,
    waivable=False,
)
NODE_CREDENTIALS = Feature(
    "node.node-credentials",
    "the agent authenticates as its Node, so that NodeRestriction binds it",
    "If it authenticates as system:node:NAME, leave out node.node_credentials.",
    probe=lambda world: world.intent.node_credentials,
    waivable=False,
)
ATTACH_DETACH = Feature(
    "node.attach-detach",
    "the control plane attaches the Node's volumes",
    "If it does, leave out node.attach_detach, or the kubelet's --enable-controller-attach-detach=false.",
    probe=lambda world: world.intent.attach_detach,
    waivable=False,
)
PROVIDER_ID = Feature(
    "node.provider-id",
    "the Node has a provider ID",
    'Give your agent\'s in node.provider_id. If your Nodes are meant to have none, add "provider-id" to node.without.',
    probe=_has_a_provider_id,
    live=True,
)
CLOUD_LABELS = Feature(
    "node.cloud-labels",
    "a CCM or the agent labels the Node with its place in a cloud",
    'If your Nodes are in no cloud, add "cloud-labels" to node.without.',
    probe=_is_in_a_cloud,
    live=True,
)

RESERVED = Need(
    "node.reserved",
    "Say what your agent keeps from pods in node.reserved. If that is nothing, write reserved = {}.",
    lambda world: not world.table.command or "reserved" in world.table.model_fields_set,
)


def _a_ccm(wanted: Callable[[Intent], object]) -> tuple[Need, Need]:
    """A cluster that is not ours may have its own. Ours is given an instance to initialize."""
    return (
        Need(
            "node.ccm_command",
            "Give a CCM that initializes the Node (docs/node.md).",
            lambda world: not wanted(world.intent) or world.table.ccm_command or not world.testbed.bare,
        ),
        Need(
            Control.LAUNCH.value,
            "",
            lambda world: not (wanted(world.intent) and world.table.ccm_command) or world.has(Control.LAUNCH),
        ),
    )


CCM_FOR_LABELS = _a_ccm(lambda intent: intent.external_cloud)
CCM_FOR_ADDRESS = _a_ccm(lambda intent: intent.external_cloud and not intent.node_ips)
