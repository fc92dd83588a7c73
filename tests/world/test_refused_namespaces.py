"""Wherever a namespace is refused, the user is told of the setting behind it. No real setting is read or changed."""

import os
from types import SimpleNamespace

import pytest

from conformance.core.errors import SetupError
from conformance.suites.dra.node import command, network, sysfs
from conformance.suites.node import kubelet
from conformance.world import in_cluster
from fakecloud.errors import FakeCloudError
from fakecloud.host import loopback, user_namespaces
from fakecloud.host.jail import Jail

APPARMOR = "kernel.apparmor_restrict_unprivileged_userns"
REFUSAL = "uid_map: Operation not permitted"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    def with_settings(settings, user=1001):
        for name, value in settings.items():
            (path := tmp_path.joinpath("sys", *name.split("."))).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{value}\n")
        monkeypatch.setattr(user_namespaces, "SETTINGS", tmp_path / "sys")
        monkeypatch.setattr(os, "geteuid", lambda: user)

    return with_settings


@pytest.fixture
def ubuntu(machine, monkeypatch):
    machine({APPARMOR: 1})
    monkeypatch.setattr(Jail, "why_unavailable", lambda _: REFUSAL)


def names_the_remedy(text):
    return "AppArmor restricts" in text and f"sudo sysctl -w {APPARMOR}=0" in text


def hint_of(action):
    with pytest.raises(SetupError) as raised:
        action()
    return raised.value.problem.hint


@pytest.mark.parametrize(
    ("settings", "user", "change"),
    [
        ({APPARMOR: 1, "kernel.unprivileged_userns_clone": 1}, 1001, f"{APPARMOR}=0"),
        ({"kernel.unprivileged_userns_clone": 0}, 1001, "kernel.unprivileged_userns_clone=1"),
        ({"user.max_user_namespaces": 0}, 0, "user.max_user_namespaces=15000"),
    ],
)
def test_the_setting_that_refuses_is_named(machine, settings, user, change):
    machine(settings, user)

    assert user_namespaces.hint("Or else.").splitlines()[1:] == [f"sudo sysctl -w {change}", "Or else."]


@pytest.mark.parametrize(("settings", "user"), [({}, 1001), ({APPARMOR: 0}, 1001), ({APPARMOR: 1}, 0)])
def test_a_setting_that_is_not_the_cause_is_not_blamed(machine, settings, user):
    machine(settings, user)

    assert (user_namespaces.hint("Or else."), user_namespaces.explained("refused")) == ("Or else.", "refused")


@pytest.mark.usefixtures("ubuntu")
class TestOnUbuntu:
    def test_isolation(self, monkeypatch):
        monkeypatch.setattr(loopback.sys, "platform", "linux")
        monkeypatch.setattr(loopback, "_has_one_thread", lambda: True)
        monkeypatch.setattr(loopback, "_trial", lambda: REFUSAL)

        assert names_the_remedy(loopback.why_unavailable())

    def test_the_kubelet(self, monkeypatch):
        monkeypatch.setattr(kubelet, "why_unavailable", lambda _: REFUSAL)
        monkeypatch.setattr(os, "geteuid", os.getuid)  # Its scratch folder must be its own.
        monkeypatch.setattr(user_namespaces, "os", SimpleNamespace(geteuid=lambda: 1001))

        assert names_the_remedy(hint_of(kubelet.require_namespaces))

    def test_the_in_cluster_config(self, tmp_path):
        account = SimpleNamespace(mounts={}, why_empty="")
        target = SimpleNamespace(network=SimpleNamespace(isolate=None), cluster=SimpleNamespace(in_cluster_config=None))

        assert names_the_remedy(in_cluster.as_in_a_pod(target, account, tmp_path).why_not)

    def test_a_driver_s_mounts(self, tmp_path):
        node = SimpleNamespace(layout=SimpleNamespace(run=tmp_path, var_lib=tmp_path))
        pod = SimpleNamespace(mounts={}, shown={}, folder=tmp_path)

        assert names_the_remedy(hint_of(lambda: command.CommandLauncher(node, pod, private_mounts=True)))

    def test_a_driver_s_links(self, tmp_path, monkeypatch):
        def refuse(*_):
            raise FakeCloudError(REFUSAL)

        monkeypatch.setattr(network, "_need_for_the_machines_network", lambda *_: "")
        monkeypatch.setattr(network, "OwnNetwork", refuse)
        target = SimpleNamespace(table=lambda _: SimpleNamespace(links=["eth1"]))

        assert names_the_remedy(hint_of(lambda: network.network_for(target, tmp_path, [])))

    def test_a_writable_sys(self, monkeypatch):
        monkeypatch.setattr(sysfs, "writable_below", lambda folder: folder)

        assert names_the_remedy(hint_of(lambda: sysfs.require_sys_is_safe(REFUSAL, "the driver", "")))
