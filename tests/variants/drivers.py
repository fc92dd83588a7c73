"""Correct DRA drivers that differ from the reference as real ones do."""

import json
import os
import signal
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path

import grpc
import yaml

from conformance.suites.dra.kubelet.versions import Wire
from conformance.suites.dra.reference.driver import KIND, SHARED_WIDGET, WIDGETS, ClaimError, write_atomically
from conformance.suites.dra.reference.plugin import CallError, Plugin


class OneOddSocket(Plugin):
    """In a subfolder, with no suffix, and with an empty endpoint."""

    def start(self):
        (folder := self.socket.parent / "odd one").mkdir(exist_ok=True)
        self.socket = folder / "socket"
        self.start_publishing()
        self.listen(self.socket, self.services() | self.registration())

    def info(self):
        return super().info() | {"endpoint": ""}


class ExpectsItsFolder(Plugin):
    """As upstream's library does."""

    def __init__(self, newest):
        os.listdir(Path(os.environ["KUBELET_PLUGINS_DIRECTORY_PATH"], self.name))  # noqa: PTH208
        super().__init__(newest)


class ExitsSlowly(Plugin):
    """If a call fails as it starts, it tidies up before it exits."""

    def start_publishing(self):
        try:
            super().start_publishing()
        except RuntimeError:
            time.sleep(0.5)
            raise


class PublishesPoolByPool(Plugin):
    def start_publishing(self):
        def publish():
            for number, each in enumerate(self.slices()):
                each["spec"]["pool"] |= {"name": f"pool-{number}", "resourceSliceCount": 1}
                each["spec"]["devices"] = [{"name": WIDGETS[number]}]
                self.api.create_slice(each)
                time.sleep(2)

        threading.Thread(target=publish, daemon=True).start()


class ListsUnknownVersions(Plugin):
    def info(self):
        info = super().info()
        return info | {"supported_versions": ["v9.DRAPlugin", "1.0.0", *reversed(info["supported_versions"])]}


class GivesTheKubeletsPath(Plugin):
    """As one does that is told where the kubelet's folder is mounted."""

    def info(self):
        return super().info() | {"endpoint": f"/var/lib/kubelet/plugins/{self.name}/dra.sock"}


class NewSocketsEachStart(Plugin):
    """As with kubeletplugin.RollingUpdate. It is a device plugin too."""

    def start(self):
        self.socket = self.socket.with_name(f"{self.name}-{os.getpid()}-reg.sock")
        self.endpoint = self.endpoint.with_name(f"dra-{os.getpid()}.sock")
        other = {"registration": {"GetInfo": lambda *_: {"type": "DevicePlugin", "name": "example.com/widget"}}}
        self.listen(self.socket.with_name("a-device-plugin.sock"), other)
        super().start()


class WaitsForTheNotice(Plugin):
    """As dranet does. It also publishes only then, and again at each registration, and opens its endpoint late."""

    def start(self):
        self.listen(self.socket, self.registration())

    def notified(self, registered):
        self.publish(self.slices())
        if self.endpoint not in self.servers:
            threading.Timer(0.1, self.listen, [self.endpoint, self.services()]).start()


class LikeTheLibrary(Plugin):
    """kubeletplugin fails the whole call for one claim that it cannot look up, and a notice of failure too."""

    def prepare_all(self, wire, claims, context):
        try:
            for claim in claims:
                self.allocation(claim)
        except ClaimError as error:
            raise CallError(grpc.StatusCode.UNKNOWN, f"get resource claims: {error}") from error
        return super().prepare_all(wire, claims, context)

    def notified(self, registered):
        if not registered:
            raise CallError(grpc.StatusCode.UNKNOWN, "failed registration process")


class BusyUnderLoad(Plugin):
    busy = threading.Lock()

    def prepare_all(self, wire, claims, context):
        if not self.busy.acquire(blocking=False):
            raise CallError(grpc.StatusCode.UNAVAILABLE, "another call is in progress")
        try:
            time.sleep(0.01)
            return super().prepare_all(wire, claims, context)
        finally:
            self.busy.release()


class SeesClaimsLate(Plugin):
    """As through an informer."""

    def fetch(self, claim):
        if claim.uid not in (seen := vars(self).setdefault("seen", set())):
            seen.add(claim.uid)
            raise ClaimError("not found")
        return super().fetch(claim)


class ReturnsNothing(Plugin):
    """It does its work through NRI."""

    def reply(self, wire, devices):
        return {}


class ReturnsNoIds(Plugin):
    def describe(self, claim, device):
        return super().describe(claim, device) | {"cdi_device_ids": [], "request_names": []}


