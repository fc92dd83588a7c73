"""What one check does in the run's namespace, as a user and, where there is none, as the kubelet."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from itertools import count
from typing import TypeVar

from conformance.core.errors import SetupError
from conformance.core.findings import Basics, Breach, given, require
from conformance.core.trace import Trace
from conformance.core.waiting import Deadline, Deadlines, eventually
from conformance.suites.volumes import objects
from conformance.suites.volumes.objects import state_of, stub, title, uid_of
from fakecloud.cluster.api import ApiError, Kube, Object, name_of

T = TypeVar("T")

VOLUME = "scratch"
_CLAIMING = "an ephemeral volume to get its PVC"
_LONGEST_PAUSE = 0.1
"""Most answers come within a second, and a check waits for several in a row."""
REMINDER_SECONDS = 2.0
"""This is longer than the scheduler's own first backoff."""


@dataclass
class Place:
    """What the checks of one world share."""

    api: Kube
    namespace: str
    """The namespace's name is also that of a class that does not exist, so only our own PVs can bind its claims."""
    image: str
    has_kubelets: bool
    require_alive: Callable[[], None]
    serials: Iterator[int] = field(default_factory=lambda: count(1))
    basics: Basics = field(default_factory=lambda: Basics(tries=1))


@contextmanager
def _unrefused(what: str) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if not error.status:
            raise
        hint = "The checks make pods, PVCs and PVs (docs/volumes.md). Allow that, or correct [volumes]."
        raise SetupError(f"the API server refused {what}", detail=error.message, hint=hint) from error


