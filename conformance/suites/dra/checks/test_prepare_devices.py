"""The devices in a reply. Each rule looks at the first reply and at a repeat, which often comes from a checkpoint."""

from collections.abc import Mapping

from conformance.core.findings import Needs, require_none
from conformance.core.rule import MUST, RELEASE_0_2, SHOULD, rule
from conformance.core.text import some
from conformance.suites.dra import sources
from conformance.suites.dra.features import DEVICE_LIST, SHARED_DEVICES, WITH_DEVICES, on
from conformance.suites.dra.kubelet.calls import Kubelet
from conformance.suites.dra.kubelet.client import Entry
from conformance.suites.dra.kubelet.versions import SUBREQUESTS, Wire
from conformance.suites.dra.scheduler.allocator import Allocator
from conformance.suites.dra.scheduler.claims import Claim
from conformance.suites.dra.world import DraWorld


def _replies(kubelet: Kubelet, claim: Claim) -> Mapping[str, Entry]:
    replies = kubelet.first_and_repeat(claim)
    if not any(entry.devices for entry in replies.values()):
        raise Needs(why="the driver returned no devices for this claim")
    return replies


@rule(
    "dra.prepare.device-identity",
    level=MUST,
    source=sources.proto("Device"),
    matters="The kubelet knows a device by pool and name, in the pod resources API and when it reports health.",
    fix="Copy Pool and Device from the allocation result into PoolName and DeviceName.",
    cases=WITH_DEVICES,
    when=[DEVICE_LIST],
    faults=["last-device-has-no-pool", "checkpoint-loses-device-names"],
)
def test_each_device_has_a_pool_and_a_name(kubelet: Kubelet, claims: Allocator) -> None:
    """Each device that NodePrepareResources returns has a pool name and a device name."""
    claim = claims.new()

    for when, entry in _replies(kubelet, claim).items():
        nameless = {
            f"devices[{place}]": f"pool_name {device.pool!r}, device_name {device.name!r}"
            for place, device in enumerate(entry.devices)
            if not (device.pool and device.name)
        }
        require_none(nameless, "device", f"without a pool or a name, {when}", expected="both, as in the allocation")


@rule(
    "dra.prepare.only-allocated",
    level=SHOULD,
    source=sources.MANAGER,
    matters="The kubelet takes each device in the reply as the pod's: in the pod resources API, and for its health.",
    fix="Build the reply from your results in the claim's allocation, with their Pool and Device unchanged.",
    cases=WITH_DEVICES,
    when=[DEVICE_LIST],
    faults=["returns-a-spare-device"],
    added=RELEASE_0_2,
)
def test_no_other_device_is_returned(kubelet: Kubelet, claims: Allocator) -> None:
    """Each device that NodePrepareResources returns is in the claim's allocation."""
    claim = claims.new()
    allocated = {result.device for result in claim.results}

    for when, entry in _replies(kubelet, claim).items():
        others = {str(device): "not allocated to it" for device in entry.devices if device.key not in allocated}
        expected = some("/".join(each) for each in sorted(allocated))
        require_none(others, "device", f"in the reply that the claim does not have, {when}", expected=expected)


@rule(
    "dra.prepare.all-devices",
    level=SHOULD,
    source=sources.library("PrepareResult"),
    matters="The kubelet reports neither the health nor the use of a device that is left out, and a container that "
    "asks for its request alone gets nothing.",
    fix="Return one Device for each of your results in the allocation, even those without CDI IDs.",
    cases=WITH_DEVICES,
    when=[DEVICE_LIST],
    faults=["one-device-a-request"],
)
def test_no_device_is_left_out(kubelet: Kubelet, claims: Allocator) -> None:
    """If NodePrepareResources returns any device for a claim, it returns all of the driver's own in that claim."""
    claim = claims.new()

    for when, entry in _replies(kubelet, claim).items():
        returned = {device.key for device in entry.devices}
        missing = {"/".join(r.device): f"of request {r.request}" for r in claim.results if r.device not in returned}
        require_none(missing, "allocated device", f"not in the reply, {when}", expected=f"all {len(claim.results)}")


@rule(
    "dra.prepare.request-names",
    level=MUST,
    source=sources.BY_REQUEST,
    matters="A container that names one request gets only the devices whose request_names have exactly that name. It "
    "would start without its device.",
    fix="Return each result's own Request, cut at the slash (resourceclaim.BaseRequestRef), or no names at all.",
    cases=WITH_DEVICES,
    when=[DEVICE_LIST],
    faults=["subrequest-in-request-names", "all-for-the-first-request"],
)
def test_devices_name_their_request(world: DraWorld, kubelet: Kubelet, claims: Allocator) -> None:
    """The request_names of each device that NodePrepareResources returns are empty, or include its request without any
    /subrequest.

    Subrequests are tried from Kubernetes 1.33.
    """
    slots = claims.take()

    for subrequest in ["", "fallback"] if world.cluster.release >= SUBREQUESTS else [""]:
        claim = claims.allocate(slots, subrequest=subrequest)
        for when, entry in _replies(kubelet, claim).items():
            misnamed = {}
            for result in claim.results:
                names = [device.requests for device in entry.devices if device.key == result.device]
                if names and all(each and result.main_request not in each for each in names):
                    misnamed["/".join(result.device)] = f"request_names {list(names[0])}, for request {result.request}"
            require_none(misnamed, "device", f"under the wrong request, {when}", expected="the main request, or none")
        kubelet.given_devices_are_released()
        kubelet.have_unprepared(claim)
        claims.delete(claim)


@rule(
    "dra.prepare.share-id",
    level=SHOULD,
    source=sources.proto("Device.share_id"),
    matters="From 1.35 the kubelet tells the shares of one device apart by their shareID, in the pod resources API.",
    fix="Copy ShareID from the allocation result. It needs k8s.io/kubelet v0.35 or later.",
    cases=on([Wire.V1]),
    when=[SHARED_DEVICES, DEVICE_LIST],
    faults=["no-share-id"],
)
def test_a_share_is_echoed(kubelet: Kubelet, claims: Allocator) -> None:
    """For a device that allows several allocations, NodePrepareResources returns the allocation's shareID."""
    claim = claims.allocate(claims.take(shared=True))
    shares = {result.device: result.share_id for result in claim.results}

    for when, entry in _replies(kubelet, claim).items():
        wrong = {
            str(device): f"share_id {device.share_id or 'unset'}, for shareID {shares[device.key]}"
            for device in entry.devices
            if shares.get(device.key, device.share_id) != device.share_id
        }
        require_none(wrong, "shared device", f"without its share, {when}", expected="the allocation's shareID")
