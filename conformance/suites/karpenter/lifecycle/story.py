"""What one check does as a user of the cluster would: with a NodePool, pods and a trace of its own."""

import itertools
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeVar

from conformance.cloud.client import Instance
from conformance.core.conditions import Feature
from conformance.core.errors import SetupError
from conformance.core.findings import Breach, given, require
from conformance.core.rule import Case
from conformance.core.text import count, excerpt
from conformance.core.trace import Trace
from conformance.core.waiting import Deadline, attempts, overdue
from conformance.suites.karpenter.inputs import Patch
from conformance.suites.karpenter.lifecycle import objects, progress
from conformance.suites.karpenter.lifecycle.objects import Wish, is_deleted, provider_id
from conformance.suites.karpenter.lifecycle.progress import Hopeless, NothingFits, Placed
from conformance.suites.karpenter.lifecycle.world import LifecycleWorld
from conformance.suites.karpenter.node_class import describe_conditions, ready_status
from fakecloud.cluster.api import ApiError, Object, name_of, reference
from fakecloud.host.logfile import end_of

T = TypeVar("T")

POD_RUNS = "karpenter.lifecycle.pod-runs"
DISRUPTION_SECONDS = 35
"""Core spares a node for 10 s after it was chosen for a pod, looks every 10 s, and checks again after 15 s."""
_NUDGE_SECONDS = 3
_SURE_SECONDS = 2
_LONGEST_QUOTE = 400
_TELLING_END = 40
"""Each caller wraps a Go error at its start, so its end tells whether we have quoted it already."""


