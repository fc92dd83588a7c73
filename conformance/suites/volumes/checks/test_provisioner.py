"""The author's StorageClass and provisioner."""

from conformance.core.findings import Needs, given, require
from conformance.core.rule import MUST, RELEASE_0_2, SHOULD, Control, rule
from conformance.core.text import some
from conformance.core.waiting import Deadlines
from conformance.suites.volumes import features, sources
from conformance.suites.volumes.objects import labels_of, state_of, title
from conformance.suites.volumes.storage import affinity
from conformance.suites.volumes.storage.disks import handles
from conformance.suites.volumes.storage.provisioning import Provisioned, Provisioning
from conformance.suites.volumes.workloads import Workloads
from fakecloud.cluster.api import Object, name_of


@rule(
    "volumes.late-binding",
    level=SHOULD,
    source=sources.LATE_BINDING,
    matters="The volume is placed before the pod is, perhaps where the pod has no room or may not run.",
    fix="Set volumeBindingMode: WaitForFirstConsumer in the class that you offer for ephemeral volumes.",
    needs=[features.CLASS],
    faults=["immediate-class"],
)
def test_the_class_binds_late(storage_class: Object, cluster: Workloads) -> None:
    """The StorageClass under test has volumeBindingMode WaitForFirstConsumer."""
    mode = storage_class["volumeBindingMode"]
    cluster.trace.add("cluster", f"has {title(storage_class)} with volumeBindingMode {mode}")

    require(
        mode == "WaitForFirstConsumer",
        f"{title(storage_class)} provisions before the pod has a Node",
        expected="volumeBindingMode: WaitForFirstConsumer",
        got=f"volumeBindingMode: {mode}",
    )


def _require_usable_somewhere(provisioning: Provisioning, volume: Object) -> None:
    """Judges a class that binds at once. Its own settings may send a volume to a zone that has no Node."""
    if any(affinity.admits(volume, labels_of(node)) for node in provisioning.usable_nodes()):
        return
    steered = any(map(provisioning.storage_class.get, ("allowedTopologies", "parameters")))
    require(
        steered or any(affinity.admits(volume, labels_of(node)) for node in provisioning.nodes()),
        f"{title(volume)} cannot be used on any Node",
        expected="nodeAffinity that admits a Node of the cluster",
        got=affinity.spell(volume),
    )
    raise Needs(features.USABLE_NODE.name, why=f"no Node that takes pods is where {title(volume)} was made")


def _require_reachable(provisioning: Provisioning, made: Provisioned) -> None:
    if not made.node:
        _require_usable_somewhere(provisioning, made.volume)
        return
    zone = provisioning.zone_of(made.node)
    label = f", which has {provisioning.topology_key}={zone}" if zone else ""
    require(
        affinity.admits(made.volume, labels_of(made.node)),
        f"{title(made.volume)} cannot be used on {name_of(made.node)}, for which it was made",
        expected=f"nodeAffinity that admits that Node{label}",
        got=affinity.spell(made.volume),
    )


def _require_true_to_disk(provisioning: Provisioning, made: Provisioned) -> None:
    disk = provisioning.disk_of(made.volume)
    if not disk.zones:
        raise Needs(features.ZONAL_DISKS.key, why=f"the cloud control's Disks gives no zones for {disk.id}")
    nodes = provisioning.nodes()
    where = ", ".join(disk.zones)
    if made.node:
        zone = provisioning.zone_of(made.node)
        message = f"the disk {disk.id} is not in the zone of {name_of(made.node)}, for which it was made"
        require(zone in disk.zones, message, expected=zone, got=where)
    strays = [
        f"{name_of(node)} in {provisioning.zone_of(node)}"
        for node in nodes
        if provisioning.zone_of(node) not in ("", *disk.zones) and affinity.admits(made.volume, labels_of(node))
    ]
    require(
        not strays,
        f"{title(made.volume)} admits Nodes that its disk {disk.id} cannot be attached to",
        expected=f"nodeAffinity for {where} alone",
        got=f"{affinity.spell(made.volume)}, which admits {some(strays)}",
    )
    require(
        any(affinity.admits_zone(made.volume, provisioning.topology_key, zone) for zone in disk.zones),
        f"{title(made.volume)} admits no Node that its disk {disk.id} can be attached to",
        expected=f"nodeAffinity for {where}",
        got=affinity.spell(made.volume),
    )


