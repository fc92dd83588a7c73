"""What a Node must have from its first moment, and keep when its agent restarts."""

import re
from collections import defaultdict

from conformance.core.findings import Needs, require, require_none
from conformance.core.rule import MUST, SHOULD, rule
from conformance.core.text import some
from conformance.core.waiting import eventually
from conformance.suites.node import features, sources
from conformance.suites.node.intent import Intent
from conformance.suites.node.model import UNINITIALIZED
from conformance.suites.node.nodes import Nodes
from conformance.suites.node.registration import REGISTERS
from conformance.suites.node.world import NodeWorld

_ATTACH = "volumes.kubernetes.io/controller-managed-attach-detach"
_OTHERS_LABEL = "conformance.example.com/owner"


@rule(
    REGISTERS,
    level=MUST,
    source=sources.INITIAL_NODE,
    matters="A node's credentials cover only the Node of its own name, and the cloud is asked for it by that name.",
    fix="Create the Node under the configured name. For a kubelet, leave --register-node on.",
    needs=[features.AGENT],
    faults=["registers-another-name"],
)
def test_the_node_is_registered(world: NodeWorld, nodes: Nodes) -> None:
    """The node agent creates its Node, under the configured name."""
    world.check.trace.add("suite", f"has started {world.agent.name}")
    world.registration.require()
    nodes.created()


@rule(
    "node.taint.configured",
    level=MUST,
    source=sources.INITIAL_NODE,
    matters="A taint that is added later comes too late: pods may have been placed on the Node by then.",
    fix="Put the taints in the Node that you create, as --register-with-taints does.",
    when=[features.TAINTS],
    needs=[features.AGENT],
    faults=["taints-later"],
)
def test_configured_taints_are_there_from_the_start(configured: Intent, nodes: Nodes) -> None:
    """The Node has the taints that its agent is configured with from the moment that it is created."""
    node = nodes.created()

    missing = [str(each) for each in configured.taints if each not in node.taints]

    require(not missing, "the Node was created without a taint", expected=some(missing), got=node.show_taints())


@rule(
    "node.taint.uninitialized",
    level=MUST,
    source=sources.INITIAL_NODE,
    matters="A CCM initializes only Nodes with the uninitialized taint. Where there is no CCM, nothing ever removes "
    "it.",
    fix="Register with the taint if, and only if, a CCM runs. For node.command, set node.external_cloud to say "
    "whether one does.",
    needs=[features.AGENT],
    faults=["never-uninitialized", "always-uninitialized"],
)
def test_the_cloud_taint_is_there_if_external(configured: Intent, nodes: Nodes) -> None:
    """The Node is created with the taint node.cloudprovider.kubernetes.io/uninitialized if the cloud provider is
    external, and otherwise without it.

    If that taint is among the configured ones, the Node must have it either way.
    """
    node = nodes.created()

    if configured.external_cloud:
        held = any((each.key, each.effect) == (UNINITIALIZED, "NoSchedule") for each in node.taints)
        message = "the Node does not wait for the CCM"
        expected = f"{UNINITIALIZED}=true:NoSchedule"
        require(held, message, expected=expected, got=node.show_taints())
    elif any(each.key == UNINITIALIZED for each in configured.taints):
        message = "the Node does not wait for the CCM, though that taint is configured"
        require(node.uninitialized, message, expected=UNINITIALIZED, got=node.show_taints())
    else:
        message = "the Node waits for a CCM, though the cloud provider is not external"
        require(not node.uninitialized, message, expected=f"no {UNINITIALIZED}", got=node.show_taints())


