"""action.yml and the samples in docs/ci.md. tests/journeys/test_reports.py has the Action around a real run."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer
import yaml

from conformance.cli import app
from conformance.cli.options import DEFAULT_OUT
from conformance.core.rule import MUST
from conformance.report.files import RENDERED, write_report
from fakecloud.cluster.binaries.control_plane import CACHE_VARIABLE, platform_cache
from tests.report.samples import commands, make
from tests.report.workflow import ACTION, STEPS, Job
from tests.support.command import ROOT, wait_for
from tests.support.results import result

PAGE = (ROOT / "docs" / "ci.md").read_text()
WORKFLOW, GITLAB = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)
SCRIPTED = """
import json, os, shutil, signal, sys, time
if sys.argv[1] == "run":
    json.dump(sys.argv[1:], open("arguments", "w"))
    shutil.copytree("ready", sys.argv[5])
    {}
"""


def scripted(folder, ending, report=None, **inputs):
    """A job whose `run` copies a report and then does as it is told, and whose `report render` prints nothing."""
    write_report(report or make("MUST passed"), folder / inputs.get("working-directory", ".") / "ready")
    return Job(folder, **inputs).install([sys.executable, "-I", "-c", SCRIPTED.format(ending)])


@pytest.fixture
def lint(tmp_path):
    program = shutil.which("actionlint") or pytest.skip("actionlint is not on PATH")
    for folder in (".git", ".github/workflows", "third_party/provider-conformance"):
        (tmp_path / folder).mkdir(parents=True)
    shutil.copy(ROOT / "action.yml", tmp_path / "third_party/provider-conformance")

    shutil.copy(ROOT / "action.yml", tmp_path)

    def complaints(workflow):
        (tmp_path / ".github/workflows/sample.yml").write_text(workflow)
        done = subprocess.run([program], cwd=tmp_path, capture_output=True, text=True, check=False)
        return (done.stdout + done.stderr) if done.returncode else ""

    return complaints


def test_the_sample_workflow_is_clean_and_its_inputs_and_outputs_are_checked(lint):
    assert lint(WORKFLOW) == ""
    assert 'input "targte" is not defined' in lint(WORKFLOW.replace("target:", "targte:"))
    assert 'property "verdcit" is not defined' in lint(WORKFLOW.replace("outputs.verdict", "outputs.verdcit"))


def test_our_own_workflow_is_clean_and_names_what_exists(lint):
    workflow = (ROOT / ".github" / "workflows" / "ci.yml").read_text()

    assert lint(workflow) == ""
    assert 'input "working-drectory" is not defined' in lint(workflow.replace("working-directory", "working-drectory"))
    paths = re.findall(r"\b(?:examples|reports|tests)/[\w./-]+", workflow)
    assert paths
    assert [each for each in paths if not (ROOT / each).exists()] == []
    assert f"GOTOOLCHAIN=go{yaml.safe_load(workflow)['env']['GO_VERSION']}\n" in (ROOT / ".ci" / "run").read_text()


def test_the_steps_of_the_action_are_clean(lint):
    """actionlint does not look into a composite action's steps, so they are given to it as a job."""
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    outputs = {name: each["value"] for name, each in ACTION["outputs"].items()}
    job = {"runs-on": "ubuntu-latest", "outputs": outputs, "steps": ACTION["runs"]["steps"]}
    workflow = yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}}, width=1000)

    assert lint(workflow) == ""
    assert "restore-kyes" in lint(workflow.replace("restore-keys", "restore-kyes"))


def test_no_script_holds_an_expression_and_each_output_that_is_used_is_written():
    assert [name for name, step in STEPS.items() if "${{" in step.get("run", "")] == []
    for step, name in re.findall(r"steps\.(\w+)\.outputs\.([\w-]+)", (ROOT / "action.yml").read_text()):
        assert "uses" in STEPS[step] or f'"{name}=' in STEPS[step]["run"], name


