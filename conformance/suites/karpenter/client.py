"""Calls a provider's CloudProvider methods through the bridge, and writes each call into the trace."""

import gc
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Generic, TypeVar

from conformance.bridge.protocol import Failure, Link
from conformance.cloud.client import Outage
from conformance.core.conditions import Need
from conformance.core.errors import SetupError
from conformance.core.findings import Crash
from conformance.core.release import Release
from conformance.core.text import count, some
from conformance.core.waiting import Deadline
from conformance.program.program import BridgedProgram, NoStart
from conformance.suites.karpenter.contract.generation import CORE_MODULE, NEWEST
from conformance.suites.karpenter.contract.instance_types import InstanceTypes
from conformance.world.world import World
from fakecloud.cluster.api import Object

T = TypeVar("T")

_ERRORS_PACKAGE = f"{CORE_MODULE}/pkg/cloudprovider"
_LONGEST_MESSAGE = 600
_MADE_UP_HASH = "12345678901234567890"


class Typed(StrEnum):
    """The errors that core acts on."""

    NOT_FOUND = "NodeClaimNotFoundError"
    NO_CAPACITY = "InsufficientCapacityError"
    NOT_READY = "NodeClassNotReadyError"
    NO_REBOOT = "NodeRebootNotImplementedError"
    REBOOT_FAILED = "NodeRebootFailedError"


@dataclass(frozen=True)
class Answer(Generic[T]):
    value: T
    error: Failure | None
    shown: str
    """The value in a few words."""
    argument: Any = None
    """The first argument, as the call left it."""

    def __str__(self) -> str:
        if self.error is None:
            return self.shown
        return " and ".join(kind for kind in Typed if self.has(kind)) or "an untyped error"

    def has(self, kind: Typed) -> bool:
        """Looks anywhere in the error's chain, as errors.As would."""
        return self.error is not None and self.error.find(_ERRORS_PACKAGE, kind) is not None

    @property
    def not_found(self) -> bool:
        return self.has(Typed.NOT_FOUND)

    @property
    def refusal(self) -> Typed | None:
        """How core reads an error from Create: it asks about capacity first."""
        return next((kind for kind in (Typed.NO_CAPACITY, Typed.NOT_READY) if self.has(kind)), None)

    @property
    def create_error(self) -> Link | None:
        return self.error.find(_ERRORS_PACKAGE, "CreateError") if self.error else None

    @property
    def in_full(self) -> str:
        if self.error is None:
            return self.shown
        links = [
            f"{'*' if link.pointer else ''}{link.package.rpartition('/')[2]}.{link.type}"
            for link in self.error.chain[:8]
        ]
        message = self.error.message
        if len(message) > _LONGEST_MESSAGE:
            message = f"{message[:_LONGEST_MESSAGE]}..."
        return f'{self}: "{message}"\nchain: {" > ".join(links)}'


@dataclass(frozen=True)
class NodeClassKind:
    kind: str
    """It is empty for nil."""
    api_version: str = ""
    """It is known only before 1.0, when these were GVKs. Since then they are empty objects, named by their Go type."""

    def __str__(self) -> str:
        return f"{self.api_version} {self.kind}".strip() or "nil"

    @classmethod
    def from_go(cls, fields: Object | None) -> "NodeClassKind":
        if fields and "Kind" in fields:
            return cls(fields["Kind"], f"{fields['Group']}/{fields['Version']}".lstrip("/"))
        return cls(fields["type"] if fields else "")


def provider_id(claim: Object | None) -> str:
    return str(((claim or {}).get("status") or {}).get("providerID") or "")


def live_ids(listed: Sequence[Object | None]) -> list[str]:
    """Returns the provider IDs in List's answer. To core, an entry with a DeletionTimestamp is absent."""
    return [provider_id(each) for each in listed if each and not (each.get("metadata") or {}).get("deletionTimestamp")]


CLOUD_COMMAND = Need(
    "cloud.command",
    "Serve the cloud control from a process of its own, and give that as cloud.command. A restart of the provider "
    "then leaves the cloud as it was.",
    lambda world: not world.target.cloud.in_process,
)


