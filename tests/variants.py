"""Providers that are correct in unusual ways, or that misbehave as processes. Run one with its class name."""

import json
import os
import subprocess
import sys
import threading
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

from conformance.bridge.server import GoError
from conformance.suites.karpenter.reference import go, shapes
from conformance.suites.karpenter.reference.cloud import ApiError, Cloud, Offer
from conformance.suites.karpenter.reference.operator import serve
from conformance.suites.karpenter.reference.provider import Provider
from conformance.suites.karpenter.requirements import CAPACITY_TYPE, ZONE
from fakecloud.cluster.api import Kube

# Correct.


class Zoneless(Provider):
    def catalogue(self):
        hardware, offers = super().catalogue()
        return hardware, [each for each in offers if each.zone == "us-west-2a"]

    def get_instance_types(self, pool):
        types = super().get_instance_types(pool)
        for each in types:
            del each["Requirements"][ZONE]
            for offering in each["Offerings"]:
                offering["Requirements"] |= go.requirements({ZONE: [""]})
        return types

    def create(self, claim):
        created = super().create(claim)
        del created["metadata"]["labels"][ZONE]
        return created


class OddCatalogue(Provider):
    def get_instance_types(self, pool):
        types = super().get_instance_types(pool)
        first, second, last = types[0], types[1], types[-1]
        stray = first["Offerings"][0] | {"Price": 0, "Available": False}
        stray["Requirements"] = stray["Requirements"] | go.requirements({ZONE: ["nowhere"]})
        first["Offerings"].append(stray)
        first["Capacity"] |= {"example.com/gpu": "0", "ephemeral-storage": "21e9", "example.com/slice": "1500u"}
        first["Overhead"]["SystemReserved"] = {"pid": "1k"}
        first["Requirements"] |= go.requirements({go.REGION: [""]})
        twin = second["Offerings"][0]
        second["Offerings"] += [
            twin | {"Requirements": twin["Requirements"] | go.requirements({go.REGION: ["us-west-2", "other"]})},
            twin | {"CapacityOverride": {"example.com/gpu": "1"}},
        ]
        for offering in last["Offerings"]:
            offering["Available"] = False
        del last["Requirements"][ZONE]
        last["Requirements"] |= go.requirements({CAPACITY_TYPE: []})
        return types[::-1]


class CreateError(go.CoreError):
    type_name = "CreateError"


class NestsErrors(Provider):
    def create(self, claim):
        try:
            return super().create(claim)
        except GoError as error:
            raise CreateError(f"creating nodeclaim, {error}", ConditionReason="Failed") from error


class FailsBeforeItSucceeds(Provider):
    tried = frozenset()

    def create(self, claim):
        if claim["metadata"]["name"] not in self.tried:
            self.tried |= {claim["metadata"]["name"]}
            raise GoError("the machine has no ID yet")
        return super().create(claim)


class LaunchesInTheBackground(Provider):
    def create(self, claim):
        try:
            return super().create(claim)
        except go.InsufficientCapacity:
            threading.Timer(0.2, Kube(Path(os.environ["KUBECONFIG"])).delete, [claim]).start()
            return {"status": {"providerID": f"aws:///us-west-2a/{claim['metadata']['name']}"}}


class Lags(Provider):
    """Loads its types late, and finds an instance only once List has seen it."""

    asked = 0

    def get_instance_types(self, pool):
        self.asked += 1
        if self.asked < 3:
            raise GoError("the instance types have not been loaded yet")
        return super().get_instance_types(pool)

    def get(self, provider_id):
        if shapes.instance_id(provider_id) not in self._seen:
            raise go.NodeClaimNotFound("nodeclaim not found")
        return super().get(provider_id)


class RemembersForEver(Provider):
    def list(self):
        return []


class RemembersShortagesForMinutes(Provider):
    sold_out_ttl = 180.0


class NeedsTheCloudToStart(Provider):
    def __init__(self, *args):
        super().__init__(*args)
        self.catalogue()


class SpellsIdsItsOwnWay(Provider):
    def create(self, claim):
        return self.respell(super().create(claim))

    def get(self, provider_id):
        return self.respell(super().get(provider_id))

    def respell(self, claim):
        return claim | {"status": {"providerID": f"mine://{shapes.instance_id(claim['status']['providerID'])}"}}


