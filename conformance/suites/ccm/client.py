"""Calls cloudprovider.Interface through the bridge, and reads the answers as the default controllers do."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from conformance.bridge.protocol import Failure
from conformance.core.errors import SetupError
from conformance.core.findings import Blocked
from conformance.core.release import Release
from conformance.core.text import count
from conformance.core.trace import Trace
from conformance.world.cloud import Address
from conformance.world.program import BridgedProgram
from fakecloud.cluster.api import Object

T = TypeVar("T")

MODULE = "k8s.io/cloud-provider"
ACCESSORS = ("Instances", "InstancesV2", "Zones", "LoadBalancer", "Routes")
NOT_FOUND, NOT_IMPLEMENTED, ELSEWHERE = "InstanceNotFound", "NotImplemented", "ImplementedElsewhere"
UNWRAPS_NOT_FOUND = Release(0, 37)
_LONGEST_VALUE = 160


class Metadata(BaseModel):
    provider_id: str = Field(default="", alias="ProviderID")
    type: str = Field(default="", alias="InstanceType")
    zone: str = Field(default="", alias="Zone")
    region: str = Field(default="", alias="Region")
    addresses: list[Address] | None = Field(default=None, alias="NodeAddresses")
    labels: dict[str, str] | None = Field(default=None, alias="AdditionalLabels")

    def __str__(self) -> str:
        return f"ID {self.provider_id!r}, type {self.type!r}, zone {self.zone!r}, region {self.region!r}"


@dataclass(frozen=True)
class Answer(Generic[T]):
    call: str
    value: T | None = None
    """None for nil, and beside an error."""
    error: Failure | None = None
    args: tuple[Any, ...] = ()
    """As the method left them."""

    def __str__(self) -> str:
        if self.error:
            return f"{self.call} -> error: {self.error.message}"
        text = str(self.value) if isinstance(self.value, BaseModel) else json.dumps(self.value).replace("null", "nil")
        return f"{self.call} -> {text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + '...'}"

    def is_bare(self, sentinel: str) -> bool:
        return self.error is not None and sentinel in self.error.equals

    def wraps(self, sentinel: str) -> bool:
        """Or is."""
        return self.error is not None and sentinel in self.error.matches


class Provider:
    def __init__(self, program: BridgedProgram, trace: Callable[[], Trace]) -> None:
        self._program = program
        self._trace = trace

    @property
    def version(self) -> str:
        """Of the cloud-provider module. Empty if the build does not say."""
        module = self._program.handshake.build.module(MODULE)
        version = (module.replace or module).version if module else ""
        return version if Release.find(version) else ""

    def name(self) -> str:
        return str(self._program.call("provider", "ProviderName").results[0])

    def accessor(self, name: str) -> tuple[Object | None, bool]:
        """The interface's handle, and whether it is said to be supported."""
        reply = self._program.call("provider", name)
        handle, supported = _parse(tuple[Object | None, bool], reply.results, name)
        return handle, supported

    def offers(self, name: str) -> bool:
        return self.accessor(name)[1]

    def call(self, accessor: str, method: str, *args: Any, shape: Any = Any, result: int = 0) -> Answer[Any]:
        """The answer's value is the result with this index."""
        handle, supported = self.accessor(accessor)
        if not (handle and supported):
            raise Blocked(f"this needs {accessor}() to return an implementation", by="ccm.provider.accessors")
        reply = self._program.call(handle["$handle"], method, *args)
        values = [] if reply.error else reply.results[result:]
        value = _parse(shape, values[0], method) if values and values[0] is not None else None
        answer = Answer(f"{method}({', '.join(map(_brief, args))})", value, reply.error, tuple(reply.args))
        self._trace().add("provider", str(answer))
        return answer

    # What the node controllers ask. Where there is InstancesV2, they never use Instances or Zones.

    def exists(self, node: Object) -> Answer[bool]:
        if self.offers("InstancesV2"):
            return self.call("InstancesV2", "InstanceExists", node, shape=bool)
        return self._by_id(node, "InstanceExistsByProviderID")

    def is_shutdown(self, node: Object) -> Answer[bool]:
        if self.offers("InstancesV2"):
            return self.call("InstancesV2", "InstanceShutdown", node, shape=bool)
        return self._by_id(node, "InstanceShutdownByProviderID")

    def metadata(self, node: Object) -> Answer[Metadata]:
        if self.offers("InstancesV2"):
            return self.call("InstancesV2", "InstanceMetadata", node, shape=Metadata)
        found = self._provider_id(node)
        if found.error and not found.wraps(NOT_IMPLEMENTED):
            return Answer(found.call, error=found.error)
        questions = [("Instances", "NodeAddresses", "NodeAddresses"), ("Instances", "InstanceType", "InstanceType")]
        facts: Object = {"ProviderID": found.value or ""}
        for accessor, stem, by_name in questions + [("Zones", "GetZone", "GetZoneByNodeName")] * self.offers("Zones"):
            answer = self.call(accessor, f"{stem}ByProviderID", facts["ProviderID"])
            if answer.error:
                answer = self.call(accessor, by_name, node["metadata"]["name"])
            if answer.error:
                return answer
            facts[stem] = answer.value
        zone = facts.get("GetZone") or {}
        facts |= {"Zone": zone.get("FailureDomain", ""), "Region": zone.get("Region", "")}
        return Answer(f"Instances, asked about {_brief(node)},", _parse(Metadata, facts, "Instances"))

    def means_not_found(self, answer: Answer[Any]) -> bool:
        """To the lifecycle controller of this build."""
        unwraps = (Release.find(self.version) or UNWRAPS_NOT_FOUND) >= UNWRAPS_NOT_FOUND
        return answer.is_bare(NOT_FOUND) or (unwraps and answer.wraps(NOT_FOUND))

    def _provider_id(self, node: Object) -> Answer[str]:
        if known := node["spec"].get("providerID"):
            return Answer("", known)
        answer = self.call("Instances", "InstanceID", node["metadata"]["name"], shape=str)
        scheme = self.name()
        return answer if answer.error else replace(answer, value=f"{scheme}://{answer.value}")

    def _by_id(self, node: Object, method: str) -> Answer[bool]:
        found = self._provider_id(node)
        if self.means_not_found(found):
            return Answer(f"{found.call} -> InstanceNotFound, which is read as {method}", False)
        return Answer(found.call, error=found.error) if found.error else self.call("Instances", method, found.value)


def _brief(argument: Any) -> str:
    if isinstance(argument, list):
        return count(len(argument), "Node")
    if isinstance(argument, dict):
        return str(argument.get("metadata", {}).get("name") or argument.get("DestinationCIDR"))
    return str(argument)


def _parse(shape: Any, value: Any, method: str) -> Any:
    try:
        return TypeAdapter(shape).validate_python(value)
    except ValidationError as error:
        hint = "The object `provider` must be a cloudprovider.Interface (docs/ccm.md)."
        raise SetupError(f"what {method} returned is malformed", detail=str(error), hint=hint) from error