class Provider:
    def __init__(self, world: World, program: BridgedProgram, release: Release) -> None:
        self.release = release
        self.reboots = True
        """It is false once Reboot has said that it is not implemented."""
        self._world = world
        self._program = program

    def get_instance_types(self, pool: Object) -> Answer[InstanceTypes]:
        gc.disable()  # A large catalogue is millions of objects with no cycle, which each collection would go through.
        try:
            return self._call("GetInstanceTypes", "", [pool], self._instance_types, str)
        finally:
            gc.enable()

    def create(self, claim: Object, wanted: str) -> Answer[Object | None]:
        return self._call("Create", wanted, [claim], _as_is, _show_claim)

    def get(self, instance_id: str) -> Answer[Object | None]:
        return self._call("Get", instance_id, [instance_id], _as_is, _show_claim)

    def list(self) -> Answer[list[Object]]:
        return self._call("List", "", [], lambda claims: claims or [], lambda claims: count(len(claims), "NodeClaim"))

    def delete(self, claim: Object) -> Answer[None]:
        """Delete may wait for the instance to end, so it gets a longer deadline."""
        call = self._world.deadlines.call
        terminate = self._world.deadlines.terminate
        deadline = replace(call.plus(terminate.seconds), origin="timeouts.call and timeouts.terminate")
        return self._call("Delete", provider_id(claim), [claim], _as_is, lambda _: "nil", deadline)

    def is_drifted(self, claim: Object) -> Answer[str]:
        return self._call("IsDrifted", provider_id(claim), [claim], lambda reason: reason or "", _quoted)

    def serves(self, method: str) -> bool:
        return method in self._program.handshake.objects["provider"]

    def reboot(self, claim: Object, operation: str) -> Answer[None]:
        answer: Answer[None] = self._call("Reboot", provider_id(claim), [claim, operation], _as_is, lambda _: "nil")
        self.reboots = not answer.has(Typed.NO_REBOOT)
        return answer

    def name(self) -> str:
        return self._call("Name", "", [], str, _quoted).value

    def repair_policies(self) -> Sequence[Object]:
        shown = self._call("RepairPolicies", "", [], lambda each: each or [], lambda each: f"{len(each)} of them")
        return shown.value

    def node_classes(self) -> Sequence[NodeClassKind]:
        def parse(items: Any) -> Sequence[NodeClassKind]:
            return [NodeClassKind.from_go(each) for each in items or ()]

        return self._call("GetSupportedNodeClasses", "", [], parse, lambda kinds: f"[{some(map(str, kinds))}]").value

    def well_known_labels(self) -> set[str]:
        return set(self._global("WellKnownLabels") or ())

    def reservation_id_label(self) -> str:
        return str(self._global("ReservationIDLabel"))

    def node_pool_hash(self, pool: Object) -> str:
        """Only core's own Go types can work the hash out. If the bridge does not serve it, one is made up."""
        served = "NodePoolHash" in self._program.handshake.objects["karpenter"]
        return str(self._global("NodePoolHash", pool)) if served else _MADE_UP_HASH

    def empty_caches(self) -> None:
        """Restarts the provider, and leaves the cloud as it was."""
        self._world.require(CLOUD_COMMAND)
        self._world.implementation.restart(judged=False)

    def comes_up(self, *, during: Outage) -> bool:
        """Restarts it during an outage. It may rightly refuse to come up, if it has met the fault."""
        try:
            self.empty_caches()
        except NoStart as error:
            if not during.hits:
                raise
            self._world.check.trace.add("provider", error.problem.message)
            return False
        return True

    def _global(self, name: str, *args: Any) -> Any:
        return self._program.call("karpenter", name, *args).results[0]

    def _call(
        self,
        method: str,
        shown_args: str,
        args: Any,
        parse: Callable[[Any], T],
        show: Callable[[T], str],
        deadline: Deadline | None = None,
    ) -> Answer[T]:
        try:
            reply = self._program.call("provider", method, *args, deadline=deadline)
        except Crash:
            self._world.check.trace.add("provider", f"{method}({shown_args}) did not return")
            raise
        value = parse(reply.results[0] if reply.results else None)
        answer = Answer(value, reply.error, show(value), next(iter(reply.args), None))
        self._world.check.trace.add("provider", f"{method}({shown_args}) -> {answer}")
        return answer

    def _instance_types(self, result: Any) -> InstanceTypes:
        try:
            types = InstanceTypes.from_go(result, self.release)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise SetupError(
                "GetInstanceTypes returned a shape that these checks do not know",
                detail=repr(error),
                hint=f"They know Karpenter up to {NEWEST}. Upgrade provider-conformance.",
            ) from error
        offerings = [offering for _, offering in types.offerings()]
        features = {each.capacity_type for each in offerings} | {"zones" for each in offerings if each.zone}
        self._world.cover(*filter(None, features), *{"dra-templates" for each in types if each.slice_templates})
        return types


def _as_is(result: Any) -> Any:
    return result


def _quoted(text: str) -> str:
    return f'"{text}"'


def _show_claim(claim: Object | None) -> str:
    return "nil, nil" if claim is None else provider_id(claim) or "a NodeClaim with no provider ID"