class Story:
    def __init__(self, world: LifecycleWorld, case: Case, trace: Trace) -> None:
        self.world = world
        self.scene = world.scene
        self.api = world.testbed.cluster.api
        self.deadlines = world.deadlines
        self.trace = self.scene.traces[name := world.name_for(case)] = trace
        self.name = name
        self.cloud = world.testbed.cloud_side.client(trace)
        self.pool = objects.POOLS | {"metadata": {"name": name}}
        self.node_class = reference(world.node_class.api_version, world.node_class.kind, world.node_class.name)
        self.pool_labels: Mapping[str, str] = {}
        self.was_held_up = False
        """Whether a wait has run out that other stories may have made longer, by a stall or by their load."""
        self._workloads: list[Object] = []
        self._serials = itertools.count(1)
        self._nudged = 0.0
        world.check.mark_dirty()
        world.check.on_end(self.cloud.restore)

    # Waiting.

    def eventually(self, deadline: Deadline, probe: Callable[[], T]) -> T:
        """If it is overdue, this quotes an error from the second half of the wait. Earlier ones may have passed."""
        half_way = time.monotonic() + deadline.seconds / 2
        mark = 0
        reached: dict[str, float] = {}
        for _ in attempts(replace(deadline, first_pause=0.1), f"the next step in the NodePool {self.name}"):
            self.world.require_running()
            if time.monotonic() < half_way:
                mark = end_of(self.world.implementation.log)
            try:
                return probe()
            except Hopeless as hopeless:
                raise hopeless.breach from None
            except Breach as breach:
                last = breach
                reached.setdefault(breach.message, time.monotonic())
        if (said := self.world.last_error(self.name, mark))[-_TELLING_END:] not in last.got:
            last.got += f"\nThe provider's last error about it: {excerpt(said, _LONGEST_QUOTE)}"
        a_while = deadline.seconds / 3
        still_moving = time.monotonic() - reached[last.message] < a_while
        self.was_held_up = still_moving or self.scene.stalled_by_others(self.name, self.trace.began, a_while)
        raise overdue(last, deadline)

    def throughout(self, seconds: float, probe: Callable[[], object]) -> None:
        for _ in attempts(Deadline("", seconds, first_pause=0.25), "any harm to show"):
            self.world.require_running()
            probe()

    def nudge(self) -> None:
        """Core asks about drift whenever a claim changes, and otherwise only every 5 minutes."""
        if time.monotonic() > self._nudged + _NUDGE_SECONDS:
            self._nudged = time.monotonic()
            for life in self.scene.lives(self.name):
                if not life.leaving and objects.holds(life.claim, "Initialized"):
                    self.api.patch(life.claim, {"metadata": {"annotations": {"example.com/nudge": str(self._nudged)}}})

    # Pods.

    def deploy(self, wish: Wish | None = None) -> Object:
        """The first Deployment comes with the NodePool."""
        wish = wish or Wish()
        if not self._workloads:
            class_reference = self.world.node_class.reference | {"name": name_of(self.node_class)}
            self.world.manifests.create(objects.pool(self.name, class_reference, self.pool_labels), "our own")
            self.trace.add("suite", f"makes the NodePool {self.name}")
            self.eventually(self.deadlines.ready, self._require_pool_ready)
        name = f"{self.name}-{'abcdefgh'[next(self._serials) - 1]}"
        self.trace.add("suite", f"makes the Deployment {name}: {count(wish.replicas, 'pod')} with {wish}")
        self._workloads.append(made := self.api.create(objects.deployment(self.name, name, wish)))
        return made

    def running(self, workload: Object) -> list[Placed]:
        """Raises Breach unless all its pods run."""
        pods = [each for each in self.scene.pods(name_of(workload)) if not is_deleted(each)]
        wanted = workload["spec"]["replicas"]
        require(len(pods) == wanted, "the Deployment lacks pods", expected=str(wanted), got=str(len(pods)))
        return [progress.placed(self.scene, self.name, pod) for pod in pods]

    def run(self, wish: Wish | None = None, longer: float = 0) -> list[Placed]:
        """Deploys, and returns once the pods run."""
        workload = self.deploy(wish)
        return self.eventually(self.deadlines.ready.plus(longer), lambda: self.running(workload))

    def run_if_offered(self, wish: Wish) -> list[Placed] | NothingFits:
        """Returns core's refusal, if it finds nothing to launch for the pods."""
        workload = self.deploy(wish)
        refused: list[float] = []

        def runs() -> list[Placed] | NothingFits:
            try:
                return self.running(workload)
            except NothingFits as refusal:
                refused.append(time.monotonic())
                if refused[-1] > refused[0] + _SURE_SECONDS:
                    return refusal
                raise
            except Breach:
                refused.clear()
                raise

        return self.eventually(self.deadlines.ready, runs)

    def run_with(self, feature: Feature, wish: Wish) -> list[Placed]:
        """If core finds nothing for the pods, the provider lacks that feature, and the case does not apply."""
        placed = self.run_if_offered(wish)
        if isinstance(placed, NothingFits):
            self.lacks(feature)
        assert isinstance(placed, list)
        return placed

    def lacks(self, feature: Feature) -> None:
        """Raises NotApplicable."""
        self.world.not_offered.add(feature.key)
        self.world.require(feature)

    def given_a_node(self, wish: Wish | None = None) -> Placed:
        with self.world.basics.given("a pod that gets a node", POD_RUNS):
            return self.run(wish)[0]

    def moved_from(self, old: Placed) -> Placed:
        """Raises Breach unless the first Deployment's pod runs on another claim."""
        [new] = self.running(self._workloads[0])
        blocked = self.scene.warning(old.claim, "DisruptionBlocked") or "nobody has evicted it"
        require(new.life is not old.life, f"the pod stays on {old.life.name}", expected="another node", got=blocked)
        return new

    def remove_pods(self) -> None:
        for workload in self._workloads:
            self.delete(workload)

    # The cloud.

    def kill_machine(self, placed: Placed) -> None:
        self.cloud.terminate(Instance.model_validate(placed.machine.instance))

    def launch_foreign(self, like: Placed) -> Instance:
        with self.scene.fleet.pause:
            twin = self.cloud.launch_foreign(Instance.model_validate(like.machine.instance))
            self.scene.fleet.strangers.add(twin.provider_id)
        return twin

    # Ends.

    def delete(self, found: Object) -> None:
        self.trace.add("suite", f"deletes the {found['kind']} {name_of(found)}")
        self.api.delete(found)

    def require_ended(self, placed: Placed) -> None:
        """Raises Breach unless its claim, Node and machine have all gone."""
        life, machine = placed.life, placed.machine
        state = f"{provider_id(life.claim)} is {'gone' if machine.gone else machine.instance.get('state') or 'running'}"
        if not life.leaving:
            blocked = "" if machine.gone else self.scene.warning(life.claim, "DisruptionBlocked")
            raise Breach(f"{life.name} is never deleted", expected="its deletion", got=blocked or state)
        node = self.scene.node(life.claim)
        for kind, left in (("Node", node), ("NodeClaim", None if life.gone else life.claim)):
            if left:
                held = ", ".join(left["metadata"].get("finalizers") or ["no finalizer"])
                raise Breach(
                    f"the {kind} {name_of(left)} never goes", expected="its end", got=f"it has {held}; {state}"
                )
        require(machine.ending, f"the machine outlives {life.name}", expected="a machine that has ended", got=state)

    def require_untouched(self, placed: Placed, when: str) -> None:
        life = placed.life
        wanted = "a node that is left alone"
        require(not life.drift, f"{life.name} is marked as drifted {when}", expected=wanted, got=life.drift)
        node = self.scene.node(life.claim)
        going = {"machine": placed.machine.ending, "NodeClaim": life.leaving, "Node": not node or is_deleted(node)}
        for kind in (kind for kind, goes in going.items() if goes):
            raise Breach(f"a healthy {kind} is removed {when}", expected=wanted, got=f"that of {life.name}")

    # A NodeClass of its own.

    def own_node_class(self) -> None:
        """Call this before the first `deploy`."""
        self.node_class = self.world.copy_node_class(self.name)
        self.trace.add("suite", f"makes the {self.node_class['kind']} {self.name}, a copy of karpenter.node_class")
        with given("a second NodeClass to become ready"):
            self.eventually(self.deadlines.ready, self._require_class_ready)

    def change_node_class(self, patch: Patch) -> None:
        self.trace.add("suite", f"changes the {self.node_class['kind']} by {patch.name}")
        before = self.api.get(self.node_class) or {}
        try:
            after = self.api.patch(self.node_class, patch.changes) or {}
        except ApiError as error:
            hint = "The patched NodeClass must be valid, and only its mutable fields may change."
            raise SetupError(
                f"the API server refused karpenter.{patch.name}", detail=error.message, hint=hint
            ) from error
        if before.get("spec") == after.get("spec"):
            hint = "Check its field names, and that its values differ from those in karpenter.node_class."
            raise SetupError(f"karpenter.{patch.name} changes nothing in the NodeClass", hint=hint)

    def require_class_gone(self) -> None:
        if left := self.api.get(self.node_class):
            held = ", ".join(left["metadata"].get("finalizers") or [])
            raise Breach("the NodeClass never goes, though it has no claims", expected="its end", got=f"it has {held}")

    def _require_class_ready(self) -> None:
        found = self.api.get(self.node_class) or self.node_class
        ready = ready_status(found) == "True"
        require(ready, "the NodeClass is not ready", expected="Ready=True", got=describe_conditions(found))

    def _require_pool_ready(self) -> None:
        found = self.api.get(self.pool) or self.pool
        ready = objects.holds(found, "Ready")
        require(ready, "core does not find the NodePool ready", expected="Ready=True", got=describe_conditions(found))
