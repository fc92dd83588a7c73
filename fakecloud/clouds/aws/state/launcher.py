"""Turns launch parameters and their template into instances. RunInstances and CreateFleet share it."""

import base64
import secrets
from dataclasses import dataclass
from typing import Any

from moto.core.exceptions import ServiceException
from moto.ec2.exceptions import EC2ClientError, InvalidAMIIdError, InvalidSecurityGroupNotFoundError, TagLimitExceeded
from moto.ec2.models.instance_types import INSTANCE_TYPES
from moto.ec2.models.instances import Instance
from moto.ec2.utils import convert_tag_spec, filter_iam_instance_profiles, parse_user_data

from fakecloud.clouds.aws.catalogue import Catalogue
from fakecloud.clouds.aws.state.addresses import Addresses
from fakecloud.clouds.aws.state.seed import placement_group

USER_DATA_BYTES = 16384
MOST_TAGS = 50

# Other services of moto's, such as Auto Scaling, start instances without us.
Instance.capacity_reservation_id = None  # type: ignore[attr-defined]


@dataclass
class Order:
    """One kind of instance, with everything that it names known to exist."""

    data: dict[str, Any]
    """These are the parameters of RunInstances, with the template's values filled in."""
    type: str
    zone: str
    subnet: str | None
    groups: list[str]
    profile: Any
    tags: dict[str, dict[str, str]]
    """The keys are kinds of resource."""

    @property
    def reservation(self) -> str | None:
        target = self.data.get("CapacityReservationSpecification", {}).get("CapacityReservationTarget", {})
        return str(target.get("CapacityReservationId", "")) or None

    @property
    def capacity_type(self) -> str:
        if self.data.get("InstanceMarketOptions", {}).get("MarketType") == "spot":
            return "spot"
        preference = self.data.get("CapacityReservationSpecification", {}).get("CapacityReservationPreference")
        return "reserved" if self.reservation or preference == "capacity-reservations-only" else "on-demand"


