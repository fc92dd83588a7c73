"""What a verdict speaks for: the features and ways that were judged, and those that were not."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from conformance.core.conditions import Feature
from conformance.core.outcome import CaseResult, Outcome, RuleResult
from conformance.core.rule import Rule
from conformance.core.text import count, some


@dataclass(frozen=True)
class Scope:
    covered: tuple[str, ...] = ()
    """Some check of each was judged."""
    without: tuple[str, ...] = ()
    """The target or the interface says that these are not there, so their rules do not apply.

    What the target waives comes first, so that no short form can hide it.
    """
    left_out: tuple[str, ...] = ()
    """These may be there, and were not judged."""
    sampled: tuple[str, ...] = ()
    """These rules passed the trials that were run, and have more."""

    @classmethod
    def of(cls, rules: Iterable[Rule], results: Mapping[str, CaseResult], waived: Collection[str] = ()) -> "Scope":
        """`results` is by case id. What a cloud or a cluster has is no merit, so only what it lacks is told.

        `waived` has the keys that the target lists in `without`. A check may do less for one of them, and still pass.
        """
        ends: dict[Feature, list[CaseResult]] = {}
        sampled = []
        for rule in rules:
            sampled += [rule.id] if RuleResult.of(rule, (results[case.id] for case in rule.cases)).sampled else []
            # A case may be judged without ever meeting one of several alternatives, so it is no evidence of any.
            late = [each for each in rule.may_need if isinstance(each, Feature) and not each.alternative]
            for case in rule.cases:
                for feature in (*case.features, *late):
                    ends.setdefault(feature, []).append(results[case.id])
        covered = []
        without = []
        left_out = []
        for feature in sorted(ends, key=lambda each: (each.key not in waived, not each.waivable, each.label)):
            cases = ends[feature]
            absent = {case.outcome for case in cases if feature.key in case.missing}
            if Outcome.NOT_APPLICABLE in absent or feature.key in waived:
                without += [] if feature.alternative else [feature.label]
            elif feature.table in ("cloud", "cluster"):
                continue
            elif any(case.judged for case in cases) and not absent:
                covered.append(feature.label)
            elif any(case.outcome is not Outcome.NOT_APPLICABLE for case in cases):
                left_out += [] if feature.alternative else [feature.label]
        return cls(tuple(sorted(covered)), tuple(without), tuple(left_out), tuple(sampled))

    def limits(self, most: int = 3) -> str:
        """Returns what stands in brackets after a verdict, such as "without routes; not checked: black-box"."""
        parts = {"without": self.without, "not checked:": self.left_out}
        told = [
            f"{lead} {some(names, most if len(names) > most + 1 else most + 1)}"
            for lead, names in parts.items()
            if names
        ]
        return "; ".join([*told, f"{count(len(self.sampled), 'rule')} sampled"] if self.sampled else told)
