"""Every report and target file of release 0.1 opens in today's code.

released/0.1 has the reports, examples and fixtures of commit 168b5ce, without their Go files. Its `docs` has the
targets that the pages showed, and its `init` what `init SUITE --print` wrote for an empty module. None is ever edited:
if one stops opening, mend the code.
"""

import ast
import hashlib
import importlib
import importlib.util
import json
import re
import tomllib
from pathlib import Path

import jsonschema
import pytest

from conformance.report.diff import Kind, compare
from conformance.report.files import RENDERED
from conformance.report.model import Options
from conformance.report.reading import read_consistent_report
from conformance.runner.plan import Plan, Request
from conformance.suites import catalogue
from tests.support.command import ROOT
from tests.support.in_process import call
from tests.support.results import without_additions

RELEASED = Path(__file__).with_name("released") / "0.1"
FILES = {
    str(path.relative_to(RELEASED)): path.read_text() for path in sorted(RELEASED.rglob("*.*")) if path.suffix != ".pyc"
}

REPORTS = [name for name in FILES if name.startswith("reports/")]
EXAMPLES, SHOWN, WRITTEN = (
    {name: text for name, text in FILES.items() if re.fullmatch(rf"{folder}/.*\.toml", name)}
    for folder in ("examples", "docs", "init")
)
EVERY_KEY_ON = {f"{name}-all.toml": re.sub(r"(?m)^#(?=\w+ = )", "", text) for name, text in WRITTEN.items()}
TARGETS = EXAMPLES | SHOWN | WRITTEN | EVERY_KEY_ON


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    """Lays the files out as they were, since a target names its neighbours."""
    root = tmp_path_factory.mktemp("release")
    for name, text in (FILES | TARGETS).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def test_the_copies_are_complete_and_unedited():
    digest = hashlib.sha256(json.dumps(FILES, sort_keys=True).encode()).hexdigest()

    assert digest == "8985c826e69e19b87a356d65b7474ced20ce964ee018d9d5bbdabe64b1599749"
    assert (len(REPORTS), len(EXAMPLES), len(SHOWN), len(WRITTEN)) == (21, 10, 17, 6)


@pytest.mark.parametrize("name", REPORTS)
def test_a_report_opens_whole(tree, name):
    stored = json.loads(FILES[name])

    report = read_consistent_report(tree / name)

    assert without_additions(report.model_dump(mode="json"), stored) == stored
    assert {each.id for each in report.results} <= {rule.id for rule in catalogue.rules()}
    jsonschema.validate(stored, json.loads((ROOT / "reports" / "report.schema.json").read_text()))


@pytest.mark.parametrize("name", REPORTS)
def test_a_report_is_rendered_in_every_format(tree, tmp_path, name):
    ids = [each["id"] for each in json.loads(FILES[name])["results"]]

    done = call(tree, "report", "render", name, "--out", tmp_path)

    assert done.code == 0, done.output
    assert {path.name for path in tmp_path.iterdir()} == set(RENDERED)
    for file in ("junit.xml", "report.html"):
        text = (tmp_path / file).read_text()
        assert [each for each in ids if each not in text] == []


@pytest.mark.parametrize("name", REPORTS)
def test_a_report_is_compared_with_one_of_today_case_by_case(tree, name):
    old = read_consistent_report(tree / name)
    [suite] = old.verdicts
    fullest = max(ROOT.glob(f"reports/{suite}/*/*.json"), key=lambda path: path.stat().st_size)

    kinds = {change.kind for change in compare(old, read_consistent_report(fullest)).changes}

    assert Kind.NEW in kinds
    assert Kind.GONE not in kinds


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_is_planned_with_every_key_that_it_has(tree, name):
    stored = tomllib.loads(TARGETS[name])

    plan = Plan.of(Request(tree / name, tree / "out", Options()))

    assert set(plan.suites) == stored.keys() & catalogue.suites().keys()
    assert plan.target.known_failures == stored.pop("known_failures", {})
    for table, keys in stored.items():
        opened = plan.target.suites.get(table) or getattr(plan.target, table)
        assert keys.keys() <= opened.model_fields_set, table


def test_the_python_that_the_examples_use_is_still_there():
    imports = [
        node
        for node in ast.walk(ast.parse(FILES["examples/karpenter-kwok/cloud.py"]))
        if isinstance(node, ast.ImportFrom)
    ]
    [module] = re.findall(r'"-m", "([\w.]+)"', "".join(EXAMPLES.values()))

    assert {"conformance.bridge.server", "fakecloud.cluster.api"} <= {each.module for each in imports}
    for each in imports:
        assert {alias.name for alias in each.names} <= set(dir(importlib.import_module(each.module)))
    assert importlib.util.find_spec(f"{module}.__main__")
