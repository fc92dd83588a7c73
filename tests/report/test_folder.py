"""The report's folder: nothing of the user's is replaced, and no stale report is taken for a new one."""

import pytest
from typer.testing import CliRunner

from conformance.cli import app
from conformance.core.errors import SetupError
from conformance.report import folder
from conformance.report.files import RENDERED, write_report
from conformance.report.reading import read_report
from tests.report.samples import make, store
from tests.support.command import ROOT, write_target

NAMES = ["report.json", *RENDERED]


@pytest.fixture
def out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_target(tmp_path)
    write_report(make("MUST passed"), tmp_path / "docs")
    return tmp_path / "docs"


def command(*words):
    done = CliRunner().invoke(app, list(map(str, words)))
    return done.exit_code, str(done.exception)


@pytest.mark.parametrize("name", NAMES)
def test_a_run_never_replaces_a_file_that_is_the_users(out, name):
    (out / name).write_text(mine := "# How we use provider-conformance\n")

    _, said = command("run", "--out", "docs")

    assert f"docs/{name} was not written by provider-conformance" in said
    assert (out / name).read_text() == mine


@pytest.mark.parametrize("flags", [[], ["--format", "markdown"]], ids=["all", "one"])
def test_nor_does_rendering_into_a_folder(out, flags):
    (out / "summary.md").write_text("mine")

    _, said = command("report", "render", store(out.parent / "old.json", make("MUST passed")), "--out", "docs", *flags)

    assert ("was not written by" in said, (out / "summary.md").read_text()) == (True, "mine")


@pytest.mark.parametrize("stored", sorted(ROOT.glob("reports/node/kubelet/*.json")), ids=lambda path: path.stem)
def test_our_own_files_are_replaced(out, stored):
    write_report(read_report(stored), out)

    with folder.claimed(out):
        assert sorted(each.name for each in out.iterdir()) == sorted([*NAMES, "logs"])


def test_a_second_run_is_refused_and_leaves_the_first_ones_report(out):
    with folder.claimed(out):
        _, said = command("run", "--out", "docs")

    assert "another run is writing its report to docs" in said
    assert all((out / name).exists() for name in NAMES)
    with folder.claimed(out), pytest.raises(SetupError), folder.claimed(out):
        pass


@pytest.mark.parametrize(
    "words",
    [
        ["run", "no.such.rule"],
        ["run", "-c", "gone.toml"],
        ["run", "--stritc"],
        ["run", "-n", "x"],
        ["demo", "--fault=no"],
    ],
    ids=" ".join,
)
def test_a_refused_run_leaves_no_report_to_pass_for_its_own(out, words):
    before = (out / "report.json").read_text()

    assert command(*words, "--out=docs")[0] != 0

    assert not any((out / name).exists() for name in NAMES)
    assert (out / "previous-report.json").read_text() == before
    assert "cannot read" in command("report", "diff", out / "previous-report.json", out, "--gate")[1]
    with pytest.raises(SetupError) as raised:
        read_report(out)
    assert raised.value.problem.hint.endswith(str(out / "previous-report.json"))


def test_nor_does_it_when_the_name_for_the_last_one_is_taken(out):
    (out / "previous-report.json").write_text("mine")

    command("run", "no.such.rule", "--out=docs")

    assert ((out / "report.json").exists(), (out / "previous-report.json").read_text()) == (False, "mine")


def test_asking_for_help_is_no_refusal(out):
    assert (command("run", "--out", "docs", "--help")[0], (out / "report.json").exists()) == (0, True)
