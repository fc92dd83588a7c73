"""Any string of a stored report stays text in every format. Each is parsed, and compared with a harmless twin."""

import json
import re
import textwrap
from dataclasses import replace
from xml.etree.ElementTree import fromstring

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.core.errors import Problem, SetupError
from conformance.core.outcome import Coverage, Finding, Network, Subject
from conformance.core.rule import MUST, SHOULD
from conformance.core.trace import Event
from conformance.report.diff import compare
from conformance.report.diff_text import as_markdown, as_text
from conformance.report.escaping import code, inert, row, table, words
from conformance.report.formats.annotations import annotations
from conformance.report.formats.badge import badge
from conformance.report.formats.html import html
from conformance.report.formats.junit import junit
from conformance.report.formats.markdown import markdown
from conformance.report.formats.matrix import matrix
from conformance.report.reading import read_consistent_report
from conformance.report.rule_lines import rule_lines
from conformance.report.terminal import findings, summary
from conformance.report.text import plain as for_pytest
from conformance.runner.progress import make_console
from tests.report.samples import Page, commands, make
from tests.support.results import result

PIECES = [
    *("<script>x</script>", "</details>", "</code></summary>", "<!--", "-->", "]]>", '"/><g id="'),
    *("&amp;", "<img src=x>", "@team", "#12", "www.x.invalid", "$x$", "%0A", ",", "é語🙂", " "),
    *("`", "``", "\n```\n", "\n~~~\n", "|", "\\|", "\\", "\n| a | b |\n|---|---|\n", "\n\n# h\n", "\n    ", "\n- "),
    *("**b**", "_i_", "~~s~~", "[a](https://x.invalid)", "![a](b)", "\n[a]: b\n"),
    *("\n::error::x", "\r::add-mask::x", "\n \t::stop-commands::x", "\n\xa0::error::x", "##[error]x", "###[["),
    *("\x00", "\x1b[31m", "\x1b]8;;x\x07", "\x9b", "\x85", "\u2028", "\u202e", "\ud800", "\uffff", "\r\n"),
]  # fmt: skip
RAW = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\ud800-\udfff]")
LIVE = re.compile(r"[@#$<`\\]|www|://")
"""What GitHub may act on, outside code."""
MARK = "zq"
hostile = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), min_size=1, max_size=5).map("".join)


def filled(value):
    """Every field that is a string or a tuple of them is MARK, including those that are added later."""
    fields = {name: MARK for name, item in vars(value).items() if type(item) is str and name != "id"}
    lists = {name: (MARK,) for name, kind in type(value).__annotations__.items() if kind == tuple[str, ...]}
    return replace(value, **fields, **lists)


def stored(*written):
    rules = []
    for number, (level, *fates) in enumerate(written):
        more = {
            "trace": (Event(0, MARK, MARK),),
            "findings": (filled(Finding("", "")),) * 2,
            "coverage": Coverage(1, 2),
        }
        rule = filled(result(level, *fates, name=f"{MARK}.{MARK}.{MARK}{number}", **more))
        cases = [replace(filled(case), known_failure=MARK * bool(case.known_failure)) for case in rule.cases]
        rules.append(replace(rule, cases=tuple(cases)))
    report = make(*rules, problems=[filled(Problem(""))], name=MARK)
    report.notices, report.suites = [filled(Problem(""))], {MARK: filled(Subject(network=Network(False, MARK)))}
    report.tool, report.gate = dict.fromkeys(("name", "version", MARK), MARK), filled(report.gate)
    report.implementation |= {"version": MARK, "url": MARK}
    report.started = report.pinned_release = MARK
    return report.model_dump_json()


OLD = stored((MUST, "passed", "passed"), (SHOULD, "failed"))
NEW = stored((MUST, "failed", "failed"), (SHOULD, "needs"), (MUST, "known failed"), (MUST, "blocked"), (MUST, "error"))


