"""Runs the Action's scripts as GitHub's runner would, with files of our own for its summary and outputs."""

import os
import re
import shlex
import subprocess
import sys

import yaml

from tests.support.command import COMMAND, ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"] if "id" in step}


class Job:
    def __init__(self, folder, **inputs):
        self.folder, self.log = folder, ""
        self.values = {f"inputs.{name}": inputs.get(name, each["default"]) for name, each in ACTION["inputs"].items()}
        self.env = {}
        """These variables override the steps' own."""
        self.summary = folder / "step summary"
        self.summary.touch()

    def output(self, step, name):
        return self.values.get(f"steps.{step}.outputs.{name}", "")

    def install(self, command=COMMAND):
        """In place of the install step, which needs a package index."""
        self.step("paths")
        os.makedirs(programs := f"{self.output('paths', 'venv')}/bin")  # noqa: PTH103
        for name, words in (("python", [sys.executable]), ("provider-conformance", command)):
            (path := self.folder / programs / name).write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
            path.chmod(0o755)
        return self

    def start(self, name):
        (script := self.folder / "step.sh").write_text(STEPS[name]["run"])
        (outputs := self.folder / "step outputs").write_text("")
        env = {
            "RUNNER_TEMP": self.folder / "runner temp",
            "GITHUB_ACTION_PATH": ROOT,
            "GITHUB_OUTPUT": outputs,
            "GITHUB_STEP_SUMMARY": self.summary,
        }
        for key, expression in STEPS[name].get("env", {}).items():
            env[key] = re.sub(r"\$\{\{ ([\w.-]+) \}\}", lambda found: self.values.get(found[1], ""), expression)
        shell = ["bash", "--noprofile", "--norc", "-eo", "pipefail", script]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(shell, cwd=self.folder, env=os.environ | env | self.env, text=True, **pipes)

    def step(self, name, process=None):
        process = process or self.start(name)
        self.log += process.communicate(timeout=300)[0]
        for line in (self.folder / "step outputs").read_text().splitlines():
            key, value = line.split("=", 1)
            self.values[f"steps.{name}.outputs.{key}"] = value
        assert name == "end" or process.returncode == 0, self.log
        return process.returncode

    def finish(self):
        """The Action's exit code."""
        self.step("publish")
        return self.step("end")

    def run(self):
        self.step("gate")
        return self.finish()
