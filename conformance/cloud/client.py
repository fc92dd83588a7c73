"""Cloud control: what checks do behind the provider's back. It is the same on every cloud."""

import json
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar, cast

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from conformance.cloud.operations import ALSO_TAKES, NOT_THE_PROVIDER, SPEC_HINT, signature_hint
from conformance.core.errors import Problem, SetupError
from conformance.core.findings import Needs
from conformance.core.rule import Control
from conformance.core.text import excerpt
from conformance.core.trace import Trace
from fakecloud.clouds.backend import CloudBackend
from fakecloud.gateway.calls import Fault, FaultKind, Scope
from fakecloud.gateway.server import Gateway
from fakecloud.gateway.silence import Silence
from fakecloud.kit.refusals import ShortageError

__all__ = ["Address", "Cloud", "FaultKind", "Instance", "Outage", "Registration", "Scope", "Stock"]

T = TypeVar("T")

_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class Address(BaseModel, frozen=True):
    type: str = ""
    address: str = ""

    def __str__(self) -> str:
        return f"{self.type} {self.address}"


class Instance(BaseModel, extra="allow"):
    """An omitted field is not compared."""

    provider_id: str = Field(alias="providerID")
    node_name: str = Field("", alias="nodeName")
    state: str = "running"
    type: str = ""
    zone: str = ""
    region: str = ""
    capacity_type: str = Field("", alias="capacityType")
    addresses: list[Address] | None = None
    tags: dict[str, str] | None = None
    user_data: str = Field("", alias="userData", repr=False)
    architecture: str = ""
    capacity: dict[str, str] | None = None
    labels: dict[str, str] | None = None
    annotations: dict[str, str] | None = None
    node_info: dict[str, Any] | None = Field(None, alias="nodeInfo")
    """The last three fields are read from Launch, and laid over what the instance's kubelet would put on its Node."""


class Taint(BaseModel):
    key: str
    effect: str = ""


class Registration(BaseModel):
    """The spec of the Node that an instance's kubelet would create."""

    provider_id: str = Field("", alias="providerID")
    taints: list[Taint] | None = None


class _Node(BaseModel):
    spec: Registration


@dataclass(frozen=True)
class Stock:
    """Some of what a cloud sells. A blank field means any."""

    type: str = ""
    zone: str = ""
    capacity_type: str = ""

    def __str__(self) -> str:
        return " ".join(
            filter(None, [self.type or "every type", self.capacity_type, f"in {self.zone or 'every zone'}"])
        )

    def covers(self, instance: Instance) -> bool:
        return all(value in ("", getattr(instance, field)) for field, value in vars(self).items())


