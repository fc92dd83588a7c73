"""A driver that works through NRI. The rules of the other groups judge its pods too."""

from conformance.core.findings import Needs, require, require_none
from conformance.core.rule import MUST, RELEASE_0_2, SHOULD, rule
from conformance.core.text import some
from conformance.suites.dra import sources
from conformance.suites.dra.features import NRI, NRI_EFFECT, PLAIN_PODS, PREPARE
from conformance.suites.dra.kubelet.calls import Kubelet
from conformance.suites.dra.node.machine import Machine
from conformance.suites.dra.runtime.effects import Effects
from conformance.suites.dra.runtime.workloads import describe
from conformance.suites.dra.scheduler.allocator import Allocator
from conformance.suites.dra.scheduler.claims import Claim
from conformance.suites.dra.world import DraWorld

_THROUGH_NRI = [PREPARE, NRI, NRI_EFFECT]


def _running(kubelet: Kubelet, claims: Allocator, effects: Effects) -> Claim:
    """Returns a claim whose pod has something through NRI."""
    kubelet.have_prepared(claim := claims.new(1))
    if not effects.gifts(claim)[claim]:
        raise Needs(why="the driver gave this claim's pod nothing through NRI")
    return claim


@rule(
    "dra.runtime.delivers",
    level=MUST,
    source=sources.kep("NodePrepareResource"),
    matters="The pod starts without its devices, and nothing reports that.",
    fix="In prepare, save every device of the claim under the UID of the pod in status.reservedFor. In RunPodSandbox "
    "or CreateContainer, hand over all that is saved for that pod.",
    when=_THROUGH_NRI,
    faults=["hook-misses-the-last-device", "hook-reads-one-claim-a-pod"],
    added=RELEASE_0_2,
)
def test_a_pod_gets_its_devices(world: DraWorld, kubelet: Kubelet, claims: Allocator, effects: Effects) -> None:
    """The pod of a prepared claim gets CDI IDs or, through NRI, something that a pod with no claim does not get.

    Every device is tried. Where a claim's devices are links and one is moved into the pod, all of them must be, and no
    other. A pod with two claims must get what a pod with each of them gets.
    """
    kubelet.given_devices_are_released()
    links = {f"link {slot.device}" for slot in claims.slots if slot.device in world.table.links}

    def try_out(*batch: Claim) -> set[str]:
        answer = kubelet.until_prepared(*batch, when="for the allocated, reserved claims of one pod")
        gifts = effects.gifts(*batch)
        for claim in batch:
            require(
                gifts[claim] or answer[claim].cdi_ids,
                f"the pod of {claim} got nothing for {some(map(str, claim.slots))}",
                expected="CDI IDs, a link in its network namespace, or a change to its container",
                got="no CDI IDs, and through NRI the same as a pod with no claim",
            )
        got = {key for each in gifts.values() for key in each}
        own = links & {f"link {slot.device}" for claim in batch for slot in claim.slots}
        wrong = {
            each: "not in the pod" if each in own else "not allocated to it" for each in sorted(own ^ (got & links))
        }
        require_none(
            wrong if got & links else {}, "link", "in the wrong place", expected=f"{some(sorted(own))} in the pod"
        )
        kubelet.have_unprepared(*batch)
        for claim in batch:
            claims.delete(claim)
        return {key for key in got if not any(claim.uid in key or claim.name in key for claim in batch)}

    singles = claims.several(2, least=1)
    alone = {key for claim in singles for key in try_out(claim)}
    pod = claims.new_pod(len(singles))
    together = try_out(*(claims.allocate(claim.slots, pod=pod) for claim in singles))
    lost = dict.fromkeys(sorted(alone - together), "missing")
    require_none(lost, "change", "not made for a pod with two claims", expected="what each claim gives alone")
    for claim in claims.the_rest():
        try_out(claim)


@rule(
    "dra.runtime.container-restart",
    level=MUST,
    source=sources.SYNC_POD,
    matters="A kubelet does not prepare a claim again when a container or its sandbox dies. After one crash, the "
    "workload would run without its devices.",
    fix="Keep what a pod is to get until NodeUnprepareResources, and not until it is first used or stopped.",
    when=_THROUGH_NRI,
    faults=["hook-works-once"],
    added=RELEASE_0_2,
)
def test_a_new_container_gets_them_too(kubelet: Kubelet, claims: Allocator, effects: Effects) -> None:
    """A container that restarts gets through NRI all that the first one got, in the same sandbox and in a new one."""
    claim = _running(kubelet, claims, effects)
    first = effects.gifts(claim)

    kubelet.restart_container(claim)
    effects.require_regained(first, "when its container restarted")
    kubelet.restart_pod(claim)
    effects.require_regained(first, "in a new sandbox")


@rule(
    "dra.runtime.driver-restart",
    level=MUST,
    source=sources.MANAGER,
    matters="A kubelet does not prepare a claim again when the driver restarts. A pod that was pulling its image then "
    "would start without its devices.",
    fix="Save what each pod is to get before prepare returns, and read that at start-up. In Synchronize, leave a "
    "running container what it has.",
    when=_THROUGH_NRI,
    faults=["pods-are-kept-in-memory", "synchronize-resets-containers", "never-reconnects"],
    added=RELEASE_0_2,
)
def test_pods_outlive_the_process(
    world: DraWorld, machine: Machine, kubelet: Kubelet, claims: Allocator, effects: Effects
) -> None:
    """After SIGKILL and a restart, the driver connects to NRI again, running pods keep what they have, and a pod whose
    claim the killed process prepared gets its devices.
    """
    claim = _running(kubelet, claims, effects)
    before = effects.watch(claim)

    machine.have_restarted()
    world.await_nri()
    effects.require_kept(before, "once the new process had synchronized")

    kubelet.restart_pod(claim)
    effects.require_regained(before.gifts, "from a new process, for a claim that the killed one had prepared")


@rule(
    "dra.runtime.still-held",
    level=SHOULD,
    source=sources.PREPARE,
    matters="Pods with no claim get to use a device that a claim holds, such as its CPUs.",
    fix="Free a claim's devices in NodeUnprepareResources, and not in StopContainer. Restore all holders at start-up.",
    when=[PREPARE, NRI, PLAIN_PODS],
    cases={"container-restarted": [], "driver-restarted": []},
    faults=["stopped-container-frees-devices", "restart-frees-devices"],
    added=RELEASE_0_2,
)
def test_a_restart_frees_nothing(
    case: str, world: DraWorld, machine: Machine, kubelet: Kubelet, claims: Allocator
) -> None:
    """What a claim takes away from pods with no claim, such as CPUs, stays taken when the claim's container or the
    driver restarts.
    """
    free = kubelet.start_a_plain_pod()
    kubelet.have_prepared(claim := claims.new(1))
    held = kubelet.start_a_plain_pod()
    taken = [key for key in free if free[key] != held.get(key)]
    if not taken:
        raise Needs(why="a claim changes nothing that a pod with no claim gets")

    if case == "container-restarted":
        kubelet.restart_container(claim)
    else:
        machine.have_restarted()

    now = kubelet.start_a_plain_pod()
    require(
        all(now.get(key) != free[key] for key in taken),
        f"a pod with no claim got what {claim} holds, once the {case.replace('-', ' had ')}",
        expected=f"as before that: {describe(held)}",
        got=describe(now),
    )
