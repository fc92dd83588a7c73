"""What the terminal shows of the doctor's findings."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from rich.text import Text

from conformance.core.diagnosis import Diagnosis, Fact, Prospect
from conformance.core.text import count
from conformance.report.text import describe_problem, field, paragraph

_RUNNING = {Prospect.RUNS, Prospect.PARTLY}


def describe(found: Diagnosis) -> list[Text]:
    """The least serious comes first, so that what matters most is nearest the prompt."""
    blocks = [
        [_headline(found), *_facts(found), *field("rules", _tally(found))],
        *_missing(found),
        *(describe_problem(notice, "NOTE") for notice in found.notices),
        *map(describe_problem, found.problems),
    ]
    return [line for block in blocks for line in (Text(), *block)][1:]


def conclude(found: Sequence[Diagnosis], *, interrupted: bool) -> tuple[int, str]:
    """Returns the exit code and its reason."""
    if interrupted:
        return 2, "interrupted"
    if miswired := [each.suite for each in found if each.problems]:
        return 2, f"{' and '.join(miswired)} {'is' if len(miswired) == 1 else 'are'} miswired"
    if not any(map(_can_run, found)):
        return 2, "no rule can run"
    return 0, "a run can start. No rule has been judged: `provider-conformance run` does that"


def _can_run(found: Diagnosis) -> bool:
    return bool(_RUNNING & {*found.prospects.values()})


def _headline(found: Diagnosis) -> Text:
    state = ("ready", "bold green") if _can_run(found) else ("no rule can run", "bold yellow")
    return Text.assemble((f"{found.suite}: ", "bold"), ("miswired", "bold red") if found.problems else state)


def _facts(found: Diagnosis) -> Iterator[Text]:
    """What all the ways in have in common is said once."""
    visits = [visit for visit in found.visits if visit.facts]
    common = [fact for visit in visits[:1] for fact in visit.facts if all(fact in each.facts for each in visits)]
    named = len(found.visits) > 1
    if not named:
        common = [Fact("way in", visit.way) for visit in visits] + common
    for fact in common:
        yield from field(fact.name, fact.value)
    for visit in found.visits if named else ():
        own = [f"{fact.name}: {fact.value}" for fact in visit.facts if fact.value and fact not in common]
        yield from field(visit.way, "\n".join(["miswired" if visit.problems else "started", *own]))


def _tally(found: Diagnosis) -> str:
    numbers = Counter(found.prospects.values())
    return ", ".join(f"{numbers[prospect]} {prospect}" for prospect in Prospect if numbers[prospect])


def _missing(found: Diagnosis) -> Iterator[list[Text]]:
    """Those with one remedy share a block."""
    by_remedy = defaultdict(list)
    for each in found.missing:
        by_remedy[each.remedy].append(each)
    for remedy, missing in by_remedy.items():
        yield [
            *_claims("NEEDS", "would unlock", {each.name: each.unlocks for each in missing}),
            *_claims("MORE", "would add cases to", {each.name: each.widens for each in missing}),
            *_claims("MAYBE", "may be asked for by", {each.name: each.may_help for each in missing}),
            *field("next step", remedy),
        ]


def _claims(kind: str, claim: str, rules_by_name: dict[str, tuple[str, ...]]) -> Iterator[Text]:
    for rules in filter(None, dict.fromkeys(rules_by_name.values())):
        names = " and ".join(name for name, each in rules_by_name.items() if each == rules)
        title = f"{names} {claim} {count(len(rules), 'rule')}"
        yield Text.assemble((kind, "yellow" if kind == "NEEDS" else "dim"), "  ", (title, "bold"))
        yield from paragraph(", ".join(rules))