class Workloads:
    def __init__(self, place: Place, deadlines: Deadlines, trace: Trace) -> None:
        self.api = place.api
        self.namespace = place.namespace
        self.deadlines = deadlines
        self.trace = trace
        self.basics = place.basics
        self._place = place
        self._made: list[Object] = []

    # Making and deleting.

    def new_name(self, stem: str = "pod") -> str:
        return f"{stem}-{next(self._place.serials)}"

    def template(self, **metadata: object) -> Object:
        """Returns the template of a claim that no provisioner serves."""
        return {"metadata": metadata, "spec": objects.claim_spec(self.namespace)}

    def claim_of(self, pod_name: str, volume: str = VOLUME) -> Object:
        return stub("PersistentVolumeClaim", f"{pod_name}-{volume}", self.namespace)

    def create(self, manifest: Object, story: str = "") -> Object:
        with _unrefused(title(manifest)):
            made = self.api.create(manifest)
        self._made.append(made)
        self.trace.add("suite", f"creates {title(made)} {story}".strip())
        return made

    def pod(
        self, name: str = "", volumes: Mapping[str, Object] | None = None, *, mounted: bool = False, **spec: object
    ) -> Object:
        """Creates a pod, by default with one ephemeral volume, which leaves it pending."""
        name = name or self.new_name()
        volumes = {VOLUME: objects.ephemeral(self.template())} if volumes is None else volumes
        inline = [volume for volume, source in volumes.items() if "ephemeral" in source]
        self._made += [self.claim_of(name, volume) for volume in inline]
        whole = objects.pod_spec(self._place.image, volumes, mounted=mounted) | spec
        noun = "volumes" if len(inline) > 1 else "volume"
        story = f"with the ephemeral {noun} {', '.join(inline)}" if inline else ""
        return self.create(stub("Pod", name, self.namespace) | {"spec": whole}, story)

    def claim(self, name: str = "", spec: Object | None = None, **metadata: object) -> Object:
        manifest = stub("PersistentVolumeClaim", name or self.new_name("unused"), self.namespace, **metadata)
        return self.create(manifest | {"spec": spec or self.template()["spec"]}, f"with {objects.owners_of(manifest)}")

    def admitted(self, template: Object) -> Object:
        """Returns what admission makes of a true copy, in a dry run. A change or a refusal is no controller's fault."""
        manifest = stub("PersistentVolumeClaim", self.new_name("dry-run"), self.namespace)
        manifest |= {"metadata": template.get("metadata", {}) | manifest["metadata"], "spec": template["spec"]}
        path = f"/api/v1/namespaces/{self.namespace}/persistentvolumeclaims?dryRun=All"
        with _unrefused("a PVC such as the pod asks for"):
            return dict(self.api.request("POST", path, manifest))

    def reserve_volume(self, claim: Object) -> Object:
        """Makes a PV for a claim to come. The binder must know it first, or it waits for its next resync."""
        spec = objects.placeholder_spec(claim, self.namespace)
        manifest = stub("PersistentVolume", self.new_name(self.namespace)) | {"spec": spec}
        volume = self.create(manifest, f"for {title(claim)}")
        with self.basics.given("the volume binder to be running"):
            return self.await_phase(volume, "Available", self.deadlines.ready)

    def delete(self, target: Object, *, foreground: bool = False) -> None:
        if foreground:
            self._delete_pod(target, {"propagationPolicy": "Foreground"})
        else:
            self.api.delete(target)
        self.trace.add("suite", f"deletes {title(target)}{' in the foreground' if foreground else ''}")

    def finish(self, pod: Object) -> None:
        """Returns once the kubelet is done with a deleted pod."""
        if not self._place.has_kubelets:
            self._delete_pod(pod, {"gracePeriodSeconds": 0})

        def stopped() -> None:
            if (now := self.current(pod)) and not objects.shut_down(now):
                raise Breach(f"{title(pod)} was not stopped", got=state_of(now))

        with given("the kubelet to stop the deleted pod"):
            self.wait(self.deadlines.terminate, stopped, pod)
        self.trace.add("kubelet", f"has stopped {title(pod)}, and set its grace period to 0")

    def clean_up(self) -> None:
        """Pods go first, or their claims would be made again."""
        made, self._made = self._made, []
        for each in sorted(made, key=lambda each: each["kind"] != "Pod"):
            if each["kind"] == "Pod" and not self._place.has_kubelets:
                self._delete_pod(each, {"gracePeriodSeconds": 0})
            else:
                self.api.delete(each)

    # Looking and waiting.

    def current(self, target: Object) -> Object | None:
        """Returns None if the object is gone, even if another has its name now."""
        now = self.api.get(target)
        return now if now and target["metadata"].get("uid") in (None, uid_of(now)) else None

    def events(self, target: Object) -> list[Object]:
        path = f"/api/v1/namespaces/{target['metadata'].get('namespace', 'default')}/events"
        return list(self.api.request("GET", f"{path}?fieldSelector=involvedObject.name={name_of(target)}")["items"])

    def wait(self, deadline: Deadline, probe: Callable[[], T], *about: Object) -> T:
        """Acts as `eventually`, and puts the last events about these objects under a breach."""

        def alive_and_true() -> T:
            self._place.require_alive()
            return probe()

        try:
            return eventually(replace(deadline, longest_pause=_LONGEST_PAUSE), alive_and_true)
        except Breach as breach:
            said = [line for target in about for line in self._news(target)]
            raise Breach(breach.message, expected=breach.expected, got="\n".join([breach.got, *said])) from None

    def await_claim(
        self, pod: Object, deadline: Deadline, volume: str = VOLUME, *, after: Object | None = None
    ) -> Object:
        """Waits for the volume's claim or, if `after` is given, for that claim's successor."""
        wanted = self.claim_of(name_of(pod), volume)

        def made() -> Object:
            now = self.api.get(wanted)
            if now and not (after and uid_of(now) == uid_of(after)):
                return now
            names = [name_of(each) for each in self.api.list(wanted)]
            raise Breach(
                f"the volume {volume} of {title(pod)} has no {'new ' if after else ''}PVC",
                expected=f"a PVC named {name_of(wanted)}",
                got=f"the namespace has {', '.join(names) or 'none'}",
            )

        try:
            claim = self.wait(deadline, made, pod)
        except Breach:
            self.admitted(objects.template_of(pod, volume))
            raise
        self.basics.held.add(_CLAIMING)  # No check may be blocked for want of what has now been seen.
        self.trace.add("cluster", f"has made {title(claim)}")
        return claim

    def await_phase(self, target: Object, phase: str, deadline: Deadline) -> Object:
        def reached() -> Object:
            now = self.current(target)
            if now and now.get("status", {}).get("phase") == phase:
                return now
            raise Breach(f"{title(target)} is not {phase}", expected=phase, got=state_of(now) if now else "it is gone")

        return self.wait(deadline, reached, target)

    def await_node(self, pod: Object, deadline: Deadline) -> str:
        reminded = time.monotonic()

        def scheduled() -> str:
            nonlocal reminded
            node = (self.current(pod) or pod)["spec"].get("nodeName", "")
            if not node and time.monotonic() > reminded + REMINDER_SECONDS:
                self._remind_scheduler(pod)
                reminded = time.monotonic()
            require(node, f"{title(pod)} is not scheduled", expected="a nodeName", got="no nodeName")
            return str(node)

        node = self.wait(deadline, scheduled, pod)
        self.trace.add("cluster", f"has scheduled {title(pod)} to {node}")
        return node

    def await_gone(self, deadline: Deadline, message: str, *targets: Object) -> None:
        names = " and ".join(map(title, targets))

        def gone() -> None:
            left = [now for each in targets if (now := self.current(each))]
            require(not left, message, expected=f"{names} to go", got="\n".join(map(state_of, left)))

        self.wait(deadline, gone, *targets)
        self.trace.add("cluster", f"has removed {names}")

    # Preconditions.

    def given_a_claim(self, pod: Object) -> Object:
        with self.basics.given(_CLAIMING, "volumes.created"):
            return self.await_claim(pod, self.deadlines.ready)

    def given_scheduling(self) -> AbstractContextManager[None]:
        return self.basics.given("a pod with a bound PVC to be scheduled")

    def scheduled_pod(self) -> tuple[Object, Object]:
        """Makes a pod on a Node, and its claim, which is bound to a PV of ours."""
        name = self.new_name()
        self.reserve_volume(self.claim_of(name))
        pod = self.pod(name)
        claim = self.given_a_claim(pod)
        with self.given_scheduling():
            self.await_node(pod, self.deadlines.ready)
        return pod, claim

    def _remind_scheduler(self, pod: Object) -> None:
        """The scheduler can hear that a PVC is bound before its cache does, and then parks the pod for five minutes.

        Any change to the PVC has it look again. One that is not bound is left alone, or we would do a provisioner's
        retrying for it. See https://github.com/kubernetes/kubernetes/issues/93552.
        """
        for volume in pod["spec"].get("volumes", []):
            named = volume.get("persistentVolumeClaim", {}).get("claimName")
            wanted = stub("PersistentVolumeClaim", named, self.namespace) if named else None
            claim = self.api.get(wanted or self.claim_of(name_of(pod), volume["name"]))
            if claim and claim["status"].get("phase") == "Bound":
                self._touch(claim)

    def _touch(self, claim: Object) -> None:
        """A cluster may refuse this and still be right: its scheduler may only be slow."""
        story = f"annotates {title(claim)}, so that the scheduler looks again"
        try:
            self.api.patch(claim, {"metadata": {"annotations": {"provider-conformance/try": str(time.time())}}})
        except ApiError as error:
            if not error.status:
                raise
            story += f" -> refused: {error.message}"
        self.trace.add("suite", story)

    def _news(self, target: Object) -> list[str]:
        """Returns the object's last event of each reason, without those that any run has."""
        last = {each.get("reason"): each.get("message", "") for each in self.events(target)}
        past = ("Scheduled", "FailedScheduling") if "Scheduled" in last else ()
        usual = (f'"{self.namespace}" not found', "waiting for ephemeral volume controller")
        return [
            f"event on {title(target)}: {reason}: {message}"
            for reason, message in last.items()
            if reason not in past and not any(each in message for each in usual)
        ]

    def _delete_pod(self, pod: Object, options: Object) -> None:
        try:
            self.api.request("DELETE", f"/api/v1/namespaces/{self.namespace}/pods/{name_of(pod)}", options)
        except ApiError as error:
            if error.status != 404:
                raise
