"""Which targets keep the host's network, and what an isolated run says when something goes wrong."""

import base64
import os

import pytest
import tomli_w

from conformance.core.errors import Problem, SetupError
from conformance.core.outcome import CaseResult, Observation, Outcome, Reason, Subject
from conformance.runner import handover, isolation
from conformance.runner.demo import demo_target
from conformance.runner.plan import read_target
from fakecloud import loopback
from tests.support import ROOT, reference_target

ANYWHERE = 'cloud.tier is "none"'
OWN_FAKE = {"command": ["fake", "--listen=127.0.0.1:{port:api}"], "api": "http://127.0.0.1:{port:api}"}
THROUGH_GATEWAY = {"env": {"URL": "{cloud_url}"}}
EXISTING = {"backend": "existing", "kubeconfig": "config", "context": "mine"}


@pytest.fixture(autouse=True)
def entered(monkeypatch):
    """This process must stay where it is."""
    calls = []
    monkeypatch.setattr(loopback, "obstacle", lambda: "")
    monkeypatch.setattr(loopback, "enter", lambda: calls.append(True))
    return calls


@pytest.fixture
def load(tmp_path):
    def load(tables):
        (tmp_path / "conformance.toml").write_text(tomli_w.dumps(tables))
        return read_target(tmp_path / "conformance.toml")

    return load


@pytest.fixture
def why_not(load, entered):
    def why_not(suite="karpenter", **tables):
        entered.clear()
        why = isolation.isolate(load(reference_target(suite=suite, **tables)), [suite])
        assert bool(why) != bool(entered)
        return why

    return why_not


