"""What `doctor` tries on a CCM: that it finds one instance of the cloud control's."""

from collections.abc import Iterator
from typing import ClassVar

from conformance.core.diagnosis import Fact
from conformance.core.findings import NotApplicable
from conformance.core.rule import Case, Control, Rule
from conformance.suites.ccm.client import ACCESSORS
from conformance.suites.ccm.target import INTERFACE, Feature
from conformance.suites.ccm.ways import lookups_in
from conformance.suites.ccm.world import CcmWorld
from conformance.world.survey import Survey

_OF_A_FEATURE = {
    "ccm.instances.stopped-is-shutdown": Feature.SHUTDOWN,
    "ccm.instances.gone-by-name": Feature.BY_NAME,
    "ccm.metadata.provider-id-format": Feature.BY_NAME,
}
_OF_V1 = "ccm.instances.v1-not-found"


class CcmSurvey(Survey[CcmWorld]):
    advice = "Check that ccm.env and its flags point it at the cloud that the control launches in, and at its region."
    remedies: ClassVar = {
        "ccm.main": "Name your main package, to have it built with the bridge, or give ccm.bridge_command "
        "(docs/ccm.md).",
        "ccm.command": "Give the binary that you release, with its flags.",
        'cluster.backend = "embedded"': "Leave out [cluster]: only the embedded cluster can watch the binary.",
    }

    def look(self) -> Iterator[Fact]:
        world = self.world
        yield Fact("features", ", ".join(each for each in Feature if each in world.features))
        yield Fact("policy", ", ".join(world.subject.policies))
        if world.way == INTERFACE:
            yield Fact("provider", world.provider.name())
            yield Fact("offers", ", ".join(filter(world.provider.offers, ACCESSORS)) or "no interface")
        if Feature.INSTANCES in world.features and world.cloud.offers(Control.LAUNCH):
            lookups_in(world).admit_new()
            self.used_the_cloud = True
            yield Fact("lookup", "it finds an instance that the cloud control has launched")

    def foresee(self, rule: Rule, case: Case) -> None:
        if feature := _OF_A_FEATURE.get(rule.id):
            self.world.require_offered(feature)
        if rule.id == _OF_V1:
            if self.world.provider.offers("InstancesV2"):
                raise NotApplicable("it offers InstancesV2, so Instances is never called")
            self.demand(rule, Control.LAUNCH)
        else:
            self.demand(rule, *self.doubts(rule))

    def doubts(self, rule: Rule) -> list[str]:
        stops = Feature.SHUTDOWN in self.world.features or rule.id == _OF_V1
        return [name for name in super().doubts(rule) if stops or name != Control.STATE]


SURVEY = CcmSurvey
