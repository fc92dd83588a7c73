"""Prepare and unprepare on one wire version, with the replies of every version in one shape."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from conformance.core.findings import Breach
from conformance.core.text import count, some
from conformance.core.waiting import Deadline, waiting
from conformance.suites.dra.kubelet import rpc
from conformance.suites.dra.kubelet.rpc import Failure, Kind
from conformance.suites.dra.kubelet.versions import Wire
from conformance.suites.dra.kubelet.wire import Method, methods
from conformance.suites.dra.scheduler.claims import Claim, by_pod

PREPARE, UNPREPARE = "Prepare", "Unprepare"


@dataclass(frozen=True)
class Device:
    requests: tuple[str, ...]
    pool: str
    name: str
    cdi_ids: tuple[str, ...]
    share_id: str | None

    def __str__(self) -> str:
        return f"{self.pool}/{self.name}"

    @property
    def key(self) -> tuple[str, str]:
        return self.pool, self.name


@dataclass(frozen=True)
class Entry:
    """What a reply says about one claim."""

    error: str = ""
    devices: tuple[Device, ...] = ()
    cdi_ids: frozenset[str] = frozenset()

    def __str__(self) -> str:
        if self.error:
            return f"error {self.error!r}"
        parts = [some(device.name for device in self.devices), self.cdi_ids and count(len(self.cdi_ids), "CDI ID")]
        return " with ".join(str(part) for part in parts if part) or "ok"

    @property
    def facts(self) -> frozenset[str]:
        """All that a kubelet takes from it. Order is no part of that, nor which device of a request has an ID."""
        routes = {
            f"{cdi_id} for {f'request {request}' if request else 'every request'}"
            for device in self.devices
            for request in device.requests or [""]
            for cdi_id in device.cdi_ids
        }
        return frozenset({*(f"device {device}" for device in self.devices), *(routes or self.cdi_ids)})


@dataclass(frozen=True)
class Answer:
    method: str
    claims: tuple[Claim, ...]
    failure: Failure | None = None
    entries: dict[str, Entry] = field(default_factory=dict)

    def __getitem__(self, claim: Claim) -> Entry:
        return self.entries[claim.uid]

    def __str__(self) -> str:
        if self.failure:
            return str(self.failure)
        if len(self.claims) == 1 and not self.wrong_keys:
            return str(self[self.claims[0]])
        names = {claim.uid: str(claim) for claim in self.claims}
        said = sorted(f"{names.get(key, f'the key {key!r}')}: {entry}" for key, entry in self.entries.items())
        return some(said, 4, "; ") or "an empty map"

    def failed_as(self, *kinds: Kind) -> bool:
        return self.failure is not None and self.failure.kind in kinds

    @property
    def wrong_keys(self) -> str:
        """What is wrong with the keys, or "" if the call failed whole, or has one entry a claim and no other."""
        missing = [f"no entry for {each} (UID {each.uid})" for each in self.claims if each.uid not in self.entries]
        strays = [f"an entry for {key!r}" for key in sorted(self.entries.keys() - {each.uid for each in self.claims})]
        return "" if self.failure else some(missing + strays, 4, "\n")

    @property
    def complaint(self) -> str:
        """Why a kubelet would fail the pod's step, or nothing."""
        if self.failure or self.wrong_keys:
            return str(self.failure or self.wrong_keys)
        return some([f"{each}: {self[each]}" for each in self.claims if self[each].error], separator="\n")

    @property
    def hopeless(self) -> bool:
        """Whether retrying would only cost time."""
        return self.failed_as(Kind.UNIMPLEMENTED, Kind.HUNG, Kind.UNREADABLE)

    def breach(self, when: str) -> Breach:
        verb = "hung" if self.failed_as(Kind.HUNG) else "failed"
        return Breach(f"{self.method} {verb} {when}", expected="success", got=self.complaint)


@dataclass(frozen=True)
class Client:
    wire: Wire
    endpoint: Path
    node: str
    deadline: Deadline

    def call(self, verb: str, claims: Sequence[Claim]) -> Answer:
        if len(by_pod(claims)) > 1:
            raise ValueError("a kubelet never sends the claims of several pods in one call")
        method = self._method(verb)
        entries = dict[str, Entry]()
        # A kubelet makes one v1alpha2 call a claim, and takes its error as that claim's.
        for batch in [[claim] for claim in claims] if self.wire is Wire.V1ALPHA2 else [claims]:
            with waiting(self.deadline, f"{method.name} to return"):
                reply = rpc.call(self.endpoint, method, self._request(verb, batch), self.deadline)
            if not isinstance(reply, Failure):
                replies = {batch[0].uid: reply} if self.wire is Wire.V1ALPHA2 else reply.claims
                entries |= {uid: _entry(each) for uid, each in replies.items()}
            elif self.wire is Wire.V1ALPHA2 and reply.kind is Kind.REFUSED:
                entries[batch[0].uid] = Entry(str(reply))
            else:
                return Answer(method.name, tuple(claims), self._explained(reply))
        return Answer(method.name, tuple(claims), None, entries)

    def abandon_prepare(self, claim: Claim, after: float) -> bool:
        return rpc.abandon(self.endpoint, self._method(PREPARE), self._request(PREPARE, [claim]), after)

    def _method(self, verb: str) -> Method:
        return methods(self.wire.proto)[self.wire.method(verb)]

    def _request(self, verb: str, claims: Sequence[Claim]) -> Any:
        request = self._method(verb).request
        if self.wire is Wire.V1ALPHA2:
            [claim] = claims
            handles = self._handles(claim)
            if verb == UNPREPARE:  # Kubelet 1.30 leaves it out of this one call.
                handles.pop("structured_resource_handle", None)
            return request(namespace=claim.namespace, claim_uid=claim.uid, claim_name=claim.name, **handles)
        listed = [{"namespace": c.namespace, "uid": c.uid, "name": c.name, **self._handles(c)} for c in claims]
        return request(claims=listed)

    def _handles(self, claim: Claim) -> dict[str, Any]:
        if not self.wire.has_handles:
            return {}
        results = [{"allocationResultModel": {"namedResources": {"name": name}}} for name in claim.named_resources]
        structured = [{"nodeName": self.node, "results": results}] if results else []
        return {"resource_handle": claim.handle, "structured_resource_handle": structured}

    def _explained(self, failure: Failure) -> Failure:
        if failure.kind is Kind.UNREADABLE and self.wire in (Wire.V1ALPHA3, Wire.V1ALPHA4):
            return Failure(failure.kind, f"{failure} of {self.wire} (v1alpha3 and v1alpha4 share paths: check dra.api)")
        return failure


def _entry(message: Any) -> Entry:
    if error := getattr(message, "error", ""):
        return Entry(error)
    devices = tuple(
        Device(
            tuple(each.request_names),
            each.pool_name,
            each.device_name,
            tuple(each.cdi_device_ids),
            getattr(each, "share_id", "") or None,
        )
        for each in getattr(message, "devices", ())
    )
    cdi_ids = [*getattr(message, "cdi_devices", ()), *(cdi_id for device in devices for cdi_id in device.cdi_ids)]
    return Entry("", devices, frozenset(cdi_ids))
