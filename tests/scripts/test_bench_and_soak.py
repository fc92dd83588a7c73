"""What the bench and the soak make of runs. No cluster is started here."""

import subprocess
import sys
from pathlib import Path

import pytest

from fakecloud.clouds.backend import cloud_names
from scripts import bench, bench_clouds, soak
from scripts.command import Run

GOOD = {"a.b": "passed", "a.c/x": "not-applicable"}


def problems(*runs):
    return list(soak.problems({str(n): Run(code, 1, Path(), found) for n, (code, found) in enumerate(runs, 1)}))


def test_the_soak_names_another_outcome_and_a_missing_case():
    assert problems((0, GOOD), (0, GOOD)) == []
    assert problems((0, GOOD), (0, {"a.b": "not-run (needs)"}), (0, GOOD)) == [
        "a.b: passed in run 1, 3; not-run (needs) in run 2",
        "a.c/x: not-applicable in run 1, 3; absent in run 2",
    ]


@pytest.mark.parametrize("broken", [(2, {"a.b": "error"}), (0, {})], ids=["error", "empty"])
def test_runs_that_break_alike_are_not_called_identical(broken):
    assert [each.partition(" exited")[0] for each in problems(broken, broken)] == ["run 1", "run 2"]


@pytest.mark.parametrize(("code", "outcomes"), [(1, GOOD), (0, {"a.b": "not-run (needs)"})], ids=["failed", "partial"])
def test_a_run_that_did_not_pass_in_full_gives_no_figure(tmp_path, code, outcomes):
    (output := tmp_path / "output.txt").write_text("what it said")

    assert bench.seconds_of(Run(0, 3, output, GOOD)) == 3
    with pytest.raises(SystemExit, match="what it said"):
        bench.seconds_of(Run(code, 3, output, outcomes))


@pytest.mark.parametrize("tier", [each for each in cloud_names() if each != "aws"])
def test_the_bench_lists_every_machine_of_a_cloud_or_gives_no_figure(tier, monkeypatch):
    """The fake AWS takes seconds to start, and these tests are quick."""
    with bench_clouds.stocked(tier, 60) as list_all:
        assert list_all() > 0
        monkeypatch.setitem(bench_clouds.LISTERS, tier, lambda _: iter("ab"))
        with pytest.raises(SystemExit, match="listed 2 of 60"):
            list_all()


def test_a_time_that_misses_its_goal_is_marked():
    assert bench.spell("a", 100, 2, 50) == "| a | 100 s | 50 F | 50 F, met |"
    assert bench.spell("a", 3.2, 2, 1.5) == "| a | 3.2 s | 1.6 F | 1.5 F, **missed** |"


def test_a_cloud_that_misses_an_aim_is_marked():
    assert bench_clouds.spell("a", 1, 2, [(0.01, 0.1)]) == "| `a` | 1.00 s | 2.00 s | 10 ms | 100 ms | 10.0 |"
    assert bench_clouds.spell("a", 3, 2, [(0.01, 0.13)]).count("**too ") == 2


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_memory_is_that_of_a_process_and_its_descendants_alone():
    holds = "kept = b'x' * 50_000_000; print(flush=True); input()"
    command = ["sh", "-c", '"$@"; true', "sh", sys.executable, "-c", holds]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as shell:
        shell.stdout.readline()
        size = bench.memory(shell.pid)
        shell.stdin.write(b"\n")

    assert 50e6 < size < 80e6
