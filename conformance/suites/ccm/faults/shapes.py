"""Faults that only an unusual Node brings out, or only a look at the whole state."""

import time
from collections.abc import Sequence
from contextlib import suppress

from conformance.bridge.values import GoError
from conformance.suites.ccm.faults.base import fault
from conformance.suites.ccm.reference.balancers import Balancers
from conformance.suites.ccm.reference.go import Object
from conformance.suites.ccm.reference.instances import Instances, node_for, state_of
from conformance.suites.ccm.reference.nodes import SHUTDOWN_TAINT, Addresses, Lifecycle, has_taint
from conformance.suites.ccm.reference.routes import Routes
from conformance.suites.reference_aws import filters

# Instances.


@fault
class MetadataGoesByName(Instances):
    def instance_metadata(self, node: Object) -> Object | None:
        return super().instance_metadata(node_for(name=node["metadata"]["name"]))


@fault
class ShutdownGoesByName(Instances):
    def instance_shutdown(self, node: Object) -> bool:
        return super().instance_shutdown(node_for(name=node["metadata"]["name"]))


@fault
class RemembersIdsByName(Instances):
    def instance_metadata(self, node: Object) -> Object | None:
        known: dict[str, Object | None] = vars(self).setdefault("known", {})
        name = node["metadata"]["name"]
        known[name] = known.get(name) or super().instance_metadata(node)
        return known[name]


@fault
class SharesOneResult(Instances):
    """It fills in one result for every call, and the last instance's public address is still there."""

    _last: Sequence[Object] = ()

    def addresses(self, instance: Object) -> list[Object]:
        own = super().addresses(instance)
        left, self._last = self._last, [each for each in own if each["type"] == "ExternalIP"]
        return own + [each for each in left if each not in own]


@fault
class EmptyIdMatchesAny(Instances):
    def parse_id(self, provider_id: str) -> str:
        return "*" if provider_id.endswith("/") else super().parse_id(provider_id)

    def look_up(self, field: str, value: str) -> Object | None:
        return super().look_up(*(("instance-state-name", "running") if value == "*" else (field, value)))


@fault
class OnlyRunningHasAName(Instances):
    def find(self, node: Object) -> Object | None:
        instance = super().find(node)
        return instance if node["spec"].get("providerID") or (instance and state_of(instance) == "running") else None


@fault
class TagsOnEachLookup(Instances):
    def describe(self, instance: Object) -> Object:
        self.ec2.call("CreateTags", ResourceId=[instance["InstanceId"]], Tag=[{"Key": "seen", "Value": "true"}])
        return super().describe(instance)


@fault
class WaitsForEver(Instances):
    def look_up(self, field: str, value: str) -> Object | None:
        self.ec2.first_try_seconds = 24 * 60 * 60
        return super().look_up(field, value)


# The controllers for Nodes.


@fault
class OnlyUnknownIsUnready(Lifecycle):
    def sync(self, node: Object) -> None:
        if not any(
            (each["type"], each["status"]) == ("Ready", "False") for each in node["status"].get("conditions", [])
        ):
            super().sync(node)


@fault
class UntaintingClearsEveryTaint(Lifecycle):
    def mark(self, node: Object, *, shut_down: bool) -> None:
        if has_taint(node, SHUTDOWN_TAINT) and not shut_down:
            self.api.update(node, spec={"taints": None})
        else:
            super().mark(node, shut_down=shut_down)


@fault
class EndsMachinesWithNoNode(Lifecycle):
    """As it deletes a dead Node, it tidies up the machines that have none."""

    def sync(self, node: Object) -> None:
        if node["spec"].get("providerID", "").startswith("aws:") and not self.context[Instances].instance_exists(node):
            names = {each["metadata"]["name"] for each in self.api.all("nodes")}
            running = filters({"instance-state-name": "running"})
            for group in self.ec2.all("DescribeInstances", "ReservationSet", Filter=running):
                if strays := [
                    each["InstanceId"] for each in group["InstancesSet"] if each["PrivateDnsName"] not in names
                ]:
                    self.ec2.call("TerminateInstances", InstanceId=strays)
        super().sync(node)


