"""CCMs that differ from the reference as real ones do, and some that do nothing. Usage: ccms.py NAME [FLAG...]"""

import datetime
import secrets
import sys
import time
from contextlib import suppress

from conformance.bridge.values import GoError, Results
from conformance.suites.ccm.faults.nodes import UntaintsOnError
from conformance.suites.ccm.reference.api import Api
from conformance.suites.ccm.reference.balancers import Balancers
from conformance.suites.ccm.reference.go import ImplementedElsewhere, InstanceNotFound, Unimplemented
from conformance.suites.ccm.reference.instances import Instances
from conformance.suites.ccm.reference.instances_v1 import InstancesV1
from conformance.suites.ccm.reference.main import run
from conformance.suites.ccm.reference.nodes import Addresses, Initializer, Lifecycle, Reaper
from conformance.suites.ccm.reference.provider import UNSUPPORTED, Provider
from conformance.suites.ccm.reference.route_controller import RouteController
from conformance.suites.ccm.reference.routes import Routes
from conformance.suites.ccm.reference.traffic import ServiceController
from conformance.suites.reference_aws import ApiError


class InstancesV2Alone(Provider):
    def instances(self):
        return UNSUPPORTED

    zones = load_balancer = routes = instances

    def has_cluster_id(self):
        return False


class BalancersAlone(InstancesV2Alone):
    instances_v2 = InstancesV2Alone.instances
    load_balancer = Provider.load_balancer


class SupportsNothing(InstancesV2Alone):
    instances_v2 = InstancesV2Alone.instances


class AsksTheCloudFirst(Provider):
    """Its accessors make a call, and say "unsupported" if that fails."""

    def instances(self):
        return UNSUPPORTED

    zones = instances

    def _supported(self, kind):
        try:
            self.ec2.call("DescribeRouteTables")
        except GoError:
            return UNSUPPORTED
        return super()._supported(kind)


class KeepsStateInItsHandle(Provider):
    """Only the object that Routes() gave first has what it needs."""

    def routes(self):
        vars(self).setdefault("asked", []).append("Routes")
        return super().routes() if len(self.asked) == 1 else self._supported(Balancers)


class BySystemUuid(Instances):
    """It knows a joining Node by what its kubelet says of the machine."""

    def instance_metadata(self, node):
        found = super().instance_metadata(node)
        told = node["status"].get("nodeInfo", {}).get("systemUUID"), node["metadata"]["labels"].get("example.com/id")
        if {*told, node["metadata"].get("annotations", {}).get("example.com/id")} != {found["ProviderID"][-8:]}:
            raise GoError(f"no machine is known by {told}")
        return found


class SortsItsCopy(Instances):
    def instance_exists(self, node):
        node["status"]["addresses"].sort(key=lambda each: each["address"])
        return super().instance_exists(node)


class BrokenShutdown(Instances):
    def instance_shutdown(self, node):
        raise GoError("unknown field power_state")


class Bare(Instances):
    """No zone, no region, no InternalIP, and a scheme that is not the provider's name."""

    def describe(self, instance):
        return super().describe(instance) | {"Zone": "", "Region": "", "AdditionalLabels": None}

    def addresses(self, instance):
        return [each for each in super().addresses(instance) if each["type"] == "ExternalIP"]

    def format_id(self, instance):
        return f"robot://{instance['InstanceId']}"

    def parse_id(self, provider_id):
        return provider_id[8:] if provider_id.startswith("robot://") else super().parse_id(provider_id)


class NoShutdown(Instances):
    def instance_shutdown(self, node):
        raise Unimplemented


class GoneIsShutDown(Instances):
    def instance_shutdown(self, node):
        return not self.instance_exists(node) or super().instance_shutdown(node)


class BrokenV1(Provider):
    """Controllers never call these where there is InstancesV2."""

    def instances(self):
        return self._supported(Routes)

    zones = instances


class V1WithoutIds(InstancesV1):
    def instance_id(self, name):
        raise Unimplemented


class V1Wrapping(InstancesV1):
    def instance_id(self, name):
        try:
            return super().instance_id(name)
        except InstanceNotFound as error:
            raise GoError(f"looking for {name}: {error}") from error


class ListCache(Instances):
    """Every answer comes from one list, which is good for a while."""

    listed = (0, [])

    def look_up(self, field, value):
        if time.monotonic() > self.listed[0]:
            groups = self.ec2.all("DescribeInstances", "ReservationSet")
            self.listed = (time.monotonic() + 0.4, [each for group in groups for each in group["InstancesSet"]])
        found = (each for each in self.listed[1] if value in (each["InstanceId"], each["PrivateDnsName"]))
        return next(filter(self.is_alive, found), None)


