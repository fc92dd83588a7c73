"""What every lifecycle rule has in common."""

from collections.abc import Callable, Sequence
from typing import Any

from conformance.core.conditions import Feature, Need
from conformance.core.release import since
from conformance.core.rule import RELEASE_0_2, Check, Control, rule
from conformance.suites.karpenter.contract.generation import V1
from conformance.suites.karpenter.lifecycle.company import is_side_by_side
from conformance.suites.karpenter.lifecycle.features import LIFECYCLE


def lifecycle_rule(
    name: str, *, when: Sequence[Feature] = (), needs: Sequence[Control | Need] = (), **more: Any
) -> Callable[[Check], Check]:
    return lambda check: rule(
        f"karpenter.lifecycle.{name}",
        when=[LIFECYCLE, *when],
        needs=[Control.INSTANCES, Control.TERMINATE, *needs],
        applies=since(V1),
        together=is_side_by_side(check),
        real_faults=True,
        added=RELEASE_0_2,
        **more,
    )(check)
