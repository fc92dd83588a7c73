"""The [dra] table of the target file."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, JsonValue, StrictBool, model_validator

from conformance.suites.dra.kubelet.versions import Wire
from conformance.suites.dra.node.keys import NodeKeys
from conformance.suites.dra.scheduler.keys import ClaimKeys
from conformance.target.tables import SuiteTable
from conformance.target.values import ONE_OR_MORE, Command, Duration, EarlyText, Files, PlainText, Texts

_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
SUBDOMAIN = rf"{_LABEL}(\.{_LABEL})*"

_FOR_A_COMMAND = ("setup", "allocate", "env", "manifests", "cdi_survives_reboot", "change_hardware")
_FOR_HANDLES = ("handles", "allocate", "bad_handle", "named_resources")
_FOR_SLICES = ("devices", "config", "bad_config", "device_class", "meets_binding_conditions", "change_hardware")


def _dns_name(name: str) -> str:
    if not re.fullmatch(SUBDOMAIN, name) or len(name) > 63:
        raise ValueError('should be a lower-case DNS name of at most 63 characters, such as "name-1"')
    return name


DnsName = Annotated[str, AfterValidator(_dns_name)]


class DraTable(ClaimKeys, NodeKeys, SuiteTable):
    """docs/dra.md describes each key."""

    previous_command: Command | None = None
    image: Annotated[EarlyText, Field(min_length=1)] | None = None
    private_mounts: StrictBool | None = None
    socket: EarlyText | None = None
    kubeconfig: EarlyText | None = None
    setup: Command | None = None
    manifests: Files = Field([])
    api: Wire | None = None
    name: str = ""
    node: DnsName | None = None
    devices: Annotated[list[PlainText], ONE_OR_MORE] = Field([])
    devices_per_claim: Annotated[int, Field(ge=1, le=32, strict=True)] = 3
    bad_config: dict[str, JsonValue] | None = None
    handles: Annotated[list[str], ONE_OR_MORE] = Field([])
    allocate: Command | None = None
    bad_handle: str | None = None
    named_resources: Annotated[list[DnsName], ONE_OR_MORE] = Field([])
    cdi_dirs: Texts = Field([])
    cdi_survives_reboot: StrictBool = False
    republish: Duration = 120.0

    @property
    def already_running(self) -> bool:
        return self.socket is not None

    @property
    def has_fixed_folders(self) -> bool:
        return any(not re.match(r"\{(\w+_dir|scratch)\}", folder) for folder in self.cdi_dirs)

    @property
    def in_a_container(self) -> bool:
        return self.image is not None

    @model_validator(mode="after")
    def _one_way_to_reach_it(self) -> Self:
        if (self.command is None and self.image is None) == (self.socket is None):
            raise ValueError(
                "give either command (your kubelet plugin), image, or socket (one that is already running)"
            )
        if self.private_mounts is not None and (self.image or self.socket):
            raise ValueError("private_mounts goes with a command on this machine, not with image or socket")
        if self.previous_command and (self.image or self.socket):
            raise ValueError("previous_command goes with a command on this machine, not with image or socket")
        if self.socket is None and self.kubeconfig:
            raise ValueError("kubeconfig goes with socket: a command gets a cluster of its own")
        if self.socket is not None and (keys := self._given(_FOR_A_COMMAND)):
            raise ValueError(f"{keys[0]} goes with command, not with socket")
        return self

    @model_validator(mode="after")
    def _keys_suit_the_api(self) -> Self:
        old = self.api is not None and self.api.has_handles
        if not old and (keys := self._given(_FOR_HANDLES)):
            raise ValueError(f'{keys[0]} goes with api = "v1alpha2" or "v1alpha3"; later claims come from slices')
        if old and (keys := self._given(_FOR_SLICES)):
            raise ValueError(f"{keys[0]} needs v1alpha4 or later; {self.api} takes handles or named_resources")
        return self

    def _given(self, keys: tuple[str, ...]) -> list[str]:
        return [key for key in keys if key in self.model_fields_set]