@rule(
    "node.provider-id",
    level=MUST,
    source=sources.api("NodeSpec.ProviderID"),
    matters="Karpenter, the autoscaler and the CCM match a Node to its machine by its provider ID, which can never be "
    "changed.",
    fix="Set spec.providerID to provider://machine, exactly as your other controllers spell it.",
    when=[features.PROVIDER_ID],
    faults=["reports-another-provider-id", "registers-a-twin"],
)
def test_the_provider_id_is_right(world: NodeWorld, nodes: Nodes) -> None:
    """The Node's spec.providerID is the configured one, has the form name://id, and is no other Node's."""
    if wanted := world.intent.provider_id:
        nodes.require_each(
            lambda node: node.provider_id != wanted and (node.provider_id or "none"),
            "without the configured provider ID",
            expected=wanted,
        )
    if not (identified := [each for each in nodes.judged() if each.provider_id]):
        raise Needs(why="the Nodes that had a provider ID have left")

    nodes.require_each(
        lambda node: not re.fullmatch(r"[^:/]+://.+", node.provider_id) and node.provider_id,
        "with a malformed provider ID",
        expected="<ProviderName>://<ProviderSpecificNodeID>",
        among=identified,
    )

    def unique() -> None:  # A machine that has come back under another name has two Nodes for a moment.
        names = defaultdict(list)
        for each in nodes.everyone():
            names[each.provider_id].append(each.name)
        shared = {
            node.name: f"{node.provider_id}, as has {some([name for name in same if name != node.name])}"
            for node in identified
            if len(same := names[node.provider_id]) > 1 and node.name in same
        }
        require_none(shared, "Node", "with another Node's provider ID", expected="one Node for each machine")

    eventually(world.deadlines.converge, unique)


@rule(
    "node.attach",
    level=SHOULD,
    source=sources.INITIAL_NODE,
    matters="The attach-detach controller ignores a Node without the annotation, so pods there wait for their disks "
    "for ever.",
    fix=f'Set {_ATTACH} to "true". If the node attaches nothing, say so with node.attach_detach = false.',
    when=[features.ATTACH_DETACH],
    faults=["no-attach-annotation"],
)
def test_the_attach_annotation_is_set(nodes: Nodes) -> None:
    """The Node has the annotation volumes.kubernetes.io/controller-managed-attach-detach, unless the target turns that
    off.
    """
    nodes.require_each(
        lambda node: _ATTACH not in node.annotations and "no such annotation",
        "without the attach annotation",
        expected=_ATTACH,
    )


@rule(
    "node.restart",
    level=MUST,
    source=sources.status("tryRegisterWithAPIServer"),
    matters="Agents restart during upgrades and drains. A Node that is reset takes pods again, or loses those it has.",
    fix="If the Node exists, keep it: update only its status and the labels that you own.",
    needs=[features.AGENT],
    faults=["recreates-the-node", "taints-again", "uncordons", "replaces-all-labels"],
)
def test_a_restart_keeps_the_node(configured: Intent, world: NodeWorld, nodes: Nodes) -> None:
    """A restart of the node agent keeps the Node's UID, cordon and other people's labels, and adds no taint.

    The Node is first treated as a CCM and an administrator would: its taints go, and it is labelled and cordoned.
    """
    provider_id = nodes.given_ready().provider_id or f"conformance://{configured.name}"
    before = nodes.edit(
        "someone removes the taints, labels the Node and cordons it",
        metadata={"labels": {_OTHERS_LABEL: "someone"}},
        spec={"taints": None, "unschedulable": True, "providerID": provider_id},
    )
    world.agent.stop()
    nodes.mark_silent("the suite kills the agent")

    world.agent.resume()
    after = nodes.await_ready("the Node did not become Ready again after a restart")

    require(after.uid == before.uid, "the Node was made anew", expected=f"UID {before.uid}", got=f"UID {after.uid}")
    require(after.spec.get("unschedulable"), "the cordon was lifted", expected="unschedulable", got="schedulable")
    require(_OTHERS_LABEL in after.labels, "someone's label was removed", expected=_OTHERS_LABEL, got="no such label")
    require(after.show_taints() == "none", "a taint came back", expected="none", got=after.show_taints())
