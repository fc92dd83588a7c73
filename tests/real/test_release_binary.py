"""The lifecycle rules get kwok's release as a binary or an image, and `doctor` tries it."""

import shutil
import tomllib

import pytest
import tomlkit

from conformance.program.build import go as run_go
from conformance.program.buildinfo import build_of
from tests.support.command import COMMAND, ROOT, run

pytestmark = [pytest.mark.real, pytest.mark.xdist_group("karpenter-kwok")]

EXAMPLE = ROOT / "examples/karpenter-kwok"
POD_RUNS = "karpenter.lifecycle.pod-runs/plain"


@pytest.fixture(scope="module")
def kwok(tmp_path_factory, go, binaries):
    binary = tmp_path_factory.mktemp("kwok") / "kwok"
    run_go(EXAMPLE, "build", "-o", str(binary), "sigs.k8s.io/karpenter/kwok")
    return binary


def write(folder, **keys):
    for name in ("go.mod", "go.sum", "cloud.py", "node-class.yaml"):
        shutil.copy(EXAMPLE / name, folder)
    target = tomllib.loads((EXAMPLE / "conformance.toml").read_text())
    del target["gate"], target["karpenter"]["main"]
    (folder / "conformance.toml").write_text(tomlkit.dumps(target | {"karpenter": target["karpenter"] | keys}))


def test_the_build_is_read_as_go_reads_it(kwok):
    told = [line.split() for line in run_go(EXAMPLE, "version", "-m", str(kwok)).splitlines()]

    build = build_of(kwok)

    assert build.go == told[0][-1]
    assert [[each.path, each.version] for each in [build.main, *build.deps]] == [
        words[1:3] for words in told if words[0] in ("mod", "dep")
    ]


def test_an_image_is_run_with_the_isolation_that_a_binary_gets(kwok, engine, tmp_path):
    with engine.image(kwok) as image:
        write(tmp_path, image=image)

        done = run(tmp_path, "run", POD_RUNS, command=[*engine.enter, *COMMAND])

        assert engine.containers(image) == []
    assert (done.code, done.results[POD_RUNS.partition("/")[0]]["cases"][0]["outcome"]) == (0, "passed"), done.output
    subject = done.report["suites"]["karpenter"]
    assert (subject["contract"], subject["network"]["isolated"]) == ("karpenter v1.15.2", True)


def test_doctor_runs_a_pod_and_says_what_main_would_unlock(kwok, tmp_path):
    write(tmp_path, binary=[str(kwok)])

    done = run(tmp_path, "doctor")

    assert done.code == 0, done.output
    assert "it got a NodeClaim and a machine, and runs on the Node kwok-" in done.words
    assert "karpenter.main" in done.words