class Launcher:
    def __init__(self, catalogue: Catalogue, ec2: Any) -> None:
        self._catalogue = catalogue
        self._ec2 = ec2

    def template(self, named: dict[str, Any]) -> Any:
        """Returns the version that a LaunchTemplateSpecification names."""
        if "LaunchTemplateId" in named:
            template = self._ec2.get_launch_template(named["LaunchTemplateId"])
        elif "LaunchTemplateName" in named:
            template = self._ec2.get_launch_template_by_name(named["LaunchTemplateName"])
        else:
            raise EC2ClientError("MissingParameter", "The request must name a launch template, or give its ID.")
        return template.get_version(named.get("Version") or "$Default")

    def remove_templates(self) -> None:
        for template in list(self._ec2.launch_templates.values()):
            self._ec2.delete_launch_template(template.name, None)

    def order(self, params: dict[str, Any], template: Any = None) -> Order:
        """Raises what EC2 would say of parameters that are wrong whatever the capacity."""
        inherited = template.data if template else {}
        data = _merged(inherited, params)
        _require_supported(data)
        require_user_data_fits(data.get("UserData"))
        name = data.get("InstanceType", "m1.small")
        if name not in self._catalogue.prices:
            raise EC2ClientError("InvalidParameterValue", f"Invalid value '{name}' for InstanceType.")
        if "ImageId" not in data:
            raise EC2ClientError("MissingParameter", "The request must contain the parameter ImageId.")
        if data["ImageId"] not in self._ec2.amis:
            raise InvalidAMIIdError([data["ImageId"]])

        primary: dict[str, Any] = next((n for n in data.get("NetworkInterfaces", []) if not n.get("DeviceIndex")), {})
        subnet = data.get("SubnetId") or primary.get("SubnetId")
        groups = primary.get("Groups") or data.get("SecurityGroupIds", [])
        if unknown := [each for each in groups if not self._ec2.get_security_group_from_id(each)]:
            raise InvalidSecurityGroupNotFoundError(unknown[0])
        tags = convert_tag_spec([*inherited.get("TagSpecifications", []), *params.get("TagSpecifications", [])])
        for each in tags.values():
            require_tags_fit(each)
        if template:
            origin = {"id": template.template.id, "version": str(template.number)}
            tags.setdefault("instance", {}).update({f"aws:ec2launchtemplate:{k}": v for k, v in origin.items()})
        placement = data.get("Placement", {})
        self._group(placement)
        return Order(data, name, self._zone(subnet, placement), subnet, groups, self._profile(data), tags)

    def require_bootable(self, order: Order) -> None:
        architecture = self._ec2.amis[order.data["ImageId"]].architecture
        if architecture not in INSTANCE_TYPES[order.type]["ProcessorInfo"]["SupportedArchitectures"]:
            raise EC2ClientError("InvalidParameterValue", f"{order.type} cannot run an image for {architecture}.")

    def start(self, order: Order, count: int) -> Any:
        """Returns moto's Reservation: the group of instances that one request started."""
        data = order.data
        subnet = {"SubnetId": order.subnet} if order.subnet else {}
        if order.subnet:
            Addresses(self._ec2).retire_freed(order.subnet)
        started = self._ec2.run_instances(
            data["ImageId"],
            count,
            parse_user_data(str(data["UserData"])) if "UserData" in data else None,
            data.get("SecurityGroups", []),
            instance_type=order.type,
            is_instance_type_default=True,  # This spares moto's search of every offering; the catalogue has decided.
            region_name=self._catalogue.region,
            placement=None if order.subnet else order.zone,
            subnet_id=order.subnet,
            security_group_ids=order.groups,
            nics=[{"DeviceIndex": 0} | subnet | nic | {"Groups": []} for nic in data.get("NetworkInterfaces", [])],
            private_ip=data.get("PrivateIpAddress"),
            block_device_mappings=[],
            tags=order.tags,
            lifecycle="spot" if order.capacity_type == "spot" else None,
            key_name=data.get("KeyName"),
            client_token=data.get("ClientToken"),
            ebs_optimized=data.get("EbsOptimized", False),
            disable_api_stop=data.get("DisableApiStop", False),
            disable_api_termination=data.get("DisableApiTermination", False),
            monitoring_state="enabled" if data.get("Monitoring", {}).get("Enabled") else "disabled",
            metadata_options=data.get("MetadataOptions"),
        )
        for instance in started.instances:
            self._place(instance, order)
            self._equip(instance, order)
        return started

    def _place(self, instance: Any, order: Order) -> None:
        """moto answers with whatever attributes an instance has, so these need no more than setting."""
        wanted = order.data.get("Placement", {})
        placement = instance.placement
        placement.availability_zone_id = self._ec2.get_zone_by_name(order.zone).zone_id
        placement.tenancy = wanted.get("Tenancy") or "default"
        if group := self._group(wanted):
            placement.group_id = group["GroupId"]
            placement.group_name = group["GroupName"]
            turn = sum(bool(each.placement.group_name) for each in self._ec2.all_instances())
            placement.partition_number = wanted.get("PartitionNumber") or turn % group["PartitionCount"] + 1
        if order.capacity_type == "spot":
            instance.spot_instance_request_id = f"sir-{secrets.token_hex(4)}"
        instance.capacity_reservation_id = order.reservation if order.capacity_type == "reserved" else None
        instance.capacity_reservation_specification = order.data.get(
            "CapacityReservationSpecification", {"CapacityReservationPreference": "open"}
        )

    def _equip(self, instance: Any, order: Order) -> None:
        if order.profile:
            self._ec2.associate_iam_instance_profile(instance.id, order.profile.name)
            instance.iam_instance_profile = {"Arn": order.profile.arn, "Id": order.profile.id}
        asked = {each.get("DeviceIndex", 0): each for each in order.data.get("NetworkInterfaces", [])}
        for index, nic in instance.nics.items():
            wanted = asked.get(index, {})
            nic.interface_type = wanted.get("InterfaceType", "interface")
            # In moto none goes with its instance by default. In EC2 those that the launch made do.
            nic.delete_on_termination = wanted.get("DeleteOnTermination", "NetworkInterfaceId" not in wanted)
            nic.add_tags(order.tags.get("network-interface", {}))
        disks = {each["DeviceName"]: each["Ebs"] for each in order.data.get("BlockDeviceMappings", []) if "Ebs" in each}
        for device, disk in (disks or {instance.root_device_name: {}}).items():
            volume = self._ec2.create_volume(disk.get("VolumeSize", 8), order.zone)
            volume.volume_type = disk.get("VolumeType", "gp2")
            volume.encrypted = disk.get("Encrypted", False)
            volume.add_tags(order.tags.get("volume", {}))
            self._ec2.attach_volume(volume.id, instance.id, device, disk.get("DeleteOnTermination", True))

    def _zone(self, subnet: str | None, placement: dict[str, Any]) -> str:
        zone = placement.get("AvailabilityZone")
        if not zone and (zone_id := placement.get("AvailabilityZoneId")):
            zone = {each.zone_id: each.name for each in self._ec2.describe_availability_zones()}.get(zone_id, zone_id)
        if not subnet:
            return str(zone or next(iter(self._catalogue.spot_shares)))
        actual = str(self._ec2.get_subnet(subnet).availability_zone)
        if zone not in (None, actual):
            raise EC2ClientError("InvalidParameterValue", f"The subnet '{subnet}' is in {actual}, not in {zone}.")
        return actual

    def _group(self, placement: dict[str, Any]) -> dict[str, Any] | None:
        group = placement_group(self._catalogue)
        named = {key: placement[key] for key in ("GroupId", "GroupName") if placement.get(key)}
        if unknown := [value for key, value in named.items() if value != group[key]]:
            raise EC2ClientError("InvalidPlacementGroup.Unknown", f"The placement group '{unknown[0]}' is unknown.")
        return group if named else None

    def _profile(self, data: dict[str, Any]) -> Any:
        name, arn = (data.get("IamInstanceProfile", {}).get(key) for key in ("Name", "Arn"))
        try:
            return filter_iam_instance_profiles(self._ec2.account_id, "aws", arn, name)
        except ServiceException:
            # Providers tell this from other invalid values by the wording.
            key, kind = ("name", "name") if name else ("arn", "ARN")
            message = f"Value ({name or arn}) for parameter iamInstanceProfile.{key} is invalid."
            raise EC2ClientError("InvalidParameterValue", f"{message} Invalid IAM Instance Profile {kind}") from None


