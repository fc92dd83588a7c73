"""Which release of Karpenter's core a provider is built on. It is judged by that release's contract."""

import re
from dataclasses import dataclass

from conformance.bridge.protocol import Module
from conformance.core.errors import SetupError

CORE_MODULE = "sigs.k8s.io/karpenter"


@dataclass(frozen=True, order=True)
class Generation:
    major: int
    minor: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"

    @classmethod
    def parse(cls, version: str) -> "Generation | None":
        """None for (devel), and for the v0.0.0 pseudo-version of an untagged commit."""
        found = re.match(r"v?(\d+)\.(\d+)", version)
        return cls(int(found[1]), int(found[2])) if found and found.groups() != ("0", "0") else None


OLDEST = Generation(1, 3)
NEWEST = Generation(1, 15)
HUGEPAGES_OFF_MEMORY = Generation(1, 7)
DYNAMIC_RESOURCES = Generation(1, 14)
OVERRIDES_REPLACE = Generation(1, 15)
"""In 1.14 an offering's overrides are added to the type's values, whatever the doc comment says."""


def core_version(module: Module | None, declared: str | None) -> str:
    if declared:
        return f"v{declared}"
    if module and module.replace and module.replace.path != CORE_MODULE:
        why = f"{CORE_MODULE} {module.version} is replaced by {module.replace.path}"
    elif module and Generation.parse(version := (module.replace or module).version):
        return version
    else:
        why = f"its build info gives {CORE_MODULE} {'as ' + repr(module.version) if module else 'no mention'}"
    raise SetupError(
        f"cannot tell which Karpenter release the provider is built on: {why}",
        hint=f'Name it under [karpenter], such as core_version = "{NEWEST}".',
    )


def supported(version: str) -> Generation:
    generation = Generation.parse(version)
    if generation is None or generation < OLDEST:
        raise SetupError(
            f"the provider is built on Karpenter {version}, and these checks know {OLDEST} and later",
            hint=f"Delete's contract changed in {OLDEST}, so they would accuse it wrongly. Upgrade {CORE_MODULE}.",
        )
    return generation
