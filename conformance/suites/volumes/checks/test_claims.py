"""The PVC that an ephemeral volume gets."""

from conformance.core.findings import given, require
from conformance.core.rule import MUST, SHOULD, rule
from conformance.core.text import some
from conformance.core.waiting import Deadlines
from conformance.suites.volumes import sources
from conformance.suites.volumes.objects import controlled_by, ephemeral, owners_of, template_of, title, uncopied
from conformance.suites.volumes.workloads import VOLUME, Workloads


@rule(
    "volumes.created",
    level=MUST,
    source=sources.EPHEMERAL,
    matters="The scheduler and the kubelet look for a PVC named <pod>-<volume>, and the pod is Pending until it "
    "exists.",
    fix="Run ephemeral-volume-controller. In a controller of your own, go through all of pod.Spec.Volumes.",
    faults=["first-volume-only"],
)
def test_each_volume_gets_a_claim(cluster: Workloads, deadlines: Deadlines) -> None:
    """Each ephemeral volume of a pod gets a PVC named <pod>-<volume>, in the pod's namespace."""
    inline = ephemeral(cluster.template())
    pod = cluster.pod(volumes={"first": inline, "between": {"emptyDir": {}}, "second": inline})

    for volume in ("first", "second"):
        cluster.await_claim(pod, deadlines.converge, volume)


@rule(
    "volumes.owner",
    level=MUST,
    source=sources.IS_FOR_POD,
    matters="The scheduler and the kubelet refuse a PVC that the pod does not control, so the pod never starts.",
    fix="Give the PVC an owner reference with the pod's name and UID, and Controller set to true.",
    faults=["owner-not-controller"],
)
def test_the_pod_controls_its_claim(cluster: Workloads) -> None:
    """An ephemeral volume's PVC has a controller owner reference to its pod, with the pod's UID."""
    pod = cluster.pod()
    claim = cluster.given_a_claim(pod)

    wanted = controlled_by(pod)
    require(
        any(wanted.items() <= each.items() for each in claim["metadata"].get("ownerReferences", [])),
        f"{title(claim)} is not controlled by its pod",
        expected=owners_of({"metadata": {"ownerReferences": [wanted]}}),
        got=owners_of(claim),
    )


@rule(
    "volumes.template",
    level=MUST,
    source=sources.api("PersistentVolumeClaimTemplate"),
    matters="Provisioners, quotas and backups act on the PVC alone, so the pod gets a disk that it did not ask for.",
    fix="Copy the template's labels, annotations and whole spec, rather than chosen fields.",
    faults=["template-drops-labels", "template-drops-annotations", "template-picks-fields"],
)
def test_the_template_is_copied(cluster: Workloads) -> None:
    """An ephemeral volume's PVC has the labels, the annotations and the spec of the volumeClaimTemplate.

    What the template does not set is not compared, since admission and other controllers add to a PVC. Nor is a
    change held against it that admission makes to any such PVC.
    """
    template = cluster.template(labels={"example.com/tier": "scratch"}, annotations={"example.com/note": "a, b: c"})
    template["spec"] |= {
        "accessModes": ["ReadWriteOnce", "ReadOnlyMany"],
        "volumeMode": "Block",
        "selector": {"matchLabels": {"example.com/pool": "fast"}},
        "dataSourceRef": {"apiGroup": "example.com", "kind": "Seed", "name": "empty"},
    }
    pod = cluster.pod(volumes={VOLUME: ephemeral(template)})
    claim = cluster.given_a_claim(pod)

    stored = template_of(pod, VOLUME)  # Admission may have changed the pod, and that is what must be copied.
    differing = uncopied(stored, claim, cluster.admitted(stored))
    require(
        not differing,
        f"the PVC lacks {some(differing)} of the template",
        expected=f"an unchanged copy in {title(claim)}",
        got="\n".join(f"{field}: {change}" for field, change in differing.items()),
    )


@rule(
    "volumes.recreated",
    level=SHOULD,
    source=sources.ON_CLAIM_DELETED,
    matters="Deleting the PVC is how a user retries provisioning. If none follows, the pod is Pending for ever.",
    fix="Watch for deleted PVCs, and queue the pods that name them.",
    faults=["creates-claim-once"],
)
def test_a_deleted_claim_returns(cluster: Workloads, deadlines: Deadlines) -> None:
    """A pod that is not yet scheduled gets a new PVC if its ephemeral volume's PVC is deleted."""
    pod = cluster.pod(nodeSelector={"example.com/no-node-has-this": "true"})
    claim = cluster.given_a_claim(pod)
    cluster.delete(claim)
    with given("the PVC of an unscheduled pod to go once it is deleted"):
        cluster.await_gone(deadlines.ready, f"{title(claim)} stayed", claim)

    cluster.await_claim(pod, deadlines.converge, after=claim)
