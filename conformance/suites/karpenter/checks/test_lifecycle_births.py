"""From a pending pod to a node that stays."""

from conformance.core.findings import Breach, Needs, require, require_none
from conformance.core.rule import MUST
from conformance.core.text import some
from conformance.suites.karpenter import sources
from conformance.suites.karpenter.contract.instance_types import Resources, resources, show
from conformance.suites.karpenter.contract.requirements import ARCH, CAPACITY_TYPE, INSTANCE_TYPE, ZONE
from conformance.suites.karpenter.lifecycle import features
from conformance.suites.karpenter.lifecycle.company import side_by_side
from conformance.suites.karpenter.lifecycle.objects import Wish, holds, label, taint_of, term
from conformance.suites.karpenter.lifecycle.progress import Hopeless, NothingFits, Placed
from conformance.suites.karpenter.lifecycle.rules import lifecycle_rule
from conformance.suites.karpenter.lifecycle.story import Story
from fakecloud.cluster.api import Object, name_of

_FIELDS = {INSTANCE_TYPE: "type", ZONE: "zone", ARCH: "architecture", CAPACITY_TYPE: "capacityType"}
_CHOICES = {
    "zone": (ZONE, features.SECOND_ZONE),
    "architecture": (ARCH, features.SECOND_ARCHITECTURE),
    "capacity-type": (CAPACITY_TYPE, features.SECOND_CAPACITY_TYPE),
}
_ROOM = ("cpu", "memory")
_REST_SECONDS = 25


def _truth(placed: Placed, key: str) -> str:
    """Returns what the cloud says, or nothing if its control does not tell."""
    return str(placed.machine.instance.get(_FIELDS[key]) or "")


def _amounts(found: Object, part: str) -> Resources:
    return resources((found.get("status") or {}).get(part))


def _spread(story: Story, in_another_zone: Wish) -> list[Placed]:
    """Core also learns zones from Nodes, so only afterwards does a pod ask whether there is a second."""
    placed = story.run_if_offered(Wish(replicas=2, spreads_over=ZONE))
    if not isinstance(placed, NothingFits):
        return placed
    story.remove_pods()
    story.run_with(features.SECOND_ZONE, in_another_zone)
    message = "core cannot spread pods over zones, although a pod that selects a second zone gets one"
    raise Breach(message, expected="a node in each of two zones", got=placed.got)


@lifecycle_rule(
    "pod-runs",
    level=MUST,
    source=sources.INITIALIZATION,
    matters="The pod stays pending. Core gives up on the node after 15 minutes, and pays for another.",
    fix="Mend the step that the failure names. Keep labels in kubernetes.io and k8s.io out of the kubelet's "
    "--node-labels, but for those that a kubelet may set: core adds the rest to the Node.",
    cases=["plain", "restricted-label"],
    may_need=[features.KUBELET_LABELS],
    faults=["returns-another-id", "kubelet-gets-every-label", "never-launches"],
)
@side_by_side
def test_a_pending_pod_gets_a_node(story: Story, case: str) -> None:
    """A pending pod gets a NodeClaim, a machine and a Node that is registered and initialized, and the pod runs on that
    Node.

    In one case the NodePool has a label in node-restriction.kubernetes.io, which core allows and a kubelet does not.
    """
    if case == "restricted-label":
        story.pool_labels = {"node-restriction.kubernetes.io/team": "a"}

    [placed] = story.run()

    boot = placed.machine.boot
    if story.pool_labels and not (boot and boot.registration and "metadata" in boot.registration):
        story.lacks(features.KUBELET_LABELS)


@lifecycle_rule(
    "pod-placed",
    level=MUST,
    source=sources.TO_NODE_CLAIM,
    matters="The pod runs where it must not, or stays pending while core launches one useless node after another.",
    fix="Launch only an offering that meets all of the claim's requirements. List a type's zones in its own "
    "requirements too: core spreads pods only over those.",
    cases=[*_CHOICES, "spread"],
    may_need=[feature for _, feature in _CHOICES.values()],
    faults=["launches-its-favourite"],
)
@side_by_side
def test_a_pod_gets_the_node_that_it_selects(story: Story, case: str) -> None:
    """A pod that selects a zone, an architecture or a capacity type, or that spreads over zones, runs on a machine that
    meets that constraint.

    A first pod shows the provider's own choice, and a second rules that out. The cloud says what each machine is.
    """
    first = story.given_a_node()
    key, feature = _CHOICES.get(case, _CHOICES["zone"])
    # The Node has the cloud's labels too, so a provider cannot make the case moot by leaving one out of its claim.
    if not (chosen := label(first.node, key)):
        if key != ZONE:
            raise Needs(why=f"the first Node has no {key} label, so no pod can rule its value out")
        story.lacks(feature)
    elsewhere = Wish(selects=[term(key, "NotIn", chosen)])

    placed = _spread(story, elsewhere) if case == "spread" else [first, *story.run_with(feature, elsewhere)]

    taken = _truth(placed[0], key)
    machine = placed[-1].machine.instance["providerID"]
    require(
        not taken or _truth(placed[-1], key) != taken,
        f"the pod runs on a machine whose {key} it had ruled out",
        expected=f"another than {taken}",
        got=f"{machine} has {taken}, and its NodeClaim says {label(placed[-1].claim, key)}",
    )