class Outage:
    """An injected fault. A check may pass only if some call met it."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._began = time.monotonic()

    @property
    def hits(self) -> int:
        return len(self.times)

    @property
    def times(self) -> list[float]:
        """Returns when calls met it, on the monotonic clock."""
        return [call.at for call in self._gateway.calls(self._began) if call.faulted]


class Cloud:
    """One check acts on the cloud through this. It remembers what it disturbed, and `restore` undoes that."""

    def __init__(
        self,
        backend: CloudBackend,
        gateway: Gateway | None,
        trace: Trace,
        problems: Mapping[str, Problem] | None = None,
    ) -> None:
        """`gateway` is given only if the provider's calls pass through it. `problems` are what the self-check found."""
        self._problems = problems or {}
        self.disturbed = False
        self.moved: set[str] = set()
        """The provider IDs of the instances that the check has ended, or put in another state."""
        self._backend = backend
        self._gateway = gateway
        self._trace = trace
        self._undo: list[Callable[[], object]] = []

    @property
    def gateway(self) -> Gateway:
        if self._gateway is None:
            raise Needs(Control.FAULTS)
        return self._gateway

    def offers(self, control: Control) -> bool:
        if control is Control.FAULTS:
            return self._gateway is not None
        return {control, ALSO_TAKES.get(control, control)} <= {*self._backend.operations}

    def instances(self) -> list[Instance]:
        """Returns the instances that are not yet terminated."""
        return live_instances(self._do(Control.INSTANCES))

    def find(self, provider_id: str) -> Instance | None:
        """Providers spell one instance's ID differently, so a last segment that only one instance has will do."""
        instances = self.instances()
        exact = [each for each in instances if each.provider_id == provider_id]
        if exact or provider_id.partition(":")[0] in {each.provider_id.partition(":")[0] for each in instances}:
            return next(iter(exact), None)
        alike = [each for each in instances if each.provider_id.rpartition("/")[2] == provider_id.rpartition("/")[2]]
        return alike[0] if len(alike) == 1 else None

    def terminate(self, instance: Instance) -> None:
        story = f"{instance.provider_id} terminated behind the provider's back"
        self.moved.add(instance.provider_id)
        self.act(Control.TERMINATE, instance.provider_id, story=story)

    def launch(self, name_hint: str, variant: int, *, foreign: bool = False, dual_stack: bool = False) -> Instance:
        """Starts a machine that could join this cluster, or another. The caller ends it, with `remove`."""
        wanted = {"nameHint": name_hint, "variant": variant, "foreign": foreign}
        made = self.ask(Instance, Control.LAUNCH, wanted | ({"dualStack": True} if dual_stack else {}))
        did = "another cluster launched" if foreign else "launched"
        self._trace.add("cloud", f"{did} {made.provider_id}")
        return made.model_copy(update={"node_name": made.node_name or name_hint})

    def remove(self, instances: Collection[Instance]) -> None:
        """Cleans up what `launch` made."""
        if self.offers(Control.FORGET) and Control.FORGET not in self._problems:
            for instance in instances:
                self._do(Control.FORGET, instance.provider_id)
        elif instances:
            live = {each.provider_id for each in self.instances()}
            for provider_id in live & {each.provider_id for each in instances}:
                self._do(Control.TERMINATE, provider_id)

    def forget(self, instance: Instance) -> None:
        self.moved.add(instance.provider_id)
        self.act(Control.FORGET, instance.provider_id, story=f"{instance.provider_id} is no longer known at all")

    def set_state(self, instance: Instance, state: str) -> None:
        self.moved.add(instance.provider_id)
        self.act(Control.STATE, instance.provider_id, state, story=f"{instance.provider_id} is {state}")

    def change_address(self, instance: Instance, control: Control) -> Instance:
        """`control` is AddAddress or ReplaceAddress. Returns the instance as it is then."""
        changed = self.ask(Instance, control, instance.provider_id)
        new = [str(each) for each in changed.addresses or [] if each not in (instance.addresses or [])]
        if not new:
            raise SetupError(f"the cloud control's {control} returned no new address", hint=SPEC_HINT)
        self._trace.add("cloud", f"{instance.provider_id} now has {new[0]}")
        return changed.model_copy(update={"node_name": instance.node_name})

    def launch_foreign(self, like: Instance) -> Instance:
        """Starts what the same provider would have launched in another cluster of this account. `restore` ends it."""
        twin = _parse(Instance, self._do(Control.LAUNCH, {"like": like.provider_id, "foreign": True}), Control.LAUNCH)
        if twin.provider_id in ("", like.provider_id):
            message = f"the cloud control's Launch gave the twin of {like.provider_id} no ID of its own"
            raise SetupError(message, hint=f"{NOT_THE_PROVIDER} It should start another instance, and return that.")
        self.on_restore(Control.TERMINATE, twin.provider_id)
        self._trace.add("cloud", f"another cluster launched {twin.provider_id}")
        return twin

    def registration(self, instance: Instance) -> Registration | None:
        """Returns None if the control cannot tell from the instance's user data."""
        node = self._do(Control.REGISTRATION, instance.provider_id)
        return None if node is None else _parse(_Node, node, Control.REGISTRATION).spec

    def calls(self, since: float, *, writes: bool = False) -> list[str]:
        """Names the provider's calls, or only its writes, since a time on the monotonic clock, each once."""
        made = [call for call in self.gateway.calls(since) if not call.refused_host]
        return list(dict.fromkeys(call.name for call in made if call.writes or not writes))

    def sell_out(self, *stocks: Stock, error: ShortageError | None = None) -> None:
        """`error` is one of the backend's `shortages`."""
        how = {"code": error.code, "status": error.status} if error else {}
        listed = [{"type": each.type, "zone": each.zone, "capacityType": each.capacity_type} | how for each in stocks]
        story = f"sold out{f', as {error.code}' if error else ''}: {', '.join(map(str, stocks))}"
        self._disturb(Control.SOLD_OUT, listed, [], story)

    def restock(self) -> None:
        self.act(Control.SOLD_OUT, [], story="everything is in stock again")

    def hold_termination(self) -> None:
        self._disturb(Control.HOLD_TERMINATION, True, False, "instances will not finish shutting down")

    def set_page_size(self, size: int) -> None:
        self._disturb(Control.PAGE_SIZE, size, 0, f"lists come in pages of {size}")

    def split_answers(self) -> int:
        """Returns how many answers so far were cut short with a token for the next page."""
        return _parse(int, self._do(Control.PAGE_SIZE, partner=True), ALSO_TAKES[Control.PAGE_SIZE])

    def reserve(self, instance_type: str, zone: str, count: int) -> str:
        reservation: str = self._do(Control.RESERVE, {"type": instance_type, "zone": zone, "count": count})
        self.disturbed = True
        self._undo.append(lambda: self._do(Control.RESERVE, reservation, partner=True))
        self._trace.add("cloud", f"{count} of {instance_type} reserved in {zone} as {reservation}")
        return reservation

    def inject(
        self, kind: FaultKind, scope: Scope = Scope.EVERY_CALL, call: str | None = None, *, lost_reply: bool = False
    ) -> Outage:
        gateway = self.gateway
        outage = Outage(gateway)
        self.disturbed = True
        gateway.fault = Fault(kind, scope, call, lost_reply)
        fate = "is now done, but its reply is" if lost_reply else "now fails"
        self._trace.add("cloud", f"{call or scope} {fate}: {kind}")
        return outage

    def fall_silent(self) -> Silence:
        """The next call gets no answer, until its caller hangs up or the check ends."""
        silence = self.gateway.silence = Silence()
        self.disturbed = True
        self._undo.append(silence.end)
        self._trace.add("cloud", "the next call will get no answer")
        return silence

    def clear_fault(self) -> None:
        if self._gateway and self._gateway.fault:
            self._gateway.fault = None
            self._trace.add("cloud", "calls succeed again")

    def restore(self) -> None:
        with ExitStack() as steps:  # Each runs, the last first, even if one before it fails.
            while self._undo:
                steps.callback(self._undo.pop(0))
            self.clear_fault()

    def ask(self, shape: type[T], control: Control, *args: Any) -> T:
        """A nil slice from Go is an empty list."""
        answer = self._do(control, *args)
        return _parse(shape, [] if answer is None else answer, control)

    def act(self, control: Control, *args: Any, story: str = "") -> None:
        self._do(control, *args)
        if story:
            self._trace.add("cloud", story)

    def on_restore(self, control: Control, *args: Any) -> None:
        self._undo.append(lambda: self._do(control, *args))

    def _disturb(self, control: Control, setting: Any, normal: Any, story: str) -> None:
        self.act(control, setting, story=story)
        self.disturbed = True
        self.on_restore(control, normal)

    def _do(self, control: Control, *args: Any, partner: bool = False) -> Any:
        """With `partner`, this performs the operation that comes with `control`."""
        if not self.offers(control):
            raise Needs(control)
        if problem := self._problems.get(control):
            raise SetupError(problem.message, detail=problem.detail, hint=problem.hint)
        return self._backend.control(ALSO_TAKES[control] if partner else control.value, *args)


def live_instances(answer: Any) -> list[Instance]:
    return [each for each in _parse(list[Instance], answer or [], Control.INSTANCES) if each.state != "terminated"]


def _parse(shape: type[T], answer: Any, operation: str) -> T:
    try:
        return cast(T, _adapter(shape).validate_python(answer))
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"])) or "the result"
        detail = f"{field}: {first['msg']}\nIt returned {excerpt(json.dumps(answer), 300)}"
        raise SetupError(
            f"the cloud control's {operation} is malformed", detail=detail, hint=signature_hint(operation)
        ) from error