@fault
class ProvidedIpIsSticky(Addresses):
    """It chooses among the addresses that the Node has, so those that it once left out never come back."""

    def choose(self, node: Object, offered: list[Object]) -> list[Object]:
        kept = [each for each in offered if each in (node["status"].get("addresses") or [])]
        return super().choose(node, kept or offered)


@fault
class StampsEachPass(Addresses):
    def sync(self, node: Object) -> None:
        super().sync(node)
        self.api.patch(node, {"metadata": {"annotations": {"reference.example.com/seen": str(time.time())}}})


# Backends.


@fault
class BackendsGoByName(Balancers):
    def instance_ids(self, nodes: list[Object]) -> set[str]:
        found = (self.context[Instances].find(node_for(name=node["metadata"]["name"])) for node in nodes)
        return {each["InstanceId"] for each in found if each}


@fault
class BackendsAreKeptByName(Balancers):
    def instance_ids(self, nodes: list[Object]) -> set[str]:
        first: dict[str, Object] = vars(self).setdefault("first", {})
        return super().instance_ids([first.setdefault(node["metadata"]["name"], node) for node in nodes])


@fault
class BackendsByFirstAddress(Balancers):
    def instance_ids(self, nodes: list[Object]) -> set[str]:
        first = (node["status"]["addresses"][0]["address"] for node in nodes)
        found = (self.context[Instances].look_up("private-ip-address", each) for each in first)
        return {each["InstanceId"] for each in found if each}


# Routes.


@fault
class RoutesGoByName(Routes):
    def nodes(self) -> list[Object]:
        return []


@fault
class ListsTheMachinesName(Routes):
    def describe(self, entry: Object) -> Object:
        self._names = {}
        return super().describe(entry)


@fault
class ListsTheRangesHolder(Routes):
    """It takes a route to be that of whichever Node has its range."""

    def describe(self, entry: Object) -> Object:
        route = super().describe(entry)
        holders = [node for node in self.nodes() if route["DestinationCIDR"] in node["spec"].get("podCIDRs", [])]
        return route | {"TargetNode": holders[0]["metadata"]["name"]} if holders else route


@fault
class TrustsARoutesLabel(ListsTheRangesHolder):
    """Like a cloud whose routes are named for their Nodes, it never looks where one leads."""

    def describe(self, entry: Object) -> Object:
        return super().describe(entry) | {"Blackhole": False}


@fault
class MakesASecondRoute(Routes):
    def create_route(self, cluster: str, name_hint: str, route: Object) -> None:
        super().create_route(cluster, name_hint, route)
        with suppress(GoError):
            super().create_route(cluster, name_hint, route | {"DestinationCIDR": "100.64.0.0/24"})


@fault
class DeletesByTarget(Routes):
    def delete_route(self, cluster: str, route: Object) -> None:
        for each in self.list_routes(cluster):
            if each["TargetNode"] == route["TargetNode"]:
                super().delete_route(cluster, each)


@fault
class ListNeedsEveryAddress(Routes):
    def list_routes(self, cluster: str) -> list[Object]:
        for node in self.nodes():
            if not any(each["type"] == "InternalIP" for each in node["status"].get("addresses", [])):
                raise GoError(f"the Node {node['metadata']['name']} has no InternalIP")
        return super().list_routes(cluster)


@fault
class SkipsIpv6Routes(Routes):
    def create_route(self, cluster: str, name_hint: str, route: Object) -> None:
        if ":" not in route["DestinationCIDR"]:
            super().create_route(cluster, name_hint, route)


@fault
class ListsOnlyIpv4(Routes):
    def list_routes(self, cluster: str) -> list[Object]:
        return [each for each in super().list_routes(cluster) if ":" not in each["DestinationCIDR"]]


@fault
class FirstTryOnlyFillsTheCache(Routes):
    _known: frozenset[str] = frozenset()

    def create_route(self, cluster: str, name_hint: str, route: Object) -> None:
        if route["TargetNode"] not in self._known:
            self._known |= {route["TargetNode"]}
            raise GoError(f"{route['TargetNode']} is not in the cache yet")
        super().create_route(cluster, name_hint, route)
