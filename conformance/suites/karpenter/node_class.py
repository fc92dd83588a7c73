"""The author's NodeClass in the cluster: waiting for it, and making it not ready for a while."""

from conformance.core.errors import SetupError
from conformance.core.findings import Breach, Needs, require
from conformance.core.waiting import eventually
from conformance.suites.karpenter.inputs import Inputs
from conformance.world.world import World
from fakecloud.cluster.api import ApiError, Object


class NodeClass:
    def __init__(self, world: World, inputs: Inputs) -> None:
        self._world = world
        self._api = world.site.cluster.api
        self._manifest = inputs.node_class
        self._patch = inputs.not_ready_patch
        self._title = f"{self._manifest['kind']} {self._manifest['metadata']['name']}"

    @property
    def reference(self) -> dict[str, str]:
        group = self._manifest["apiVersion"].partition("/")[0]
        return {"group": group, "kind": self._manifest["kind"], "name": self._manifest["metadata"]["name"]}

    def await_ready(self) -> None:
        self._await("True", "did not become ready", "Check karpenter.node_class against what your cloud holds.")

    def make_unready(self) -> None:
        """By the target's patch or, lacking one, by writing the status, which lasts if no controller owns it."""
        before = self._read()
        if self._patch:
            self._world.on_end(lambda: self._restore_spec(before["spec"]))
            try:
                self._api.patch(before, self._patch)
            except ApiError as error:
                hint = "The patched NodeClass must be valid; it should only name something that does not exist."
                raise SetupError("the API server refused not_ready_patch", detail=error.message, hint=hint) from error
            self._await("False", "stayed ready after not_ready_patch", "Make it name something that does not exist.")
        else:
            conditions = before["status"]["conditions"]
            self._world.on_end(lambda: self._set_conditions(conditions))
            unready = {"status": "False", "reason": "Conformance", "message": "set by provider-conformance"}
            self._set_conditions([each | unready if each["type"] == "Ready" else each for each in conditions])
        self._world.trace.add("cluster", f"{self._title} has Ready=False")

    def require_still_unready(self) -> None:
        if _ready(self._read()) == "False":
            return
        if self._patch:
            hint = "Make it name something that does not exist."
            raise SetupError(f"{self._title} did not stay at Ready=False after not_ready_patch", hint=hint)
        raise Needs("karpenter.not_ready_patch")

    def _await(self, status: str, otherwise: str, hint: str) -> None:
        def reached() -> None:
            self._world.implementation.require_alive()
            current = self._read()
            require(_ready(current) == status, "", got=_conditions(current))

        try:
            eventually(self._world.deadlines.ready, reached)
        except Breach as breach:
            message = f"{self._title} {otherwise} within {self._world.deadlines.ready}"
            detail = f"{breach.got}\n\nThe provider's last output:\n{self._world.implementation.tail(3)}"
            raise SetupError(message, detail=detail, hint=hint) from breach

    def _read(self) -> Object:
        current = self._api.get(self._manifest)
        if current is None:
            raise SetupError(f"{self._title} was deleted while the checks ran", hint="The provider's log is in logs/.")
        return current

    def _set_conditions(self, conditions: list[Object]) -> None:
        self._api.patch(self._manifest, {"status": {"conditions": conditions}}, status=True)
        self._world.taint()

    def _restore_spec(self, spec: Object) -> None:
        self._api.patch(self._manifest, {"spec": _undoing(self._read()["spec"], spec)})
        self._world.taint()


def _ready(node_class: Object) -> str:
    """Unknown while the condition speaks of an older spec."""
    generation = node_class["metadata"].get("generation")
    for condition in (node_class.get("status") or {}).get("conditions") or []:
        if condition["type"] == "Ready" and (condition.get("observedGeneration") or generation) == generation:
            return str(condition["status"])
    return "Unknown"


def _conditions(node_class: Object) -> str:
    conditions = (node_class.get("status") or {}).get("conditions") or []
    lines = [f"{each['type']}={each['status']} {each.get('message', '')}".strip() for each in conditions]
    return "\n".join(lines) or "it has no status conditions"


def _undoing(current: Object, original: Object) -> Object:
    """The merge patch that turns `current` back into `original`."""
    nested = {
        key: _undoing(current[key], value)
        for key, value in original.items()
        if isinstance(value, dict) and isinstance(current.get(key), dict)
    }
    return dict.fromkeys(current) | original | nested