class WritesASpecAPod(Plugin):
    """As SR-IOV's does. It takes all the claims of a call to be of one pod."""

    def pod(self, claim):
        return self.fetch(claim)["status"]["reservedFor"][0]["uid"]

    def describe(self, claim, device):
        described = super().describe(claim, device)
        described["cdi_device_ids"].append(f"{KIND}=pod-{self.pod(claim)}")
        return described

    def prepare_all(self, wire, claims, context):
        entries = super().prepare_all(wire, claims, context)
        if first := next((each for each in claims if "error" not in entries[each.uid]), None):
            device = {"name": f"pod-{self.pod(first)}", "containerEdits": {"env": ["POD=1"]}}
            spec = {"cdiVersion": "0.5.0", "kind": KIND, "devices": [device]}
            write_atomically(self.cdi / f"{device['name']}.json", json.dumps(spec))
        return entries


class GrantsNoPermissions(Plugin):
    def spec(self, claim):
        spec = super().spec(claim)
        spec["devices"][0]["containerEdits"]["deviceNodes"] = [{"path": "/dev/null", "permissions": "none"}]
        return spec


class OffersItsPoolToAllNodes(Plugin):
    """As with kubeletplugin.ReconcilePoolWithName, the Node owns slices that have no nodeName."""

    def slices(self):
        return [each | {"spec": each["spec"] | {"nodeName": None, "allNodes": True}} for each in super().slices()]


class ChangesItsOrder(Plugin):
    """And gives one ID to whichever device of a request comes first, as the library does for its metadata."""

    calls = 0

    def prepare(self, claim):
        self.calls += 1
        devices, seen = super().prepare(claim)[:: (-1) ** self.calls], set()
        for device in devices:
            if device["request_names"][0] in seen:
                device["cdi_device_ids"].remove(f"{KIND}=common")
            seen.add(device["request_names"][0])
        return devices


class StaticYamlSpecs(Plugin):
    """One for each device, written when it is first used and never removed."""

    def cdi_name(self, claim, device):
        return device["device"]

    def write_spec(self, claim):
        for name in (each["device"] for each in self.prepared[claim.uid]):
            device = {"name": name, "containerEdits": {"deviceNodes": [{"path": f"/dev/{name}"}]}}
            spec = {"cdiVersion": "0.3.0", "kind": KIND, "devices": [device]}
            write_atomically(self.cdi / f"{name}.yaml", "---\n" + yaml.safe_dump(spec))


class NewIdsEachTime(Plugin):
    """They are kept in the checkpoint until the claim is unprepared."""

    def allocated(self, claim):
        return [each | {"token": os.urandom(4).hex()} for each in super().allocated(claim)]

    def cdi_name(self, claim, device):
        return device["token"]


class OneSharedDevice(Plugin):
    """As dra-driver-cpu, it refuses a share that consumes nothing."""

    def slices(self):
        only, _ = super().slices()
        policy = {"default": "8Gi", "validRange": {"min": "2Gi", "step": "2Gi"}}
        capacity = {"memory": {"value": "8Gi", "requestPolicy": policy}}
        only["spec"]["devices"] = [{"name": SHARED_WIDGET, "allowMultipleAllocations": True, "capacity": capacity}]
        only["spec"]["pool"]["resourceSliceCount"] = 1
        return [only]

    def require_usable(self, claim, devices):
        super().require_usable(claim, devices)
        if any(each.get("consumedCapacity") != {"memory": "2Gi"} or not each.get("shareID") for each in devices):
            raise ClaimError("a share needs an ID and a capacity")
        if len(devices) + sum(map(len, self.prepared.values())) > 4:
            raise ClaimError("out of memory")


class Partitioned(Plugin):
    """widget-0 is the whole card and widget-7 is broken. One slice has only counters, and one is stale."""

    def slices(self):
        counters, devices = super().slices()
        stale = json.loads(json.dumps(counters))
        stale["metadata"]["name"] += "-stale"
        stale["spec"]["pool"] |= {"generation": 0, "resourceSliceCount": 5}
        counters["spec"] |= {"devices": [], "sharedCounters": [{"name": "fan", "counters": {"rpm": {"value": "9"}}}]}
        devices["spec"]["sharedCounters"] = [{"name": "card", "counters": {"lanes": {"value": "7"}}}]
        devices["spec"]["devices"] = [
            {"name": name, "consumesCounters": [{"counterSet": "card", "counters": {"lanes": {"value": str(lanes)}}}]}
            for name, lanes in zip(WIDGETS, [7, 1, 1, 1, 1, 1, 1, 1], strict=True)
        ]
        devices["spec"]["devices"][7]["taints"] = [{"key": "broken", "effect": "NoSchedule"}]
        return [stale, counters, devices]

    def require_usable(self, claim, devices):
        super().require_usable(claim, devices)
        names = self.held() | {each["device"] for each in devices}
        if "widget-7" in names or ("widget-0" in names and len(names) > 1):
            raise ClaimError("no scheduler would allocate this")


