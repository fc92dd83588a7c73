"""Follows a cloud's machines, and gives each its kubelet."""

import threading
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fakecloud.clouds.backend import OperationRefused
from fakecloud.cluster.api import Object
from fakecloud.cluster.mirror import Mirror
from fakecloud.errors import FakeCloudError
from fakecloud.nodes import ccm
from fakecloud.nodes.boot import Boot
from fakecloud.nodes.kubelet import Kubelet, Refused, register, remove_pod, take_over
from fakecloud.plain import PlainKube

BOOT_SECONDS = 1.0
"""A real machine takes far longer than the call that launches it."""
_ROUND_SECONDS = 0.3
_REST = 4
"""A large cloud is slow to list, so we rest this many times as long as that took."""
_TRIES = 20


@dataclass
class Member:
    """A machine that has been seen in the cloud."""

    instance: Object
    seen: float
    gone: bool = False
    boot: Boot | None = None
    kubelet: Kubelet | None = None
    trouble: str = ""
    """This says why it will never have a Node."""
    adopted: bool = False
    """Whether someone else made its Node."""

    @property
    def ending(self) -> bool:
        return self.gone or self.instance.get("state") == "terminating"

    @property
    def has_true_size(self) -> bool:
        """If the cloud control gives no capacity, its Node has a large one that we made up."""
        return self.adopted or bool(self.instance.get("capacity"))


class Fleet:
    """It works in a thread from when it is made. A kubelet registers once, so a Node that is deleted stays so."""

    def __init__(
        self,
        kubeconfig: Path,
        control: Callable[..., Any],
        operations: Collection[str],
        *,
        assumed_taints: Sequence[Object] = (),
        say: Callable[[str], None] = lambda _: None,
    ) -> None:
        """`say` is told of each machine that cannot join."""
        self.members: dict[str, Member] = {}
        """The keys are the control's provider IDs."""
        self.strangers: set[str] = set()
        """These machines belong to another cluster, so they do not join ours."""
        self.removes_nodes = True
        """Whether the CCM deletes the Node of a machine that has gone. Some CCMs do not."""
        self.pause = threading.RLock()
        """Nothing happens while someone holds this."""
        self.nodes = Mirror(kubeconfig, "/api/v1/nodes")
        self.pods = Mirror(kubeconfig, "/api/v1/pods")
        self._kube = PlainKube(kubeconfig)
        self._version = str(self._kube.request("GET", "/version")[1]["gitVersion"])
        self._control = control
        self._reads_user_data = "Registration" in operations
        self._assumed_taints = assumed_taints
        self._say = say
        self._listed_due = 0.0
        self._news = threading.Event()
        self._closed = False
        self._failure: Exception | None = None
        for mirror in (self.nodes, self.pods):
            mirror.listeners.append(lambda *_: self._news.set())
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def require_alive(self) -> None:
        if self._failure:
            raise FakeCloudError("the machines' kubelets have stopped", detail=repr(self._failure)) from self._failure

    def close(self) -> None:
        self._closed = True
        self._news.set()
        self._thread.join(5)
        self.nodes.close()
        self.pods.close()

    def _work(self) -> None:
        failures = 0
        while not self._closed and failures < _TRIES:
            self._news.clear()
            try:
                with self.pause:
                    self._round()
                failures = 0
            except Exception as error:  # noqa: BLE001 (`require_alive` raises it in the caller's thread)
                failures += 1
                self._failure = error if failures == _TRIES else None
            time.sleep(_ROUND_SECONDS / 6)
            self._news.wait(_ROUND_SECONDS)

    def _round(self) -> None:
        if (began := time.monotonic()) >= self._listed_due:
            self._list_machines()
            self._listed_due = time.monotonic() + max(_ROUND_SECONDS, _REST * (time.monotonic() - began))
        nodes = {each["metadata"]["uid"]: each for each in self.nodes.all()}
        pods: dict[str, list[Object]] = {}
        for pod in self.pods.all():
            pods.setdefault(pod["spec"].get("nodeName", ""), []).append(pod)
        names = {each["metadata"]["name"] for each in nodes.values()}
        for member in list(self.members.values()):
            if not (kubelet := member.kubelet):
                self._boot(member, nodes.values())
            elif node := nodes.get(kubelet.uid):
                self._tend(member, kubelet, node, pods.get(kubelet.name, []))
            elif member.gone and kubelet.name not in names:
                # The controller manager would collect these, but only after a minute.
                for pod in pods.get(kubelet.name, []):
                    remove_pod(self._kube, pod)

    def _list_machines(self) -> None:
        listed = [each for each in self._control("Instances") or [] if each.get("state") != "terminated"]
        live = {each["providerID"]: each for each in listed if each["providerID"] not in ("", *self.strangers)}
        for provider_id, instance in live.items():
            if (member := self.members.get(provider_id)) and not member.gone:
                member.instance = instance
            else:
                self.members[provider_id] = Member(instance, time.monotonic())
        for provider_id, member in self.members.items():
            member.gone = provider_id not in live

    def _boot(self, member: Member, nodes: Collection[Object]) -> None:
        if member.trouble or not _is_up(member) or time.monotonic() < member.seen + BOOT_SECONDS:
            return
        provider_id = member.instance["providerID"]
        try:
            said = self._control("Registration", provider_id) if self._reads_user_data else None
        except OperationRefused:  # It has ended since it was listed.
            return
        boot = member.boot = Boot(member.instance, said)
        # A provider or its cloud may make the Node itself, as kwok does.
        made = next((each for each in nodes if each["spec"].get("providerID") == boot.provider_id), None)
        if not made and ((said or {}).get("metadata") or {}).get("uid"):
            return
        own = boot.node(self._version, self._assumed_taints)
        try:
            if boot.forbidden_labels and not made:
                raise Refused(f"its kubelet exits, since --node-labels may not have {boot.forbidden_labels[0]}")
            node = None if made else register(self._kube, own)
        except Refused as refusal:
            member.trouble = str(refusal)
            self._say(f"{provider_id} cannot join: {refusal}")
            return
        if not node and (node := made or self._kube.call("GET", f"/api/v1/nodes/{boot.name}")):
            take_over(self._kube, node, own, with_size=bool(member.instance.get("capacity")))
            member.adopted = True
        if node:
            member.kubelet = Kubelet(self._kube, node, boot.hardware_labels)

    def _tend(self, member: Member, kubelet: Kubelet, node: Object, pods: list[Object]) -> None:
        assert member.boot
        if _is_up(member):
            ccm.initialize(self._kube, node, member.boot)
            kubelet.beat(node)
            for pod in pods:
                kubelet.tend(pod)
        else:
            kubelet.fall_silent(node)
            if member.gone and self.removes_nodes:
                ccm.remove(self._kube, node)


def _is_up(member: Member) -> bool:
    return not member.gone and member.instance.get("state") in (None, "", "running")
