"""What `cloud` refuses before it starts anything."""

import pytest

from conformance.cli.cloud import cloud
from conformance.core.errors import SetupError
from tests.support.in_process import call


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--only", "aws", "--apply", "mine"], "--apply needs the cluster"),
        (["--only", "aws", "--kubernetes", "1.33"], "--kubernetes needs the cluster"),
        (["--only", "cloud", "--apply", "mine"], "which --only cloud leaves out"),
        (["--only", "cloud", "--nodes"], "--nodes needs the cluster"),
        (["--only", "cluster", "--nodes"], "--nodes needs the cloud"),
        (["--only", "aws", "--tier", "mine.py"], "Use --only cloud"),
        (["--tier", "awz"], "there is no built-in cloud 'awz'"),
        (["--tier", "absent.py"], "there is no file"),
        (["--kubernetes", "latest"], "'latest' is not a Kubernetes version"),
        (["--kubernetes", "v1.3"], "1.3 was asked for, but"),
        (["--apply", "absent.yaml"], "cannot read absent.yaml"),
        (["--apply", "mine"], "other than mappings"),
        (["--env-file", "mine"], "mine is not ours"),
        (["--env-file", "."], "is not ours"),
        (["--env-file", "absent/env"], "cannot write absent/env"),
        (["--json", "--", "true"], "--json has nowhere to go"),
        (["--", "go test ./..."], "as separate words"),
        (["--", "./mine"], "that it is executable"),
    ],
)
def test_bad_usage_is_named_and_nothing_is_lost(tmp_path, monkeypatch, arguments, words):
    monkeypatch.setenv("KUBEBUILDER_ASSETS", str(tmp_path))
    for name in ("etcd", "kube-apiserver"):
        (tmp_path / name).write_text("#!/bin/sh\necho v1.34.3\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "mine").write_text("TOKEN=precious\n")

    done = call(tmp_path, "cloud", *arguments)

    assert done.code == 2
    assert words in " ".join(done.stderr.split())
    assert "a bug in" not in done.stderr
    assert (tmp_path / "mine").read_text() == "TOKEN=precious\n"


def test_a_closed_stdout_is_named(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("sys.stdout", None)
        with pytest.raises(SetupError, match="stdout is closed"):
            cloud()
