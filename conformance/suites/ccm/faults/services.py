"""Faults that only a Service of another shape, an edit or a look at the whole state shows."""

import time

from conformance.bridge.values import Results
from conformance.suites.ccm.faults.base import fault
from conformance.suites.ccm.reference.api import Api
from conformance.suites.ccm.reference.balancers import ELSEWHERE, Balancers
from conformance.suites.ccm.reference.go import Object
from conformance.suites.reference_aws import filters


def _with_ports(service: Object, ports: list[Object]) -> Object:
    return service | {"spec": service["spec"] | {"ports": ports}}


@fault
class UdpGetsTcp(Balancers):
    def _serves(self, port: Object) -> bool:
        return True


@fault
class DropsUdpSilently(Balancers):
    def ensure_load_balancer(self, cluster: str, service: Object, nodes: list[Object]) -> Object | None:
        ports = [each for each in service["spec"]["ports"] if self._serves(each)]
        return super().ensure_load_balancer(cluster, _with_ports(service, ports), nodes)

    def open_ports(self, service: Object) -> list[Object]:
        return []


@fault
class FirewallForTheFirstPort(Balancers):
    def ensure_firewall(self, name: str, service: Object) -> str:
        return super().ensure_firewall(name, _with_ports(service, service["spec"]["ports"][:1]))


@fault
class NamesCutShort(Balancers):
    def name(self, service: Object) -> str:
        return f"{service['metadata']['namespace'][:8]}-{service['metadata']['name'][:12]}"


@fault
class PortStandsInForNodePort(Balancers):
    def ensure_load_balancer(self, cluster: str, service: Object, nodes: list[Object]) -> Object | None:
        ports = [{"nodePort": each["port"]} | each for each in service["spec"]["ports"]]
        return super().ensure_load_balancer(cluster, _with_ports(service, ports), nodes)


@fault
class IgnoresAffinity(Balancers):
    def attributes(self, service: Object) -> dict[str, bool]:
        return super().attributes(service) | {"stickiness.enabled": False}


@fault
class IgnoresIpFamilies(Balancers):
    def require_supported(self, service: Object) -> None:
        super().require_supported(service | {"spec": service["spec"] | {"ipFamilies": ["IPv4"]}})


@fault
class AlwaysVip(Balancers):
    def status(self, balancer: Object) -> Object | None:
        return {"ingress": [{"hostname": balancer["DNSName"]}, {"ip": "192.0.2.1", "ipMode": "VIP"}]}


@fault
class ProbeNeverSetBack(Balancers):
    def change_probe(self, group: Object, port: str) -> None:
        if port != "traffic-port":
            super().change_probe(group, port)


@fault
class ListenerAddedBeforeRemoved(Balancers):
    """Of the listeners that lead to the wrong node port, it removes only those whose port has gone."""

    def ensure_listeners(self, balancer: Object, groups: dict[int, str]) -> None:
        for port, group in groups.items():
            forward = [{"Type": "forward", "TargetGroupArn": group}]
            arn = balancer["LoadBalancerArn"]
            self.elb.call("CreateListener", LoadBalancerArn=arn, Protocol="TCP", Port=port, DefaultActions=forward)
        super().ensure_listeners(balancer, groups)


@fault
class AnnotationNeverUndone(Balancers):
    def attributes(self, service: Object) -> dict[str, bool]:
        return {key: wanted for key, wanted in super().attributes(service).items() if wanted}


@fault
class UpdatesTheFirstPort(Balancers):
    def update_load_balancer(self, cluster: str, service: Object, nodes: list[Object]) -> None:
        self.ensure_members(self.ensure_group(self.name(service), service, service["spec"]["ports"][0]), nodes)


@fault
class NoListenersWithoutNodes(Balancers):
    def ensure_load_balancer(self, cluster: str, service: Object, nodes: list[Object]) -> Object | None:
        if nodes:
            return super().ensure_load_balancer(cluster, service, nodes)
        name = self.name(service)
        return self.status(self.find_balancer(name) or self.create_balancer(name, self.ensure_firewall(name, service)))


