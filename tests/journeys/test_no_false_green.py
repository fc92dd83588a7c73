"""Whatever goes wrong, with the provider or with us, the run ends in time and is not green."""

import os
import signal

import pytest

from tests.report.samples import make, store
from tests.support.command import (
    all_gone,
    assert_interrupted,
    descendants,
    finish,
    start,
    variant,
    wait_for,
    write_target,
)
from tests.support.in_process import call

SIMPLEST = "karpenter.instance-types.non-empty"
CREATES = "karpenter.create.provider-id"
LATER = "karpenter.offerings.price-sane"
LAST_WORDS = "echo first words; echo 'no credentials found' >&2; "
NO_STARTS = {
    "exits": (LAST_WORDS + "exit 3", "exited with code 3"),
    "exits-happily": (LAST_WORDS + "exit 0", "exited with code 0"),
    "never-opens-its-socket": (LAST_WORDS + "exec sleep 600", "within 1s (timeouts.start)"),
    "opens-it-and-hangs": (
        LAST_WORDS + 'exec {python} -c "import os, socket, time; s = socket.socket(socket.AF_UNIX); '
        "s.bind(os.environ['CONFORMANCE_SOCKET']); s.listen(); time.sleep(600)\"",
        "within 1s (timeouts.start)",
    ),
}


@pytest.mark.parametrize(("way", "workers"), [*((way, 1) for way in NO_STARTS), ("exits", 2)])
def test_a_provider_that_does_not_start_is_an_error_told_once(tmp_path, way, workers):
    script, cause = NO_STARTS[way]
    write_target(tmp_path, karpenter={"command": ["sh", "-c", script]}, timeouts={"start": "1s"})

    done = call(tmp_path, "run", "-n", workers, timeout=45)  # One deadline a rule would take longer than this.

    assert done.code == 2
    assert done.output.count("no credentials found") == 1
    assert cause in done.words
    assert done.report["verdicts"] == {"karpenter": "partial"}
    others = {rule: each["outcome"] for rule, each in done.results.items() if each["outcome"] != "error"}
    whole = [rule for rule in done.results if rule.startswith("karpenter.lifecycle.")]
    assert others == dict.fromkeys(["karpenter.api.permitted", *whole], "not-applicable")


@pytest.mark.parametrize(
    ("tables", "workers", "said"),
    [
        ({"karpenter": {"command": ["./no-such-provider"]}}, 1, "cannot find the program"),
        ({"karpenter": {"build": ["sh", "-c", "echo undefined: foo; exit 1"]}}, 2, "undefined: foo"),
        ({"karpenter": {"node_class": "nowhere.yaml"}}, 2, "Check karpenter.node_class"),
        ({"cluster": {"binaries": "."}}, 2, "has no executable etcd"),
    ],
    ids=["no-program", "build-fails", "no-manifest", "no-binaries"],
)
def test_a_run_that_cannot_begin_replaces_the_last_report(tmp_path, tables, workers, said):
    write_target(tmp_path, **tables)
    store(tmp_path / "conformance-out" / "report.json", make("MUST passed"))

    done = call(tmp_path, "run", "-n", workers)

    assert (done.code, done.report["verdicts"]) == (2, {"karpenter": "partial"})
    assert said in done.words
    assert "Traceback" not in done.output


@pytest.mark.parametrize(
    ("provider", "said"),
    [
        ("PanicsInCreate", "Create panicked: IndexError('index out of range"),
        ("CrashesInCreate", "exited with code 2 during Create | fatal error: concurrent map writes"),
        ("HangsInCreate", "Create did not return within 3s (timeouts.call) | waiting for a lock"),
    ],
)
def test_a_crash_fails_that_rule_and_the_provider_is_restarted(tmp_path, provider, said):
    write_target(tmp_path, karpenter={"command": variant(provider)}, timeouts={"call": "3s"})

    done = call(tmp_path, "run", CREATES, LATER, "--shuffle", "--seed", 1)

    assert done.stdout.index(CREATES) < done.stdout.index(LATER), "choose a seed that puts the crash first"
    assert (done.code, done.outcome(CREATES), done.outcome(LATER)) == (1, "failed", "passed")
    assert said in done.words


@pytest.mark.parametrize("stop", ["ctrl-c", pytest.param("sigterm", marks=pytest.mark.thorough)])
def test_an_interrupted_run_leaves_a_report(tmp_path, marks, stop):
    """test_safety.py sends each signal to a run with no workers."""
    write_target(tmp_path, karpenter={"command": variant("HangsInCreate"), "env": {"MARKS": str(marks)}})
    process = start(tmp_path, "run", SIMPLEST, CREATES, "karpenter.get", "-n", 2)
    wait_for(lambda: list(marks.iterdir()))
    started = descendants(process.pid)

    if stop == "ctrl-c":
        os.killpg(process.pid, signal.SIGINT)
    else:
        process.terminate()
    done = finish(process, tmp_path, timeout=45)

    assert_interrupted(done, CREATES, started)


def test_a_killed_worker_leaves_a_report(tmp_path, marks):
    write_target(tmp_path, karpenter={"command": variant("FailsWhenTold"), "env": {"MARKS": str(marks)}})
    process = start(tmp_path, "run", SIMPLEST, CREATES, "-n", 2)
    provider = int(wait_for(lambda: list(marks.glob("waiting-*")))[0].name.partition("-")[2])
    started = descendants(process.pid)
    [worker] = [pid for pid, args in started.items() if provider in descendants(pid) and "_supervisor" not in args]

    os.kill(worker, signal.SIGKILL)
    done = finish(process, tmp_path, timeout=60)

    assert (done.code, done.report["verdicts"]) == (2, {"karpenter": "partial"})
    assert (done.outcome(CREATES), done.results[CREATES]["reason"]) == ("not-run", "interrupted")
    assert "died" in done.words
    assert wait_for(lambda: all_gone(started), 10)


@pytest.mark.parametrize(
    "part", [pytest.param("kube-apiserver", marks=pytest.mark.thorough), "etcd", "fakecloud.clouds.aws.start"]
)
def test_the_death_of_our_own_part_is_never_the_providers_fault(tmp_path, marks, part):
    write_target(tmp_path, karpenter={"command": variant("FailsWhenTold"), "env": {"MARKS": str(marks)}})
    process = start(tmp_path, "run", CREATES, "karpenter.get.round-trip")
    wait_for(lambda: list(marks.glob("waiting-*")))
    parts = [pid for pid, args in descendants(process.pid).items() if f"{part} " in args]

    os.kill(parts[-1], signal.SIGKILL)
    wait_for(lambda: all_gone(parts))
    (marks / "go").touch()
    done = finish(process, tmp_path, timeout=120)

    assert done.code == 2
    assert [done.outcome(CREATES), done.outcome("karpenter.get.round-trip")] == ["error", "error"]
    assert done.words.count("was killed by signal 9") == 1


def test_ctrl_c_during_the_build_stops_it(tmp_path):
    write_target(tmp_path, karpenter={"build": ["sh", "-c", "touch building; sleep 600"]})
    process = start(tmp_path, "run")
    wait_for((tmp_path / "building").exists)
    started = descendants(process.pid)

    os.killpg(process.pid, signal.SIGINT)
    done = finish(process, tmp_path, timeout=30)

    assert (done.code, done.results[SIMPLEST]["reason"]) == (2, "interrupted")
    assert "the run was interrupted" in done.words
    assert "Traceback" not in done.output
    assert all_gone(started)
