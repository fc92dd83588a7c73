"""Instant fleets: one request that tries its overrides in turn until the wanted number of instances run."""

import math
import uuid
from dataclasses import dataclass
from typing import Any, NoReturn

from moto.core.responses import ActionResult
from moto.ec2.exceptions import EC2ClientError

from fakecloud.clouds.aws.services.ec2.base import Actions, Row
from fakecloud.clouds.aws.state.launcher import Order

_OPTIONS = {"on-demand": "OnDemandOptions", "spot": "SpotOptions"}
_BY_PRIORITY = ("prioritized", "capacity-optimized-prioritized")
_LIMITS = ("MaxTotalPrice", "MinTargetCapacity", "SingleInstanceType", "SingleAvailabilityZone")
_AS_IN_A_LAUNCH = (
    "InstanceType",
    "SubnetId",
    "ImageId",
    "KeyName",
    "BlockDeviceMappings",
    "IamInstanceProfile",
    "MetadataOptions",
    "InstanceRequirements",
)


@dataclass(frozen=True)
class _Pool:
    template: Any
    override: Row
    order: Order

    def describe(self) -> Row:
        place = {"InstanceType": self.order.type, "AvailabilityZone": self.order.zone, "SubnetId": self.order.subnet}
        named = {"LaunchTemplateId": self.template.template.id, "Version": str(self.template.number)}
        return {
            "LaunchTemplateAndOverrides": {"LaunchTemplateSpecification": named, "Overrides": self.override | place},
            "Lifecycle": "spot" if self.order.capacity_type == "spot" else "on-demand",
        }


class Fleets(Actions):
    def create_fleet(self) -> ActionResult:
        self._require_supported()
        # EC2 looks nothing up for this: Karpenter's provider v1.6 tries its permission with made-up IDs.
        self.error_on_dryrun()
        wanted = [(count, self._pools(market)) for market, count in self._counts().items() if count]
        return ActionResult(self._fulfil(wanted))

    def describe_fleets(self) -> NoReturn:
        raise NotImplementedError("a fleet is not kept once it has answered")

    describe_fleet_instances = delete_fleets = describe_fleets

    def _require_supported(self) -> None:
        if (kind := self._get_param("Type", "maintain")) != "instant":
            raise NotImplementedError(f"fleets of type {kind}")
        paths = [f"{options}.{limit}" for options in _OPTIONS.values() for limit in _LIMITS]
        for path in [*paths, "ReservedCapacityOptions", "TargetCapacitySpecification.TargetCapacityUnitType"]:
            if self._get_param(path) not in (None, False, "units"):
                raise NotImplementedError(f"{path} in a fleet")

    def _counts(self) -> dict[str, int]:
        """Returns how many instances are wanted in each market."""
        target = self._get_param("TargetCapacitySpecification", {})
        counts = {"on-demand": target.get("OnDemandTargetCapacity", 0), "spot": target.get("SpotTargetCapacity", 0)}
        rest = target.get("TotalTargetCapacity", 0) - sum(counts.values())
        if rest < 0 or not target.get("TotalTargetCapacity"):
            raise EC2ClientError("InvalidTargetCapacitySpecification", "TotalTargetCapacity is too low.")
        if rest:
            if not (market := target.get("DefaultTargetCapacityType")):
                raise EC2ClientError("InvalidTargetCapacitySpecification", "DefaultTargetCapacityType is missing.")
            if market not in counts:
                raise NotImplementedError(f"fleets of {market}")
            counts[market] += rest
        return counts

    def _pools(self, market: str) -> list[_Pool]:
        """Returns them in the order to try. All in stock are equally deep, so price decides where priority does not."""
        pools = []
        for config in self._get_param("LaunchTemplateConfigs", []):
            template = self.account.launcher.template(config.get("LaunchTemplateSpecification", {}))
            pools += [self._pool(template, each, market) for each in config.get("Overrides") or [{}]]
        pools.sort(key=lambda pool: self.account.capacity.price(pool.order))
        if self._get_param(f"{_OPTIONS[market]}.AllocationStrategy") in _BY_PRIORITY:
            pools.sort(key=lambda pool: pool.override.get("Priority", math.inf))
        return pools

    def _pool(self, template: Any, override: Row, market: str) -> _Pool:
        if override.get("WeightedCapacity", 1) != 1:
            raise NotImplementedError("WeightedCapacity in a fleet")
        params = {key: override.get(key) for key in _AS_IN_A_LAUNCH}
        zone = {key: override.get(key) for key in ("AvailabilityZone", "AvailabilityZoneId")}
        params["Placement"] = override.get("Placement", {}) | zone
        params["TagSpecifications"] = self._get_param("TagSpecifications", [])
        if market == "spot":
            params["InstanceMarketOptions"] = {
                "MarketType": "spot",
                "SpotOptions": {"MaxPrice": override.get("MaxPrice")},
            }
        return _Pool(template, override, self.account.launcher.order(params, template))

    def _fulfil(self, wanted: list[tuple[int, list[_Pool]]]) -> Row:
        """A pool that fails is an entry of Errors, never an error of the request."""
        fleet_id = f"fleet-{uuid.uuid4()}"
        launches = []
        errors = []
        for count, pools in wanted:
            left = count
            for pool in pools:
                try:
                    self.account.launcher.require_bootable(pool.order)
                    granted = self.account.capacity.grant(pool.order, 1, left)
                except EC2ClientError as error:
                    errors.append(pool.describe() | {"ErrorCode": error.code, "ErrorMessage": error.message})
                    continue
                launches.append(self._launch(pool, granted, fleet_id))
                if not (left := left - granted):
                    break
                if pool.order.capacity_type == "reserved":
                    full = {"ErrorCode": "ReservationCapacityExceeded", "ErrorMessage": "The reservation is now full."}
                    errors.append(pool.describe() | full)
        return {"FleetId": fleet_id, "Instances": launches, "Errors": errors}

    def _launch(self, pool: _Pool, count: int, fleet_id: str) -> Row:
        pool.order.tags.setdefault("instance", {})["aws:ec2:fleet-id"] = fleet_id
        started = self.account.launcher.start(pool.order, count).instances
        return pool.describe() | {
            "InstanceIds": [each.id for each in started],
            "InstanceType": pool.order.type,
            "Platform": "Windows" if started[0].platform == "windows" else None,
            "AvailabilityZone": pool.order.zone,
            "AvailabilityZoneId": started[0].placement.availability_zone_id,
            "SubnetId": started[0].subnet_id,
        }
