"""The one evaluator of when a case is judged. `run` and `doctor` both go through it."""

from collections.abc import Callable
from typing import Protocol

from conformance.core.conditions import UNSEEN, Feature, Need
from conformance.core.findings import Needs, NotApplicable
from conformance.core.outcome import Subject
from conformance.core.release import Release
from conformance.core.rule import Case, Control
from conformance.target.target import Target
from conformance.world.check import CheckContext


class Setting(Protocol):
    """What the evaluator reads of a world. Probes and needs get the whole of it."""

    target: Target
    subject: Subject
    check: CheckContext


def require_by_target(case: Case, target: Target) -> None:
    """Raise if the target file alone shows that the case will not be judged, so that it needs no world."""
    said = {feature: declared(feature, target) for feature in case.features}
    _require_all({feature: state for feature, state in said.items() if state is not None or not feature.probe}, target)


def require_case(case: Case, world: Setting, bring_up: Callable[[], None]) -> None:
    """Raise NotApplicable or Needs, in that order. `bring_up` is called once, and as late as the probes allow."""
    if (release := Release.find(world.subject.contract)) and release not in case.applies:
        raise NotApplicable(f"it applies {case.applies}")
    require(world, *(feature for feature in case.features if not feature.live))
    if live := [feature for feature in case.features if feature.live]:
        bring_up()
        require(world, *live)
    require(world, *case.needs, *case.keys)
    if not live:
        bring_up()


def require(world: Setting, *conditions: Feature | Need | Control) -> None:
    states = {}
    for feature in (each for each in conditions if isinstance(each, Feature)):
        states[feature] = has(world, feature)
        if states[feature] is False:  # A later probe may make no sense without this feature.
            break
    _require_all(states, world.target)
    if missing := [str(each) for each in conditions if not isinstance(each, Feature) and not has(world, each)]:
        raise Needs(*dict.fromkeys(missing))


def has(world: Setting, condition: Feature | Need | Control) -> bool | None:
    """Returns None for a feature that is neither declared nor shown."""
    if isinstance(condition, Control):
        return world.check.cloud.offers(condition)
    if isinstance(condition, Need):
        return bool(condition.met(world))
    said = declared(condition, world.target)
    return condition.probe(world) if said is None and condition.probe else said


def declared(feature: Feature, target: Target) -> bool | None:
    return False if feature.key in target.waived else feature.declared(target)


def _who_waives(feature: Feature, target: Target) -> str:
    if feature.table == "cloud" and feature.name in target.cloud.backend.without:
        return f'; the cloud of tier "{target.cloud.tier}" is without {feature.name}'
    return f"; {feature.table}.without has {feature.name}" if feature.key in target.waived else ""


def _require_all(states: dict[Feature, bool | None], target: Target) -> None:
    for feature, state in states.items():
        if state is False:
            raise NotApplicable(f"it applies only if {feature.meaning}{_who_waives(feature, target)}", feature.key)
    if unknown := [feature for feature, state in states.items() if state is None]:
        meanings = ", or that ".join(feature.meaning for feature in unknown)
        raise Needs(*(feature.key for feature in unknown), why=f"{UNSEEN} {meanings}")
