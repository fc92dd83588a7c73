"""What `doctor` advises for each control, key or feature that a case lacks."""

from conformance.cloud.operations import ALSO_TAKES, SIGNATURES
from conformance.core.conditions import Feature, Need
from conformance.core.diagnosis import Missing
from conformance.core.rule import Control
from conformance.suites import catalogue
from conformance.target.tables import set_a_tier
from conformance.target.target import Target
from conformance.world import cloud_features

_ACTS_ON = {
    Control.FAULTS: cloud_features.API,
    Control.PAGE_SIZE: cloud_features.PAGES,
    Control.SOLD_OUT: cloud_features.SHORTAGES,
    Control.HOLD_TERMINATION: cloud_features.SLOW_TERMINATION,
}


def is_ruled_out(missing: Missing, target: Target) -> bool:
    """Returns whether the interface itself said that it has no such feature, so that no key would help."""
    feature = catalogue.features().get(missing.name)
    return bool(
        feature and feature.probe and not (missing.unlocks or missing.may_help) and not feature.declared(target)
    )


def remedy(suite: str, name: str, target: Target) -> str:
    """Returns nothing if there is nothing to do: the target or the interface says that the feature is not there."""
    listed = (
        condition
        for rule in catalogue.rules()
        if rule.suite == suite
        for case in rule.cases
        for condition in (*case.features, *case.keys, *rule.may_need)
    )
    for each in listed:
        if isinstance(each, Need) and each.name == name:
            first = _control_remedy(Control(name), target) if name in set(Control) else _if_set(name, target)
            return f"{first} {each.remedy}".strip()
        if isinstance(each, Feature) and each.key == name:
            return "" if name in target.waived else _feature_remedy(each)
    if name in set(Control):
        feature = _ACTS_ON.get(Control(name))
        otherwise = f" Unless {feature.meaning}, write {feature.waiver}." if feature else ""
        return _control_remedy(Control(name), target) + otherwise
    if name.endswith(" in cluster.binaries"):
        return "None is published for this machine. Put it in the folder that cluster.binaries names."
    return f"Supply {name}."


def _if_set(name: str, target: Target) -> str:
    """A key that is there is not asked for: what these rules lack is another value of it."""
    table, _, key = name.partition(".")
    keys = target.suites.get(table) or getattr(target, table, None)
    is_set = key in getattr(keys, "model_fields_set", ())
    return f"{name} is set, but these rules cannot run with its value." if is_set else ""


def _feature_remedy(feature: Feature) -> str:
    if not (feature.remedy and feature.waivable) or f"{feature.table}.without" in feature.remedy:
        return feature.remedy
    step = feature.remedy[0].lower() + feature.remedy[1:]
    if feature.probe:  # Nothing has shown that it is there, so neither answer is the likelier.
        return f"If {feature.meaning}, {step} If not, write {feature.waiver}."
    return f"{feature.remedy} To leave it out, and have the verdict say so, write {feature.waiver}."


def _control_remedy(control: Control, target: Target) -> str:
    cloud = target.cloud
    if control is Control.FAULTS:
        first = "Serve the fake from cloud.command. " if cloud.in_process else ""
        last = "" if cloud.bridged else " A fake of ours, or a dialect of yours, needs only cloud.tier."
        return (
            f"{first}Give your fake's address as cloud.api, and point the implementation at {{cloud_url}}: the gateway "
            f"then injects the errors (docs/target-file.md).{last}"
        )
    if cloud.built_in:
        if not (change := cloud.backend.unlocking.get(control)):
            return f'The fake cloud of tier "{cloud.tier}" cannot do this.'
        place = cloud.tier if cloud.own_dialect else f'a subclass of the dialect of tier "{cloud.tier}"'
        return f"In {place}, {change} (docs/dialects.md)."
    if not cloud.bridged:
        return set_a_tier()
    methods = [SIGNATURES[name] for name in (control, ALSO_TAKES.get(control)) if name]
    return f"Serve {' and '.join(methods)} from your cloud control (docs/cloud-control.md)."
