"""A Node's addresses, which its agent and the CCM must not fight over."""

from conformance.core.findings import require
from conformance.core.rule import MUST, SHOULD, rule
from conformance.suites.node import ccm, features, sources
from conformance.suites.node.intent import Intent, addresses_in
from conformance.suites.node.model import Node
from conformance.suites.node.nodes import Nodes
from conformance.suites.node.world import NodeWorld

_PROVIDED = "alpha.kubernetes.io/provided-node-ip"
_FROM_THE_CLOUD = [
    {"type": "ExternalIP", "address": "203.0.113.7"},
    {"type": "InternalDNS", "address": "node.internal"},
]
_SOURCE = sources.setter("NodeAddress")


@rule(
    "node.ip.annotation",
    level=MUST,
    source=_SOURCE,
    matters="Only through the provided-node-ip annotation does the CCM learn which of a machine's addresses the Node "
    "is to use.",
    fix=f"Set {_PROVIDED} to the node IP. A kubelet does so only for a usable one: not loopback or link-local.",
    when=[features.EXTERNAL_CLOUD, features.NODE_IP],
    needs=[features.AGENT],
    faults=["no-ip-annotation"],
)
def test_the_node_ip_is_told_to_the_ccm(configured: Intent, nodes: Nodes) -> None:
    """With an external cloud provider, the Node's provided-node-ip annotation holds the configured node IP."""

    def wrong(node: Node) -> object:
        told = node.annotations.get(_PROVIDED, "")
        return addresses_in(told) != configured.node_ips and (told or "no such annotation")

    expected = f"{_PROVIDED}: {','.join(configured.node_ips)}"
    nodes.require_each(wrong, "that does not tell the CCM its IP", expected=expected)


@rule(
    "node.ip.reported",
    level=SHOULD,
    source=_SOURCE,
    matters="The API server dials the InternalIP for logs and exec, and load balancers and CNI plugins route to it.",
    fix="Report the node IP as an InternalIP. A kubelet with a loopback --node-ip is Ready, but has no address.",
    may_need=features.CCM_FOR_ADDRESS,
    faults=["reports-another-ip", "reports-no-ip"],
)
def test_an_internal_ip_is_reported(world: NodeWorld, nodes: Nodes) -> None:
    """The Node has an InternalIP, which is the configured node IP if there is one.

    With an external cloud provider and no node IP, this is judged once the CCM has run.
    """
    wanted = set(world.intent.node_ips)

    def wrong(node: Node) -> object:
        internal = addresses_in(",".join(each["address"] for each in node.addresses if each["type"] == "InternalIP"))
        return not (internal and wanted <= set(internal)) and node.show_addresses()

    if world.intent.external_cloud and not wanted and wrong(nodes.given_ready()):
        world.require(*features.CCM_FOR_ADDRESS)
        ccm.initialize(world, nodes)

    expected = f"InternalIP {' and '.join(sorted(wanted))}" if wanted else "an InternalIP"
    among = nodes.initialized() if world.table.read_only else None
    nodes.require_each(wrong, "without its internal IP", expected=expected, among=among)


@rule(
    "node.ip.cloud-wins",
    level=MUST,
    source=_SOURCE,
    matters="If the agent and the CCM both write the addresses, they flap, and so do the serving certificate and "
    "every route to the Node.",
    fix="With an external cloud provider, write addresses only while the Node has none.",
    when=[features.EXTERNAL_CLOUD],
    needs=[features.AGENT],
    faults=["overwrites-addresses"],
)
def test_the_clouds_addresses_are_kept(nodes: Nodes) -> None:
    """With an external cloud provider, the Node keeps the CCM's addresses through its agent's status updates."""
    written = [*nodes.given_ready().addresses, *_FROM_THE_CLOUD]

    node = nodes.after_a_status_update("a CCM adds two addresses", status={"addresses": written})

    kept = all(each in node.addresses for each in _FROM_THE_CLOUD)
    expected = "ExternalIP {address} among them".format(**_FROM_THE_CLOUD[0])
    require(kept, "the agent overwrote the CCM's addresses", expected=expected, got=node.show_addresses())
