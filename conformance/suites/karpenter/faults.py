"""Small overrides of the reference, each breaking one rule. Run one with python -m and its name.

Where it can, a fault touches only the last type or offering, so a check that stops at the first misses it.
"""

import itertools
import math
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from conformance.bridge.server import GoError
from conformance.suites.karpenter.reference import shapes
from conformance.suites.karpenter.reference.cloud import ApiError, Cloud, Offer
from conformance.suites.karpenter.reference.go import (
    REGION,
    InsufficientCapacity,
    NodeClaimNotFound,
    NodeClassNotReady,
    Object,
    Objects,
    requirements,
    value_of,
)
from conformance.suites.karpenter.reference.operator import serve
from conformance.suites.karpenter.reference.provider import Provider
from conformance.suites.karpenter.requirements import ARCH, CAPACITY_TYPE, INSTANCE_TYPE, RESERVED, SPOT, ZONE

FAULTS: dict[str, type[Provider]] = {}


class Fault(Provider):
    """The class NoProviderId is the fault no-provider-id."""

    def __init_subclass__(cls) -> None:
        FAULTS["-".join(re.findall("[A-Z][a-z]*", cls.__name__)).lower()] = cls


def edits_types(edit: Callable[[Objects], object]) -> None:
    """The function nan_price is the fault nan-price: it edits what GetInstanceTypes returns."""

    class Edited(Provider):
        def get_instance_types(self, pool: Object) -> Objects:
            types = super().get_instance_types(pool)
            edit(types)
            return types

    FAULTS[edit.__name__.replace("_", "-")] = Edited


@contextmanager
def turning(caught: type[GoError], into: type[GoError]) -> Iterator[None]:
    """Keeps the message and loses the type, as fmt.Errorf with %v does."""
    try:
        yield
    except caught as error:
        raise into(str(error)) from None


# Instance types.


@edits_types
def returns_no_types(types: Objects) -> None:
    types.clear()


@edits_types
def returns_a_nil_type(types: list[Any]) -> None:
    types.append(None)


@edits_types
def one_type_per_zone(types: Objects) -> None:
    last = types.pop()
    zones = last["Requirements"][ZONE]["values"]
    types += [last | {"Offerings": [o for o in last["Offerings"] if value_of(o, ZONE) == zone]} for zone in zones]


@edits_types
def display_name_in_label(types: Objects) -> None:
    types[-1]["Requirements"] |= requirements({INSTANCE_TYPE: [types[-1]["Name"].upper()]})


@edits_types
def blank_type_name(types: Objects) -> None:
    types[-1]["Name"] = ""
    types[-1]["Requirements"] |= requirements({INSTANCE_TYPE: [""]})


@edits_types
def no_arch(types: Objects) -> None:
    del types[-1]["Requirements"][ARCH]


@edits_types
def no_zone_requirement(types: Objects) -> None:
    del types[-1]["Requirements"][ZONE]


@edits_types
def no_region(types: Objects) -> None:
    del types[-1]["Requirements"][REGION]


@edits_types
def no_pod_capacity(types: Objects) -> None:
    del types[-1]["Capacity"]["pods"]


@edits_types
def no_storage_capacity(types: Objects) -> None:
    del types[-1]["Capacity"]["ephemeral-storage"]


@edits_types
def nil_overhead(types: Objects) -> None:
    types[-1]["Overhead"] = None


@edits_types
def negative_reserve(types: Objects) -> None:
    types[-1]["Overhead"]["SystemReserved"] = {"memory": "-100Mi"}


@edits_types
def overhead_in_wrong_unit(types: Objects) -> None:
    types[-1]["Overhead"]["KubeReserved"]["cpu"] = "100"


@edits_types
def devices_with_counters(types: Objects) -> None:
    for templates in filter(None, (each["DynamicResources"]["ResourceSliceTemplates"] for each in types)):
        templates[0]["SharedCounters"] = templates.pop()["SharedCounters"]


