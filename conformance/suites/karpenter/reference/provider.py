"""The CloudProvider itself. Raising a GoError returns it as the error."""

import os
import time
from collections.abc import Callable, Sequence

from conformance.bridge.server import GoError
from conformance.suites.karpenter.reference import shapes
from conformance.suites.karpenter.reference.cloud import ApiError, Cloud, Offer
from conformance.suites.karpenter.reference.go import (
    InsufficientCapacity,
    NodeClaimNotFound,
    NodeClassNotReady,
    Object,
    Objects,
)
from conformance.suites.karpenter.requirements import CAPACITY_TYPE, INSTANCE_TYPE, RESERVED, ZONE

Catalogue = tuple[Objects, list[Offer]]


class Provider:
    cloud_class = Cloud
    catalogue_ttl = 300.0
    instance_ttl = 60.0
    sold_out_ttl = 2.0
    """Real providers use minutes. This is short so that the demo is."""

    def __init__(self, read_node_class: Callable[[str], Object | None]) -> None:
        self.cloud = self.cloud_class()
        self.ours = {"reference.example/cluster": os.environ["CLUSTER_NAME"]}
        self._read_node_class = read_node_class
        self._catalogue: tuple[float, Catalogue] | None = None
        self._sold_out_until: dict[Offer, float] = {}
        self._seen: dict[str, tuple[float, Object]] = {}

    # The CloudProvider interface.

    def get_instance_types(self, pool: Object) -> Objects:
        """Every type and every offering, always. A shortage changes only Available."""
        hardware, offers = self.catalogue()
        return [self.instance_type(each, [o for o in offers if o.type == each["InstanceType"]]) for each in hardware]

    def create(self, claim: Object) -> Object:
        node_class = self.ready_node_class(claim["spec"]["nodeClassRef"]["name"])
        for offer in self.candidates(claim):
            try:
                return shapes.node_claim(self.launch(offer, node_class, claim))
            except ApiError as error:
                if error.code != "InsufficientInstanceCapacity":
                    raise
                self._sold_out_until[offer] = time.monotonic() + self.sold_out_ttl
        raise InsufficientCapacity("insufficient capacity, all that the claim permits is sold out")

    def get(self, provider_id: str) -> Object:
        until, instance = self._seen.get(shapes.instance_id(provider_id), (0.0, {}))
        return shapes.node_claim(instance if time.monotonic() < until else self.look_up(provider_id))

    def list(self) -> Objects:
        instances = self.cloud.instances(self.ours)
        self._seen = {each["InstanceId"]: (time.monotonic() + self.instance_ttl, each) for each in instances}
        return [shapes.node_claim(each) for each in instances]

    def delete(self, claim: Object) -> None:
        """Nil means "under way". Only NodeClaimNotFound, from the lookup, means "done"."""
        instance = self.look_up(claim["status"]["providerID"])
        if instance["State"]["Name"] != "shutting-down":
            self.cloud.terminate(instance["InstanceId"])

    # Its parts.

    def catalogue(self) -> Catalogue:
        """An error on any page leaves the cache as it was."""
        if self._catalogue is None or time.monotonic() >= self._catalogue[0]:
            self._catalogue = time.monotonic() + self.catalogue_ttl, (self.cloud.hardware(), self.cloud.offers())
        return self._catalogue[1]

    def instance_type(self, hardware: Object, offers: Sequence[Offer]) -> Object:
        offerings = [shapes.offering(each, available=self.is_available(each)) for each in offers]
        return shapes.instance_type(hardware, offerings, self.cloud.region)

    def is_available(self, offer: Offer) -> bool:
        return time.monotonic() >= self._sold_out_until.get(offer, 0.0)

    def ready_node_class(self, name: str) -> Object:
        node_class = self._read_node_class(name)
        if node_class is None:
            raise InsufficientCapacity(f"insufficient capacity, there is no NodeClass {name}")
        ready = next(iter(node_class.get("status", {}).get("conditions", [])), {"status": "Unknown"})
        if ready["status"] == "False":
            raise NodeClassNotReady(f"NodeClassRef not ready, {ready['message']}")
        if ready["status"] == "Unknown":
            raise GoError(f"the NodeClass {name} has not been resolved yet")
        return node_class

    def candidates(self, claim: Object) -> Sequence[Offer]:
        """What the claim permits and is not known to be sold out, cheapest first."""
        wanted = {each["key"]: each["values"] for each in claim["spec"]["requirements"] if each["operator"] == "In"}

        def permitted(offer: Offer) -> bool:
            labels = {INSTANCE_TYPE: offer.type, ZONE: offer.zone, CAPACITY_TYPE: offer.capacity_type}
            return offer.capacity_type != RESERVED and all(
                value in wanted.get(key, [value]) for key, value in labels.items()
            )

        return sorted((o for o in self.catalogue()[1] if permitted(o) and self.is_available(o)), key=lambda o: o.price)

    def launch(self, offer: Offer, node_class: Object, claim: Object) -> Object:
        hardware = next(each for each in self.catalogue()[0] if each["InstanceType"] == offer.type)
        image = node_class["spec"]["images"][shapes.architecture(hardware)]
        tags = self.ours | {"karpenter.sh/nodeclaim": claim["metadata"]["name"]}
        return self.cloud.launch(offer, node_class["status"]["subnets"][offer.zone], image, tags)

    def look_up(self, provider_id: str) -> Object:
        """Past the cache. An API error is passed on: it says nothing about the instance."""
        instance_id = shapes.instance_id(provider_id)
        found = self.cloud.instances(self.ours, instance_id)
        if not found:
            self._seen.pop(instance_id, None)
            raise NodeClaimNotFound(f"nodeclaim not found, there is no instance {instance_id}")
        self._seen[instance_id] = time.monotonic() + self.instance_ttl, found[0]
        return found[0]
