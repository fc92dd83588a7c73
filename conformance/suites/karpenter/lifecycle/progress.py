"""Follows the way from a pending pod to a running one, and names the first step that has not been taken."""

from dataclasses import dataclass

from conformance.core.findings import Breach, Needs, require
from conformance.core.text import count
from conformance.suites.karpenter.lifecycle.objects import holds, is_deleted, provider_id, why_not
from conformance.suites.karpenter.lifecycle.scene import Life, Scene
from fakecloud.cluster.api import Object, name_of
from fakecloud.nodes.fleet import Member

MOST_CLAIMS = 12
"""A provider may learn of a shortage one offering at a time. More claims than this for a story are a loop."""


class Hopeless(Exception):
    """Carries a breach that no waiting would mend."""

    def __init__(self, message: str, *, expected: str, got: str) -> None:
        super().__init__(message)
        self.breach = Breach(message, expected=expected, got=got)


class NothingFits(Breach):
    """Core says that the provider offers nothing for the pod."""


@dataclass(frozen=True)
class Placed:
    """A pod that runs, and what it runs on."""

    pod: Object
    life: Life
    node: Object
    machine: Member

    @property
    def claim(self) -> Object:
        return self.life.claim


def placed(scene: Scene, story: str, pod: Object) -> Placed:
    """Raises Breach unless the pod runs on the initialized Node of a claim whose machine is in the cloud."""
    lives = scene.lives(story)
    if len(lives) > MOST_CLAIMS:
        message = f"launches go round in a loop: core has made {count(len(lives), 'NodeClaim')}"
        raise Hopeless(
            message, expected="a pod that runs, after a few claims at most", got=_fate(scene, lives[-2], pod)
        )
    live = [each for each in lives if not each.leaving]
    joined = [_joined(scene, each) for each in live]
    for life, (node, machine) in zip(live, joined, strict=True):
        if name_of(node) == pod["spec"].get("nodeName"):
            message = f"the pod is bound to {name_of(node)}, but has not started"
            require(holds(pod, "Ready"), message, expected="Ready=True", got=why_not(pod, "Ready"))
            return Placed(pod, life, node, machine)
    since = pod["metadata"]["creationTimestamp"]
    newer = [each for each in lives if each.claim["metadata"]["creationTimestamp"] >= since]
    occupied = {each["spec"].get("nodeName") for each in scene.fleet.pods.all() if not is_deleted(each)}
    nodes = [name_of(node) for life, (node, _) in zip(live, joined, strict=True) if life in newer]
    if empty := [name for name in nodes if name not in occupied]:
        message = f"the pod does not get onto the Node that was launched for it, {empty[-1]}"
        raise Breach(message, expected="a Node that the scheduler accepts", got=why_not(pod, "PodScheduled"))
    if failed := [each for each in newer if each.leaving and not provider_id(each.claim)]:
        message = f"the pod is still pending, after {count(len(failed), 'NodeClaim')} that did not launch"
        raise Breach(message, expected="a launch", got=_fate(scene, failed[-1], pod))
    if said := scene.warning(pod, "FailedScheduling"):
        # Core gives a reason for each NodePool, and for those of other stories it is their taint.
        own = "; ".join(each for each in said.split("; ") if "did not tolerate" not in each)
        raise NothingFits("core finds nothing to launch for the pod", expected="a NodeClaim", got=own or said)
    where = f"it is bound to {bound}" if (bound := pod["spec"].get("nodeName")) else why_not(pod, "PodScheduled")
    raise Breach("the pod gets no NodeClaim", expected="a NodeClaim", got=where)


def _joined(scene: Scene, life: Life) -> tuple[Object, Member]:
    claim = life.claim
    wanted = provider_id(claim)
    require(wanted, f"{life.name} is not launched", expected="Launched=True", got=why_not(claim, "Launched"))
    if not (machine := scene.machine(claim)) or machine.gone:
        raise Breach(f"the cloud has no machine for {life.name}", expected=wanted, got="no instance with that ID")
    if machine.trouble:
        raise Hopeless(f"the machine of {life.name} cannot join the cluster", expected="a Node", got=machine.trouble)
    if machine.kubelet and machine.boot and machine.boot.provider_id != wanted:
        _blame_the_id(life, machine)
    if not (node := scene.node(claim)):
        state = f"{wanted} is {machine.instance.get('state') or 'running'}"
        raise Breach(f"the machine of {life.name} has no Node", expected="a machine that runs and joins", got=state)
    for step in ("Registered", "Initialized"):
        require(
            holds(claim, step), f"{life.name} is not {step.lower()}", expected=f"{step}=True", got=why_not(claim, step)
        )
    return node, machine


def _blame_the_id(life: Life, machine: Member) -> None:
    assert machine.boot
    wanted = provider_id(life.claim)
    actual = machine.boot.provider_id
    if actual == machine.instance["providerID"] and actual.partition(":")[0] != wanted.partition(":")[0]:
        raise Needs(why=f"the cloud control calls the machine {actual}, so we cannot tell which ID its Node would get")
    raise Hopeless(f"the Node of {life.name} registers under another provider ID", expected=wanted, got=actual)


def _fate(scene: Scene, life: Life, pod: Object) -> str:
    """Says why the pod did not end up on that claim."""
    if life.drift:
        return f"{life.name} drifted: {life.drift}"
    if provider_id(life.claim):
        return f"{life.name} was launched, and the pod has {why_not(pod, 'PodScheduled')}"
    return scene.warning(life.claim, "InsufficientCapacityError", "NodeClassNotReady") or why_not(
        life.claim, "Launched"
    )
