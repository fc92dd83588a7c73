"""Every suite has the same skeleton, so that whoever knows one can find their way in the next."""

import importlib
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import conformance.suites
from conformance.program.references import Faults
from conformance.suites import catalogue
from conformance.world.survey import Survey

SUITES = Path(conformance.suites.__file__).parent
TESTS = Path(__file__).parent.parent
FILES = [
    *("__init__.py", "suite.py", "target.py", "world.py", "sources.py", "starter.py", "survey.py", "features.py"),
    *("checks/__init__.py", "checks/conftest.py"),
    *("reference/__init__.py", "reference/__main__.py", "reference/main.py"),
    *("faults/__init__.py", "faults/__main__.py", "faults/base.py"),
]

pytestmark = pytest.mark.parametrize("name", catalogue.suites())


def part(suite, module):
    return importlib.import_module(f"conformance.suites.{suite}.{module}")


def test_it_has_the_common_files(name):
    wanted = [SUITES / name / file for file in FILES]
    wanted += [TESTS / "suites" / name / file for file in ("conftest.py", "test_fault_matrix.py")]

    assert [path for path in wanted if not path.is_file()] == []


def test_each_part_is_in_the_file_of_its_name(name):
    suite, starter, survey = catalogue.suites()[name], part(name, "starter"), part(name, "survey").SURVEY

    for module, kind in {"target": suite.table, "world": suite.world, "survey": survey}.items():
        assert kind.__module__ == f"conformance.suites.{name}.{module}"
    assert issubclass(survey, Survey)
    assert callable(starter.fill)
    assert set(starter.OPTIONS) <= {"bridge", "cloud_control", "hardware"}


def test_every_fault_belongs_to_exactly_one_rule(name):
    declared = part(name, "faults").FAULTS
    named = Counter(
        fault for rule in catalogue.rules() if rule.suite == name and not rule.real_faults for fault in rule.faults
    )

    assert isinstance(declared, Faults)
    assert named == Counter(list(declared))


def test_a_fault_starts_without_loading_the_test_bed(name):
    """The matrix starts hundreds of them."""
    ask = f"import json, sys, conformance.suites.{name}.faults; print(json.dumps(list(sys.modules)))"

    loaded = json.loads(subprocess.check_output([sys.executable, "-c", ask]))

    assert [each for each in loaded if each.startswith(("conformance.world.", "conformance.program."))] == [
        "conformance.program.references"
    ]
    assert not {"pytest", "lightkube", "botocore", "moto"} & set(loaded)
