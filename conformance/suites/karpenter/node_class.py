"""The author's NodeClass in the cluster: waiting for it, and changing it for a while."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from conformance.core.errors import SetupError
from conformance.core.findings import Breach, Needs, given
from conformance.core.release import Release
from conformance.core.waiting import Deadline, attempts, overdue
from conformance.program.program import Program
from conformance.suites.karpenter.contract.generation import V1
from conformance.suites.karpenter.inputs import Inputs, Patch
from conformance.world.world import World
from fakecloud.cluster.api import ApiError, Object, reference


class NodeClass:
    def __init__(self, world: World, program: Program, inputs: Inputs, stored: Object, release: Release) -> None:
        """`stored` is as it was created, before the provider first started."""
        self.api_version: str = inputs.node_class["apiVersion"]
        self.group = self.api_version.partition("/")[0]
        self.kind: str = inputs.node_class["kind"]
        self.name: str = inputs.node_class["metadata"]["name"]
        self._world = world
        self._program = program
        self._api = world.testbed.cluster.api
        self._manifest = inputs.node_class
        self._inputs = inputs
        self.drifts = inputs.drifts
        self.edited = False
        """Whether the check at hand has changed it."""
        self._release = release
        self._title = f"{self.kind} {self.name}"
        self._patience = world.deadlines.ready
        self._controlled = not ready_status(stored)
        """Whether Ready is a controller's word, and not the default of the CRD."""
        self._withdrawn: list[Object] = []

    @property
    def reference(self) -> dict[str, str]:
        place = {"group": self.group} if self._release >= V1 else {"apiVersion": self.api_version}
        return place | {"kind": self.kind, "name": self.name}

    def await_ready(self) -> None:
        """Silence is the provider's breach. If it says why not, the NodeClass may well be wrong for this cloud."""
        if self._withdrawn:
            self._await_new_conditions()
        if self._release < V1 and not ready_status(self._read()):
            return
        current = self._await("True", self._patience)
        if ready_status(current) == "True":
            return
        if ready_status(current) or self._world.testbed.cloud_side.miswiring(0):
            raise self._stuck(current, "did not become ready", "Check karpenter.node_class against your cloud.")
        self._patience = replace(self._patience, seconds=0)  # Each later check would wait as long, for nothing.
        self._world.check.trace.add("cluster", f"{self._title} still has no Ready condition")
        message = f"{self._title} never got a Ready condition"
        raise overdue(Breach(message, expected="Ready=True", got=self._evidence(current)), self._world.deadlines.ready)

    def readiness(self) -> str:
        return f"Ready={status}" if (status := ready_status(self._read())) else "with no Ready condition"

    def is_usable(self) -> bool:
        return ready_status(self._read()) in ("True", "")

    def has_ready_condition(self) -> bool:
        return bool(ready_status(self._read()))

    def withdraw_ready(self) -> None:
        """Runs while the provider is down, whose last Ready would let checks begin before it has caught up again."""
        if self._controlled and ready_status(current := self._read()) == "True":
            try:
                self._write_conditions(None)
                self._withdrawn = current["status"]["conditions"]
            except ApiError:  # Its schema may require them.
                self._controlled = False

    def _await_new_conditions(self) -> None:
        """A controller need not write the conditions again. If it does not, they are put back and left alone."""
        for _ in attempts(self._world.deadlines.converge):
            self._world.implementation.require_alive()
            if ready_status(self._read()):
                break
        else:
            self._write_conditions(self._withdrawn)
            self._controlled = False
        self._withdrawn = []

    def make_unready(self) -> None:
        """Applies the target's patch or, with none, writes the status, which lasts if no controller owns it."""
        before = self._read()
        self.edited = True
        if self._inputs.not_ready:
            self._apply(self._inputs.not_ready)
            if ready_status(current := self._await("False", self._patience)) != "False":
                raise overdue(self._not_unready(current, "still has"), self._world.deadlines.ready)
        else:
            conditions = before["status"]["conditions"]
            self._world.check.on_end(lambda: self._set_conditions(conditions))
            unready = {"status": "False", "reason": "Conformance", "message": "set by provider-conformance"}
            self._set_conditions([each | unready if each["type"] == "Ready" else each for each in conditions])
        self._world.check.trace.add("cluster", f"{self._title} has Ready=False")

    def require_still_unready(self) -> None:
        if ready_status(current := self._read()) == "False":
            return
        if self._inputs.not_ready:
            raise self._not_unready(current, "went back to")
        raise Needs("karpenter.not_ready_patch")

    def _not_unready(self, current: Object, verb: str) -> Breach:
        """Core goes by the status alone, whatever generation it speaks of. Unknown stops it too, and is no breach."""
        conditions = (current.get("status") or {}).get("conditions") or []
        if not any((each["type"], each["status"]) == ("Ready", "True") for each in conditions):
            raise Needs(why=f"not_ready_patch left {self._title} neither ready nor at Ready=False")
        message = f"{self._title} {verb} Ready=True, although not_ready_patch has made it unusable"
        return Breach(message, expected="Ready=False", got=self._evidence(current))

    def drift(self, patch: Patch) -> Callable[[], None]:
        """Returns what takes the patch back before the check ends."""
        spec = self._apply(patch)
        self._await_usable(f"is changed by {patch.name}", f"after {patch.name}")

        def take_back() -> None:
            self._restore_spec(spec)
            self._await_usable(f"is as it was before {patch.name}", f"once {patch.name} was taken back")

        return take_back

    def copy(self, name: str, patch: Patch | None = None) -> "NodeClass":
        """Makes another ready NodeClass, for this check."""
        spec = _merged(self._read().get("spec") or {}, patch.changes["spec"] if patch else {})
        manifest = reference(self.api_version, self.kind, name) | {"spec": spec}
        stored = self._world.manifests.create(manifest, "a copy of karpenter.node_class")
        other = NodeClass(self._world, self._program, replace(self._inputs, node_class=manifest), stored, self._release)
        self._world.check.on_end(other._discard)
        self._world.check.trace.add("cluster", f"{other._title} is made{f', with {patch.name}' if patch else ''}")
        soon = replace(self._world.deadlines.converge, seconds=self._world.deadlines.converge.seconds / 3)
        if self.has_ready_condition() and ready_status(other._await("True", soon)) != "True":
            self._world.implementation.restart(judged=False)  # That takes the place of a controller's long requeue.
        with given("a second NodeClass to become ready"):
            other.await_ready()
        return other

    def delete(self) -> bool:
        """Returns whether the provider has let it go."""
        self._api.delete(self._manifest)
        self._world.check.trace.add("cluster", f"{self._title} is deleted")
        return any(self._api.get(self._manifest) is None for _ in attempts(self._world.deadlines.converge))

    def _discard(self) -> None:
        """The provider's finalizer would wait for the claims, which go later."""
        self._api.delete(self._manifest)
        self._api.patch(self._manifest, {"metadata": {"finalizers": None}})
        self._world.check.mark_dirty()

    def _await_usable(self, news: str, when: str) -> None:
        self._world.check.trace.add("cluster", f"{self._title} {news}")
        if ready_status(self._read()) and ready_status(current := self._await("True", self._patience)) != "True":
            raise self._stuck(current, f"was not ready {when}", "The patched NodeClass must be usable.")

    def _apply(self, patch: Patch) -> Object:
        """Returns the spec as it was."""
        self.edited = True
        spec: Object = self._read().get("spec") or {}
        self._world.check.on_end(lambda: self._restore_spec(spec))
        try:
            after = self._api.patch(self._manifest, patch.changes) or {}
        except ApiError as error:
            hint = "The patched NodeClass must be valid, and only its mutable fields may change."
            message = f"the API server refused karpenter.{patch.name}"
            raise SetupError(message, detail=error.message, hint=hint) from error
        if (after.get("spec") or {}) == spec:
            hint = "Check its field names, and that its values differ from those in karpenter.node_class."
            raise SetupError(f"karpenter.{patch.name} changes nothing in {self._title}", hint=hint)
        return spec

    def _await(self, status: str, deadline: Deadline) -> Object:
        """Returns the NodeClass once Ready has this status, or else as it last was."""
        for _ in attempts(deadline):
            self._world.implementation.require_alive()
            if ready_status(current := self._read()) == status:
                break
        return current

    def _stuck(self, current: Object, what: str, hint: str) -> SetupError:
        message = f"{self._title} {what} within {self._world.deadlines.ready}"
        return SetupError(message, detail=self._evidence(current), hint=hint)

    def _evidence(self, current: Object) -> str:
        output = self._program.tail(3)
        return describe_conditions(current) + (f"\nThe provider's last output:\n{output}" if output else "")

    def _read(self) -> Object:
        current = self._api.get(self._manifest)
        if current is None:
            raise SetupError(f"{self._title} was deleted while the checks ran", hint="The provider's log is in logs/.")
        return current

    def _set_conditions(self, conditions: list[Object]) -> None:
        self._write_conditions(conditions)
        self._world.check.mark_dirty()

    def _write_conditions(self, conditions: list[Object] | None) -> None:
        self._api.patch(self._manifest, {"status": {"conditions": conditions}}, status=True)

    def _restore_spec(self, spec: Object) -> None:
        self._api.patch(self._manifest, {"spec": _undoing(self._read().get("spec") or {}, spec)})
        self._world.check.mark_dirty()


def ready_status(node_class: Object) -> str:
    """Returns Ready's status: "" if there is no such condition, and Unknown while it speaks of an older spec."""
    generation = node_class["metadata"].get("generation")
    for condition in (node_class.get("status") or {}).get("conditions") or []:
        if condition["type"] == "Ready":
            current = (condition.get("observedGeneration") or generation) == generation
            return str(condition["status"]) if current else "Unknown"
    return ""


def describe_conditions(node_class: Object) -> str:
    conditions = (node_class.get("status") or {}).get("conditions") or []
    lines = [f"{each['type']}={each['status']} {each.get('message', '')}".strip() for each in conditions]
    return "\n".join(lines) or "it has no status conditions"


def _merged(original: Any, patch: Any) -> Any:
    """Applies a merge patch."""
    if not isinstance(patch, dict):
        return patch
    base = original if isinstance(original, dict) else {}
    merged = base | {key: _merged(base.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in merged.items() if value is not None}


def _undoing(current: Object, original: Object) -> Object:
    """Returns the merge patch that turns `current` back into `original`."""
    nested = {
        key: _undoing(current[key], value)
        for key, value in original.items()
        if isinstance(value, dict) and isinstance(current.get(key), dict)
    }
    return dict.fromkeys(current) | original | nested
