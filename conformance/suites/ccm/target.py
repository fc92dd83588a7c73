"""The [ccm] table of the target file."""

from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import model_validator

from conformance.suites.ccm.flags import ClusterFacts
from conformance.target.tables import SuiteTable
from conformance.target.values import COMPILES, ONE_OR_MORE, Command, EarlyText, Files, PlainText

INTERFACE = "interface"
BLACK_BOX = "black-box"


class Promise(StrEnum):
    """What ccm.features can list."""

    INSTANCES = "instances"
    BY_NAME = "by-name"
    SHUTDOWN = "shutdown"
    ZONES = "zones"
    LB = "lb"
    ROUTES = "routes"


OF_INSTANCES = frozenset({Promise.BY_NAME, Promise.SHUTDOWN, Promise.ZONES})


class CcmTable(SuiteTable):
    uses_cloud = True

    main: EarlyText | None = None
    bridge_command: Command | None = None
    standard_flags: bool = True
    manifests: Files = []  # noqa: RUF012 (pydantic copies defaults)
    features: Annotated[list[Promise], ONE_OR_MORE] | None = None
    node_deletion: Literal["keep", "terminate"] = "keep"
    provider_id_pattern: Annotated[str, COMPILES] | None = None
    service_annotations: dict[str, PlainText] = {}  # noqa: RUF012
    elsewhere_annotations: dict[str, PlainText] = {}  # noqa: RUF012
    annotation_sets: list[Annotated[dict[str, PlainText], ONE_OR_MORE]] | None = None
    firewall_annotations: list[str] | None = None
    fixed_at_creation: list[str] = []  # noqa: RUF012
    load_balancer_class: str | None = None

    @property
    def bridged(self) -> bool:
        return bool(self.main or self.bridge_command)

    @property
    def declared(self) -> set[Promise]:
        """With no list and no bridge to ask, a CCM is taken to do what nearly all do."""
        listed = set(self.features or [])
        implied = listed & OF_INSTANCES or (self.features is None and not self.bridged)
        return {each for each in (listed | {Promise.INSTANCES} if implied else listed) if each not in self.without}

    @model_validator(mode="after")
    def _ways_to_start(self) -> Self:
        if self.main and self.bridge_command:
            raise ValueError("give main or bridge_command, not both: they are two ways to get the bridge")
        if self.main and not self.command:
            raise ValueError("main needs command, whose arguments the build with the bridge is run with")
        if not (self.command or self.bridge_command):
            raise ValueError('give command (your binary and its flags, such as ["bin/ccm", "--cloud-provider=mine"])')
        if both := [each for each in self.features or [] if each in self.without]:
            raise ValueError(f"{both[0]} is in both features and without. Keep the one that is true")
        ClusterFacts.of(self.command or [])
        return self
