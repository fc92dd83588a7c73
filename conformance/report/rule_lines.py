"""The lines that a run prints as it goes: one for each rule, or one for all those that were left out for one reason."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from rich.text import Text

from conformance.core.outcome import CaseResult, Outcome, Reason, RuleResult
from conformance.report.text import STYLES, label, paragraph

_UNJUDGED = ("not run", "n/a")
_MARGIN = 9
_FEWEST_TOGETHER = 3
_MOST_NAMED = 4
_REFUSED_EDIT = re.compile(r"(?<= is refused): .*", re.DOTALL)
_REFUSAL = re.compile(r"(it|the driver) refuses (.+?): ")


def rule_lines(result: RuleResult) -> list[Text]:
    ran = selected(result)
    if 0 < len(ran) < len(result.cases):  # The rule as a whole is not run, but the user asked about these cases.
        return [line for case in ran for line in rule_lines(narrowed(result, case))]
    kind = label(result)
    aside = _why(result) if kind in _UNJUDGED else ""
    if passed := passed_in_part(result):
        kind = "in part"
        aside = f"{passed} of {len(ran)} cases passed; {aside}"
    covered = [f"{case.id.removeprefix(result.id)[1:]} {case.coverage}".strip() for case in ran if case.coverage]
    aside = aside or ", ".join(covered) or ("our extension" if result.extension else "")
    notes = _brief(note for case in ran for note in case.notes)
    return [_line(kind, result.id, aside), *(each for note in notes for each in paragraph(f"note: {note}", _MARGIN))]


def passed_in_part(result: RuleResult) -> int:
    """Returns how many cases passed, if the rule counts as not run because of its others."""
    return sum(case.outcome is Outcome.PASSED for case in result.cases) if label(result) == "not run" else 0


def only_gives_a_reason(result: RuleResult) -> bool:
    """Says whether the rule's line would tell no more than why it was not judged. Such a line can wait for others."""
    cases = selected(result)
    return bool(cases) and all(label(narrowed(result, case)) in _UNJUDGED and not case.notes for case in cases)


def unjudged_lines(results: Iterable[RuleResult]) -> list[Text]:
    """Tells each reason once, with the rules that it holds for. Those that the user can unlock come last."""
    by_reason: dict[tuple[str, str], list[RuleResult]] = defaultdict(list)
    for result in results:
        chosen = result.only(selected(result))
        by_reason[label(chosen), _why(chosen)].append(result)
    lines = []
    for (kind, why), rules in sorted(by_reason.items(), key=lambda item: (item[0][0] != "n/a", len(item[1]))):
        if len(rules) < _FEWEST_TOGETHER:
            lines += [line for each in rules for line in rule_lines(each)]
        else:
            lines.append(_line(kind, f"{len(rules)} rules", re.sub(r"^(it )?(?=applies|needs|runs)", "each ", why)))
            lines += paragraph(_which(rules), _MARGIN)
    return lines


def selected(result: RuleResult) -> list[CaseResult]:
    return [case for case in result.cases if case.reason is not Reason.DESELECTED]


def wants(result: RuleResult) -> list[str]:
    """Returns the keys and the controls that are not given at all."""
    return sorted({name for case in result.cases if not explains_itself(case) for name in _missing(case)})


def explains_itself(case: CaseResult) -> bool:
    """Such a case names no key, or one that may be set and not serve, so only its message says what is wanted."""
    return case.reason is Reason.NEEDS and bool(case.message) and not case.message.startswith("needs ")


def narrowed(result: RuleResult, case: CaseResult) -> RuleResult:
    return replace(result.only([case]), id=case.id)


def _missing(case: CaseResult) -> tuple[str, ...]:
    return case.missing if case.reason is Reason.NEEDS else ()


def _why(result: RuleResult) -> str:
    """If only one thing is missing, the message says more than its name."""
    missing = wants(result)
    return f"needs {', '.join(missing)}" if result.outcome is Outcome.NOT_RUN and len(missing) > 1 else result.message


def _line(kind: str, subject: str, aside: str) -> Text:
    return Text.assemble((f"{kind:7}", STYLES[kind]), "  ", subject, (f"  {aside}" if aside else "", "dim"))


def _which(rules: Sequence[RuleResult]) -> str:
    if len(rules) <= _MOST_NAMED:
        return ", ".join(sorted(each.id for each in rules))
    groups = Counter(each.group for each in rules)
    return "in " + ", ".join(f"{group}({number})" for group, number in sorted(groups.items()))


def _brief(notes: Iterable[str]) -> list[str]:
    """A refusal that the rule allows is only named, and once. The report has the error that came with each."""
    refused: dict[str, dict[str, None]] = defaultdict(dict)
    others: dict[str, None] = {}
    for note in notes:
        if found := _REFUSAL.match(note):
            refused[found[1]][found[2]] = None
        else:
            others[_REFUSED_EDIT.sub("", note)] = None
    return [*(f"{who} refuses {'; '.join(what)}" for who, what in refused.items()), *others]