def test_the_demo_is_isolated(load):
    target = load(demo_target())

    assert isolation.isolate(target, target.suites) == ""


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*/*.toml")), ids=lambda path: path.parent.name)
def test_each_example_is_isolated(path):
    target = read_target(path)

    assert isolation.isolate(target, target.suites) == ""


@pytest.mark.parametrize(
    ("suite", "tables", "reason"),
    [
        ("dra", {"cluster": {"backend": "kind"}}, 'cluster.backend is "kind"'),
        ("volumes", {"cluster": EXISTING}, 'cluster.backend is "existing"'),
        ("dra", {"dra": {"command": None, "image": "driver:1"}}, "dra.image runs in a container"),
        ("dra", {"dra": {"command": None, "socket": "dra.sock"}}, "already running"),
        ("extender", {"extender": {"command": None, "url": "http://localhost"}}, "already running"),
        ("dra", {"cloud": {"allow_hosts": "api.example.com"}}, "cloud.allow_hosts"),
        ("ccm", {"cloud": {"tier": "none", "api": "http://127.0.0.1:8900"}, "ccm": THROUGH_GATEWAY}, "cloud.api"),
    ],
)
def test_a_need_keeps_the_network_and_refuses_a_demand(why_not, suite, tables, reason):
    assert reason in why_not(suite, **tables)
    with pytest.raises(SetupError, match=f"network.isolate is true, but .*{reason}"):
        why_not(suite, network={"isolate": True}, **tables)


@pytest.mark.parametrize(
    "keys",
    [
        *({"env": {"A": each}} for each in ("http://127.0.0.1:8900", "localhost:5432", "[::1]:80", "http://localhost")),
        *({"env": {"A": each}} for each in ("https://api.example.com", "db:5432", ":8900", "10.1.2.3")),
        *({"env": {"A": each}} for each in ("{env:A}", "~/.mycloud", "{package:example.com/a}")),
        *({"env": {each: "thing"}} for each in ("DB_HOST", "MYCLOUD_ENDPOINT", "no_proxy", "KUBECONFIG")),
        {"env": {"FAKE_PORT": "8900"}},
        {"command": ["provider", "--api-server", "mine.internal"]},
        {"command": ["provider", "--kubeconfig=config"]},
        {"command": ["provider", "--port", "8900"]},
        {"command": ["sudo", "provider"]},
        {"command": ["sh", "-c", "exec /usr/bin/docker run --network=host provider"]},
    ],
    ids=str,
)
def test_a_doubt_keeps_the_network_unless_the_target_overrides_it(why_not, keys):
    [(key, value)] = keys.items()

    why = why_not(karpenter=keys)

    assert why.startswith(f"karpenter.{key}")
    assert key == "command" or not any(each in why for each in value.values()), "a value may be a secret"
    assert why_not(karpenter=keys, network={"isolate": True}) == ""


@pytest.mark.parametrize(
    "word",
    [
        *("--listen=127.0.0.1:{port}", "--url=http://localhost:{port:api}/v1", "--url={cloud_url}", "--host=127.0.0.1"),
        *("--kubeconfig={kubeconfig}", "--secure-port=0", "--metrics-bind-address=0", "--cluster-cidr=10.244.0.0/16"),
        *("--endpoint=unix:///csi/csi.sock", "--id=aws:///zone/i-1", "--image=pause:3.10", "--report=10"),
    ],
)
def test_what_stays_in_the_world_raises_no_doubt(why_not, word):
    assert why_not(karpenter={"command": ["provider", word]}) == ""


def test_with_no_tier_only_a_cloud_that_we_start_is_known(why_not):
    assert why_not(cloud={"tier": "none"}).startswith(ANYWHERE)
    assert why_not(cloud={"tier": "none", **OWN_FAKE}, karpenter=THROUGH_GATEWAY) == ""
    assert why_not("dra", cloud={"tier": "none"}) == ""
    assert why_not(cloud={"tier": "bridge", "command": "fake --upstream=localhost:4566"}).startswith("cloud.command")


@pytest.mark.parametrize(
    ("keys", "text"),
    [
        ({"command": ["ccm", "--cloud-config=given/file"]}, "[Global]\nURL = http://localhost:4566"),
        ({"command": ["sh", "-c", "exec ccm --config 'given/file'"]}, "api: 127.0.0.1:4566"),
        ({"env": {"CONFIG": "given/file"}}, '{"api": "http://[::1]:4566"}'),
        ({"manifests": "given"}, f"data:\n  url: {base64.b64encode(b'http://127.0.0.1:4566').decode()}"),
    ],
)
def test_a_file_that_the_target_names_is_searched_for_a_port_on_loopback(why_not, tmp_path, keys, text):
    (tmp_path / "given").mkdir()
    (tmp_path / "given" / "file").write_text("# See https://example.com/docs\n")
    assert why_not("ccm", ccm=keys) == ""

    (tmp_path / "given" / "file").write_text(text)

    assert "names a file that has a fixed port on loopback" in why_not("ccm", ccm=keys)


def test_a_word_that_names_a_pipe_or_no_possible_file_is_passed_over(why_not, tmp_path):
    os.mkfifo(tmp_path / "pipe")

    assert why_not(karpenter={"command": ["provider", "pipe", "x" * 5000, "~nobody-of-that-name/x", "/"]}) == ""


@pytest.mark.parametrize(("module", "doubted"), [("vishvananda/netlink", True), ("spf13/pflag", False)])
def test_a_driver_that_is_built_with_netlink_keeps_the_hosts_interfaces(why_not, tmp_path, module, doubted):
    (tmp_path / "driver").write_bytes(b"\x7fELF\xff Go buildinf:\x08\x02dep\tgithub.com/%s\tv1.3.0\n" % module.encode())
    (tmp_path / "driver").chmod(0o755)

    assert ("netlink" in why_not("dra", dra={"command": "./driver"})) == doubted


def test_only_the_suites_that_run_count(load):
    target = load(demo_target() | {"extender": {"url": "http://localhost", "verbs": {"filter": "filter"}}})

    assert isolation.isolate(target, ["dra"]) == ""


def test_the_target_can_refuse(why_not):
    assert why_not(network={"isolate": False}) == "network.isolate is false"


def told(target, out, result, problems=(), **settings):
    report = pytest.TestReport("", ("", 0, ""), {}, "passed", None, "teardown")
    handover.attach(report, Observation(result, Subject(), problems))
    isolation.Isolation(target, out, **settings).pytest_runtest_logreport(report)
    seen = handover.attached(report)
    return any("isolate = false" in each.hint for each in (*seen.problems, *seen.notices))


@pytest.mark.parametrize(
    ("result", "output", "named"),
    [
        (CaseResult("", Outcome.FAILED, log="log"), "dial tcp 127.0.0.1:8900: connect: connection refused", True),
        (CaseResult("", Outcome.FAILED, got="connect: network is unreachable"), "", True),
        (CaseResult("", Outcome.NOT_RUN, Reason.BLOCKED), "", True),
        (CaseResult("", Outcome.ERROR), "", True),
        (CaseResult("", Outcome.ERROR, log="log"), "all is well", False),
        (CaseResult("", Outcome.FAILED, log="log"), "all is well", False),
        (CaseResult("", Outcome.PASSED, log="log"), "connection refused", False),
    ],
)
def test_the_key_is_named_where_isolation_may_be_the_cause(load, tmp_path, result, output, named):
    (tmp_path / "log").write_text(output)
    given = (load(reference_target()), tmp_path, result, (Problem("it exited"),) * (result.outcome is Outcome.ERROR))

    assert told(*given) == named
    assert not told(*given, hindrance="it is not isolated")
    assert not told(*given, advise=False)
