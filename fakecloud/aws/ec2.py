"""The EC2 actions in which we differ from moto, to be closer to AWS."""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from typing import Any, ClassVar

from moto.core.responses import ActionResult
from moto.core.utils import utcnow
from moto.ec2.exceptions import EC2ClientError, InvalidInstanceTypeError, InvalidParameterCombination
from moto.ec2.responses import EC2Response

from fakecloud.aws.account import Account

Row = dict[str, Any]


class EC2(EC2Response):
    account: ClassVar[Account]

    def describe_instance_types(self) -> ActionResult:
        self.error_on_dryrun()
        sold = self.account.catalogue.prices
        names = self._get_param("InstanceTypes") or list(sold)
        if unknown := set(names) - sold.keys():
            raise InvalidInstanceTypeError(unknown, error_type="InvalidInstanceType")
        types = self.ec2_backend.describe_instance_types(list(set(names)), self._filters_from_querystring())
        return self._page("InstanceTypes", types)

    def describe_instance_type_offerings(self) -> ActionResult:
        self.error_on_dryrun()
        catalogue, kind = self.account.catalogue, self._get_param("LocationType") or "region"
        places = {
            zone.name: {
                "region": catalogue.region,
                "availability-zone": zone.name,
                "availability-zone-id": zone.zone_id,
            }
            for zone in self.ec2_backend.describe_availability_zones()
        }
        pairs = dict.fromkeys((name, places[zone][kind]) for name, zone in catalogue.offered if kind in places[zone])
        rows = [{"InstanceType": name, "LocationType": kind, "Location": place} for name, place in pairs]
        return self._page("InstanceTypeOfferings", self._filter(rows, "InstanceType", "Location"))

    def describe_spot_price_history(self) -> ActionResult:
        self.error_on_dryrun()
        catalogue = self.account.catalogue
        names, zones = self._get_param("InstanceTypes"), self._get_param("AvailabilityZone")
        rows = [
            {
                "InstanceType": name,
                "AvailabilityZone": zone,
                "ProductDescription": "Linux/UNIX",
                "SpotPrice": f"{catalogue.spot_price(name, zone):.6f}",
                "Timestamp": utcnow(),
            }
            for name, zone in catalogue.offered
            if (not names or name in names) and zones in (None, zone)
        ]
        return self._page(
            "SpotPriceHistory", self._filter(rows, "InstanceType", "AvailabilityZone", "ProductDescription")
        )

    def describe_capacity_reservations(self) -> ActionResult:
        self.error_on_dryrun()
        ids = self._get_param("CapacityReservationIds")
        rows = [each for each in self.account.reservations if not ids or each["CapacityReservationId"] in ids]
        fields = ("InstanceType", "AvailabilityZone", "State", "OwnerId", "InstanceMatchCriteria")
        return self._page("CapacityReservations", self._filter(rows, *fields))

    def describe_instances(self) -> ActionResult:
        self.error_on_dryrun()
        if self._get_param("InstanceIds"):
            return super().describe_instances()
        return self._page("Reservations", self.ec2_backend.describe_instances(self._filters_from_querystring()))

    def run_instances(self) -> ActionResult:
        if not self._get_param("DryRun"):
            self._require_capacity()
        return super().run_instances()

    def terminate_instances(self) -> ActionResult:
        self.error_on_dryrun()
        if not self._get_param("InstanceIds"):
            raise InvalidParameterCombination("No instances specified")
        changes = []
        for instance in self.ec2_backend.get_multi_instances_by_id(self._get_param("InstanceIds")):
            before = instance.instance_state
            self.account.begin_shutdown(instance)
            changes.append(
                {"InstanceId": instance.id, "PreviousState": before, "CurrentState": instance.instance_state}
            )
        return ActionResult({"TerminatingInstances": changes})

    def _require_capacity(self) -> None:
        catalogue = self.account.catalogue
        template = self._get_param("LaunchTemplate")
        defaults = self.ec2_backend._get_template_from_args(template).data if template else {}
        name = self._get_param("InstanceType") or defaults.get("InstanceType") or "m1.small"
        if name not in catalogue.prices:
            raise EC2ClientError("InvalidParameterValue", f"Invalid value '{name}' for InstanceType.")
        zone = self._zone_of_launch()
        if (name, zone) not in catalogue.offered:
            raise EC2ClientError("Unsupported", f"The instance type {name} is not supported in {zone}.")
        if not self.account.has_capacity(
            name, zone, self._get_param("InstanceMarketOptions.MarketType") or "on-demand"
        ):
            raise _NoCapacity(f"There is no {name} capacity in {zone} at the moment.")

    def _zone_of_launch(self) -> str:
        subnets = [
            self._get_param("SubnetId"),
            *(nic.get("SubnetId") for nic in self._get_param("NetworkInterfaces", [])),
        ]
        if subnet := next(filter(None, subnets), None):
            return str(self.ec2_backend.get_subnet(subnet).availability_zone)
        return str(self._get_param("Placement.AvailabilityZone") or f"{self.region}a")

    def serialized(self, action_result: ActionResult) -> Any:
        status, headers, body = super().serialized(action_result)
        # EC2 counts a shortage as a server error, so SDKs retry it. moto gives every EC2 error status 400.
        return (500 if isinstance(action_result.result, _NoCapacity) else status), headers, body

    def _page(self, key: str, items: Sequence[Any]) -> ActionResult:
        page, token = self.account.page(items, self._get_param("MaxResults"), self._get_param("NextToken"))
        return ActionResult({key: page, "NextToken": token})

    def _filter(self, rows: list[Row], *fields: str) -> list[Row]:
        """Apply the request's filters. The field InstanceType answers to the filter instance-type."""
        for each in self._get_param("Filters", []):
            values_of = _reader(each.get("Name", ""), fields)
            rows = [
                row
                for row in rows
                if any(fnmatchcase(v, glob) for v in values_of(row) for glob in each.get("Values", []))
            ]
        return rows


class _NoCapacity(EC2ClientError):
    code = "InsufficientInstanceCapacity"


def _reader(name: str, fields: Sequence[str]) -> Callable[[Row], list[str]]:
    if name == "tag-key":
        return lambda row: [tag["Key"] for tag in row.get("Tags", [])]
    if name.startswith("tag:"):
        return lambda row: [tag["Value"] for tag in row.get("Tags", []) if tag["Key"] == name[4:]]
    for field in fields:
        if field.lower() == name.replace("-", ""):
            return lambda row: [row[field]]
    raise NotImplementedError(f"the filter '{name}'")
