"""What `doctor` tries on a provisioner: one volume, which the world asks for as it starts."""

from collections.abc import Iterator
from typing import ClassVar

from conformance.core.diagnosis import Fact
from conformance.core.findings import given
from conformance.core.rule import Case, Rule
from conformance.suites.volumes.objects import name_of
from conformance.suites.volumes.world import VolumesWorld
from conformance.world.survey import Survey

_CLASS, _PROVISIONER = "volumes.storage_class", "volumes.command"


class VolumesSurvey(Survey[VolumesWorld]):
    advice = "Check that volumes.command uses $KUBECONFIG, and serves the provisioner that the StorageClass names."
    remedies: ClassVar = {
        _CLASS: "Name a file with your StorageClass, or one that the cluster has.",
        _PROVISIONER: "Give the command that runs the class's provisioner (docs/volumes.md).",
        f"a {_CLASS} that has a provisioner": "The class is for static volumes. Name one that provisions.",
    }

    def look(self) -> Iterator[Fact]:
        world = self.world
        yield Fact("policy", ", ".join(world.subject.policies))
        found = world.storage_class()
        settings = [found["provisioner"], found["volumeBindingMode"], f"reclaimPolicy {found['reclaimPolicy']}"]
        yield Fact("class", f"{name_of(found)}: {', '.join(settings)}")
        if world.table.command:
            with given(f"{found['provisioner']} to provision a volume"):
                world.require_first_volume()
            yield Fact("volume", "one was provisioned")

    def foresee(self, rule: Rule, case: Case) -> None:
        if _PROVISIONER in rule.may_need:
            self.world.provisioned_class()
        self.demand(rule, _CLASS)

    def lacks(self, name: str) -> bool:
        return super().lacks(name) and (name != _PROVISIONER or self.world.site.bare)


SURVEY = VolumesSurvey
