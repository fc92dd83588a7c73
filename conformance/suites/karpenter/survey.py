"""What `doctor` tries on a provider: its NodeClass, its instance types and one launch."""

from collections.abc import Iterator
from typing import ClassVar

from conformance.core.diagnosis import Fact
from conformance.core.findings import Needs, NotApplicable, given
from conformance.core.rule import Case, Control, Rule
from conformance.core.text import count
from conformance.suites.karpenter.core import Core
from conformance.suites.karpenter.requirements import ON_DEMAND, SPOT
from conformance.suites.karpenter.world import KarpenterWorld
from conformance.world.survey import Survey

_RESTART = "cloud.command"
_WITHOUT_A_RESTART = ("warm", "one-page", ON_DEMAND, SPOT)
"""The other cases of rules that have one with a restart."""


class KarpenterSurvey(Survey[KarpenterWorld]):
    advice = "Check that karpenter.node_class names what your cloud has, and the provider's settings in karpenter.env."
    remedies: ClassVar = {
        "karpenter.drift_patch": "Name a file with a `spec` that, merged into the NodeClass, makes its nodes drift.",
        "karpenter.not_ready_patch": "Name a file with a `spec` that leads to Ready=False. It is needed if a "
        "controller corrects the status that we write.",
        "karpenter.unavailable_ttl": 'Say how long the provider remembers a shortage, such as "3m".',
    }
    _reserved = False

    def look(self) -> Iterator[Fact]:
        world = self.world
        yield Fact("provider", world.provider.name())
        with given("a ready NodeClass", rule="karpenter.meta.nodeclass-ready"):
            world.node_class.await_ready()
        yield Fact("NodeClass", f"{world.node_class.kind} {world.node_class.name}, {world.node_class.readiness()}")
        types = (core := Core(world)).types()
        offerings = [offering for _, offering in types.offerings()]
        self._reserved = any(each.reserved for each in offerings)
        available = sum(each.available for each in offerings)
        yield Fact("types", f"{len(types)}, with {count(len(offerings), 'offering')}, of which {available} available")
        yield Fact("features", ", ".join(world.subject.features))
        # With no control, only the provider could undo a launch, in an account that may be real.
        if world.cloud.offers(Control.TERMINATE):
            claim, _ = core.create(core.menu().cheapest(types=3))
            self.used_the_cloud = True
            if claim.id:
                core.instance_of(claim)
                yield Fact("launch", "Create made an instance, and the cloud control sees it")

    def foresee(self, rule: Rule, case: Case) -> None:
        self.demand(rule, "karpenter.drift_patch", "karpenter.unavailable_ttl")
        if Control.RESERVE in rule.may_need:
            if self._reserved:
                return
            if self.lacks(Control.RESERVE):
                offered = self.world.provider.reservation_id_label()
                raise Needs(Control.RESERVE) if offered else NotApplicable("no reserved capacity is offered")
        if case.name not in _WITHOUT_A_RESTART:
            self.demand(rule, _RESTART)

    def doubts(self, rule: Rule) -> list[str]:
        return [] if self._reserved and Control.RESERVE in rule.may_need else super().doubts(rule)


SURVEY = KarpenterSurvey