class GracePeriod(Instances):
    def instance_exists(self, node):
        born = datetime.datetime.fromisoformat(node["metadata"]["creationTimestamp"])
        return time.time() - born.timestamp() < 1.5 or super().instance_exists(node)


class StableLabelsOnly(Initializer):
    def labels(self, node, metadata):
        return {key: value for key, value in super().labels(node, metadata).items() if "beta." not in key}


class RetryError(GoError):
    package, type_name = "k8s.io/cloud-provider/api", "RetryError"


class Fussy(Balancers):
    """Not ready at first, refuses to balance over nothing, and writes settings that have not changed."""

    seen = frozenset()

    def ensure_load_balancer(self, cluster, service, nodes):
        if not nodes:
            raise GoError("there are no available nodes")
        status = super().ensure_load_balancer(cluster, service, nodes)
        for group in self.find_groups(self.name(service)).values():
            self.change_probe(group, group["HealthCheckPort"])
        if service["metadata"]["uid"] not in self.seen:
            self.seen |= {service["metadata"]["uid"]}
            raise GoError("ensuring") from RetryError("the load balancer is being created")
        return status


class ReapsNowAndThen(Reaper):
    """It finds a new Node well after that is initialized."""

    def sync(self, node):
        met = vars(self).setdefault("met", {}).setdefault(node["metadata"]["uid"], time.monotonic())
        if time.monotonic() > met + 0.5:
            super().sync(node)


class Prompt(ServiceController):
    retry_seconds = 0.1


class Nameless(Balancers):
    """It makes a name up, and keeps it on the Service."""

    def get_load_balancer_name(self, cluster, service):
        return f"k8s-{secrets.token_hex(8)}"

    def ensure_load_balancer(self, cluster, service, nodes):
        return super().ensure_load_balancer(cluster, self.named(cluster, service), nodes)


class IdentityInAnnotations(Nameless):
    def named(self, cluster, service):
        meta = service["metadata"]
        stored = self.context[Api].get(f"/api/v1/namespaces/{meta['namespace']}/services/{meta['name']}")
        service = service | {"metadata": stored["metadata"]}  # The stored spec may already be a ClusterIP's.
        if self.name(service) == "none":
            changes = {"annotations": {"example.com/name": self.get_load_balancer_name(cluster, service)}}
            self.context[Api].patch(service, {"metadata": changes})
            service["metadata"] |= changes
        return service

    def name(self, service):
        return (service["metadata"].get("annotations") or {}).get("example.com/name", "none")


class IdentityInStatus(Nameless):
    def named(self, cluster, service):
        fresh = {"loadBalancer": {"ingress": [{"hostname": self.get_load_balancer_name(cluster, service) + "-new"}]}}
        return service | {"status": fresh} if self.name(service) == "none" else service

    def name(self, service):
        ingress = service["status"].get("loadBalancer", {}).get("ingress")
        return ingress[0]["hostname"][:20] if ingress else "none"


class ForcesCleanUp(Balancers):
    """It always says that one exists. Delete leaves a protected one, and says when there was none of its own."""

    def get_load_balancer(self, cluster, service):
        return Results((None, True))

    def ensure_load_balancer_deleted(self, cluster, service):
        if "example.com/protected" in (service["metadata"].get("annotations") or {}):
            return
        if not super().get_load_balancer(cluster, service)[1]:
            raise ImplementedElsewhere
        super().ensure_load_balancer_deleted(cluster, service)


class AllElsewhere(Balancers):
    def require_ours(self, service):
        raise ImplementedElsewhere


class LeavesNodesToAnAgent(Initializer):
    def sync(self, node):
        pass


class EmptyStatus(Balancers):
    def status(self, balancer):
        return {}


class Annotating(Balancers):
    """It notes its work on the Service, and so is called again."""

    def ensure_load_balancer(self, cluster, service, nodes):
        if "example.com/made" in (service["metadata"].get("annotations") or {}):
            return self.again(cluster, service, nodes)
        status = super().ensure_load_balancer(cluster, service, nodes)
        self.context[Api].patch(service, {"metadata": {"annotations": {"example.com/made": "true"}}})
        return self.at_first(status)

    def at_first(self, status):
        return status

    def again(self, cluster, service, nodes):
        return super().ensure_load_balancer(cluster, service, nodes)


class AddressComesSecond(Annotating):
    def at_first(self, status):
        return {}


class AwaitsItsBalancer(Annotating):
    """The second call takes a while, and then waits long for the load balancer that it knows to be there."""

    def again(self, cluster, service, nodes):
        time.sleep(1)
        while not self.find_balancer(self.name(service)):
            time.sleep(0.2)
        return super().again(cluster, service, nodes)