def rendered(folder, text):
    """The Markdown, the XML, the annotations and the plain text, with `text` in every string."""
    # A dot in a suite's name would make it another suite, which reading refuses.
    for name, template in (("old", OLD), ("new", NEW)):
        (folder / name).write_text(template.replace(MARK, json.dumps(text.replace(".", "·"))[1:-1]))
    old, new = read_consistent_report(folder / "old"), read_consistent_report(folder / "new")
    diff = compare(old, new)
    pages = [markdown(new), matrix({f"{text}1": old, f"{text}2": new}), as_markdown(diff, gated=True)]
    return pages, [junit(new), badge(new)], annotations(new), as_text(diff, gated=True)


def shapes(pages, documents, notes, plain):
    return (
        [[tag for tag in Page(page).tags if tag != "code"] for page in pages],
        [[(each.tag, sorted(each.attrib)) for each in fromstring(text.encode()).iter()] for text in documents],
        [kind for kind, _, _ in commands(notes)],
        [len(text.splitlines()) for text in (notes, plain)],
    )


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    harmless = shapes(*rendered(folder, "x"))

    def check(text):
        pages, documents, notes, plain = everything = rendered(folder, text)
        assert shapes(*everything) == harmless
        assert not any(RAW.search(each) for each in (*pages, *documents, notes, plain))
        assert not any(commands(each) for each in (*pages, *documents, plain))
        assert not any(commands(message) for _, _, message in commands(notes))
        for page in map(Page, pages):
            assert not LIVE.search(page.prose)

    return check


@pytest.mark.parametrize("piece", PIECES, ids=ascii)
def test_each_piece_stays_text(check, piece):
    check(f"{piece}x{piece}")


@settings(max_examples=settings().max_examples // 5)
@given(hostile, hostile)
def test_any_mixture_stays_text(check, before, after):
    check(f"{before}x{after}")


@given(hostile)
def test_a_cell_reads_back_as_it_was_written(text):
    shown = inert(" ".join(inert(text).split()))
    page = Page(table(["a", "b", "c"], ()) + "\n" + row([code(text), words(text), "last"]))
    assert [cell.replace("\\:", ":") for cell in page.rows[1]] == [shown.replace("\\:", ":")] * 2 + ["last"]
    assert not LIVE.search(page.prose)


@pytest.mark.parametrize(
    "text", ["\n::error::x", f"{'word ' * 17}::add-mask::x", "a ##[error]x", "\n ::set-env name=A::x", "##vso[task.x]"]
)
def test_the_terminal_pytest_and_the_page_obey_no_workflow_command(tmp_path, capsys, text):
    (tmp_path / "report.json").write_text(NEW.replace(MARK, json.dumps(text.replace(".", "·"))[1:-1]))
    report = read_consistent_report(tmp_path)
    blocks = [*map(rule_lines, report.results), *findings(report, tmp_path), summary(report, tmp_path)]
    lines = [line for block in blocks for line in block]

    make_console().print(*lines, sep="\n")

    wrapped = [textwrap.fill(for_pytest(blocks[-2]), width) for width in range(20, 30)]
    for output in (capsys.readouterr().out, for_pytest(lines), *wrapped, html(report)):
        assert output
        assert not commands(output)
        assert "##vso[" not in output


def test_junit_gives_a_parser_the_very_text_of_a_workflow_command():
    text = "one\n::error::two ##[error]three"
    document = junit(make(result(MUST, "passed", notes=(text,))))
    assert fromstring(document.encode()).find(".//system-out").text == text


@pytest.mark.parametrize("address", ["javascript:alert(1)", "https://x.invalid/a) ![b](c", "https://x.invalid/\n# h"])
def test_only_a_plain_https_address_becomes_a_link(address):
    assert Page(markdown(make(replace(result(MUST, "failed"), source_url=address)))).links == []


def test_a_refusal_quotes_no_workflow_command(tmp_path):
    (tmp_path / "report.json").write_text(json.dumps(json.loads(NEW) | {"verdicts": {"\n::error::##[error]x": "?"}}))
    with pytest.raises(SetupError) as refusal:
        read_consistent_report(tmp_path)
    assert "verdicts" in refusal.value.problem.detail
    assert not commands(refusal.value.problem.detail)
