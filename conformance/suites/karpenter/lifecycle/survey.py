"""What `doctor` tries on the release binary: one pod, from pending to running."""

from collections.abc import Iterator

from conformance.core.diagnosis import Fact
from conformance.core.rule import Control
from conformance.suites.karpenter.lifecycle.story import Story
from conformance.suites.karpenter.lifecycle.world import LifecycleWorld
from conformance.world.survey import Survey
from fakecloud.cluster.api import name_of


class LifecycleSurvey(Survey[LifecycleWorld]):
    advice = "Check that karpenter.crds has all of core's CRDs, and that karpenter.node_class suits your cloud."

    def look(self) -> Iterator[Fact]:
        world = self.world
        if world.check.case and world.has(Control.INSTANCES):
            placed = Story(world, world.check.case, world.check.trace).given_a_node()
            self.used_the_cloud = True
            yield Fact("pod", f"it got a NodeClaim and a machine, and runs on the Node {name_of(placed.node)}")


SURVEY = LifecycleSurvey