class FirstPageOnly(Fault):
    class cloud_class(Cloud):  # noqa: N801
        def hardware(self) -> Objects:
            return list(self.call("describe_instance_types")["InstanceTypes"])


class SkipsFailedPages(Fault):
    class cloud_class(Cloud):  # noqa: N801
        def pages(self, operation: str, key: str, service: str = "ec2", **params: Any) -> Iterator[Any]:
            items = super().pages(operation, key, service, **params)
            yield from itertools.islice(items, 1)
            with suppress(ApiError):
                yield from items


class EmptyListOnError(Fault):
    def get_instance_types(self, pool: Object) -> Objects:
        with suppress(ApiError):
            return super().get_instance_types(pool)
        return []


class DropsSoldOutTypes(Fault):
    def get_instance_types(self, pool: Object) -> Objects:
        return [each for each in super().get_instance_types(pool) if any(o["Available"] for o in each["Offerings"])]


# Offerings.


@edits_types
def offering_per_subnet(types: Objects) -> None:
    types[-1]["Offerings"].append(types[-1]["Offerings"][0] | {"Price": 9.0})


class AppendsToCachedOfferings(Fault):
    cached: Objects | None = None

    def get_instance_types(self, pool: Object) -> Objects:
        types = super().get_instance_types(pool)
        self.cached = types[-1]["Offerings"] = (self.cached or []) + types[-1]["Offerings"]
        return types


@edits_types
def offering_without_zone(types: Objects) -> None:
    del types[-1]["Offerings"][-1]["Requirements"][ZONE]


@edits_types
def nil_offering(types: Objects) -> None:
    types[-1]["Offerings"].append(None)


@edits_types
def offering_in_two_zones(types: Objects) -> None:
    types[-1]["Offerings"][-1]["Requirements"][ZONE] = types[-1]["Requirements"][ZONE] | {"values": {"a": {}, "b": {}}}
    types[-1]["Requirements"][ZONE]["values"] |= {"a": {}, "b": {}}


@edits_types
def private_offering_key(types: Objects) -> None:
    types[-1]["Offerings"][-1]["Requirements"] |= requirements({"reference.example/rack": ["r1"]})


@edits_types
def offering_outside_type(types: Objects) -> None:
    types[-1]["Offerings"][-1]["Requirements"] |= requirements({ZONE: ["elsewhere"]})


@edits_types
def nan_price(types: Objects) -> None:
    types[-1]["Offerings"][-1]["Price"] = math.nan


@edits_types
def everything_free(types: Objects) -> None:
    for offering in _offerings(types):
        offering["Price"] = 0


@edits_types
def reservation_without_id(types: Objects) -> None:
    for offering in _offerings(types):
        del offering["Requirements"][shapes.RESERVATION_ID]


@edits_types
def negative_reservation_capacity(types: Objects) -> None:
    for offering in _offerings(types):
        offering["ReservationCapacity"] = -1 if value_of(offering, CAPACITY_TYPE) == RESERVED else 0


@edits_types
def drops_sold_out_offerings(types: Objects) -> None:
    for each in types:
        each["Offerings"] = [offering for offering in each["Offerings"] if offering["Available"]]


class AlwaysAvailable(Fault):
    sold_out_ttl = 0.0


class SoldOutForEver(Fault):
    sold_out_ttl = math.inf


def _offerings(types: Objects) -> Iterator[Object]:
    return (offering for each in types for offering in each["Offerings"])


# Create.


class NoProviderId(Fault):
    def create(self, claim: Object) -> Object:
        return super().create(claim) | {"status": {}}


class EchoesTheClaim(Fault):
    def create(self, claim: Object) -> Object:
        return claim | {"status": super().create(claim)["status"]}


class NoCapacityTypeOnSpot(Fault):
    def create(self, claim: Object) -> Object:
        created = super().create(claim)
        if created["metadata"]["labels"][CAPACITY_TYPE] == SPOT:
            del created["metadata"]["labels"][CAPACITY_TYPE]
        return created


class PlainErrorWhenSoldOut(Fault):
    def create(self, claim: Object) -> Object:
        with turning(InsufficientCapacity, GoError):
            return super().create(claim)


