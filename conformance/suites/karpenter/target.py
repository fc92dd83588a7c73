"""The [karpenter] table of the target file."""

from typing import Self

from pydantic import model_validator

from conformance.world.tables import Duration, SuiteTable, Text, Texts, Version
from conformance.world.target import Target


class KarpenterTable(SuiteTable):
    main: Text | None = None
    crds: Texts
    manifests: Texts = []  # noqa: RUF012 (pydantic copies defaults)
    node_class: Text
    not_ready_patch: Text | None = None
    drift_patch: Text | None = None
    unavailable_ttl: Duration | None = None
    core_version: Version | None = None

    @model_validator(mode="after")
    def _one_way_to_start(self) -> Self:
        if bool(self.main) == bool(self.command):
            raise ValueError('give either main (your Go main package, such as "./cmd/controller") or command')
        return self


def table_of(target: Target) -> KarpenterTable:
    table = target.suites["karpenter"]
    assert isinstance(table, KarpenterTable)
    return table