@lifecycle_rule(
    "pod-fits",
    level=MUST,
    source=sources.FITS,
    matters="Core launches a node for the pod, the scheduler finds it too small, and the pod stays pending.",
    fix="Count in the instance type's overhead all that the user data has the kubelet reserve, and report no more "
    "capacity than the machine has.",
    faults=["promises-more-memory"],
)
@side_by_side
def test_a_pod_can_have_all_that_is_allocatable(story: Story, case: str) -> None:
    """A pod that asks for all of an instance type's allocatable CPU and memory runs on that type.

    The Node has the machine's hardware, less what the user data reserves.
    """
    first = story.given_a_node()
    promised = {name: amount for name, amount in _amounts(first.claim, "allocatable").items() if name in _ROOM}
    if not first.machine.has_true_size:
        raise Needs(why="the cloud control's Instances gives no capacity")
    if not (promised and (kind := label(first.claim, INSTANCE_TYPE))):
        raise Needs(why="the NodeClaim has no status.allocatable, or no instance type")
    requests = {name: show(amount) for name, amount in promised.items()}

    workload = story.deploy(Wish(requests=requests, selects=[term(INSTANCE_TYPE, "In", kind)]))

    def runs() -> None:
        for life in story.scene.lives(story.name)[1:]:
            if holds(life.claim, "Initialized") and (node := story.scene.node(life.claim)):
                room = _amounts(node, "allocatable")
                if short := [name for name in promised if room.get(name, 0) < promised[name]]:
                    raise Hopeless(
                        f"a {kind} has less {short[0]} for pods than the provider told core",
                        expected=f"{requests[short[0]]} allocatable",
                        got=f"{show(room[short[0]]) if short[0] in room else 'none'} on {name_of(node)}",
                    )
        try:
            story.running(workload)
        except NothingFits as refusal:
            why = f"Create gives a {kind} more status.allocatable than GetInstanceTypes does; return the type's own"
            raise Needs(why=why) from refusal

    story.eventually(story.deadlines.ready, runs)


@lifecycle_rule(
    "node-agrees",
    level=MUST,
    source=sources.NODE_SHAPE,
    matters="Core schedules, prices and drifts the node by what its claim says, and other pods land on it.",
    fix="Return from Create the labels and capacity of the machine that was launched. If the user data sets "
    "karpenter.sh/do-not-sync-taints, give the kubelet the claim's taints too.",
    faults=["names-another-type"],
)
@side_by_side
def test_the_node_and_its_claim_agree(story: Story, case: str) -> None:
    """A Node has its NodeClaim's taints, type, zone and architecture, and at least nine tenths of its capacity.

    Core copies the claim's labels onto the Node, so they are compared with those that the kubelet and the CCM set.
    """
    placed = story.given_a_node()

    claimed, actual = _amounts(placed.claim, "capacity"), _amounts(placed.node, "capacity")
    differences = {
        key: f"the claim has {label(placed.claim, key)}, and the machine {_truth(placed, key)}"
        for key in (INSTANCE_TYPE, ZONE, ARCH)
        if _truth(placed, key) and label(placed.claim, key) not in ("", _truth(placed, key))
    }
    differences |= {
        name: f"the claim has {show(claimed[name])}, and the Node {show(actual[name])}"
        for name in _ROOM
        if placed.machine.has_true_size and name in claimed and name in actual and actual[name] * 10 < claimed[name] * 9
    }
    if taint_of(story.name) not in (placed.node["spec"].get("taints") or []):
        differences["taints"] = "the Node lacks the one that its NodePool has"
    require_none(differences, "thing", f"amiss between a Node and its claim: {some(differences)}", expected="agreement")


@lifecycle_rule(
    "node-stays",
    level=MUST,
    source=sources.DRIFT,
    matters="Every new node is replaced at once, and so is its replacement. Pods are evicted for ever.",
    fix="Have IsDrifted compare the NodeClass with what Create stored, and Create return labels that meet the "
    "NodePool's requirements.",
    faults=["drifted-at-birth"],
)
@side_by_side
def test_a_node_at_rest_stays(story: Story, case: str) -> None:
    """While nothing changes, a new Node's NodeClaim does not drift, and is not replaced or removed.

    We watch it for 25 seconds, and have core ask about drift every few.
    """
    placed = story.given_a_node()

    def stays() -> None:
        story.nudge()
        story.require_untouched(placed, "though nothing has changed")

    story.throughout(_REST_SECONDS, stays)
    if len(lives := story.scene.lives(story.name)) > 1 and (drifted := [each for each in lives if each.drift]):
        raise Breach(f"{drifted[0].name} drifted at birth", expected="one NodeClaim", got=drifted[0].drift)
