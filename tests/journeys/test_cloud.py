"""The fake cloud and cluster alone, as a command. The samples are those of the docs."""

import json
import os
import pty
import re
import shlex
import signal
import sys
from pathlib import Path

import httpx2
import pytest

from fakecloud.environment import as_shell
from tests.support.command import COMMAND, ROOT, all_gone, descendants, finish, run, start, wait_for

PAGE = (ROOT / "docs" / "own-tests.md").read_text()
MANIFESTS = """
{apiVersion: example.test/v1, kind: Widget, metadata: {name: first, namespace: shop}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {team: a}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.test}
spec:
  group: example.test
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
"""
USER = """
import json, os, pathlib, subprocess, sys, boto3
from fakecloud.plain import PlainKube
session, kube = boto3.Session(), PlainKube(pathlib.Path(os.environ["KUBECONFIG"]))
print(json.dumps({
    "keys": list(session.get_credentials().get_frozen_credentials()[:3]),
    "profiles": session.available_profiles,
    "clusters": session.client("eks").list_clusters()["clusters"],
    "widget": kube.request("GET", "/apis/example.test/v1/namespaces/shop/widgets/first")[0],
    "team": kube.request("GET", "/api/v1/namespaces/default")[1]["metadata"]["labels"]["team"],
    "kept": os.environ["GOPRIVATE"],
}))
try:
    session.client("ec2").describe_fleets()
finally:
    stray = subprocess.Popen(["sleep", "600"], start_new_session=True)
    pathlib.Path("stray").write_text(str(stray.pid))
    os._exit(sys.stdout.flush() or 7)
"""


