"""A run that needs no outside network gets none, and its report says whether it did."""

import subprocess
import sys

import pytest

from tests.support.command import COMMAND, run, write_target
from tests.support.in_process import call_pytest
from tests.support.probing import PROBER, had_only_loopback, had_the_hosts_network, listening

RULE = "extender.http"
EXTENDER = [*PROBER, "extender", "conformance.suites.extender.reference", "--port={port}"]
PLUGIN = "-pconformance.runner.isolation_plugin"
CHECKS = ["--pyargs", "conformance.suites.extender", "--target=conformance.toml", f"--conformance-rules={RULE}"]


@pytest.fixture(autouse=True)
def port(tmp_path):
    with listening(tmp_path) as port:
        yield port


@pytest.fixture
def refusing():
    """The command, in a user namespace that may have no network namespace."""
    forbid = 'echo 0 > /proc/sys/user/max_net_namespaces; exec "$@"'
    prefix = ["unshare", "--user", "--map-root-user", "sh", "-ec", forbid, "sh"]
    if sys.platform != "linux" or subprocess.run([*prefix, "true"], check=False).returncode:
        pytest.skip("user namespaces are not allowed here")
    return [*prefix, *COMMAND]


def target(folder, network=None, **keys):
    keys = {"command": EXTENDER, "build": [*PROBER, "build"]} | keys
    write_target(folder, suite="extender", extender=keys, network=network or {})


def network_of(done):
    return done.report["suites"]["extender"]["network"]


def test_the_build_has_the_hosts_network_and_the_workers_have_only_loopback(tmp_path, network_namespaces):
    target(tmp_path, env={"METRICS_ADDR": ":8080", "KERNEL": "6.19.14.3"})

    done = run(tmp_path, "run", RULE, "-n", 2)

    assert (done.code, network_of(done)) == (0, {"isolated": True, "reason": ""}), done.output
    assert done.report["options"]["workers"] == 2
    assert had_the_hosts_network(tmp_path, "build")
    assert had_only_loopback(tmp_path, "extender")
    assert "network isolated, with only loopback" in done.words
    assert "Network: isolated, with only loopback." in (done.out / "summary.md").read_text()


MEETS_ITS_TWIN = """
import glob, os, runpy, socket, sys, time
metrics = socket.create_server(("127.0.0.1", 8080))
open(sys.argv[1] + "/%d.up" % os.getpid(), "w").close()
while len(glob.glob(sys.argv[1] + "/*.up")) < 2:
    time.sleep(0.05)
del sys.argv[1]
runpy.run_module("conformance.suites.extender.reference", run_name="__main__")
"""


@pytest.mark.parametrize(
    "user", [[], ["unshare", "--map-user=1000", "--map-group=1000"]], ids=["as-we-are", "ordinary"]
)
def test_a_run_chooses_workers_whose_copies_can_share_a_fixed_port(tmp_path, user, network_namespaces):
    command = ["{python}", "-c", MEETS_ITS_TWIN, str(tmp_path), "--port={port}"]
    write_target(tmp_path, suite="extender", extender={"command": command})

    done = run(tmp_path, "run", "--skip", "extender.scheduler", command=[*user, *COMMAND])

    assert (done.code, network_of(done)["isolated"]) == (0, True), done.output
    assert len(list(tmp_path.glob("*.up"))) >= 2


@pytest.mark.parametrize("command", [["run", RULE], ["doctor"]], ids=["run", "doctor"])
def test_a_fake_on_the_hosts_loopback_is_an_error_with_a_next_step(tmp_path, port, command, network_namespaces):
    connect = "import os, urllib.request; urllib.request.urlopen(os.environ['ENDPOINT'], timeout=5)"
    target(tmp_path, command=["{python}", "-c", connect, "{port}"], env={"ENDPOINT": f"http://127.0.0.1:{port}"})

    done = run(tmp_path, *command)

    assert done.code == 2
    assert "network isolated, with only loopback" in done.words
    assert "set isolate = false under [network]" in done.words


def test_a_start_that_fails_for_another_reason_is_not_blamed_on_the_isolation(tmp_path, network_namespaces):
    target(tmp_path, command=[*PROBER, "{port}"])

    done = run(tmp_path, "run", RULE)

    assert (done.code, "isolate = false" in done.published()) == (2, False)
    assert had_only_loopback(tmp_path, "[0-9]*")


def test_a_target_that_refuses_the_isolation_reaches_the_host(tmp_path):
    target(tmp_path, {"isolate": False})

    done = run(tmp_path, "run", RULE)

    assert (done.code, network_of(done)["isolated"]) == (0, False), done.output
    assert had_the_hosts_network(tmp_path, "extender")
    assert "network not isolated: network.isolate is false" in done.words


def test_where_namespaces_are_refused_the_run_goes_on_and_says_so(tmp_path, refusing):
    target(tmp_path)

    done = run(tmp_path, "run", RULE, command=refusing)

    assert (done.code, done.stderr, done.report["notices"]) == (0, "", []), done.output
    assert network_of(done)["reason"].startswith("this machine refuses a network namespace (unshare: ")
    assert had_the_hosts_network(tmp_path, "extender")


def test_plain_pytest_keeps_its_network_and_says_so(tmp_path):
    target(tmp_path)

    done = call_pytest(tmp_path, PLUGIN, *CHECKS)

    assert (done.code, network_of(done)["isolated"]) == (0, False), done.output
    assert "plain pytest" in network_of(done)["reason"]
    assert had_the_hosts_network(tmp_path, "extender")


def test_a_demand_that_cannot_be_met_stops_the_run_before_the_build(tmp_path, refusing):
    target(tmp_path, {"isolate": True})

    ends = [run(tmp_path, "run", command=refusing), call_pytest(tmp_path, PLUGIN, *CHECKS)]

    assert [each.code for each in ends] == [2, 2]
    assert "network.isolate is true, but this machine refuses a network namespace" in ends[0].words
    assert "network.isolate is true, but plain pytest" in ends[1].words
    assert not list(tmp_path.glob("seen-*"))
