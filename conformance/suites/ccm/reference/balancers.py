"""cloudprovider.LoadBalancer. Each has three kinds of part: a firewall, the balancer, and a target group a port."""

from contextlib import suppress
from functools import cached_property

from conformance.bridge.values import GoError, Results
from conformance.suites.ccm.reference.context import Part
from conformance.suites.ccm.reference.go import ImplementedElsewhere, Object
from conformance.suites.ccm.reference.instances import Instances
from conformance.suites.reference_aws import filters

ELSEWHERE = "reference.example.com/implemented-elsewhere"
PROXY_PROTOCOL = "reference.example.com/proxy-protocol"
FIREWALL = "reference.example.com/firewall"
_SOURCE_RANGES = "service.beta.kubernetes.io/load-balancer-source-ranges"
Rule = tuple[int, str]
"""A port, and a range that may reach it."""


class Balancers(Part):
    def get_load_balancer_name(self, cluster: str, service: Object) -> str:
        return self.name(service)

    def get_load_balancer(self, cluster: str, service: Object) -> Results:
        """A load balancer exists while any part does: otherwise a half-made one would never be deleted."""
        name = self.name(service)
        balancer = self.find_balancer(name)
        exists = bool(balancer or self.find_groups(name) or self.find_firewall(name))
        return Results((self.status(balancer) if balancer else None, exists))

    def ensure_load_balancer(self, cluster: str, service: Object, nodes: list[Object]) -> Object | None:
        """Each step looks before it acts, so this can be run again from any point."""
        self.require_ours(service)
        self.require_supported(service)
        name = self.name(service)
        firewall = self.owners_firewall(service) or self.ensure_firewall(name, service)
        balancer = self.find_balancer(name) or self.create_balancer(name, firewall)
        if balancer.get("SecurityGroups") and balancer["SecurityGroups"] != [firewall]:
            self.elb.call("SetSecurityGroups", LoadBalancerArn=balancer["LoadBalancerArn"], SecurityGroups=[firewall])
        if self.owners_firewall(service):
            self.delete_firewall(name)
        groups = {port["port"]: self.ensure_group(name, service, port) for port in service["spec"]["ports"]}
        for group in groups.values():
            self.ensure_attributes(group, service)
        self.ensure_listeners(balancer, groups)
        self.prune_groups(name, set(groups.values()))
        self.ensure_backends(name, nodes)
        status = self.status(balancer)
        for entry in (status or {}).get("ingress", []):
            entry["ports"] = self.open_ports(service)
        return status

    def update_load_balancer(self, cluster: str, service: Object, nodes: list[Object]) -> None:
        self.require_ours(service)
        self.ensure_backends(self.name(service), nodes)

    def ensure_load_balancer_deleted(self, cluster: str, service: Object) -> None:
        """Goes by name alone: the Service's ports may have changed, or be gone."""
        name = self.name(service)
        if balancer := self.find_balancer(name):
            self.elb.call("DeleteLoadBalancer", LoadBalancerArn=balancer["LoadBalancerArn"])
        self.prune_groups(name, set())
        self.delete_firewall(name)

    def name(self, service: Object) -> str:
        """The name is the same after a restart or a lost reply, and differs for a namesake."""
        return f"k8s-{service['metadata']['uid'].replace('-', '')[:20]}"

    def require_ours(self, service: Object) -> None:
        if ELSEWHERE in (service["metadata"].get("annotations") or {}):
            raise ImplementedElsewhere

    def require_supported(self, service: Object) -> None:
        """What it cannot serve is refused before anything is made or changed."""
        spec = service["spec"]
        if not spec["ports"]:
            raise GoError("there is no port to serve")
        for port in spec["ports"]:
            if not self._serves(port):
                raise GoError(f"port {port['port']}: the protocol {port['protocol']} is not supported")
            if not port.get("nodePort"):
                raise GoError(f"port {port['port']} needs a node port")
        required = spec["ipFamilies"] if spec["ipFamilyPolicy"] == "RequireDualStack" else spec["ipFamilies"][:1]
        if "IPv6" in required:
            raise GoError("IPv6 is not supported")

    def _serves(self, port: Object) -> bool:
        return bool(port["protocol"] == "TCP")

    def open_ports(self, service: Object) -> list[Object]:
        return [{"port": each["port"], "protocol": each["protocol"]} for each in service["spec"]["ports"]]

    def status(self, balancer: Object) -> Object | None:
        return {"ingress": [{"hostname": balancer["DNSName"]}]}

    # The balancer and its listeners.

    def find_balancer(self, name: str) -> Object | None:
        return next(iter(self.elb.all("DescribeLoadBalancers", "LoadBalancers", Names=[name])), None)

    def create_balancer(self, name: str, firewall: str) -> Object:
        subnets = [each["SubnetId"] for each in self.subnets]
        made = self.elb.call(
            "CreateLoadBalancer", Name=name, Type="network", Subnets=subnets, SecurityGroups=[firewall]
        )
        return dict(made["LoadBalancers"][0])

    def ensure_listeners(self, balancer: Object, groups: dict[int, str]) -> None:
        arn = balancer["LoadBalancerArn"]
        found = self.elb.all("DescribeListeners", "Listeners", LoadBalancerArn=arn)
        listeners = {int(each["Port"]): each for each in found}
        for port, listener in list(listeners.items()):
            if self.is_stale(listener, groups.get(port)):
                self.elb.call("DeleteListener", ListenerArn=listeners.pop(port)["ListenerArn"])
        for port in groups.keys() - listeners.keys():
            forward = [{"Type": "forward", "TargetGroupArn": groups[port]}]
            self.elb.call("CreateListener", LoadBalancerArn=arn, Protocol="TCP", Port=port, DefaultActions=forward)

    def is_stale(self, listener: Object, group: str | None) -> bool:
        return bool(listener["DefaultActions"][0]["TargetGroupArn"] != group)

    # Target groups.

    def find_groups(self, name: str) -> dict[str, Object]:
        groups = self.elb.all("DescribeTargetGroups", "TargetGroups")
        return {each["TargetGroupName"]: each for each in groups if each["TargetGroupName"].startswith(f"{name}-")}

    def ensure_group(self, name: str, service: Object, port: Object) -> str:
        own_name = f"{name}-{port['nodePort']}"
        probe = self.probe_port(service)
        if not (group := self.find_groups(name).get(own_name)):
            vpc = self.subnets[0]["VpcId"]
            settings = {"Protocol": "TCP", "Port": port["nodePort"], "VpcId": vpc, "HealthCheckPort": probe}
            made = self.elb.call("CreateTargetGroup", Name=own_name, TargetType="instance", **settings)
            group = made["TargetGroups"][0]
        elif group["HealthCheckPort"] != probe:
            self.change_probe(group, probe)
        return str(group["TargetGroupArn"])

    def probe_port(self, service: Object) -> str:
        return str(service["spec"].get("healthCheckNodePort") or "traffic-port")

    def change_probe(self, group: Object, port: str) -> None:
        self.elb.call("ModifyTargetGroup", TargetGroupArn=group["TargetGroupArn"], HealthCheckPort=port)

    def attributes(self, service: Object) -> dict[str, bool]:
        """Returns those that are off too, so that an edit can turn one off."""
        return {
            "stickiness.enabled": service["spec"]["sessionAffinity"] == "ClientIP",
            "proxy_protocol_v2.enabled": PROXY_PROTOCOL in (service["metadata"].get("annotations") or {}),
        }

    def ensure_attributes(self, group: str, service: Object) -> None:
        found = self.elb.call("DescribeTargetGroupAttributes", TargetGroupArn=group)["Attributes"]
        wanted = [{"Key": key, "Value": str(on).lower()} for key, on in self.attributes(service).items()]
        if changes := [each for each in wanted if each not in found]:
            self.elb.call("ModifyTargetGroupAttributes", TargetGroupArn=group, Attributes=changes)

    def prune_groups(self, name: str, wanted: set[str]) -> None:
        for arn in {each["TargetGroupArn"] for each in self.find_groups(name).values()} - wanted:
            self.elb.call("DeleteTargetGroup", TargetGroupArn=arn)

    def ensure_backends(self, name: str, nodes: list[Object]) -> None:
        for group in self.find_groups(name).values():
            self.ensure_members(group["TargetGroupArn"], nodes)

    def ensure_members(self, group: str, nodes: list[Object]) -> None:
        wanted = self.instance_ids(nodes or [])
        health = self.elb.all("DescribeTargetHealth", "TargetHealthDescriptions", TargetGroupArn=group)
        found = {each["Target"]["Id"] for each in health}
        self.change_backends("RegisterTargets", group, wanted - found)
        self.change_backends("DeregisterTargets", group, found - wanted)

    def change_backends(self, action: str, group: str, ids: set[str]) -> None:
        if ids:
            self.elb.call(action, TargetGroupArn=group, Targets=[{"Id": each} for each in ids])

    def instance_ids(self, nodes: list[Object]) -> set[str]:
        """A Node that is not ours, or not yet initialized, must not hold up the others."""
        ids = set()
        for node in nodes:
            with suppress(GoError):
                ids.add(self.context[Instances].parse_id(node["spec"].get("providerID", "")))
        return ids

    # The firewall.

    def owners_firewall(self, service: Object) -> str:
        """It takes the place of ours, and is neither changed nor deleted."""
        return str((service["metadata"].get("annotations") or {}).get(FIREWALL, ""))

    def find_firewall(self, name: str) -> Object | None:
        groups = self.ec2.all("DescribeSecurityGroups", "SecurityGroupInfo", Filter=filters({"group-name": name}))
        return next(iter(groups), None)

    def ensure_firewall(self, name: str, service: Object) -> str:
        firewall = self.find_firewall(name) or self.ec2.call(
            "CreateSecurityGroup", GroupName=name, GroupDescription=name, VpcId=self.subnets[0]["VpcId"]
        )
        found = self.rules_of(firewall)
        wanted = {(port["port"], cidr) for port in service["spec"]["ports"] for cidr in self.source_ranges(service)}
        self.change_rules("AuthorizeSecurityGroupIngress", firewall["GroupId"], wanted - found)
        self.change_rules("RevokeSecurityGroupIngress", firewall["GroupId"], found - wanted)
        return str(firewall["GroupId"])

    def rules_of(self, firewall: Object) -> set[Rule]:
        permissions = firewall.get("IpPermissions") or []
        return {(int(each["FromPort"]), source["CidrIp"]) for each in permissions for source in each["IpRanges"]}

    def source_ranges(self, service: Object) -> list[str]:
        annotated = (service["metadata"].get("annotations") or {}).get(_SOURCE_RANGES, "0.0.0.0/0")
        return service["spec"].get("loadBalancerSourceRanges") or [each.strip() for each in annotated.split(",")]

    def change_rules(self, action: str, firewall: str, rules: set[Rule]) -> None:
        listed = [
            {"IpProtocol": "tcp", "FromPort": port, "ToPort": port, "IpRanges": [{"CidrIp": cidr}]}
            for port, cidr in rules
        ]
        if listed:
            self.ec2.call(action, GroupId=firewall, IpPermissions=listed)

    def delete_firewall(self, name: str) -> None:
        if firewall := self.find_firewall(name):
            self.ec2.call("DeleteSecurityGroup", GroupId=firewall["GroupId"])

    @cached_property
    def subnets(self) -> list[Object]:
        return self.ec2.all("DescribeSubnets", "SubnetSet", Filter=filters({"tag-key": self.context.cluster_tag}))