@rule(
    "volumes.topology",
    level=MUST,
    source=sources.CHECK_BINDINGS,
    matters="The scheduler trusts the PV's nodeAffinity. If it is wrong the pod is Pending, or its disk cannot attach.",
    fix="Make the disk in the zone of the PVC's selected-node, and put that zone in the PV's nodeAffinity. In CSI, "
    "follow accessibility_requirements.preferred and return accessible_topology.",
    when=[features.PROVISIONING],
    needs=[features.PROVISIONER, features.USABLE_NODE],
    cases={"affinity": [], "disk": [features.ZONAL_DISKS, Control.DISKS, features.ZONED_NODES]},
    faults=["always-first-zone", "pv-without-affinity", "disk-in-first-zone", "pv-names-no-real-zone"],
)
def test_the_volume_is_where_the_pod_is(
    provisioning: Provisioning, cluster: Workloads, deadlines: Deadlines, case: str
) -> None:
    """The provisioner makes a volume where the selected Node can use it, and a zonal PV's affinity names its zone.

    Pods are sent to two zones. If the class binds at once, no Node is selected, and the PV must suit any one of them.
    """
    volumes = provisioning.provision(zones=2)

    for made in volumes:
        provisioning.require_described_nodes(made)
        (_require_true_to_disk if case == "disk" else _require_reachable)(provisioning, made)
    if case == "affinity":
        with given("the PV to suit its PVC, so that the pod is scheduled"):
            for made in volumes:
                cluster.await_phase(made.claim, "Bound", deadlines.ready)
                cluster.await_node(made.pod, deadlines.ready)


@rule(
    "volumes.reclaimed",
    level=MUST,
    source=sources.api("PersistentVolumeReclaimDelete"),
    matters="Every pod leaves a disk behind, which costs money and keeps its data.",
    fix="Copy the class's reclaimPolicy into the PV. Once the PV is Released, delete the disk and then the PV.",
    when=[features.PROVISIONING, features.DELETION],
    needs=[features.PROVISIONER, features.USABLE_NODE],
    cases={"pv": [], "disk": [Control.DISKS]},
    faults=["ignores-reclaim-policy", "keeps-disk"],
)
def test_the_disk_goes_with_the_pod(
    provisioning: Provisioning, cluster: Workloads, deadlines: Deadlines, case: str
) -> None:
    """With the reclaim policy Delete, an ephemeral volume's PV and disk go once the pod and its PVC have gone."""
    [made] = provisioning.provision(zones=1)
    disk = provisioning.disk_of(made.volume) if case == "disk" else None
    with given("the PV to suit its PVC"):
        cluster.await_phase(made.claim, "Bound", deadlines.ready)

    cluster.delete(made.pod)
    cluster.finish(made.pod)
    with given("the PVC to go with its pod", rule="volumes.collected"):
        cluster.await_gone(deadlines.ready, f"{title(made.claim)} stayed", made.claim)
    deadline = provisioning.await_detached(made.volume)

    if not disk:
        policy = made.volume["spec"]["persistentVolumeReclaimPolicy"]
        message = f"{title(made.volume)} outlived its PVC, with the reclaim policy {policy}"
        cluster.await_gone(deadline, message, made.volume)
        return

    def deleted() -> None:
        volume = cluster.current(made.volume)
        got = f"Disks still lists it\n{state_of(volume) if volume else f'{title(made.volume)} is gone'}"
        require(not provisioning.exists(disk), f"the disk {disk.id} outlived its PVC", expected="no disk", got=got)

    cluster.wait(deadline, deleted, made.volume)


@rule(
    "volumes.own-disk",
    level=SHOULD,
    source=sources.EPHEMERAL,
    matters="Two pods write to one disk, or a pod loses its disk when another pod ends.",
    fix="Name each disk after its PVC's UID, and delete by the PV's own handle.",
    when=[features.PROVISIONING, features.DELETION],
    needs=[features.PROVISIONER, features.USABLE_NODE, Control.DISKS],
    faults=["one-disk-for-all", "deletes-every-disk"],
    added=RELEASE_0_2,
)
def test_each_volume_has_its_own_disk(provisioning: Provisioning, cluster: Workloads, deadlines: Deadlines) -> None:
    """The ephemeral volumes of two pods get different disks, and one disk stays when the other is reclaimed."""
    leaving, staying = (made for _ in range(2) for made in provisioning.provision(zones=1))
    same = handles(leaving.volume) == handles(staying.volume)
    message = f"{title(leaving.volume)} and {title(staying.volume)} are the same volume"
    require(not same, message, expected="one for each PVC", got=some(handles(staying.volume)))
    disk = provisioning.disk_of(staying.volume)

    with given("the other PV to be reclaimed", rule="volumes.reclaimed"):
        cluster.await_phase(leaving.claim, "Bound", deadlines.ready)
        cluster.delete(leaving.pod)
        cluster.finish(leaving.pod)
        cluster.await_gone(deadlines.ready, f"{title(leaving.claim)} stayed", leaving.claim)
        deadline = provisioning.await_detached(leaving.volume)
        cluster.await_gone(deadline, f"{title(leaving.volume)} stayed", leaving.volume)

    message = f"the disk of {title(staying.claim)} went with another pod's volume"
    require(provisioning.exists(disk), message, expected=f"{disk.id} to stay", got="Disks no longer lists it")
