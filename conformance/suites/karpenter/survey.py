"""What `doctor` tries on a provider: its NodeClass, its instance types and one launch."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from conformance.core.diagnosis import Fact
from conformance.core.errors import SetupError
from conformance.core.findings import Breach, given
from conformance.core.rule import Control
from conformance.core.text import count
from conformance.suites.karpenter.core.claims import Claim
from conformance.suites.karpenter.core.launches import Core
from conformance.suites.karpenter.core.lookups import Lookups
from conformance.suites.karpenter.world import KarpenterWorld
from conformance.world.survey import Survey

_DRIFT = "karpenter.drift_patch"
_NOT_READY = "karpenter.not_ready_patch"


class KarpenterSurvey(Survey[KarpenterWorld]):
    advice = "Check that karpenter.node_class names what your cloud has, and the provider's settings in karpenter.env."

    def look(self) -> Iterator[Fact]:
        world = self.world
        yield Fact("provider", world.provider.name())
        self._await_the_node_class()
        yield Fact("NodeClass", f"{world.node_class.kind} {world.node_class.name}, {world.node_class.readiness()}")
        types = (core := Core(world)).types()
        offerings = [offering for _, offering in types.offerings()]
        available = sum(each.available for each in offerings)
        yield Fact("types", f"{len(types)}, with {count(len(offerings), 'offering')}, of which {available} available")
        self.held("it lists instance types", "karpenter.env")
        yield Fact("features", ", ".join(world.subject.features))
        # With no control, only the provider could undo a launch, in an account that may be real.
        if world.check.cloud.offers(Control.TERMINATE):
            claim, _ = core.create(core.menu().cheapest(types=3))
            self.used_the_cloud = True
            if claim.id:
                core.instance_of(claim)
                yield Fact("launch", "Create made an instance, and the cloud control sees it")
                if _DRIFT in self.guessed:
                    self._try_drift(Lookups(world, core), claim)
        if _NOT_READY in self.guessed:
            self._try_not_ready()

    def _await_the_node_class(self) -> None:
        world = self.world
        try:
            with given("a ready NodeClass", rule="karpenter.meta.nodeclass-ready"):
                world.node_class.await_ready()
        except SetupError:
            if world.node_class.readiness() == "Ready=False" and not world.testbed.cloud_side.miswiring(0):
                self.wrong("the provider says Ready=False", "karpenter.node_class")
            raise
        self.held("the provider accepts it", "karpenter.node_class")

    def _try_drift(self, lookups: Lookups, claim: Claim) -> None:
        """A claim that has drifted already shows nothing of the patch."""
        node_class = self.world.node_class
        with suppress(Breach):
            lookups.await_undrifted(claim)
            with self._trying(_DRIFT, "karpenter.drift.nodeclass-change"):
                take_back = node_class.drift(node_class.drifts[0])
                reason = lookups.await_drifted(claim, "IsDrifted did not notice it")
                self.held(f"IsDrifted then says {reason}", _DRIFT)
                take_back()

    def _try_not_ready(self) -> None:
        with self._trying(_NOT_READY, "the rules that need Ready=False"):
            self.world.node_class.make_unready()
            self.held("it leads to Ready=False", _NOT_READY)

    @contextmanager
    def _trying(self, key: str, rules: str) -> Iterator[None]:
        """A patch that has no effect stops no run, and the doctor cannot tell whose fault that is."""
        try:
            yield
        except Breach as breach:
            self.wrong(f"{breach.message}. If the patch is right, the provider will fail {rules}", key)
        except SetupError as error:
            self.wrong(error.problem.message, key)


SURVEY = KarpenterSurvey