class Allocates(Balancers):
    """It has no cloud. It picks an address, which an agent on the Nodes would announce and put in the status."""

    def get_load_balancer(self, cluster, service):
        return Results((None, bool(service["spec"].get("loadBalancerIP"))))

    def ensure_load_balancer(self, cluster, service, nodes):
        if not service["spec"].get("loadBalancerIP"):
            self.context[Api].patch(service, {"spec": {"loadBalancerIP": self.pick(service)}})
        return {}

    def update_load_balancer(self, cluster, service, nodes):
        return

    def ensure_load_balancer_deleted(self, cluster, service):
        return

    def pick(self, service):
        return service["spec"]["clusterIP"]


class AllocatesOneAddress(Allocates):
    def pick(self, service):
        return "192.0.2.1"


class RefusesSourceRanges(Balancers):
    def require_ours(self, service):
        if service["spec"].get("loadBalancerSourceRanges"):
            raise GoError("source ranges are not supported")


class WarnsOfUdp(Balancers):
    """It serves the TCP ports, and tells of the others only in an event."""

    def ensure_load_balancer(self, cluster, service, nodes):
        ports = [each for each in service["spec"]["ports"] if self._serves(each)]
        if ports != service["spec"]["ports"]:
            self.context[Api].record(service, "Warning", "UnsupportedProtocol", "only TCP ports are served")
        return super().ensure_load_balancer(cluster, service | {"spec": service["spec"] | {"ports": ports}}, nodes)

    def open_ports(self, service):
        return []


class ListsItsOpenPorts(WarnsOfUdp):
    open_ports = Balancers.open_ports


class KeepsItsFirstAttributes(Balancers):
    def ensure_attributes(self, group, service):
        if not service["status"].get("loadBalancer"):
            super().ensure_attributes(group, service)


class Silent(Api):
    def record(self, *_):
        return


class OnlyItsClass(ServiceController):
    def wants(self, service):
        return (service["spec"]["type"], service["spec"].get("loadBalancerClass")) == (
            "LoadBalancer",
            "example.com/mine",
        )


class ListsEverything(Routes):
    """With the gateway's route and the VPC's own."""

    def list_routes(self, cluster):
        return [self.describe(each) for each in self.table()["RouteSet"]]


class FinishesARouteLate(Routes):
    """CreateRoute makes one more call after the route is there, and takes the route back if that fails."""

    def create_route(self, cluster, name_hint, route):
        naming = self._naming(route)
        super().create_route(cluster, name_hint, route)
        time.sleep(0.5)
        try:
            self.table()
        except ApiError:
            self.ec2.call("DeleteRoute", **naming)
            raise


class NothingExists(Instances):
    def instance_exists(self, node):
        return False


class Panics(Instances):
    def instance_shutdown(self, node):
        raise KeyError("nil map")


class Retrying(Instances):
    """Like an SDK, it tries each call three times, with pauses."""

    def look_up(self, field, value):
        for _ in range(2):
            try:
                return super().look_up(field, value)
            except GoError:
                time.sleep(0.3)
        return super().look_up(field, value)


class SlowToSwallow(Balancers):
    def ensure_load_balancer_deleted(self, cluster, service):
        for pause in (1.2, 0):
            with suppress(GoError):
                return super().ensure_load_balancer_deleted(cluster, service)
            time.sleep(pause)
        return None


class SkipsUnknownNodes(Balancers):
    def instance_ids(self, nodes):
        return {found["InstanceId"] for node in nodes if (found := self.context[Instances].find(node))}


class LosesUpstreamsRace(ServiceController):
    """As upstream's starts, it updates the backends of a Service that is being deleted. This is the worst order, with
    an UpdateLoadBalancer that makes what is missing.
    """

    def sync(self, service):
        is_new = service["metadata"]["uid"] not in self._seen
        if is_new and "deletionTimestamp" in service["metadata"] and (nodes := self.backends()):
            self.context[Balancers].ensure_load_balancer_deleted(self._cluster, service)
            self.context[Balancers].ensure_load_balancer(self._cluster, service, nodes)
            self.api.patch(service, {"metadata": {"finalizers": []}})
        else:
            super().sync(service)


def idle(*controllers):
    return [type("Idle", (each,), {"sync_all": lambda _: None}) for each in controllers]


VARIANTS = {
    "Reference": [],
    "NoCloud": [BalancersAlone, Allocates],
    "ListsItsOpenPorts": [ListsItsOpenPorts, Silent],
    "Fussy": [Fussy, Prompt],
    "BalancesFromItsCache": [ListCache, SkipsUnknownNodes],
    "RetriesThenUntaints": [Retrying, UntaintsOnError],
    "DoesNothing": idle(Initializer, Addresses, Lifecycle, Reaper, ServiceController, RouteController),
    "OnlyInitializes": idle(Lifecycle, Reaper),
}

if __name__ == "__main__":
    run(*VARIANTS[sys.argv[1]] if sys.argv[1] in VARIANTS else [globals()[sys.argv[1]]])