class ResetsItsGeneration(Plugin):
    def start_publishing(self):
        for each in (old := self.api.slices(self.name)):
            self.api.call("DELETE", f"/apis/{self.api.version}/resourceslices/{each['metadata']['name']}")
        wanted = self.slices()
        for each in wanted:
            each["spec"]["pool"]["generation"] = 1 if old else 7
        self.publish(wanted)


class TakesAllOrNothing(Plugin):
    """Its chips are wired together."""

    def devices(self):
        return super().devices()[:4]

    def require_usable(self, claim, devices):
        if len(devices) != 4:
            raise ClaimError("a claim must have every chip")
        super().require_usable(claim, devices)


class OnePodAClaim(Plugin):
    def allocation(self, claim):
        if len(self.fetch(claim)["status"].get("reservedFor", [])) != 1:
            raise ClaimError("a claim must be reserved for exactly one pod")
        return super().allocation(claim)


class NeedsConfig(Plugin):
    def mode(self, result, configs):
        if not configs:
            raise ClaimError("there is no default config")
        return super().mode(result, configs)


class TakesNoConfig(Plugin):
    def mode(self, result, configs):
        return "normal"


class ListsHealthWithoutServingIt(Plugin):
    def services(self):
        return {proto: served for proto, served in super().services().items() if "health" not in proto}


class HealthBySource(Plugin):
    """Two reports, each for some of the devices, and with no timestamps."""

    def health_reports(self):
        for report in super().health_reports():
            untimed = [each | {"last_updated_time": 0} for each in report]
            yield from (untimed[:3], untimed[3:])


class WatchesTheBootId(Plugin):
    """As NVIDIA's does, it trusts its checkpoint unless the machine has booted since."""

    def write_spec(self, claim):
        saved, boot_id = self.folder / f"{claim.uid}.boot", Path("/proc/sys/kernel/random/boot_id").read_text()
        if not (saved.exists() and saved.read_text() == boot_id):
            super().write_spec(claim)
            saved.write_text(boot_id)

    def remove_spec(self, claim):
        (self.folder / f"{claim.uid}.boot").unlink(missing_ok=True)
        super().remove_spec(claim)


class CatchesSignalsLate(Plugin):
    def start(self):
        super().start()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
        time.sleep(0.3)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])


class OnlyV1alpha2(Plugin):
    def wires(self):
        return [Wire.V1ALPHA2]

    def start(self):
        self.newest = Wire.V1ALPHA2
        super().start()


class OnlyStructured(Plugin):
    def allocated(self, claim):
        if not claim.named_resources:
            raise ClaimError("only structured parameters are supported")
        return super().allocated(claim)


class KeepsAllocationsByUid(Plugin):
    """As the drivers of 1.27 did in a CRD, which their controller wrote to."""

    def start(self):
        """This fails if the object of an earlier process is still there."""
        state = {
            "apiVersion": "example.com/v1",
            "kind": "State",
            "metadata": {"name": self.node, "finalizers": ["a/b"]},
        }
        if not self.checkpoint.exists():
            assert self.api.call("POST", "/apis/example.com/v1/namespaces/default/states", state)
        super().start()

    def allocated(self, claim):
        record = Path(os.environ["RECORDS"], claim.uid)
        if not record.is_file():
            raise ClaimError("no allocation")
        return super().allocated(replace(claim, handle=record.read_text()))


class PublishesNothing(Plugin):
    """Correct if a controller publishes for it."""

    def start_publishing(self):
        print("found 0 widgets")


class LeavesItToOthers(PublishesNothing):
    """Its specs are in the folder of another component."""

    def write_common_spec(self, variable="WIDGETS=1"):
        self.cdi = Path(os.environ["TOOLKIT_CDI"])
        super().write_common_spec(variable)


class HasTheLongestName(Plugin):
    """Its endpoint has 107 bytes on a real node."""

    name = f"{'w' * 51}.example.com"

    def start(self):
        self.endpoint = self.folder / f"{'d' * 13}.sock"
        assert len(f"/var/lib/kubelet/plugins/{self.name}/{self.endpoint.name}") == 107
        super().start()


class NeedsHardware(Plugin):
    """And has its own names for its settings."""

    def __init__(self, newest):
        os.environ["NODE_NAME"] = next(each for each in sys.argv if each.startswith("--node-name=")).partition("=")[2]
        os.environ["KUBELET_REGISTRAR_DIRECTORY_PATH"] = os.environ["REGISTRY"]
        os.environ["KUBELET_PLUGINS_DIRECTORY_PATH"] = os.environ["PLUGINS"]
        super().__init__(newest)

    def devices(self):
        return [{"name": path.name} for path in sorted(Path(os.environ["SYSFS"]).iterdir())]
