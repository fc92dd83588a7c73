"""What `doctor` tries on a CCM: that it finds one instance of the cloud control's."""

from collections.abc import Iterator

from conformance.core.diagnosis import Fact
from conformance.core.rule import Control
from conformance.suites.ccm.features import INSTANCES, PROMISED
from conformance.suites.ccm.observe.ways import instances_in
from conformance.suites.ccm.target import INTERFACE
from conformance.suites.ccm.world import CcmWorld
from conformance.world.survey import Survey


class CcmSurvey(Survey[CcmWorld]):
    advice = (
        "Check that ccm.env and its flags point it at the cloud that the control launches in, and at its region. "
        "A dialect's provider_id must spell the ID as the CCM does."
    )

    def look(self) -> Iterator[Fact]:
        world = self.world
        yield Fact("features", ", ".join(each.name for each in PROMISED if world.has(each)))
        yield Fact("policy", ", ".join(world.subject.policies))
        if world.way == INTERFACE:
            yield Fact("provider", world.provider.name())
            yield Fact("offers", ", ".join(filter(world.provider.offers, world.provider.at_start)) or "no interface")
            self._try_the_features()
        if world.has(INSTANCES) and world.check.cloud.offers(Control.LAUNCH):
            instances_in(world).admit_new()
            self.used_the_cloud = True
            yield Fact("lookup", "it finds an instance that the cloud control has launched")
            self.held("it finds an instance", "ccm.command", "ccm.env")

    def _try_the_features(self) -> None:
        world = self.world
        shown = {name: has for name, has in world.found.items() if name in world.table.declared}
        if lacking := [name for name, has in shown.items() if has is False]:
            self.wrong(f"its interface does not offer {', '.join(lacking)}", "ccm.features")
        elif offered := [name for name, has in shown.items() if has]:
            rest = [name for name in world.table.declared if name not in offered]
            untried = f"; {', '.join(sorted(rest))} are left to a run" if rest else ""
            self.held(f"its interface offers {', '.join(offered)}{untried}", "ccm.features")


SURVEY = CcmSurvey
