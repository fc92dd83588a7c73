"""The [karpenter] table of the target file."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from conformance.target.tables import SuiteTable
from conformance.target.values import Command, Duration, EarlyText, Files, Version


class KarpenterTable(SuiteTable):
    uses_cloud = True

    main: EarlyText | None = None
    binary: Command | None = None
    image: Annotated[EarlyText, Field(min_length=1)] | None = None
    crds: Files
    manifests: Files = []  # noqa: RUF012 (pydantic copies defaults)
    node_class: EarlyText
    not_ready_patch: EarlyText | None = None
    drift_patch: Files = []  # noqa: RUF012
    unavailable_ttl: Duration | None = None
    core_version: Version | None = None

    @property
    def bridged(self) -> bool:
        return bool(self.main or self.command)

    @property
    def has_release(self) -> bool:
        return bool(self.main or self.binary or self.image)

    @model_validator(mode="after")
    def _one_way_to_start(self) -> Self:
        if self.binary and self.image:
            raise ValueError("give either binary or image: each names the release, and only one is run")
        if self.has_release and not self.bridged and "lifecycle" in self.without:
            raise ValueError("a binary or an image runs only the lifecycle rules, and `without` leaves those out")
        if (self.main and self.command) or not (self.bridged or self.has_release):
            raise ValueError('give either main (your Go main package, such as "./cmd/controller") or command')
        return self