def samples(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture
def env(tmp_path):
    """With the command on PATH, and a scratch folder that can be watched."""
    (tmp_path / "tmp").mkdir()
    (tmp_path / "bin").mkdir()
    (program := tmp_path / "bin" / "provider-conformance").write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    program.chmod(0o755)
    return {"TMPDIR": str(tmp_path / "tmp"), "PATH": f"{program.parent}:{os.environ['PATH']}"}


@pytest.fixture
def begin(tmp_path, env):
    started = []

    def begin(*args):
        started.append(start(tmp_path, "cloud", *args, env=env))
        return started[-1]

    yield begin
    for each in started:
        each.kill()


def scratch(folder):
    return list(folder.glob("tmp/conformance-cloud-*"))


def test_a_command_meets_the_fakes_whatever_the_user_has_set_up(tmp_path, env, binaries):
    closed = "http://127.0.0.1:1"
    (tmp_path / ".aws").mkdir()
    (tmp_path / ".aws" / "config").write_text(f"[profile prod]\nendpoint_url = {closed}\n")
    (tmp_path / ".aws" / "credentials").write_text("[prod]\naws_access_key_id = a\naws_secret_access_key = b\n")
    (tmp_path / "my crds.yaml").write_text(MANIFESTS)
    env |= {"HOME": str(tmp_path), "KUBEBUILDER_ASSETS": str(binaries), "KUBECONFIG": "theirs", "GOPRIVATE": "x.test"}
    env |= {"AWS_PROFILE": "prod", "AWS_SESSION_TOKEN": "t", "AWS_ENDPOINT_URL_EKS": closed, "HTTP_PROXY": closed}
    env |= {"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "true", "HTTPS_PROXY": closed, "NO_PROXY": "", "no_proxy": ""}

    done = run(tmp_path, "cloud", "--apply", "~/my crds.yaml", "--", sys.executable, "-c", USER, env=env)

    assert done.code == 7, done.output
    assert json.loads(done.stdout) == {
        "keys": ["fakecloud", "fakecloud", None],
        "profiles": [],
        "clusters": ["conformance"],
        "widget": 200,
        "team": "a",
        "kept": "x.test",
    }
    assert re.search("does not get your .*AWS_PROFILE", done.stderr)
    assert "could not answer DescribeFleets" in done.stderr
    assert all_gone([int((tmp_path / "stray").read_text())])
    assert scratch(tmp_path) == []


def test_the_go_sample_passes(tmp_path, env, go):
    imports = "".join(f'import "{each}"\n' for each in ("bytes", "encoding/json", "io", "net/http", "os", "testing"))
    (tmp_path / "go.mod").write_text("module sample\n\ngo 1.21\n")
    (tmp_path / "cloud_test.go").write_text(f"package sample\n{imports}{samples('go')[0]}")
    line = samples("sh")[0].replace("--apply config/crd", "--only aws").replace("./...", "-vet=off -v .")

    done = run(tmp_path, "-c", line, command=["sh"], env=env)

    assert (done.code, "--- PASS: TestTerminate" in done.stdout) == (0, True), done.output


def test_the_shell_sample_passes(tmp_path, env):
    [sample] = [each for each in samples("sh") if "--env-file" in each]
    script = sample.replace("cloud --env-file", "cloud --only aws --env-file")

    done = run(tmp_path, "-ec", script, command=["sh"], env=env)

    assert done.code == 0, done.output
    assert json.loads(done.stdout.splitlines()[-1])["type"] == "t3.small"
    assert (scratch(tmp_path), list(tmp_path.glob("*cloud*"))) == ([], [])


def test_a_part_that_dies_is_named(tmp_path, begin):
    process = begin("--only", "aws", "--json")
    given = json.loads(process.stdout.read())
    server = json.loads(Path(given["KUBECONFIG"]).read_text())["clusters"][0]["cluster"]["server"]
    refused = httpx2.get(f"{server}/api", trust_env=False)
    parts = descendants(process.pid)
    [moto] = [pid for pid, args in parts.items() if "aws.start" in args and "_supervisor" not in args]

    os.kill(moto, signal.SIGKILL)
    done = finish(process, tmp_path)

    assert (refused.status_code, given["AWS_PROFILE"]) == (403, None)
    assert (done.code, "the fake cloud was killed by signal 9" in done.words) == (2, True), done.output
    assert all_gone(parts)


def test_nothing_outlives_a_sigkill(tmp_path, begin):
    (tmp_path / "env").write_text(as_shell({"KUBECONFIG": "of a run that lost power"}))
    process = begin("--env-file", "env", "--", "sh", "-c", "setsid sleep 600 & echo up; wait")
    assert process.stdout.readline() == "up\n"
    parts = descendants(process.pid)
    assert all(name in " ".join(parts.values()) for name in ("etcd", "kube-apiserver", "aws.start", "sleep 600"))
    assert str(scratch(tmp_path)[0]) in (tmp_path / "env").read_text()

    os.killpg(process.pid, signal.SIGKILL)

    wait_for(lambda: all_gone(parts))
    assert (scratch(tmp_path), (tmp_path / "env").exists()) == ([], False)


def test_the_command_has_the_terminal_and_is_told_of_each_signal_once(tmp_path, env):
    script = """
import os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
print("read", input().upper())
while True:
    print("got", number := signal.sigwait([signal.SIGINT, signal.SIGTERM]).name)
    if number == "SIGTERM":
        sys.exit(130)
"""
    ours, theirs = pty.openpty()
    attach = (
        f"import os, sys; os.login_tty(os.open({os.ttyname(theirs)!r}, os.O_RDWR)); os.execv(sys.argv[1], sys.argv[1:])"
    )
    arguments = ["cloud", "--only", "aws", "--", sys.executable, "-c", script]
    process = start(tmp_path, *arguments, env=env, command=[sys.executable, "-c", attach, *COMMAND])
    os.set_blocking(ours, False)
    screen = bytearray()

    def shows(text):
        screen.extend(terminal.read(4096) or b"")
        return text in screen

    with open(ours, "r+b", buffering=0) as terminal, open(theirs):  # noqa: PTH123
        try:
            terminal.write(b"typed\n")
            wait_for(lambda: shows(b"read TYPED"))
            terminal.write(b"\x03")
            wait_for(lambda: shows(b"got SIGINT"))
            process.terminate()
            wait_for(lambda: shows(b"got SIGTERM"))
            assert (process.wait(60), screen.count(b"got SIGINT")) == (130, 1)
        finally:
            process.kill()
