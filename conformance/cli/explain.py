"""provider-conformance explain"""

from typing import TYPE_CHECKING, Annotated

import typer

from conformance.core.errors import SetupError

if TYPE_CHECKING:
    from conformance.core.conditions import Feature
    from conformance.core.rule import Case, Rule


def explain(rule_id: Annotated[str, typer.Argument(metavar="ID", help="A rule id, or ID/case.")]) -> None:
    """Say what a rule asks, why, and where upstream says so."""
    from rich.text import Text

    from conformance.core.selection import suggestion
    from conformance.report.text import EXTENSION, field, paragraph
    from conformance.runner.progress import make_console
    from conformance.suites import catalogue

    named = (each for each in catalogue.rules() if rule_id in (each.id, *(case.id for case in each.cases)))
    rule = next(named, None)
    if rule is None:
        raise SetupError(f"there is no rule called {rule_id!r}", hint=suggestion(rule_id, catalogue.rules()))
    lines = [
        Text(f"{rule.id}  ({rule.level})", "bold"),
        *paragraph(rule.summary),
        Text(),
        *field("checked", rule.method),
        *field("matters", rule.matters),
        *field("usual fix", rule.fix),
        *field("contract", f"{rule.source}\n{rule.source.url}", wrap=False),
        *field("extension", EXTENSION if rule.extension else ""),
        *field("releases", rule.scope),
        *field("added", f"in provider-conformance {rule.added}"),
        *field("cases", ", ".join(_named(rule, case) for case in rule.cases)),
        *field("applies", "\n".join(_applies(rule, feature) for feature in rule.features)),
        *field("needs", ", ".join(rule.needs)),
        *field("slow", "it runs last, and --skip slow leaves it out" if rule.slow else ""),
        *field("watched", "it is also judged after every other check of its suite" if rule.watched else ""),
        *field("trials", "a sample by default, and with --deep as many as the budget allows" if rule.explores else ""),
        *field("faults", ", ".join(rule.faults)),
        *field("see it", "" if rule.real_faults else _demo(rule), wrap=False),
    ]
    make_console().print(*lines, sep="\n")


def _demo(rule: "Rule") -> str:
    return f"provider-conformance demo {rule.id} --fault {rule.faults[0]}{' --deep' if rule.explores else ''}"


def _applies(rule: "Rule", feature: "Feature") -> str:
    cases = [case.name for case in rule.cases if feature in case.features]
    part = f"{', '.join(cases)}: " if 0 < len(cases) < len(rule.cases) else ""
    return f"{part}if {feature.meaning}" + (f" (if not: {feature.waiver})" if feature.waivable else "")


def _named(rule: "Rule", case: "Case") -> str:
    return case.name if case.added == rule.added else f"{case.name} (added in {case.added})"