class OnDemandOnly(Provider):
    def catalogue(self):
        hardware, offers = super().catalogue()
        return hardware, [each for each in offers if each.capacity_type == "on-demand"]


class Cloudless(Provider):
    class cloud_class(Cloud):  # noqa: N801
        def subnets(self, tags):
            return {"here": "subnet"}

        def hardware(self):
            sizes = {"VCpuInfo": {"DefaultVCpus": 2}, "MemoryInfo": {"SizeInMiB": 4096}}
            return [{"InstanceType": "only", "ProcessorInfo": {"SupportedArchitectures": []}, **sizes}]

        def offers(self):
            return [Offer("only", "here", "on-demand", 1.0)]

    def create(self, claim):
        Path(os.environ["MARKS"], f"created-{claim['metadata']['name']}").touch()
        return {"status": {"providerID": f"here://{claim['metadata']['name']}"}}

    def delete(self, claim):
        Path(os.environ["MARKS"], f"deleted-{claim['metadata']['name']}").touch()


# Not what they seem.


class NeverCallsTheCloudInGet(Provider):
    def create(self, claim):
        created = super().create(claim)
        Path(os.environ["HOME"], shapes.instance_id(created["status"]["providerID"])).write_text(json.dumps(created))
        return created

    def get(self, provider_id):
        return json.loads(Path(os.environ["HOME"], shapes.instance_id(provider_id)).read_text())

    def list(self):
        return []


class UsesAnotherCloud(Provider):
    def create(self, claim):
        return {"status": {"providerID": f"other://{claim['metadata']['name']}"}}


class CallsAMissingApi(Provider):
    def get_instance_types(self, pool):
        self.cloud.call("describe_outpost_lags")


class NewRequirementShape(Provider):
    def get_instance_types(self, pool):
        types = super().get_instance_types(pool)
        types[0]["Requirements"][ZONE]["bitmap"] = 5
        return types


# Misbehaving as processes.


class PanicsInCreate(Provider):
    def create(self, claim):
        raise IndexError("index out of range [0] with length 0")


class CrashesInCreate(Provider):
    def create(self, claim):
        print("fatal error: concurrent map writes", flush=True)
        os._exit(2)


class HangsInCreate(Provider):
    def create(self, claim):
        Path(os.environ.get("MARKS", os.environ["HOME"]), f"hanging-{os.getpid()}").touch()
        threading.Event().wait()


class HangsInGet(Cloudless):
    def get(self, provider_id):
        Path(os.environ["MARKS"], "hanging").touch()
        threading.Event().wait()


class HangsWithADaemon(HangsInCreate):
    def create(self, claim):
        subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], start_new_session=True)
        super().create(claim)


class FailsWhenTold(Provider):
    def create(self, claim):
        Path(os.environ["MARKS"], f"waiting-{os.getpid()}").touch()
        while not Path(os.environ["MARKS"], "go").exists():
            time.sleep(0.02)
        return {}


class CannotDelete(Cloudless):
    def delete(self, claim):
        raise GoError("not today")


class ForgetsItsEndpoint(Provider):
    def get_instance_types(self, pool):
        try:
            urllib.request.urlopen(f"{os.environ['SCHEME']}://api.cloud.invalid/v1/types", timeout=10)
        except OSError as error:
            raise GoError(str(error)) from error


class SendsTelemetry(Provider):
    def __init__(self, *args):
        super().__init__(*args)
        with suppress(OSError):
            urllib.request.urlopen("http://telemetry.invalid/", timeout=10)


class Indiscreet(Provider):
    def get_instance_types(self, pool):
        token = json.loads(Path(os.environ["KUBECONFIG"]).read_text())["users"][0]["user"]["token"]
        Path(os.environ["MARKS"], "token").write_text(token)
        text = f"{os.environ['API_TOKEN']} {os.environ['PLAIN']} from-a-manifest {token} \x1b[31m[bold]<b>&\x00]]>"
        print(text, flush=True)
        raise ApiError(text, Code="Leak")


if __name__ == "__main__":
    serve(globals()[sys.argv[1]])