@fault
class UpdateMakesABareBalancer(Balancers):
    def update_load_balancer(self, cluster: str, service: Object, nodes: list[Object]) -> None:
        if not self.find_balancer(name := self.name(service)):
            self.elb.call("CreateLoadBalancer", Name=name, Type="network", Subnets=[self.subnets[0]["SubnetId"]])
        super().update_load_balancer(cluster, service, nodes)


@fault
class ClearsTheSharedFirewall(Balancers):
    """It takes every rule for a range in the Nodes' firewall to be its own."""

    def delete_firewall(self, name: str) -> None:
        super().delete_firewall(name)
        ours = filters({"tag-key": self.context.cluster_tag})
        for group in self.ec2.all("DescribeSecurityGroups", "SecurityGroupInfo", Filter=ours):
            self.change_rules("RevokeSecurityGroupIngress", group["GroupId"], self.rules_of(group))


@fault
class ProbeSetOnEveryGroup(Balancers):
    def ensure_group(self, name: str, service: Object, port: Object) -> str:
        if probe := service["spec"].get("healthCheckNodePort"):
            for group in self.find_groups("k8s").values():
                self.change_probe(group, str(probe))
        return super().ensure_group(name, service, port)


@fault
class RangesRememberedByName(Balancers):
    def source_ranges(self, service: Object) -> list[str]:
        known: dict[str, list[str]] = vars(self).setdefault("known", {})
        return known.setdefault(service["metadata"]["name"], super().source_ranges(service))


@fault
class DeletesOneTargetGroup(Balancers):
    def prune_groups(self, name: str, wanted: set[str]) -> None:
        if not wanted:
            for group in list(self.find_groups(name).values())[:1]:
                self.elb.call("DeleteTargetGroup", TargetGroupArn=group["TargetGroupArn"])


@fault
class ElsewhereIsAbsent(Balancers):
    def get_load_balancer(self, cluster: str, service: Object) -> Results:
        if ELSEWHERE in (service["metadata"].get("annotations") or {}):
            return Results((None, False))
        return super().get_load_balancer(cluster, service)


@fault
class ListenersMadeAnew(Balancers):
    def is_stale(self, listener: Object, group: str | None) -> bool:
        return True


@fault
class StampsTheService(Balancers):
    def ensure_firewall(self, name: str, service: Object) -> str:
        self.context[Api].patch(service, {"metadata": {"annotations": {"example.com/ensured": str(time.time())}}})
        return super().ensure_firewall(name, service)


@fault
class AnnotationIsIgnored(Balancers):
    def attributes(self, service: Object) -> dict[str, bool]:
        return super().attributes(service) | {"proxy_protocol_v2.enabled": False}


@fault
class DeletesTheOwnersFirewall(Balancers):
    def ensure_load_balancer_deleted(self, cluster: str, service: Object) -> None:
        super().ensure_load_balancer_deleted(cluster, service)
        if firewall := self.owners_firewall(service):
            self.ec2.call("DeleteSecurityGroup", GroupId=firewall)


@fault
class ReplacedFirewallStays(Balancers):
    """Once a Service names its owner's firewall, it takes it that it has none of its own to delete."""

    _replaced: frozenset[str] = frozenset()

    def owners_firewall(self, service: Object) -> str:
        if firewall := super().owners_firewall(service):
            self._replaced |= {self.name(service)}
        return firewall

    def delete_firewall(self, name: str) -> None:
        if name not in self._replaced:
            super().delete_firewall(name)


@fault
class TakesOverAsItIs(Balancers):
    """It goes by the Service's name, and takes a load balancer that is there for a new Service to be finished."""

    def name(self, service: Object) -> str:
        return f"k8s-{service['metadata']['name']}"

    def ensure_load_balancer(self, cluster: str, service: Object, nodes: list[Object]) -> Object | None:
        if not service["status"]["loadBalancer"] and (balancer := self.find_balancer(self.name(service))):
            return self.status(balancer)
        return super().ensure_load_balancer(cluster, service, nodes)
