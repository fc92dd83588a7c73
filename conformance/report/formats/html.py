"""report.html: one page that needs no network. A stored report may have been edited, so no string in it is trusted."""

import base64
import datetime
import hashlib
import re
from collections.abc import Callable, Iterable
from functools import cache
from importlib import resources
from urllib.parse import quote

from jinja2 import Environment, StrictUndefined, Template
from markupsafe import Markup

from conformance.core.outcome import CaseResult, Outcome, RuleResult
from conformance.core.rule import MUST
from conformance.core.text import count, printable
from conformance.report import rule_lines, terminal, text
from conformance.report.escaping import inert_markup
from conformance.report.model import Report
from conformance.report.text import label

_FINDINGS = ("FAIL", "BLOCKED", "WARN", "KNOWN")
"""The labels that come first on the page, most serious first. Errors are told once for each cause, above them."""
_WEB_ADDRESS = re.compile(r"https?://[a-z0-9.-]+(:\d+)?([/?#][!-~]*)?", re.IGNORECASE | re.ASCII)
_LOG_PATH = re.compile(r"logs(/\w[\w.=+-]*)+", re.ASCII)
_DIRECTION_MARKS = re.compile("[\u061c\u200e\u200f]")


def html(report: Report) -> str:
    suites = _by(report.results, lambda result: result.suite)
    kinds = _by(sorted(report.results, key=lambda result: result.level is not MUST), label)
    page = _template().render(
        report=report,
        suites={name: suites.get(name, []) for name in (*report.verdicts, *suites)},
        findings=[result for kind in _FINDINGS for result in kinds.get(kind, [])],
        others=_groups(result for result in report.results if label(result) not in _FINDINGS),
    )
    return inert_markup(page)


@cache
def _template() -> Template:
    style = _asset("report.css")
    script = _asset("report.js")
    environment = Environment(
        autoescape=True, finalize=_visible, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "also_for": terminal.also_for,
        "anchor": lambda name: quote(_visible_text(name), safe=""),
        "case_label": lambda case, result: label(rule_lines.narrowed(result, case)),
        "count": count,
        "covered": terminal.covered,
        "excused": terminal.excused,
        "explored": terminal.explored,
        "groups": _groups,
        "label": label,
        "log_link": lambda path: path if _LOG_PATH.fullmatch(path) else "",
        "moment": _moment,
        "not_run": terminal.not_run,
        "scope_of": terminal.scope_of,
        "slug": lambda kind: kind.lower().replace(" ", "-").replace("/", ""),
        "stopped": terminal.stopped,
        "tally": terminal.tally,
        "wants": rule_lines.wants,
        "web_link": lambda url: url if _WEB_ADDRESS.fullmatch(url) else "",
        "worst_first": _worst_first,
    }
    constants = {
        "style": Markup(style),
        "script": Markup(script),
        "policy": f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'",
        "EXTENSION": text.EXTENSION,
        "LONGEST_TRACE": text._LONGEST_TRACE,
        "Outcome": Outcome,
    }
    return environment.from_string(_asset("report.html.jinja"), constants)


def _asset(name: str) -> str:
    return (resources.files("conformance.report.formats") / "page" / name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _visible(value: object) -> object:
    """Everything that the template prints passes through here, before it is escaped."""
    return _visible_text(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _visible_text(value: str) -> str:
    return _DIRECTION_MARKS.sub(lambda found: f"\\u{ord(found[0]):04x}", printable(value))


def _by(results: Iterable[RuleResult], key: Callable[[RuleResult], str]) -> dict[str, list[RuleResult]]:
    sorted_out: dict[str, list[RuleResult]] = {}
    for result in results:
        sorted_out.setdefault(key(result), []).append(result)
    return sorted_out


def _groups(results: Iterable[RuleResult]) -> dict[str, list[RuleResult]]:
    return _by(results, lambda result: result.group)


def _worst_first(cases: Iterable[CaseResult]) -> list[CaseResult]:
    return sorted(cases, key=lambda case: (case.rank, not case.known_failure), reverse=True)


def _moment(started: str) -> str:
    try:
        return datetime.datetime.fromisoformat(started).strftime("%Y-%m-%d %H:%M %Z").strip()
    except ValueError:
        return started
