"""A PVC lasts as long as its pod, and no longer."""

from conformance.core.findings import Breach, given, require
from conformance.core.rule import MUST, rule
from conformance.core.waiting import Deadlines
from conformance.suites.volumes import sources
from conformance.suites.volumes.objects import shut_down, state_of, title
from conformance.suites.volumes.workloads import Workloads
from fakecloud.cluster.api import Object


def _require_protected(cluster: Workloads, pod: Object, claim: Object) -> None:
    # This is done twice, since the first may be released in one batch with the pod's PVC, and ahead of it.
    for _ in range(2):
        cluster.delete(unused := cluster.claim())
        with given("an unused PVC to go once it is deleted"):
            cluster.await_gone(cluster.deadlines.ready, f"{title(unused)} stayed", unused)
    # The PVC is read first: a real kubelet may finish with the pod at any moment.
    kept = cluster.current(claim)
    now = cluster.current(pod)
    if now and not shut_down(now):
        place = "still terminating on" if "deletionTimestamp" in now["metadata"] else "on"
        require(
            kept,
            f"{title(claim)} was removed while its pod is {place} {now['spec']['nodeName']}",
            expected="the finalizer kubernetes.io/pvc-protection holds it until the kubelet has stopped the pod",
            got=f"the PVC is gone\n{state_of(now)}",
        )


@rule(
    "volumes.protected",
    level=MUST,
    source=sources.protection("podUsesPVC"),
    matters="Once the PVC is gone its disk is deleted, under a pod that is still writing to it.",
    fix="Count ephemeral volumes as uses of a PVC, until the pod's DeletionGracePeriodSeconds is 0.",
    faults=["protects-named-claims-only", "releases-terminating-pods"],
)
def test_a_claim_in_use_stays(cluster: Workloads) -> None:
    """An ephemeral volume's PVC that is deleted stays for as long as its scheduled pod lives, including the pod's grace
    period.

    Unused PVCs that are deleted after it must go first, which shows that the controller has looked.
    """
    pod, claim = cluster.scheduled_pod()

    cluster.delete(claim)
    _require_protected(cluster, pod, claim)
    cluster.delete(pod)
    _require_protected(cluster, pod, claim)


@rule(
    "volumes.collected",
    level=MUST,
    source=sources.EPHEMERAL,
    matters="Every pod leaves a PVC and a disk behind, and the PVC blocks the next pod of that name.",
    fix="Make the pod the PVC's owner, run the garbage collector, and remove your finalizers once the pod is gone.",
    cases=["pending", "scheduled"],
    faults=["claim-without-owner", "holds-bound-claims"],
)
def test_the_claim_goes_with_the_pod(cluster: Workloads, deadlines: Deadlines, case: str) -> None:
    """An ephemeral volume's PVC is deleted together with its pod."""
    if case == "scheduled":
        pod, claim = cluster.scheduled_pod()
    else:
        claim = cluster.given_a_claim(pod := cluster.pod())

    cluster.delete(pod)
    cluster.finish(pod)

    def collected() -> None:
        if now := cluster.current(claim):
            why = "held by a finalizer" if "deletionTimestamp" in now["metadata"] else "and nothing deleted it"
            raise Breach(f"{title(claim)} outlived its pod, {why}", expected="it to go", got=state_of(now))

    cluster.wait(deadlines.converge, collected, claim)


@rule(
    "volumes.foreground",
    level=MUST,
    source=sources.protection("podIsShutDown"),
    matters="The pod waits for its PVC and the PVC for its pod, so both are Terminating for ever.",
    fix="Release the PVC once the pod's DeletionGracePeriodSeconds is 0, even though the pod still exists.",
    faults=["awaits-pod-removal"],
)
def test_foreground_deletion_ends(cluster: Workloads, deadlines: Deadlines) -> None:
    """After a foreground deletion, a pod and its ephemeral volume's PVC go once the kubelet has stopped the pod."""
    pod, claim = cluster.scheduled_pod()

    cluster.delete(pod, foreground=True)
    cluster.finish(pod)

    cluster.await_gone(deadlines.converge, f"the foreground deletion of {title(pod)} did not end", pod, claim)
