"""Where Karpenter's contract changed, and which release of its core a provider is built on."""

import re

from conformance.bridge.identity import Module
from conformance.core.errors import Problem, SetupError
from conformance.core.release import Release, between

CORE_MODULE = "sigs.k8s.io/karpenter"

OLDEST = Release(0, 36)
OFFERING_REQUIREMENTS = Release(0, 37)
"""Before this, an offering has a Zone and a CapacityType."""
V1 = Release(1, 0)
"""Before this the API is v1beta1, a NodeClass needs no Ready condition, and nil from Delete means done."""
NODE_CLASS_LABEL = TYPE_DRIFT = REPAIR_POLICIES = CREATE_ERROR = Release(1, 1)
CREATE_ERROR_REASON = Release(1, 2)
POLLS_DELETE = RESERVATIONS = Release(1, 3)
MIN_VALUES_POLICY = Release(1, 6)
HUGEPAGES_OFF_MEMORY = Release(1, 7)
STATIC_POOLS = Release(1, 8)
INCLUSIVE_BOUNDS = Release(1, 9)
DYNAMIC_RESOURCES = Release(1, 14)
OVERRIDES_REPLACE = Release(1, 15)
"""In 1.14 an offering's overrides are added to the type's values, whatever the doc comment says."""
REPAIR_ACTIONS = REBOOT = Release(1, 15)
NEWEST = Release(1, 15)

POLLS_GET = between(V1, POLLS_DELETE)
"""Core calls Delete until it is accepted, then Get until NotFound."""
DEMANDS_TAINT = (
    between(V1, Release(1, 0, 6)) | between(Release(1, 1), Release(1, 1, 2)) | between(Release(1, 2), Release(1, 2, 1))
)


def core_version(module: Module | None, declared: str | None) -> str:
    if declared:
        return f"v{declared}"
    if module and module.replace and module.replace.path != CORE_MODULE:
        why = f"{CORE_MODULE} {module.version} is replaced by {module.replace.path}"
    elif module and Release.find(version := (module.replace or module).version):
        return version
    elif module:
        why = f"its build info gives {CORE_MODULE} as {module.version!r}"
    else:
        why = f"its build info does not mention {CORE_MODULE}"
    raise SetupError(
        f"cannot tell which Karpenter release the provider is built on: {why}",
        hint=f'Name it under [karpenter], such as core_version = "{NEWEST}".',
    )


def supported(version: str) -> Release:
    release = Release.find(version)
    if release is None or release < OLDEST:
        raise SetupError(
            f"the provider is built on Karpenter {version}, and these checks know {OLDEST} and later",
            hint=f"Upgrade {CORE_MODULE}.",
        )
    return release


def version_notices(version: str) -> list[Problem]:
    """Returns the reasons why the contract that we apply may not be quite the provider's."""
    series = supported(version).series
    if series > NEWEST:
        message = f"Karpenter {version} is newer than these checks, which judged it by the contract of {NEWEST}"
        return [Problem(message, hint="Upgrade provider-conformance.")]
    if re.search(r"\d{14}-[0-9a-f]{12}", version):
        message = f"Karpenter {version} is an untagged commit, and was judged by the contract of {series}"
        return [Problem(message, hint="If it already behaves as the next release does, name that as core_version.")]
    return []