class PlainErrorWhenKnownSoldOut(Fault):
    sold_out_ttl = 180.0

    def create(self, claim: Object) -> Object:
        if not self.candidates(claim):
            raise GoError("no instance type has an available offering")
        return super().create(claim)


class LaunchesSomethingElse(Fault):
    def candidates(self, claim: Object) -> Sequence[Offer]:
        return [*super().candidates(claim), *super().candidates(claim | {"spec": {"requirements": []}})]


class PlainErrorWhenNotReady(Fault):
    def create(self, claim: Object) -> Object:
        with turning(NodeClassNotReady, GoError):
            return super().create(claim)


class ShortageWhenNotReady(Fault):
    def create(self, claim: Object) -> Object:
        try:
            return super().create(claim)
        except NodeClassNotReady as error:
            raise InsufficientCapacity(f"insufficient capacity, {error}") from error


# Get.


class GetFindsNothing(Fault):
    def get(self, provider_id: str) -> Object:
        return super().get(provider_id.upper())


class GetReturnsTheFirstInstance(Fault):
    def get(self, provider_id: str) -> Object:
        super().get(provider_id)
        return self.list()[0]


class GetFlattensNotFound(Fault):
    def get(self, provider_id: str) -> Object:
        with turning(NodeClaimNotFound, GoError):
            return super().get(provider_id)


class GetMapsErrorsToNotFound(Fault):
    def get(self, provider_id: str) -> Object:
        with turning(ApiError, NodeClaimNotFound):
            return super().get(provider_id)


class FailedListEmptiesTheCache(Fault):
    emptied = False

    def list(self) -> Objects:
        self.emptied = True
        listed, self.emptied = super().list(), False
        return listed

    def get(self, provider_id: str) -> Object:
        if self.emptied:
            raise NodeClaimNotFound(f"nodeclaim not found, {provider_id} is not in the cache")
        return super().get(provider_id)


# Delete.


class DeleteDoesNothing(Fault):
    def delete(self, claim: Object) -> None:
        self.look_up(claim["status"]["providerID"])


class DeleteTakesTheWholePool(Fault):
    def delete(self, claim: Object) -> None:
        super().delete(claim)
        for instance in self.cloud.instances(self.ours):
            self.cloud.terminate(instance["InstanceId"])


class DeleteReturnsNilForEver(Fault):
    def delete(self, claim: Object) -> None:
        with suppress(NodeClaimNotFound):
            super().delete(claim)


class DeleteFlattensNotFound(Fault):
    def delete(self, claim: Object) -> None:
        with turning(NodeClaimNotFound, GoError):
            super().delete(claim)


class NotFoundAtOnce(Fault):
    def delete(self, claim: Object) -> None:
        super().delete(claim)
        raise NodeClaimNotFound("nodeclaim not found, instance terminated")


class NotFoundWhileTerminating(Fault):
    def delete(self, claim: Object) -> None:
        if self.look_up(claim["status"]["providerID"])["State"]["Name"] == "shutting-down":
            raise NodeClaimNotFound("nodeclaim not found, instance is not running")
        super().delete(claim)


class DeleteMapsErrorsToNotFound(Fault):
    def delete(self, claim: Object) -> None:
        with turning(ApiError, NodeClaimNotFound):
            self.look_up(claim["status"]["providerID"])
        super().delete(claim)


class NotFoundIfTerminateFails(Fault):
    def delete(self, claim: Object) -> None:
        instance = self.look_up(claim["status"]["providerID"])
        with turning(ApiError, NodeClaimNotFound):
            self.cloud.terminate(instance["InstanceId"])


class ConflictWhileTerminating(Fault):
    def delete(self, claim: Object) -> None:
        if self.look_up(claim["status"]["providerID"])["State"]["Name"] == "shutting-down":
            raise GoError("conflict: the instance is already being terminated")
        super().delete(claim)


if __name__ == "__main__":
    serve(FAULTS[sys.argv[1]])
