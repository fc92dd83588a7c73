"""Correct DRA drivers that differ from the reference in what they make of config, admin access, status and hardware."""

import threading
import time

from conformance.suites.dra.faults.claims import Card
from conformance.suites.dra.reference.driver import KIND, WIDGETS, ClaimError
from conformance.suites.dra.reference.plugin import Plugin

__all__ = ["Card"]


class SetsUpOnceAConfig(Plugin):
    """As NVIDIA's does for MPS, it starts one daemon for all the devices of a config, and names it after them."""

    def allocated(self, claim):
        devices = super().allocated(claim)
        for config in filter(self.is_ours, self.allocation(claim).get("config", [])):
            served = [each for each in devices if self.applies(config, each["request"])]
            for each in served:
                each["mode"] += f"-daemon-of-{len(served)}"
        return devices


class ConfigIsADeviceOfItsOwn(Plugin):
    """A container gets a config only through the devices of its requests. The claim's edits are otherwise the same."""

    def describe(self, claim, device):
        fast = [f"{KIND}={claim.uid}"] if device["mode"] == "fast" else []
        return super().describe(claim, device) | {"cdi_device_ids": [f"{KIND}=common", *fast]}

    def spec(self, claim):
        return super().spec(claim) | {"devices": [{"name": claim.uid, "containerEdits": {"env": ["FAST=1"]}}]}


class OnlyTheFirstWidgetHasModes(Plugin):
    def mode(self, result, configs):
        return super().mode(result, configs) if result["device"] == WIDGETS[0] else "normal"


class RefusesClassConfig(Plugin):
    """As dra-driver-cpu does."""

    def mode(self, result, configs):
        if any(each["source"] == "FromClass" for each in configs):
            raise ClaimError("config must come from the claim")
        return super().mode(result, configs)


class NeedsNamedConfig(Plugin):
    """As dra-driver-sriov does. That breaks one rule, and with dra.name_requests no other."""

    def mode(self, result, configs):
        if not any(result["request"] in each.get("requests", []) for each in configs):
            raise ClaimError("no config names this request")
        return super().mode(result, configs)


class RefusesAdminAccess(Plugin):
    def require_usable(self, claim, devices):
        if any(each.get("adminAccess") for each in devices):
            raise ClaimError("admin access is not supported")
        super().require_usable(claim, devices)


class WithdrawsWhatIsHeld(Plugin):
    """As dranet does. A device comes back a little after its unprepare."""

    def unprepare(self, claim):
        if claim.uid in self.prepared:
            self.paused = time.monotonic() + 0.5
            self.api.delete_slice(f"{self.node}-widgets-0")
        super().unprepare(claim)

    def publish(self, wanted):
        if time.monotonic() > getattr(self, "paused", 0):
            super().publish(wanted)


class StartsWithoutWhatIsHeld(Plugin):
    """As dranet does. A new process publishes a pool of the free devices, and the rest well after their unprepare."""

    def devices(self):
        held = {each["device"] for devices in self.prepared.values() for each in devices}
        return [each for each in super().devices() if each["name"] not in held]

    def unprepare(self, claim):
        self.due = time.monotonic() + 2
        super().unprepare(claim)

    def keep_published(self, wanted):
        while True:
            time.sleep(0.05)
            if time.monotonic() > getattr(self, "due", float("inf")):
                del self.due
                self.withdraw_outdated(wanted := self.slices())
            self.publish(wanted)


class ReportsInTheBackground(Plugin):
    """As dranet does. Its first try is refused, and it then mends that."""

    def report(self, claim, shares):
        def write():
            time.sleep(0.1)
            self.api.set_device_status(claim.namespace, claim.name, [self.status(shares[0]) | {"shareID": None}])
            Plugin.report(self, claim, shares)

        threading.Thread(target=write, daemon=True).start()


class ReportsNoStatus(Plugin):
    def report(self, claim, shares):
        pass


class RenumbersAnIndex(Plugin):
    """Its names are stable, and an attribute that is unique too is not."""

    def devices(self):
        devices = super().devices()
        for place, each in enumerate(devices):
            each["attributes"] = {"index": {"int": place}} | each.get("attributes", {})
        return devices


class WatchesItsHardware(Plugin):
    def keep_published(self, wanted):
        while True:
            time.sleep(0.1)
            self.widgets = self.find_widgets()
            self.withdraw_outdated(wanted := self.slices())
            self.publish(wanted)


class ReadsItsPodAndClass(Plugin):
    """It goes by the name of the class, as Intel's GPU driver does for VFIO."""

    def allocated(self, claim):
        found = self.fetch(claim)
        [consumer] = found["status"]["reservedFor"]
        pod = self.api.call("GET", f"/api/v1/namespaces/{claim.namespace}/pods/{consumer['name']}")
        names = [each["resourceClaimName"] for each in pod["spec"]["resourceClaims"]]
        if (pod["metadata"]["uid"], pod["spec"]["nodeName"]) != (consumer["uid"], self.node) or claim.name not in names:
            raise ClaimError("the claim is not for a pod on this node")
        name = found["spec"]["devices"]["requests"][0]["exactly"]["deviceClassName"]
        if name != "vfio.example.com" or not self.api.call("GET", f"/apis/{self.api.version}/deviceclasses/{name}"):
            raise ClaimError(f"there is no class {name} for widgets")
        return super().allocated(claim)


class AttachedByAController(Plugin):
    """A widget can be prepared only once it is attached."""

    def devices(self):
        conditions = {"bindingConditions": ["Attached"], "bindingFailureConditions": ["Stuck"]}
        return [each | conditions for each in super().devices()]

    def allocated(self, claim):
        devices = super().allocated(claim)
        entries = self.fetch(claim)["status"].get("devices", [])
        attached = {each["device"] for each in entries if self.is_attached(each["conditions"][0])}
        if any(each["bindingConditions"] != ["Attached"] or each["device"] not in attached for each in devices):
            raise ClaimError("not attached")
        return devices

    def is_attached(self, condition):
        return (condition["type"], condition["status"]) == ("Attached", "True")


class AttachesByItself(AttachedByAController):
    outcome = "Attached"

    def is_attached(self, condition):
        return super().is_attached(condition) and condition["reason"] == "ByTheDriver"

    def start(self):
        threading.Thread(target=self.attach, daemon=True).start()
        super().start()

    def attach(self):
        done = {"type": self.outcome, "status": "True", "reason": "ByTheDriver"}
        status = {"conditions": [done | {"lastTransitionTime": "2020-01-01T00:00:00Z"}]}
        while True:
            time.sleep(0.1)
            for claim in self.api.call("GET", f"/apis/{self.api.version}/resourceclaims")["items"]:
                if "allocation" in claim["status"] and "devices" not in claim["status"]:
                    results = claim["status"]["allocation"]["devices"]["results"]
                    entries = [{key: each[key] for key in ("driver", "pool", "device")} | status for each in results]
                    self.api.set_device_status(claim["metadata"]["namespace"], claim["metadata"]["name"], entries)


class CannotAttach(AttachesByItself):
    outcome = "Stuck"