def test_what_is_restored_is_saved_before_the_action_ends_with_the_exit_code():
    steps = ACTION["runs"]["steps"]
    restored, saved = (
        [step["with"]["path"] for step in steps if f"cache/{verb}" in step.get("uses", "")]
        for verb in ("restore", "save")
    )
    assert len(saved) == 2
    assert saved == restored
    assert f"outputs.cache }}}}/{platform_cache().parent.name}\n" in saved[0]
    assert steps[-1] is STEPS["end"]


def test_every_input_and_output_is_documented():
    assert re.findall(r"^\| `([\w-]+)` \|", PAGE, re.MULTILINE) == [*ACTION["inputs"], *ACTION["outputs"]]


def test_inputs_are_never_run_as_code(tmp_path):
    inputs = {"target": "$(touch ran).toml", "args": "-n 2\n'a b' * $HOME `touch ran`;", "working-directory": "-a; b"}
    assert scripted(tmp_path, "pass", **inputs).run() == 0

    arguments = json.loads((tmp_path / "-a; b" / "arguments").read_text())
    assert arguments[:3] == ["run", "--config", "$(touch ran).toml"]
    assert arguments[5:] == ["-n", "2", "a b", "*", "$HOME", "`touch", "ran`;"]
    assert not list(tmp_path.rglob("ran"))


def test_the_run_can_issue_no_workflow_command_and_the_verdict_is_the_lowest(tmp_path):
    report = make(result(MUST, "passed", name="a.a.a"), result(MUST, "needs", name="b.b.b"))
    job = scripted(tmp_path, "print('::error::x'); print('a ##[add-mask]y', end='', file=sys.stderr)", report)

    assert job.run() == 0
    assert "::error::x" in job.log
    assert commands(job.log + "::notice::after\n") == [("notice", "", "after")]
    assert job.output("publish", "verdict") == "partial"


def test_a_run_that_is_killed_has_no_verdict(tmp_path):
    job = scripted(tmp_path, "os.kill(os.getpid(), signal.SIGKILL)")
    assert (job.run(), job.output("gate", "exit-code"), job.output("publish", "verdict")) == (2, "2", "")


def test_a_cancelled_job_lets_the_run_end_in_order(tmp_path):
    on_signal = "lambda *_: (time.sleep(0.1), open('ended', 'w'), sys.exit(2))"
    job = scripted(tmp_path, f"signal.signal(signal.SIGTERM, {on_signal}); open('began', 'w'); time.sleep(60)")
    gate = job.start("gate")
    wait_for((tmp_path / "began").exists)

    gate.terminate()
    gate.wait()

    assert (tmp_path / "ended").exists()
    job.step("gate", gate)
    assert (job.finish(), commands(job.log)) == (2, [])


@pytest.mark.parametrize(
    ("inputs", "complaint"),
    [({"args": "'open"}, "cannot split args"), ({"working-directory": "nowhere"}, "working-directory nowhere")],
)
def test_a_run_that_cannot_start_says_why_and_has_no_answer(tmp_path, inputs, complaint):
    job = Job(tmp_path, **inputs).install()

    assert job.run() == 2
    assert complaint in job.log
    assert "Traceback" not in job.log
    assert [each[:2] for each in commands(job.log)] == [("error", "The run has no answer")]
    assert "The run has no answer" in job.summary.read_text()


LIFT, RESTORE = (f"-n sysctl -w kernel.apparmor_restrict_unprivileged_userns={value}" for value in (0, 1))


