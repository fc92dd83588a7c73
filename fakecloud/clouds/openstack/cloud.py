"""The fake OpenStack: its four APIs as one dialect, what it sells, and what its project starts with."""

import json
from pathlib import Path

from fakecloud.clouds.modelled import cloud_of
from fakecloud.clouds.openstack import account
from fakecloud.clouds.openstack.base import KEYSTONE
from fakecloud.clouds.openstack.fields import for_creation
from fakecloud.clouds.openstack.forms import Forms
from fakecloud.clouds.openstack.keystone import Keystone
from fakecloud.clouds.openstack.neutron.resources import FloatingIp, Network, Rule, SecurityGroup, Subnet
from fakecloud.clouds.openstack.neutron.routers import Routers
from fakecloud.clouds.openstack.neutron.security_groups import SecurityGroups
from fakecloud.clouds.openstack.nova.catalogue import FLAVOR
from fakecloud.clouds.openstack.nova.servers import Nova
from fakecloud.clouds.openstack.octavia.balancers import Octavia
from fakecloud.clouds.openstack.octavia.resources import Listener, LoadBalancer, Member, Monitor, Pool
from fakecloud.kit import EXTERNAL_RANGE, INTERNAL_RANGE, Gateway, Machine, MachineType, Resource
from fakecloud.kit.dialect import OTHER_CLUSTER


class OpenStack(Nova, Octavia, Routers, SecurityGroups, Keystone, Forms):
    region = account.REGION
    zones = ("az1", "az2", "az3")
    types = (
        MachineType("m1.small", cpus=1, memory_gib=2, data={"id": "2", "disk": 20}),
        MachineType("m1.medium", cpus=2, memory_gib=4, data={"id": "3", "disk": 40}),
        MachineType("m1.large", cpus=4, memory_gib=8, data={"id": "4", "disk": 80}),
        MachineType("m1.xlarge", cpus=8, memory_gib=16, data={"id": "5", "disk": 160}),
    )
    without = ("reservations",)
    account_variables = ("OS_*",)
    part_kinds = tuple(
        each.kind for each in (LoadBalancer, Listener, Pool, Member, Monitor, FloatingIp, SecurityGroup, Rule)
    )

    def provider_id(self, machine: Machine) -> str:
        return f"openstack:///{machine.id}"

    def environment(self, gateway: Gateway, folder: Path) -> dict[str, str]:
        """The two files keep an SDK from reading the user's own, whose clouds are real."""
        auth = {
            "auth_url": f"{gateway.url}{KEYSTONE}/v3",
            "username": account.USER["name"],
            "password": account.PASSWORD,
            "project_id": account.PROJECT["id"],
            "domain_id": account.DOMAIN["id"],
        }
        clouds, secure = folder / "clouds.yaml", folder / "secure.yaml"
        clouds.write_text(json.dumps({"clouds": {"conformance": {"auth": auth, "region_name": account.REGION}}}))
        secure.write_text(json.dumps({"clouds": {}}))
        return {
            **{f"OS_{key.upper()}": value for key, value in auth.items()},
            "OS_REGION_NAME": account.REGION,
            "OS_CLIENT_CONFIG_FILE": str(clouds),
            "OS_CLIENT_SECURE_FILE": str(secure),
        }

    def readdress(self, machine: Machine) -> None:
        for member in Member.every(self.model):
            if member.server is machine:
                member.server = self.server_at(member.data["address"])

    def seed(self) -> None:
        for each in self.types:
            self.model.add(Resource(kind=FLAVOR, id=each.data["id"], name=each.name))
        self.add_group({"name": "default", "description": "Default security group"}, own := account.SECURITY_GROUP_ID)
        for family in ("IPv4", "IPv6"):
            self.add_rule(
                {"security_group_id": own, "direction": "ingress", "ethertype": family, "remote_group_id": own}
            )
        private = self._seed_network("private", account.NETWORK_ID, account.SUBNET_ID, INTERNAL_RANGE)
        self._seed_network("public", account.EXTERNAL_NETWORK_ID, account.EXTERNAL_SUBNET_ID, EXTERNAL_RANGE)
        self.model.new_ip(external=True)  # The first address is the external subnet's gateway.
        gateway = {"network_id": account.EXTERNAL_NETWORK_ID}
        self.connect(self.add_router({"name": "router", "external_gateway_info": gateway}, account.ROUTER_ID), private)

    def add_neighbour(self) -> None:
        name = f"kube_service_{OTHER_CLUSTER}_default_web"
        member = {"address": self.model.new_ip(), "protocol_port": 8080}
        pool = {"name": name, "protocol": "TCP", "lb_algorithm": "ROUND_ROBIN", "members": [member]}
        listener = {"name": name, "protocol": "TCP", "protocol_port": 80, "default_pool": pool, "tags": [name]}
        whole = {"name": name, "vip_subnet_id": account.SUBNET_ID, "listeners": [listener], "tags": [name]}
        balancer = self.add_balancer(whole)
        for each in balancer.with_parts():
            each.status = "ACTIVE"
        place = {"floating_network_id": account.EXTERNAL_NETWORK_ID, "port_id": balancer.data["vip_port_id"]}
        self.add_floating_ip(for_creation(place, FloatingIp.fields))
        group = self.add_group({"name": f"lb-sg-{balancer.id}-default-web"})
        opening = {"protocol": "tcp", "port_range_min": 8080, "port_range_max": 8080}
        self.add_rule({"security_group_id": group.id, "direction": "ingress", **opening})

    def add_owners_part(self, kind: str) -> str:
        if kind != "address":
            return ""
        wanted = for_creation({"floating_network_id": account.EXTERNAL_NETWORK_ID}, FloatingIp.fields)
        return str(self.add_floating_ip(wanted).data["floating_ip_address"])

    def _seed_network(self, name: str, network_id: str, subnet_id: str, cidr: str) -> Subnet:
        external = network_id == account.EXTERNAL_NETWORK_ID
        network = Network(id=network_id, data=for_creation({"name": name}, Network.fields), external=external)
        fields = for_creation({"name": name, "network_id": network_id, "cidr": cidr, "ip_version": 4}, Subnet.fields)
        return self.model.add(Subnet(id=subnet_id, data=fields, owner=self.model.add(network), external=external))


CLOUD = cloud_of(OpenStack)
