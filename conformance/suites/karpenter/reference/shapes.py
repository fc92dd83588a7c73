"""Turns the cloud's answers into Karpenter's InstanceType, Offering and NodeClaim."""

from conformance.suites.karpenter.reference.cloud import Offer
from conformance.suites.karpenter.reference.go import REGION, WINDOWS_BUILD, Object, Objects, requirements, value_of
from conformance.suites.karpenter.requirements import ARCH, CAPACITY_TYPE, INSTANCE_TYPE, ON_DEMAND, OS, ZONE

RESERVATION_ID = "reference.example/reservation-id"


def offering(offer: Offer, *, available: bool) -> Object:
    labels = {ZONE: offer.zone, CAPACITY_TYPE: offer.capacity_type, RESERVATION_ID: offer.reservation}
    return {
        "Requirements": requirements({key: [value] if value else [] for key, value in labels.items()}),
        "Price": offer.price,
        "Available": available,
        "ReservationCapacity": offer.reservation_left,
    }


def instance_type(hardware: Object, offerings: Objects, region: str) -> Object:
    available = [each for each in offerings if each["Available"]]
    offered = {
        key: sorted({value_of(each, key) for each in available} - {""}) for key in (ZONE, CAPACITY_TYPE, RESERVATION_ID)
    }
    fixed = {INSTANCE_TYPE: [hardware["InstanceType"]], ARCH: [architecture(hardware)], OS: ["linux"], REGION: [region]}
    return {
        "Name": hardware["InstanceType"],
        "Requirements": requirements({**fixed, **offered, WINDOWS_BUILD: []}),
        "Offerings": offerings,
        "Capacity": {
            "cpu": str(hardware["VCpuInfo"]["DefaultVCpus"]),
            "memory": f"{hardware['MemoryInfo']['SizeInMiB']}Mi",
            "ephemeral-storage": "20Gi",
            "pods": "110",
        },
        "Overhead": {
            "KubeReserved": {"cpu": "100m", "memory": "512Mi"},
            "SystemReserved": None,
            "EvictionThreshold": {"memory": "100Mi"},
        },
        "DynamicResources": {"ResourceSliceTemplates": _gpu_templates(hardware)},
    }


def architecture(hardware: Object) -> str:
    return "arm64" if "arm64" in hardware["ProcessorInfo"]["SupportedArchitectures"] else "amd64"


def node_claim(instance: Object) -> Object:
    zone = instance["Placement"]["AvailabilityZone"]
    labels = {
        INSTANCE_TYPE: instance["InstanceType"],
        ZONE: zone,
        CAPACITY_TYPE: instance.get("InstanceLifecycle", ON_DEMAND),
        ARCH: "arm64" if instance["Architecture"] == "arm64" else "amd64",
        OS: "linux",
        REGION: zone[:-1],
    }
    return {"metadata": {"labels": labels}, "status": {"providerID": f"aws:///{zone}/{instance['InstanceId']}"}}


def instance_id(provider_id: str) -> str:
    return provider_id.rpartition("/")[2]


def _gpu_templates(hardware: Object) -> Objects:
    gpus = sum(each["Count"] for each in hardware.get("GpuInfo", {}).get("Gpus", []))
    pool = {"Driver": {"value": "gpu.reference.example"}, "Pool": {"Name": {"value": "gpus"}}}
    devices = pool | {"Devices": [{"Name": {"value": f"gpu-{n}"}} for n in range(gpus)], "SharedCounters": None}
    counters = pool | {"Devices": None, "SharedCounters": [{"name": f"gpu-{n}-memory"} for n in range(gpus)]}
    return [devices, counters] if gpus else []
