"""What `doctor` tries on an extender: a round of filter or prioritize in each mode. It binds no pod."""

from collections.abc import Iterator
from typing import ClassVar

from conformance.core.diagnosis import Fact
from conformance.core.findings import Needs, NotApplicable
from conformance.core.rule import Case, Rule
from conformance.core.text import count
from conformance.suites.extender.rounds import Rounds, keeping_some
from conformance.suites.extender.target import Mode, Verb
from conformance.suites.extender.world import ExtenderWorld
from conformance.world.survey import Survey

_VERBS = {"filter": Verb.FILTER, "score": Verb.PRIORITIZE, "bind": Verb.BIND, "preempt": Verb.PREEMPT}
_INPUTS = "Give extender.pods and extender.nodes: a pod that fits, two Nodes that are accepted and one that is not."
_JUDGES_REFUSALS = "extender.filter.reasons"


class ExtenderSurvey(Survey[ExtenderWorld]):
    advice = "Check the paths in extender.verbs and extender.prefix, and that extender.pods has pods that it manages."
    remedies: ClassVar = {
        "extender.pods": _INPUTS,
        "extender.nodes": _INPUTS,
        "extender.modes": 'If it can be run with nodeCacheCapable on and off, set it to ["nodes", "names"].',
        'cluster.backend = "existing"': "Name the cluster that the extender reads, or give extender.command.",
    }

    def __init__(self, world: ExtenderWorld) -> None:
        super().__init__(world)
        self._barren: dict[Mode, Needs] = {}
        """The modes in which filter keeps no Node, which leaves nothing to score or bind."""

    def look(self) -> Iterator[Fact]:
        world, table = self.world, self.world.table
        yield Fact("verbs", ", ".join(table.verbs))
        yield Fact("offered", f"{count(len(world.stage.templates), 'pod')}, {count(len(world.stage.nodes), 'Node')}")
        answers = [f"{mode}: {self._try(mode)}" for mode in table.modes]
        yield Fact("modes", "\n".join(answers))

    def _try(self, mode: Mode) -> str:
        verbs, rounds, said = self.world.table.verbs, Rounds(self.world), []
        if mode is Mode.NAMES and self.world.stage.lacks:
            return "not tried, since the Nodes are not in the cluster"
        try:
            if Verb.FILTER in verbs:
                kept = {name for answer in rounds.play(Verb.FILTER, mode, keeping_some) for name in answer.kept}
                said.append(f"filter keeps {count(len(kept), 'Node')}")
        except Needs as lack:
            self._barren[mode] = lack
            return "filter keeps no Node"
        try:
            if Verb.PRIORITIZE in verbs:
                rounds.play(Verb.PRIORITIZE, mode, len)
                said.append("prioritize answers")
        except Needs:
            said.append("there is nothing to prioritize")
        return ", ".join(said) or "not tried"

    def foresee(self, rule: Rule, case: Case) -> None:
        world, group = self.world, rule.id.split(".")[1]
        if case.name in set(Verb):
            verb, modes = Verb(case.name), list(world.table.modes)
        elif group in _VERBS:
            verb, modes = _VERBS[group], [Mode(case.name)]
        elif usable := [verb for verb in (Verb.FILTER, Verb.BIND) if verb in world.usable_verbs]:
            verb, modes = usable[0], [Mode(case.name)]
            world.require_offered(verb, modes[0])
            world.stage.require_real_nodes()
        else:
            raise NotApplicable("it has neither filter nor bind")
        takes_a_node = verb is not Verb.PREEMPT and case.name != Verb.FILTER and rule.id != _JUDGES_REFUSALS
        for mode in modes:
            world.require_offered(verb, mode)
            if takes_a_node and mode in self._barren:
                raise self._barren[mode]

    def doubts(self, rule: Rule) -> list[str]:
        """Once filter has kept a Node, only the rules about scores, victims and refusals can lack material."""
        fed = Verb.FILTER in self.world.table.verbs and not self._barren
        hungry = rule.id == _JUDGES_REFUSALS or rule.id.split(".")[1] in ("score", "preempt")
        return super().doubts(rule) if hungry or not fed else []


SURVEY = ExtenderSurvey
