"""The docs, the schema and the published reports agree with the code."""

import json
import re
import runpy
from fnmatch import fnmatch

import jsonschema
import pytest

from conformance.cloud import client, network
from conformance.cloud.operations import SIGNATURES
from conformance.core.rule import Control
from conformance.report.model import Report
from conformance.suites import catalogue
from conformance.suites.volumes.storage.disks import Disk
from conformance.target import tables
from conformance.target.target import load_target
from scripts.published import every_report, place_of
from tests.support.command import ROOT
from tests.support.results import without_additions

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), ROOT / "reports" / "README.md"]
PAGES += [ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"]
SCHEMA = ROOT / "reports" / "report.schema.json"
REPORTS = every_report()
SHARED = [tables.ImplementationTable, tables.GateTable, tables.CloudTable, tables.ErrorTable, tables.TimeoutsTable]
SHARED += [tables.NetworkTable]
CONTROL = (ROOT / "docs" / "cloud-control.md").read_text()


def name_of(path):
    return str(path.relative_to(ROOT))


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor


def test_pages_that_messages_and_templates_name_exist():
    folders = [ROOT / name for name in ("conformance", "fakecloud", "fixtures", "examples", "scripts")]
    kinds = {".py", ".go", ".j2", ".toml", ".yaml", ".sh"}
    files = [ROOT / "action.yml", ROOT / "Makefile"]
    files += [path for folder in folders for path in folder.rglob("*") if path.suffix in kinds]
    # After a slash, it is a page of another repository.
    named = {each for path in files for each in re.findall(r"(?<!/)(docs/[\w-]+\.md)#?([\w-]*)", path.read_text())}

    assert named
    assert {page for page, _ in named} <= set(map(name_of, PAGES))
    assert [(page, anchor) for page, anchor in named if anchor and anchor not in anchors(ROOT / page)] == []


@pytest.mark.parametrize("suite", catalogue.suites())
def test_the_guides_have_one_shape(suite):
    headings = re.findall(r"^## (.*)", (ROOT / "docs" / f"{suite}.md").read_text(), re.MULTILINE)

    assert headings == ["Start", f"The `[{suite}]` table", "What is checked", "Other set-ups", "Limits"]


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\(([^)#]+\.md)", PAGES[0].read_text()))

    assert set(map(name_of, PAGES[1:])) - linked == set()


def test_every_target_file_in_the_docs_loads(tmp_path):
    samples = [text for page in PAGES for text in re.findall(r"```toml\n(.*?)```", page.read_text(), re.DOTALL)]
    assert samples

    for text in samples:
        (tmp_path / "conformance.toml").write_text(text)
        load_target(tmp_path / "conformance.toml", {name: suite.table for name, suite in catalogue.suites().items()})


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("target-file", [key for table in SHARED for key in table.model_fields]),
        ("clusters", list(tables.ClusterTable.model_fields)),
        ("cloud-control", list(Control)),
        *((name, list(suite.table.model_fields)) for name, suite in catalogue.suites().items()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_key_and_operation_is_documented(page, names):
    text = (ROOT / "docs" / f"{page}.md").read_text()

    assert [name for name in names if not re.search(rf"`{name}[`(]", text)] == []


def test_the_tables_of_operations_are_current():
    assert runpy.run_path(ROOT / "scripts" / "cloud_control.py")["page"]() == CONTROL, "run `make docs`"


@pytest.mark.parametrize("control", Control)
def test_an_operation_unlocks_the_rules_that_its_row_names(control):
    """Rules that explore use what is there, which the page says in prose."""
    rules = [rule for rule in catalogue.rules() if not rule.explores]
    [cell] = re.findall(rf"^\| `{control}(?:\(.*)?` \| .* \| (.*) \|$", CONTROL, re.MULTILINE)
    needing = {rule.id for rule in rules if control in rule.needs}

    named = set()
    for most, pattern in re.findall(r"(most of )?`(\w+\.[^`]+)`", cell):
        matched = {rule.id for rule in rules if fnmatch(rule.id, pattern)}
        assert len(matched & needing) > len(matched) / 2 if most else matched and matched <= needing, pattern
        named |= matched
    assert needing - named == set()


def test_the_signatures_and_types_of_operations_are_those_that_are_read():
    structs = dict(re.findall(r"^type (\w+) struct \{(.*?)^\}", CONTROL, re.MULTILINE | re.DOTALL))
    models = [client.Instance, client.Address, Disk]
    models += [network.LoadBalancer, network.Listener, network.Probe, network.Part, network.Route]

    assert [each for each in SIGNATURES.values() if f"`{each}`" not in CONTROL] == []
    assert set(re.findall(r"(?<=[(\] ])[A-Z]\w+", "\n".join(SIGNATURES.values()))) <= structs.keys()
    for model in models:
        tags = re.findall(r'json:"(\w+)', structs[model.__name__])
        assert tags == [field.alias or name for name, field in model.model_fields.items()]


def test_the_catalogue_is_current():
    page = runpy.run_path(ROOT / "scripts" / "catalogue.py")["page"]()

    assert (ROOT / "docs" / "rules.md").read_text() == page, "run `make docs`"
    assert re.findall(r"^\| `([^`]*)` \| (?:MUST|SHOULD)", page, re.MULTILINE) == [
        rule.id for rule in catalogue.rules()
    ]


def test_the_schema_is_current():
    assert json.loads(SCHEMA.read_text()) == Report.model_json_schema(mode="serialization"), "run `make docs`"


@pytest.mark.parametrize("path", REPORTS, ids=name_of)
def test_a_published_report_opens_whole_and_has_its_verdict_listed(path):
    stored = json.loads(path.read_text())
    jsonschema.validate(stored, json.loads(SCHEMA.read_text()))
    report = Report.model_validate(stored)
    link = f"({path.relative_to(SCHEMA.parent)}) |"
    [row] = [each for each in (ROOT / "reports" / "README.md").read_text().splitlines() if link in each]

    assert without_additions(report.model_dump(mode="json"), stored) == stored
    assert all(f"`{verdict}`" in row for verdict in report.verdicts.values())


def test_each_report_is_filed_by_its_suite_implementation_and_version():
    assert set(ROOT.glob("reports/**/*.json")) == {SCHEMA, *REPORTS}
    for path in REPORTS:
        assert re.fullmatch(rf"{re.escape(str(place_of(path).with_suffix('')))}(-[a-z-]+)?\.json", str(path))


def test_the_findings_are_exactly_what_the_reports_show_and_each_has_a_command():
    listed = set()
    for section in re.split(r"^## ", (ROOT / "docs" / "findings.md").read_text(), flags=re.MULTILINE):
        for rule, level, seen in re.findall(r"^\| `([\w.-]+)` \| (\w+) \| (.*?) \|", section, re.MULTILINE):
            listed |= {(name, rule, level) for name in re.findall(r"reports/.*?\.json", seen)}
            assert re.search(rf"^provider-conformance run {rule}([ /]|$)", section, re.MULTILINE), rule

    results = [(name_of(path), each) for path in REPORTS for each in json.loads(path.read_text())["results"]]
    assert listed == {(name, each["id"], each["level"]) for name, each in results if each["outcome"] == "failed"}