def require_user_data_fits(encoded: Any) -> None:
    if encoded and len(base64.b64decode(str(parse_user_data(str(encoded))))) > USER_DATA_BYTES:
        raise EC2ClientError("InvalidUserData.Malformed", f"User data is limited to {USER_DATA_BYTES} bytes")


def require_tags_fit(tags: dict[str, str]) -> None:
    if sum(not key.startswith("aws:") for key in tags) > MOST_TAGS:
        raise TagLimitExceeded


def _merged(template: dict[str, Any], request: dict[str, Any]) -> dict[str, Any]:
    merged = {key: value for key, value in template.items() if value is not None}
    for key, value in request.items():
        if value is not None:
            merged[key] = _merged(merged.get(key, {}), value) if isinstance(value, dict) else value
    return merged


def _require_supported(data: dict[str, Any]) -> None:
    target = data.get("CapacityReservationSpecification", {}).get("CapacityReservationTarget", {})
    gaps = {
        "choosing types by InstanceRequirements": "InstanceRequirements" in data,
        "markets other than spot": data.get("InstanceMarketOptions", {}).get("MarketType", "spot") != "spot",
        "groups of capacity reservations": "CapacityReservationResourceGroupArn" in target,
        "an ImageId that SSM resolves": data.get("ImageId", "").startswith("resolve:ssm:"),
        "several network cards": any(each.get("NetworkCardIndex") for each in data.get("NetworkInterfaces", [])),
    }
    if met := [gap for gap, applies in gaps.items() if applies]:
        raise NotImplementedError(met[0])
