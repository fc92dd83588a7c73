"""What `doctor` asks of a suite. Each has a subclass, as SURVEY in its survey.py."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import ClassVar, Generic, TypeVar

from conformance.core.conditions import Need
from conformance.core.diagnosis import Fact
from conformance.core.findings import Needs
from conformance.core.rule import Case, Control, Rule
from conformance.world.operations import ALSO_TAKES, SIGNATURES
from conformance.world.target import Target
from conformance.world.world import World

W = TypeVar("W", bound=World)

_REMEDIES = {
    "cloud.command": "Serve the cloud control from a process of its own, and give that as cloud.command. A restart of "
    "the provider then leaves the cloud as it was.",
    "cluster.allow_node_changes": "Set it to true under [cluster], if the run may add and delete Nodes there.",
}


class Survey(ABC, Generic[W]):
    remedies: ClassVar[Mapping[str, str]] = {}
    """How to supply each thing that the suite's checks may need, other than controls."""
    advice: str
    """What to look at if `look` ends in a breach, and nothing in the site explains it."""

    def __init__(self, world: W) -> None:
        self.world = world
        self.used_the_cloud = False
        """Whether `look` has had the implementation do something that takes a call to its cloud."""

    @abstractmethod
    def look(self) -> Iterator[Fact]:
        """Try what nearly every check builds on, and raise as a check does. A case has begun, if any can."""

    def foresee(self, rule: Rule, case: Case) -> None:
        """To be deleted, with `lacks`, `demand` and `remedies`, once no suite overrides it."""

    def doubts(self, rule: Rule) -> list[str]:
        """What the target lacks, and the check may turn out to ask for."""
        return [str(each) for each in rule.may_need if isinstance(each, Control | Need) and not self.world.has(each)]

    def lacks(self, name: str) -> bool:
        if name in set(Control):
            return not self.world.cloud.offers(Control(name))
        if name == "cloud.command":
            return self.world.target.cloud.in_process
        suite, _, key = name.partition(".")
        return getattr(self.world.target.suites[suite], key) in (None, "", [])

    def demand(self, rule: Rule, *names: str) -> None:
        """Of what a rule may need, these are the things that its check always asks for."""
        for name in names:
            if name in rule.may_need and self.lacks(name):
                raise Needs(name)

    @classmethod
    def remedy(cls, name: str, target: Target) -> str:
        if name in set(Control):
            return _control_remedy(Control(name), target)
        if name.endswith(" in cluster.binaries"):
            return "None is published for this machine. Put it in the folder that cluster.binaries names."
        return {**_REMEDIES, **cls.remedies}.get(name, f"Supply {name}.")


def _control_remedy(control: Control, target: Target) -> str:
    if control is Control.FAULTS:
        first = "Serve the fake from cloud.command. " * target.cloud.in_process
        return (
            f"{first}Give your fake's address as cloud.api, and point the implementation at {{cloud_url}}: the gateway "
            "then injects the errors (docs/target-file.md)."
        )
    if target.cloud.tier != "bridge":
        return 'Set cloud.tier to "aws", or to "bridge" with a control of your own (docs/cloud-control.md).'
    methods = [SIGNATURES[name] for name in (control, ALSO_TAKES.get(control)) if name]
    return f"Serve {' and '.join(methods)} from your cloud control (docs/cloud-control.md)."