def on_a_runner(folder, runner, allow, *, setting="1", user=1001, sudo=0):
    """A job with a setting of its own, whose sudo only writes down what it is asked."""
    (programs := folder / "programs").mkdir()
    (asked := folder / "asked").touch()
    for name, script in {"sudo": f'echo "$*" >>{shlex.quote(str(asked))}; exit {sudo}', "id": f"echo {user}"}.items():
        (programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (programs / name).chmod(0o755)
    if setting:
        (folder / "setting").write_text(f"{setting}\n")
    job = Job(folder, **{"allow-user-namespaces": allow})
    job.values["runner.environment"] = runner
    job.env = {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}", "CONFORMANCE_SETTING": str(folder / "setting")}
    return job


@pytest.mark.parametrize(
    ("runner", "allow", "machine", "asked", "warning"),
    [
        ("github-hosted", "auto", {}, [LIFT, RESTORE], ""),
        ("github-hosted", "false", {}, [], ""),
        ("github-hosted", "auto", {"setting": "0"}, [], ""),
        ("github-hosted", "auto", {"setting": ""}, [], ""),
        ("github-hosted", "auto", {"user": 0}, [], ""),
        ("github-hosted", "auto", {"sudo": 1}, [LIFT], "The Action could not change that"),
        ("self-hosted", "auto", {}, [], "Set allow-user-namespaces to true"),
        ("", "auto", {}, [], "Set allow-user-namespaces to true"),
        ("self-hosted", "true", {}, [LIFT, RESTORE], ""),
    ],
)
def test_apparmor_s_restriction_is_lifted_only_where_that_is_ours_to_do(
    tmp_path, runner, allow, machine, asked, warning
):
    job = on_a_runner(tmp_path, runner, allow, **machine)

    job.step("namespaces")
    job.step("restrict")

    assert (tmp_path / "asked").read_text().splitlines() == asked
    said = [text for _, _, text in commands(job.log)]
    assert [warning in each and each.endswith(LIFT.replace("-n", "sudo")) for each in said] == [True] * bool(warning)


def test_the_restriction_is_lifted_for_the_run_alone_and_comes_back_whatever_happens():
    order = list(STEPS)

    assert order[order.index("namespaces") :][:3] == ["namespaces", "gate", "restrict"]
    assert STEPS["restrict"]["if"] == "always()"


def test_a_misspelt_choice_about_namespaces_changes_nothing(tmp_path):
    step = on_a_runner(tmp_path, "github-hosted", "no").start("namespaces")

    assert "must be auto, true or false" in step.communicate()[0]
    assert (step.returncode, (tmp_path / "asked").read_text()) == (2, "")


def test_a_failed_install_ends_with_2(tmp_path):
    assert Job(tmp_path).finish() == 2


def test_go_s_caches_are_found_and_the_key_follows_the_target(tmp_path, go, monkeypatch):
    monkeypatch.setenv("GOCACHE", str(tmp_path / "go build"))
    keys = set()
    for text in ("[ccm]", "[dra]"):
        (tmp_path / "conformance.toml").write_text(text)
        (job := Job(tmp_path)).step("paths")
        keys.add(job.output("paths", "target"))

    assert len(keys) == 2
    assert job.output("paths", "go-build") == str(tmp_path / "go build")
    assert Path(job.output("paths", "go-modules")).is_absolute()
    assert re.fullmatch(r"go1\.[\w.]+", job.output("paths", "go"))


def test_the_gitlab_job_caches_and_keeps_what_a_run_writes():
    job = yaml.safe_load(GITLAB)["conformance"]
    folders = {name: value.removeprefix("$CI_PROJECT_DIR/") for name, value in job["variables"].items()}
    binaries = f"{folders[CACHE_VARIABLE]}/{platform_cache().parent.name}"
    _, verb, *arguments = shlex.split(*job["script"])
    options = typer.main.get_command(app).commands[verb].make_context(verb, arguments).params

    assert job["cache"]["paths"] == [binaries, *(folders[name] for name in ("PIP_CACHE_DIR", "GOCACHE", "GOMODCACHE"))]
    assert job["cache"]["when"] == job["artifacts"]["when"] == "always"
    assert [Path(each) for each in job["artifacts"]["paths"]] == [Path(options["out"])] == [DEFAULT_OUT]
    assert job["artifacts"]["reports"]["junit"] in {f"{DEFAULT_OUT}/{name}" for name in RENDERED}
    assert all(isinstance(line, str) for line in job["before_script"])
