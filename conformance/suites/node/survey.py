"""What `doctor` tries on a node agent: that its Node appears, and that the CCM beside it starts."""

from collections.abc import Iterator
from typing import ClassVar

from conformance.core.diagnosis import Fact
from conformance.core.findings import Needs
from conformance.core.rule import Case, Control, Rule
from conformance.core.text import some
from conformance.suites.node import ccm
from conformance.suites.node.nodes import Nodes
from conformance.suites.node.world import NodeWorld
from conformance.world.survey import Survey

_AGENT, _CCM = "node.command", "node.ccm_command"
_ALWAYS_WITH_THE_CCM = "node.label.cloud"


class NodeSurvey(Survey[NodeWorld]):
    advice = "The agent must use $KUBECONFIG and call its Node {node}, and a CCM must use the cloud that [cloud] names."
    remedies: ClassVar = {
        _AGENT: "Give node.command or node.kubelet_flags: these rules compare a Node with how its agent was set up.",
        _CCM: "Give a CCM that initializes the Node (docs/node.md).",
    }

    def look(self) -> Iterator[Fact]:
        world, nodes = self.world, Nodes(self.world)
        if world.table.read_only:
            names = [each.name for each in nodes.judged()]
            yield Fact("Nodes", f"{len(names)} to read: {some(names)}")
            return
        yield Fact("agent", "the real kubelet, in its jail" if world.table.kubelet else _AGENT)
        world.require_registered()
        yield Fact("Node", f"{nodes.created().name}, created with taints: {nodes.created().show_taints()}")
        if world.intent.external_cloud and world.table.ccm_command:
            ccm.initialize(world, nodes)
            yield Fact("CCM", "it initializes the Node")

    def foresee(self, rule: Rule, case: Case) -> None:
        self.demand(rule, _AGENT)
        if rule.id == _ALWAYS_WITH_THE_CCM and (missing := self.doubts(rule)):
            raise Needs(*missing)

    def doubts(self, rule: Rule) -> list[str]:
        world = self.world
        if _CCM not in rule.may_need:
            return super().doubts(rule)
        if not world.intent.external_cloud or (world.intent.node_ips and rule.id != _ALWAYS_WITH_THE_CCM):
            return []
        if world.table.ccm_command:
            return [Control.LAUNCH.value] * self.lacks(Control.LAUNCH)
        return [_CCM] * world.site.bare

    def lacks(self, name: str) -> bool:
        return self.world.table.read_only if name == _AGENT else super().lacks(name)


SURVEY = NodeSurvey
