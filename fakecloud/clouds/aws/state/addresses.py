"""An instance's addresses. Unless asked, we hand out none twice, so none can be taken for another's."""

from ipaddress import IPv4Network, IPv6Network
from typing import Any

_PUBLIC = IPv4Network("198.18.0.0/15")  # This range is for tests of networks, and leads to nobody's host.
_IPV6 = IPv6Network("2001:db8:a::/64")


class Addresses:
    def __init__(self, ec2: Any) -> None:
        self._ec2 = ec2
        self._public = iter(_PUBLIC.hosts())
        self._ipv6 = iter(_IPV6.hosts())

    def retire_freed(self, subnet_id: str) -> None:
        """moto would give the subnet's next instance the address, and so the name, of a dead one."""
        self._ec2.get_subnet(subnet_id)._unused_ips.clear()

    def add_interface(self, instance: Any) -> None:
        subnet = instance.nics[0].subnet
        self.retire_freed(subnet.id)
        nic = self._ec2.create_network_interface(
            subnet, subnet.get_available_subnet_ip(instance), group_ids=[each.id for each in instance.security_groups]
        )
        instance.attach_eni(nic, max(instance.nics) + 1)

    def add_ipv6(self, instance: Any) -> None:
        instance.nics[0].ipv6_addresses.append(str(next(self._ipv6)))

    def taking_over(self, name: str) -> dict[str, str]:
        """Returns the launch parameters that give an instance a dead one's name, which comes with its address."""
        namesakes = [each for each in self._ec2.all_instances() if name and each.private_dns_name == name]
        if not namesakes or any(each.state != "terminated" for each in namesakes):
            return {}
        subnet_id, address = namesakes[0].subnet_id, namesakes[0].private_ip
        self._ec2.get_subnet(subnet_id).del_subnet_ip(address)  # An interface may outlive its instance.
        return {"SubnetId": subnet_id, "PrivateIpAddress": address}

    def renew_public(self, instance: Any) -> None:
        primary = instance.nics[0]
        primary.public_ip = str(next(self._public))
        primary.public_ip_auto_assign = True


def addresses_of(instance: Any) -> list[dict[str, str]]:
    nics = [nic for _index, nic in sorted(instance.nics.items())]
    public = [nic.public_ip for nic in nics if nic.public_ip]
    found = {
        "InternalIP": [each["PrivateIpAddress"] for nic in nics for each in nic.private_ip_addresses]
        + [each for nic in nics for each in nic.ipv6_addresses],
        "ExternalIP": public,
        "InternalDNS": [instance.private_dns_name, *(nic.private_dns_name for nic in nics if nic.private_dns_name)],
        "ExternalDNS": [public_name(each, instance.region_name) for each in public],
    }
    return [{"type": kind, "address": each} for kind, addresses in found.items() for each in dict.fromkeys(addresses)]


def public_name(address: str, region: str) -> str:
    return f"ec2-{address.replace('.', '-')}.{region}.compute.amazonaws.com"
