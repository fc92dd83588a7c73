"""A world joins a testbed, an implementation and the check at hand. It runs one check at a time."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from conformance.core.conditions import Feature, Need
from conformance.core.errors import SetupError
from conformance.core.exploration import Effort, Exploration
from conformance.core.findings import Blocked
from conformance.core.outcome import Subject
from conformance.core.rule import Case, Control
from conformance.program.program import Runnable
from conformance.target.target import Target
from conformance.world import applicability
from conformance.world.api.watch import ApiWatch
from conformance.world.check import CheckContext
from conformance.world.clusters import TestbedPlan
from conformance.world.implementation import Implementation
from conformance.world.manifests import Manifests
from conformance.world.testbed import Testbed


class World(ABC):
    """A suite's subclass prepares the cluster, and knows when its implementation is ready for a check."""

    manifest_hint = "Fix the manifest, or check that the target names the CRDs of this release of the provider."
    self_checked: frozenset[Control] = frozenset()
    """These optional operations are tried on an author's cloud control."""
    may_hold_its_cloud = False
    """Whether the implementation may serve the cloud control itself."""
    planned: Sequence[Case] = ()
    """The cases of this run that come to such a world."""
    every_check_touches = True
    """If not, a check says so in `check.touched`. Restarting after one that only read would repeat the same wait."""

    def __init__(self, suite: str, way: str, testbed: Testbed, command: list[str], subject: Subject) -> None:
        """The testbed must be ready. This prepares its cluster, and `start` starts the implementation."""
        self.suite = suite
        self.way = way
        self.testbed = testbed
        self.command = command
        self.subject = subject
        self.target = target = testbed.target
        self.notices = testbed.notices
        self.deadlines = target.timeouts.deadlines(target.suites[suite].settle).hearing(testbed.news)
        self.manifests = Manifests(testbed, self.manifest_hint)
        self.check = CheckContext(testbed, None, touched=self.every_check_touches)
        self._last_begun = ""
        self.no_start: SetupError | None = None
        self.api = ApiWatch(testbed, suite, lambda text: self.check.trace.add("cluster", text))
        self.implementation = Implementation(self.install(), testbed, lambda text: self.check.trace.add("suite", text))

    @classmethod
    @abstractmethod
    def plan(cls, target: Target) -> TestbedPlan: ...

    @classmethod
    def way_of(cls, target: Target, case: Case) -> str:
        """Cases that reach the implementation in different ways get separate worlds. May raise NotApplicable."""
        return ""

    @abstractmethod
    def install(self) -> Runnable:
        """Prepare the cluster, and return the implementation's program, not yet started."""

    @abstractmethod
    def identify(self) -> None:
        """Learn what the implementation is, after its first start."""

    @abstractmethod
    def await_ready(self, case: Case) -> None:
        """Return once this check can begin. Raise Blocked if the implementation has failed a start-up duty."""

    def has(self, condition: Feature | Need | Control) -> bool | None:
        """Returns None for a feature that is neither declared nor shown."""
        return applicability.has(self, condition)

    def require(self, *conditions: Feature | Need | Control) -> None:
        """A check calls this for what its rule `may_need`."""
        applicability.require(self, *conditions)

    def cover(self, *features: str) -> None:
        self.subject = replace(self.subject, features=tuple(sorted({*self.subject.features, *features})))

    def start(self) -> None:
        self.subject = replace(self.subject, binary_sha256=self.implementation.program.sha256())
        self.implementation.bring_up(self.identify)

    def first_start(self) -> None:
        """If an invalid write kept it from starting, that is no slip in the target, and each case tells of it."""
        try:
            self.api.start(self.start)
        except SetupError as error:
            if not self.api.hindering():
                raise
            self.no_start = error

    def begin(self, case: Case, effort: Effort | None = None) -> None:
        """Raises if the case does not apply, or cannot be judged."""
        check = CheckContext(self.testbed, case, touched=self.every_check_touches)
        check.take_over(self.check)
        self.check = check
        self.api.has_written = False
        self.api.watch(check.watches)
        try:
            if self.no_start:
                raise self.no_start
            applicability.require_case(case, self, lambda: self._bring_up(case))
        except (SetupError, Blocked) as error:
            raise self.api.account_for(error, case.rule) from error.__cause__
        # The time that it took to come up is no part of the check's story or of its budget.
        check.trace.began = time.monotonic()
        check.exploration = Exploration(effort or Effort(), check.trace, check.watches)
        self._last_begun = case.id

    def record_cloud_calls(self) -> None:
        """Add to the trace the calls that went wrong; those that went well would bury the story."""
        trace = self.check.trace
        for call in self.testbed.gateway.calls(trace.began):
            if call.status >= 400:
                why = " (injected)" if call.faulted else " (host refused)" if call.refused_host else ""
                trace.add("api", f"{call.name} -> HTTP {call.status}{why}", at=call.at)

    def end(self) -> None:
        if self.check.undo():
            self.implementation.stop()
        self.testbed.tell_of_refusals(self.check.trace.began)

    def begin_again(self) -> None:
        """Between the trials of one check, all is undone as between checks, and the implementation starts afresh."""
        check = self.check
        assert check.case
        self.api.writes()  # The process that ends here may have made a write that no later one repeats.
        check.mark_dirty()
        self.end()
        self.testbed.cloud_side.backend.forget_set_up()
        check.cloud = self.testbed.cloud_side.client(check.trace)
        check.touched = self.every_check_touches
        self.api.watch(check.watches)
        self._bring_up(check.case)

    def _bring_up(self, case: Case) -> None:
        if not self.implementation.started:
            self.api.begin_anew()
        self.implementation.bring_up(lambda: self.await_ready(case), self._last_begun)
