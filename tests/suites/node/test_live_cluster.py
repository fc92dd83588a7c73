"""The Nodes of a live cluster come and go, and are not all of one kind. Each list is what the next poll sees."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from conformance.core.errors import SetupError
from conformance.core.findings import Blocked, Breach, Needs
from conformance.core.trace import Trace
from conformance.core.waiting import Deadline
from conformance.suites.node import model
from conformance.suites.node.checks import test_labels, test_registration, test_status
from conformance.suites.node.intent import Intent
from conformance.suites.node.model import UNINITIALIZED
from conformance.suites.node.nodes import Nodes
from conformance.suites.node.target import NodeTable
from fakecloud.cluster.api import ApiError
from fakecloud.kubelet.node import CLOUD_LABELS

READY, LEASE = test_status.test_the_node_is_ready, test_status.test_the_node_holds_a_lease
CLOUD, PROVIDER_ID = test_labels.test_cloud_labels_are_set, test_registration.test_the_provider_id_is_right
NOW = datetime(2026, 1, 1, tzinfo=UTC)


@pytest.fixture(autouse=True)
def _still_clock(monkeypatch):
    """Parameters are made when tests are collected. By a running clock, a young Node would be old before its test."""
    monkeypatch.setattr(model, "datetime", SimpleNamespace(now=lambda _: NOW, fromisoformat=datetime.fromisoformat))


def ago(minutes):
    return (NOW - timedelta(minutes=minutes)).isoformat().replace("+00:00", "Z")


def node(name, ready="True", minutes=60, taint=None, labels=(), provider_id=""):
    metadata = {"name": name, "uid": name, "creationTimestamp": ago(minutes), "labels": dict.fromkeys(labels, "x")}
    spec = {"providerID": provider_id, "taints": [{"key": taint, "effect": "NoSchedule"}] if taint else []}
    return {"metadata": metadata, "spec": spec, "status": {"conditions": [{"type": "Ready", "status": ready}]}}


def judge(check, *polls, lease=None):
    """Returns the notices. With no time to wait, each wait is two polls. The last list stays."""
    left, deadline = list(polls), Deadline("converge", 0)
    api = SimpleNamespace(request=lambda *_: {"items": left.pop(0) if left[1:] else left[0]}, get=lease)
    world = SimpleNamespace(
        testbed=SimpleNamespace(cluster=SimpleNamespace(api=api)),
        deadlines=SimpleNamespace(ready=deadline, converge=deadline),
        table=NodeTable(),
        intent=Intent(),
        check=SimpleNamespace(trace=Trace()),
        notices=[],
    )
    check(world, Nodes(world))
    return [each.detail for each in world.notices]


def test_nodes_need_not_all_be_right_at_the_same_moment():
    first, then = [node("a"), node("b", "Unknown")], [node("a", "Unknown"), node("b"), node("late", "Unknown")]

    assert judge(READY, first, then) == []
    with pytest.raises(Breach, match=r"^1 Node not Ready"):
        judge(READY, then[:2], then)


def test_nodes_that_all_leave_unjudged_are_no_pass():
    with pytest.raises(Blocked):
        judge(READY, [node("a", "Unknown")], [node("b")])


@pytest.mark.parametrize(
    "other",
    [
        node("b", "False", minutes=3),
        node("b", minutes=3, taint=UNINITIALIZED),
        node("b", "Unknown", taint="ToBeDeletedByClusterAutoscaler"),
        node("b", "Unknown", taint="node.cloudprovider.kubernetes.io/shutdown"),
    ],
    ids=["booting", "awaiting-the-ccm", "scaled-down", "deallocated"],
)
def test_a_node_in_transit_is_named_and_not_judged(other):
    assert judge(READY, [node("a"), other]) == ["b"]


@pytest.mark.parametrize(
    "nodes",
    [[node("a"), node("b", "False")], [node("a"), node("b", "Unknown", minutes=3)], [node("b", "False", minutes=3)]],
    ids=["stuck", "fell-silent", "the-only-one"],
)
def test_any_other_node_must_be_ready(nodes):
    with pytest.raises(Breach, match=r"^1 Node not Ready"):
        judge(READY, nodes)


def test_a_provider_id_may_be_shared_only_for_a_moment():
    twins = [node(name, provider_id="cloud://1") for name in ("old", "new")]

    judge(PROVIDER_ID, twins, twins, twins, twins[1:])
    with pytest.raises(Breach, match=r"^2 Nodes with another Node's provider ID"):
        judge(PROVIDER_ID, twins)


def test_cloud_labels_are_asked_only_of_a_provider_that_sets_any():
    labelled, on_premises = node("a", labels=CLOUD_LABELS, provider_id="cloud://a"), node("b", provider_id="kind://b")

    judge(CLOUD, [labelled, on_premises])
    with pytest.raises(Needs):
        judge(CLOUD, [on_premises])
    with pytest.raises(Breach, match=r"^1 Node without a cloud label"):
        judge(CLOUD, [labelled, node("c", provider_id="cloud://c")])


def test_a_lease_must_be_current_or_be_seen_to_move():
    def renewed(*minutes):
        times, spec = iter([ago(each) for each in minutes] * 2), {"holderIdentity": "a", "leaseDurationSeconds": 40}
        return lambda _: {"metadata": {"ownerReferences": [{"uid": "a"}]}, "spec": spec | {"renewTime": next(times)}}

    judge(LEASE, [node("a")], lease=renewed(0))
    judge(LEASE, [node("a")], lease=renewed(10, 9))  # Its clock is behind ours.
    with pytest.raises(Breach, match="a Lease that was last renewed"):
        judge(LEASE, [node("a")], lease=renewed(10))


def test_a_user_who_may_not_read_leases_is_told_what_to_do():
    def forbidden(_):
        raise ApiError(403, "forbidden")

    with pytest.raises(SetupError) as raised:
        judge(LEASE, [node("a")], lease=forbidden)

    assert "kube-node-lease" in raised.value.problem.hint
