"""Which worker gets which case, and how many workers there are. No worker is started here."""

import heapq

import pytest
import tomlkit

from conformance.report.model import Options
from conformance.runner import crew
from conformance.runner.demo import demo_target
from conformance.runner.plan import Plan, Request, world_of
from conformance.runner.schedule import Schedule
from fakecloud.host import capacity

GIGABYTE = 1 << 30


@pytest.fixture
def plan_of(tmp_path):
    def plan(*patterns, change=lambda _: None, **options):
        change(tables := demo_target(patterns=patterns))
        (target := tmp_path / "conformance.toml").write_text(tomlkit.dumps(tables))
        return Plan.of(Request(target, tmp_path / "out", Options(patterns=patterns, **options)))

    return plan


def play(plan, workers):
    """Returns each worker's cases. As in xdist, a worker holds its next case while it runs one."""
    schedule = Schedule(plan)
    given = [schedule.next_for(worker) for worker in range(workers)]
    clock = [(0, worker, 0) for worker in range(workers) if given[worker]]
    while clock:
        now, worker, place = heapq.heappop(clock)
        if place == len(given[worker]) - 1:
            if not (more := schedule.next_for(worker)):
                schedule.leave(worker)
                continue
            given[worker] = given[worker] + more
        rule = plan.rules[plan.cases[given[worker][place]].rule]
        heapq.heappush(clock, (now + (100 if rule.slow else 30 if rule.explores else 1), worker, place + 1))
    return [[plan.cases[each] for each in ids] for ids in given]


def with_a_binary(tables):
    tables["karpenter"]["binary"] = "bin/controller"
    tables["karpenter"].pop("without", None)


@pytest.mark.parametrize("workers", [1, 2, 3, 8, 40])
@pytest.mark.parametrize("patterns", [(), ("ccm",), ("dra.slice.republish",), ("ccm.node-deletion",)])
def test_every_case_goes_to_one_worker(plan_of, patterns, workers):
    plan = plan_of(*patterns, workers=workers)

    assert sorted(case.id for cases in play(plan, workers) for case in cases) == sorted(plan.cases)


def test_each_slow_rule_starts_first_and_holds_up_no_other_long_case(plan_of):
    plan = plan_of("karpenter", workers=6)
    slow = {case for case in plan.cases.values() if plan.rules[case.rule].slow and world_of(plan.target, case)}

    given = play(plan, 6)

    assert "karpenter.offerings.recover" in {case.id for case in slow}
    assert slow <= {cases[0] for cases in given}
    assert not any(plan.rules[cases[1].rule].explores for cases in given)


def test_a_known_failure_starts_before_the_short_checks(plan_of):
    known = {"known_failures": {"ccm.routes.deleted": "it stays"}}

    given = play(plan_of("ccm.routes", change=lambda tables: tables.update(known), workers=2), 2)

    assert [cases[0].rule for cases in given] == ["ccm.routes.deleted"] * 2


def test_one_worker_gets_all_the_stories_that_are_played_side_by_side(plan_of):
    plan = plan_of("karpenter", change=with_a_binary, workers=6)

    together = [[case for case in cases if plan.rules[case.rule].together] for cases in play(plan, 6)]

    assert [len(each) > 10 for each in together if each] == [True]


def test_no_worker_comes_back_to_a_world_that_it_has_left(plan_of):
    plan = plan_of(workers=2)

    for cases in play(plan, 2):
        worlds = [world for case in cases if (world := world_of(plan.target, case))]
        starts = [world for world, last in zip(worlds, [None, *worlds], strict=False) if world != last]
        assert len(starts) == len(set(starts)) > 1


@pytest.fixture
def machine(monkeypatch):
    def have(cores=2, gigabytes=16, refusal=""):
        monkeypatch.setattr(capacity, "cores", lambda: cores)
        monkeypatch.setattr(capacity, "free_memory", lambda: gigabytes * GIGABYTE)
        monkeypatch.setattr("fakecloud.host.loopback.why_unavailable", lambda: refusal)

    have()
    return have


def test_a_whole_suite_gets_workers_for_the_cores_and_one_for_each_slow_rule(plan_of, machine):
    assert crew.default_workers(plan_of("karpenter", "!slow")) == 6
    machine(cores=1)
    assert crew.default_workers(plan_of("karpenter")) == 6
    machine(cores=64)
    assert crew.default_workers(plan_of("karpenter")) == 8


@pytest.mark.parametrize(
    "pattern", ["karpenter.meta.name", "karpenter.offerings.recover", "ccm.instances.running-exists"]
)
def test_one_rule_gets_one_worker(plan_of, machine, pattern):
    assert crew.default_workers(plan_of(pattern)) == 1


@pytest.mark.parametrize(("gigabytes", "workers"), [(0, 1), (3, 3)])
def test_little_memory_means_few_workers(plan_of, machine, gigabytes, workers):
    machine(gigabytes=gigabytes)

    assert crew.default_workers(plan_of("karpenter")) == workers


@pytest.mark.parametrize(
    "change",
    [
        lambda tables: tables.update(network={"isolate": False}),
        lambda tables: tables.update(cluster={"backend": "kind"}),
        lambda tables: tables["cloud"].update(allow_hosts=["api.example.com"]),
        lambda tables: tables["dra"].update(cdi_dirs=["{cdi_dir}/more", "/etc/cdi"]),
    ],
    ids=["shared-ports", "kind", "real-host", "fixed-folder"],
)
def test_copies_that_could_meet_get_one_worker(plan_of, machine, change):
    assert crew.default_workers(plan_of("dra")) > 1
    assert crew.default_workers(plan_of("dra", change=change)) == 1


def test_a_shuffled_run_and_a_machine_with_no_namespaces_get_one_worker(plan_of, machine):
    assert crew.default_workers(plan_of("dra", shuffle=True)) == 1
    machine(refusal="only Linux has network namespaces")
    assert crew.default_workers(plan_of("dra")) == 1


def test_a_containers_limits_count(tmp_path):
    files = {
        "proc/meminfo": "MemTotal: 99999999 kB\nMemAvailable:   8388608 kB\n",
        "proc/self/cgroup": "0::/jobs/one\n",
        "sys/fs/cgroup/jobs/one/cpu.max": "max 100000\n",
        "sys/fs/cgroup/jobs/one/memory.max": "max\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert capacity.free_memory(tmp_path) == 8 * GIGABYTE

    (tmp_path / "sys/fs/cgroup/jobs/cpu.max").write_text("50000 100000\n")
    (tmp_path / "sys/fs/cgroup/memory.max").write_text(f"{2 * GIGABYTE}\n")

    assert (capacity.cores(tmp_path), capacity.free_memory(tmp_path)) == (1, 2 * GIGABYTE)
