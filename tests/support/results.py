"""Short ways to write down rules and what became of them."""

from hypothesis import strategies as st

from conformance.core.outcome import CaseResult, Outcome, Reason, RuleResult
from conformance.core.rule import MUST, SHOULD, Case, Rule, Source

FATES = ["passed", "failed", "error", "not-applicable", "deselected", "needs", "blocked", "interrupted"]
NOT_RUN = FATES[4:]


def make_rule(rule_id, level=MUST, cases=("",)):
    source = Source("owner/project", "v1.0.0", "types.go", "Symbol")
    listed = tuple(Case(rule_id, name, ()) for name in cases)
    return Rule(rule_id, level, "It holds.", "", "It matters.", "Mend it.", source, listed, (), ())


def result(level, *fates, name="s.group.rule", **facts):
    """A fate is an outcome, or a reason for not running, after "known " if the target file lists it.

    Where there are several, the cases are called 0, 1 and so on.
    """
    rule = make_rule(name, level, [str(n) for n in range(len(fates))] if len(fates) > 1 else [""])
    cases = []
    for case, fate in zip(rule.cases, fates, strict=True):
        known, _, word = fate.rpartition(" ")
        outcome, reason = (Outcome.NOT_RUN, Reason(word)) if word in NOT_RUN else (Outcome(word), None)
        cases.append(CaseResult(case.id, outcome, reason, known_failure=known, **facts))
    return RuleResult.of(rule, cases)


def results(*rules):
    """Each rule is written like "MUST passed, known failed". They are called s.group.r0, s.group.r1 and so on."""
    parts = [rule.split(" ", 1) for rule in rules]
    return [
        result({"MUST": MUST, "SHOULD": SHOULD}[level], *fates.split(", "), name=f"s.group.r{number}")
        for number, (level, fates) in enumerate(parts)
    ]


# Mostly harmless fates, or nearly every run would hold an error.
_fates = st.sampled_from(["passed"] * 8 + FATES + ["known failed", "known blocked", "known error"])
_rules = st.builds(
    lambda level, fates: f"{level} {', '.join(fates)}",
    st.sampled_from(["MUST", "SHOULD"]),
    st.lists(_fates, min_size=1, max_size=3),
)
runs = st.lists(_rules, max_size=4)


def without_additions(opened, stored):
    """What was opened, less the defaults of fields that are newer than what was stored."""
    if isinstance(stored, dict):
        return {key: without_additions(value, stored[key]) for key, value in opened.items() if key in stored}
    if isinstance(stored, list):
        return [without_additions(*pair) for pair in zip(opened, stored, strict=True)]
    return opened
