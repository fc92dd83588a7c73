"""Starts the fake AWS behind a gateway, and controls it. Importing this does not import moto."""

import json
import os
import sys
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from fakecloud.clouds.aws.catalogue import Catalogue
from fakecloud.clouds.aws.dialect import AwsDialect, service_of
from fakecloud.clouds.aws.forms import AwsForms, telling_what_is_made
from fakecloud.clouds.backend import BuiltInCloud, OperationRefused
from fakecloud.errors import FakeCloudError
from fakecloud.gateway.calls import Dialect, Request
from fakecloud.gateway.server import Gateway
from fakecloud.gateway.upstream import api_at
from fakecloud.host.process import Process, python_environment
from fakecloud.kit.refusals import ShortageError

CONTROL_PATH = "/_fakecloud/"
CONTROLS = {
    "Instances": "instances",
    "Launch": "launch",
    "Registration": "registration",
    "Resources": "resources",
    "Terminate": "terminate",
    "Forget": "forget",
    "SetState": "roster.set_state",
    "AddAddress": "add_address",
    "ReplaceAddress": "replace_address",
    "SetSoldOut": "set_sold_out",
    "HoldTermination": "hold_termination",
    "SetPageSize": "set_page_size",
    "SplitAnswers": "split_answers",
    "Reserve": "reserve",
    "CancelReservation": "cancel_reservation",
    "LoadBalancers": "balancers.views",
    "DeleteLoadBalancer": "balancers.delete",
    "SetProvisioning": "balancers.set_provisioning",
    "AddNeighbour": "neighbour.add",
    "AddOwnersPart": "neighbour.add_owners_part",
    "Parts": "parts.views",
    "RemoveParts": "parts.remove",
    "RemoveLaunchTemplates": "launcher.remove_templates",
    "Routes": "routes.views",
    "AddRoute": "routes.add",
    "RemoveRoute": "routes.remove",
    "Disks": "disks",
}
"""This maps each operation to the path from `Account` to the method that performs it."""
_CONTROL_SECONDS = 120


class FakeAws(BuiltInCloud):
    catalogue = Catalogue.load()
    zones = tuple(catalogue.subnets)
    instance_types = tuple(catalogue.prices)
    cluster_name = catalogue.cluster
    operations = frozenset(CONTROLS)
    shortages = (
        ShortageError("InsufficientInstanceCapacity", exact=True),
        ShortageError("Unsupported", exact=True),
        ShortageError("UnfulfillableCapacity", capacity_type="spot"),
        ShortageError("SpotMaxPriceTooLow", capacity_type="spot"),
        ShortageError("MaxSpotInstanceCountExceeded", capacity_type="spot"),
        ShortageError("VcpuLimitExceeded", capacity_type="on-demand"),
        ShortageError("InsufficientFreeAddressesInSubnet"),
    )
    account_variables = (
        *("AWS_*", "AMAZON_*", "EC2_*", "BOTO_*"),
        *("AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN"),
        *("AWS_ROLE_ARN", "AWS_WEB_IDENTITY_TOKEN_FILE"),
        *("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"),
        *("!AWS_MAX_ATTEMPTS", "!AWS_RETRY_MODE", "!AWS_PAGER", "!AWS_DEFAULT_OUTPUT"),
    )

    def __init__(self, gateway: Gateway, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._gateway = gateway
        self._url = ""
        self._announcement = folder / "url"
        self._announcement.unlink(missing_ok=True)
        self.process = Process(
            "the fake cloud",
            [sys.executable, "-m", "fakecloud.clouds.aws.start", str(self._announcement)],
            env=python_environment()
            | {"HOME": str(folder), "MOTO_EC2_LOAD_DEFAULT_AMIS": "false", "AWS_EC2_METADATA_DISABLED": "true"},
            log=folder / "cloud.log",
        )

    def wait_ready(self, seconds: float = 60) -> None:
        self.process.require_ready(self._announcement.exists, seconds)
        self._url = self._announcement.read_text()
        self._gateway.front(telling_what_is_made(api_at(self._url)), AwsDialect(), AwsForms())

    def environment(self) -> dict[str, str]:
        return sdk_environment(self._gateway.url, self.catalogue.region)

    def control(self, operation: str, *args: Any) -> Any:
        try:
            with closing(HTTPConnection(urlsplit(self._url).netloc, timeout=_CONTROL_SECONDS)) as connection:
                body = json.dumps(args).encode()
                connection.request("POST", CONTROL_PATH + operation, body, {"content-type": "application/json"})
                response = connection.getresponse()
                text = response.read().decode(errors="replace")
        except (OSError, HTTPException) as error:
            self.process.wait(1)
            self.process.require_alive()
            raise FakeCloudError(f"the fake cloud did not answer {operation}: {error}") from error
        if response.status >= 400:
            raise OperationRefused(operation, json.loads(text)["message"])
        return json.loads(text)

    def forget_set_up(self) -> None:
        self.control("RemoveLaunchTemplates")

    def require_alive(self) -> None:
        self.process.require_alive()

    def close(self) -> None:
        self.process.stop()

    @classmethod
    def environment_while_off(cls, gateway: Gateway, folder: Path) -> dict[str, str]:
        return sdk_environment(gateway.url, cls.catalogue.region)

    @classmethod
    def guards(cls, nowhere: str) -> dict[str, str]:
        return {
            **dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"), os.devnull),
            "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "false",
            "AWS_EC2_METADATA_SERVICE_ENDPOINT": nowhere,  # A client may turn the service on again.
        }

    @classmethod
    def dialect_of(cls, request: Request) -> Dialect | None:
        return AwsDialect() if service_of(request) else None


CLOUD = FakeAws


def sdk_environment(url: str, region: str) -> dict[str, str]:
    """Returns what an AWS SDK needs to use this cloud and no other."""
    return {
        "AWS_ENDPOINT_URL": url,
        "AWS_REGION": region,
        "AWS_DEFAULT_REGION": region,
        "AWS_ACCESS_KEY_ID": "fakecloud",
        "AWS_SECRET_ACCESS_KEY": "fakecloud",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
