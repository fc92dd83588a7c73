"""What others have in the same VPC, which no provider may delete: another cluster's load balancers, a user's group."""

import secrets
from typing import Any

from moto.core.models import DEFAULT_ACCOUNT_ID
from moto.core.utils import utcnow

from fakecloud.clouds.aws.catalogue import Catalogue
from fakecloud.clouds.aws.state.balancer_rows import Classic, Network, Resource, Row, TargetGroup
from fakecloud.clouds.aws.state.balancers import Balancers
from fakecloud.kit.dialect import of_another_cluster

_PORT, _BACKEND_PORT = 80, 8080


class Neighbour:
    def __init__(self, catalogue: Catalogue, ec2: Any, balancers: Balancers, node_group: str) -> None:
        self._catalogue = catalogue
        self._ec2 = ec2
        self._balancers = balancers
        self._node_group = node_group
        self._tags = of_another_cluster(catalogue.ownership_tags, catalogue.cluster)

    def add(self) -> None:
        """Adds one of each kind, with a security group, and with rules in that of our nodes."""
        name = f"a{secrets.token_hex(15)}"
        group = self._ec2.create_security_group(f"k8s-elb-{name}", "Of another cluster", vpc_id=self._catalogue.vpc)
        group.add_tags(self._tags)
        self._open(group.id, _PORT, [{"CidrIp": "0.0.0.0/0"}])
        self._open(self._node_group, _BACKEND_PORT, [], source_groups=[{"GroupId": group.id}])
        self._open(self._node_group, _BACKEND_PORT, [{"CidrIp": "192.0.2.128/25", "Description": f"client={name}"}])
        row = {"LoadBalancerName": name, "Scheme": "internet-facing", "SecurityGroups": [group.id]}
        self._add_classic(name, row | {"CreatedTime": utcnow()})
        self._add_network(name, row | {"CreatedTime": utcnow()})

    def add_owners_part(self, kind: str) -> str:
        """A firewall is a security group with no tags, which admits one range. No load balancer takes an address."""
        if kind != "firewall":
            return ""
        group = self._ec2.create_security_group(f"web-{secrets.token_hex(4)}", "Of a user", vpc_id=self._catalogue.vpc)
        self._open(group.id, _PORT, [{"CidrIp": "203.0.113.0/25"}])
        return str(group.id)

    def _add_classic(self, name: str, row: Row) -> None:
        zone, subnet = next(iter(self._catalogue.subnets.items()))
        check = {"Interval": 10, "Timeout": 5, "UnhealthyThreshold": 6, "HealthyThreshold": 2}
        row |= {
            "DNSName": f"{name}.{self._catalogue.region}.elb.amazonaws.com",
            "VPCId": self._catalogue.vpc,
            "Subnets": [subnet],
            "AvailabilityZones": [zone],
            "HealthCheck": check | {"Target": f"TCP:{_BACKEND_PORT}"},
        }
        ends = {"Protocol": "TCP", "LoadBalancerPort": _PORT, "InstanceProtocol": "TCP", "InstancePort": _BACKEND_PORT}
        listeners = {_PORT: {"Listener": ends, "PolicyNames": []}}
        self._balancers.classic[name] = Classic(row, dict(self._tags), listeners=listeners)

    def _add_network(self, name: str, row: Row) -> None:
        catalogue = self._catalogue
        zone, subnet = next(iter(catalogue.subnets.items()))
        arn, listener, group = (
            f"arn:aws:elasticloadbalancing:{catalogue.region}:{DEFAULT_ACCOUNT_ID}:{kind}/{name}/{secrets.token_hex(8)}"
            for kind in ("loadbalancer/net", "listener/net", "targetgroup")
        )
        traffic = {"Protocol": "TCP", "Port": _BACKEND_PORT, "VpcId": catalogue.vpc, "TargetType": "instance"}
        check = {"HealthCheckProtocol": "TCP", "HealthCheckPort": "traffic-port"}
        naming = {"TargetGroupArn": group, "TargetGroupName": f"k8s-default-web-{name[:10]}"}
        self._balancers.target_groups[group] = TargetGroup(traffic | check | naming, dict(self._tags))
        row |= {
            "LoadBalancerArn": arn,
            "Type": "network",
            "DNSName": f"{name}.elb.{catalogue.region}.amazonaws.com",
            "VpcId": catalogue.vpc,
            "AvailabilityZones": [{"ZoneName": zone, "SubnetId": subnet}],
        }
        forward = [{"Type": "forward", "TargetGroupArn": group}]
        ends = {"ListenerArn": listener, "LoadBalancerArn": arn, "Protocol": "TCP", "Port": _PORT}
        listeners = {listener: Resource(ends | {"DefaultActions": forward}, {})}
        self._balancers.network[arn] = Network(
            row, dict(self._tags), {"deletion_protection.enabled": "false"}, listeners
        )

    def _open(self, group: str, port: int, ranges: list[Row], **sources: Any) -> None:
        self._ec2.authorize_security_group_ingress(group, "tcp", port, port, ranges, **sources)
