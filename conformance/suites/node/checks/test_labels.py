"""The labels by which pods choose a Node."""

from conformance.core.findings import Needs, given
from conformance.core.rule import MUST, SHOULD, rule
from conformance.suites.node import ccm, features, sources
from conformance.suites.node.intent import Intent
from conformance.suites.node.model import Node
from conformance.suites.node.nodes import Nodes
from conformance.suites.node.registration import ALLOWED, forbidden_labels
from conformance.suites.node.world import NodeWorld
from fakecloud.kubelet.node import ARCH, CLOUD_LABELS, HOSTNAME, OS

_INFO = {OS: "operatingSystem", ARCH: "architecture"}


def _not_as_in_node_info(node: Node) -> str:
    info = node.status.get("nodeInfo") or {}
    wrong = [key for key, field in _INFO.items() if not node.labels.get(key) or node.labels[key] != info.get(field)]
    return "; ".join(f"{node.show_label(key)}, and nodeInfo has {info.get(_INFO[key], '')!r}" for key in wrong)


def _missing_os_or_arch(node: Node) -> str:
    return ", ".join(node.show_label(key) for key in _INFO if key not in node.labels)


@rule(
    "node.label.hostname",
    level=MUST,
    source=sources.INITIAL_NODE,
    matters="Pod anti-affinity, topology spread and local volumes tell Nodes apart by the hostname label.",
    fix=f"Set {HOSTNAME}. It need not be the Node's name.",
    faults=["no-hostname-label"],
)
def test_the_hostname_label_is_set(nodes: Nodes) -> None:
    """The Node has the label kubernetes.io/hostname, which may differ from its name."""
    nodes.require_each(
        lambda node: not node.labels.get(HOSTNAME) and node.show_label(HOSTNAME),
        "without a hostname label",
        expected=f"a value for {HOSTNAME}",
    )


@rule(
    "node.label.os-arch",
    level=MUST,
    source=sources.status("updateNode"),
    matters="Nearly every DaemonSet selects on the operating system, and many pods on the architecture.",
    fix="Set the os and arch labels, and status.nodeInfo, to Go's GOOS and GOARCH: amd64, and not x86_64.",
    faults=["arch-as-uname", "no-os-label"],
)
def test_os_and_arch_match_node_info(nodes: Nodes) -> None:
    """The Node has the labels kubernetes.io/os and kubernetes.io/arch, and they equal status.nodeInfo."""
    nodes.require_each(_not_as_in_node_info, "with a wrong os or arch label", expected="labels that equal nodeInfo")


@rule(
    "node.label.beta",
    level=SHOULD,
    source=sources.INITIAL_NODE,
    matters="Older manifests still select on the beta labels.",
    fix="Give beta.kubernetes.io/os and /arch the values of the stable labels, or leave them out.",
    faults=["beta-arch-differs"],
)
def test_beta_labels_match(world: NodeWorld, nodes: Nodes) -> None:
    """The Node's beta os and arch labels are left out, or equal the stable ones."""
    first = {} if world.table.read_only else nodes.created().labels  # A control plane repairs them.

    def betas(node: Node) -> dict[str, str]:
        labels = node.labels | first
        return {key: labels[f"beta.{key}"] for key in _INFO if f"beta.{key}" in labels and key in node.labels}

    def mismatch(node: Node) -> str:
        # A kubelet that is given both labels for another platform puts back only the stable one, for ours.
        wrong = {key: value for key, value in betas(node).items() if value not in (node.labels[key], first.get(key))}
        return "; ".join(f"beta.{key}={value}, and {node.show_label(key)}" for key, value in wrong.items())

    with given("the stable os and arch labels", rule="node.label.os-arch"):
        nodes.require_each(_missing_os_or_arch, "without an os or arch label", expected=f"{OS} and {ARCH}")
    nodes.require_each(mismatch, "with a beta label that differs", expected="the value of the stable label")


@rule(
    "node.label.user",
    level=MUST,
    source=sources.INITIAL_NODE,
    matters="Node pools, and the pods that ask for one, exist only as labels.",
    fix="Apply the configured labels last, over your defaults.",
    when=[features.LABELS],
    needs=[features.AGENT],
    faults=["drops-configured-labels", "default-labels-win"],
)
def test_configured_labels_are_set(configured: Intent, nodes: Nodes) -> None:
    """The Node has each label that its agent is configured with, even one that overrides a default, except for os and
    arch.
    """
    wanted = {key: value for key, value in configured.labels.items() if key not in _INFO}

    nodes.require_each(
        lambda node: "; ".join(node.show_label(key) for key, value in wanted.items() if node.labels.get(key) != value),
        "without a configured label",
        expected=", ".join(f"{key}={value}" for key, value in wanted.items()),
    )


@rule(
    ALLOWED,
    level=MUST,
    source=sources.ALLOWED_LABELS,
    matters="A kubelet exits when it is given any other label in those domains, and NodeRestriction refuses a Node "
    "that sets one on itself.",
    fix="Use a domain of your own, or have a controller add the label. For an agent that does not authenticate as "
    "system:node:NAME, set node.node_credentials = false.",
    when=[features.NODE_CREDENTIALS],
    needs=[features.AGENT],
    faults=["claims-a-role"],
)
def test_own_labels_are_allowed(configured: Intent, world: NodeWorld, nodes: Nodes) -> None:
    """Under kubernetes.io and k8s.io, the node agent gives its Node only labels that a kubelet may set."""
    world.check.trace.add("suite", f"has started {world.agent.name}")
    world.registration.require()

    if breach := forbidden_labels([*configured.labels, *nodes.created().labels]):
        raise breach


@rule(
    "node.label.restored",
    level=SHOULD,
    source=sources.status("updateNode"),
    matters="A Node that has lost its os and arch labels is left by every DaemonSet that selects on them.",
    fix="Set the os and arch labels with each status update, and not only at registration.",
    needs=[features.AGENT],
    faults=["labels-set-once"],
)
def test_os_and_arch_come_back(nodes: Nodes) -> None:
    """The Node's os and arch labels come back after someone has removed them."""
    nodes.after_a_status_update("someone removes the os and arch labels", metadata={"labels": dict.fromkeys(_INFO)})

    nodes.require_each(_missing_os_or_arch, "whose labels did not come back", expected=f"{OS} and {ARCH}")


@rule(
    "node.label.cloud",
    level=SHOULD,
    source=sources.CLOUD_LABELS,
    matters="Zonal volumes and topology spread need the zone, and autoscalers the instance type.",
    fix="Have InstanceMetadata return the instance type, zone and region. With no CCM, set all three at registration.",
    when=[features.CLOUD_LABELS],
    needs=features.CCM_FOR_LABELS,
    faults=["ccm-sets-no-zone"],
)
def test_cloud_labels_are_set(world: NodeWorld, nodes: Nodes) -> None:
    """A Node that a CCM has initialized has the instance type, zone and region labels.

    Where we do not know of a CCM, a provider's Nodes are judged if any of them has one of the three.
    """
    if world.intent.external_cloud:
        ccm.initialize(world, nodes)
        in_a_cloud = [nodes.own()]
    elif not (in_a_cloud := nodes.in_a_cloud()):
        raise Needs(why="the Nodes that had a cloud label have left")

    nodes.require_each(
        lambda node: ", ".join(f"no {key}" for key in CLOUD_LABELS if not node.labels.get(key)),
        "without a cloud label",
        expected="an instance type, a zone and a region",
        among=in_a_cloud,
    )
