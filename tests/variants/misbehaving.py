"""Providers that are not what they seem, or that misbehave as processes."""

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
from conformance.suites.karpenter.contract.requirements import ZONE
from conformance.suites.karpenter.reference import shapes
from conformance.suites.karpenter.reference.provider import Provider
from conformance.suites.reference_aws import ApiError
from tests.variants.correct import Cloudless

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


class DoesNothing(Provider):
    """Every method returns Go's zero values."""

    def _nothing(self, *_):
        return None

    get_instance_types = create = get = list = delete = is_drifted = repair_policies = _nothing


class OnlyListsTypes(DoesNothing):
    get_instance_types = Provider.get_instance_types


class UsesAnotherCloud(Provider):
    def create(self, claim):
        return {"status": {"providerID": f"other://{claim['metadata']['name']}"}}


class CallsAMissingApi(Provider):
    def get_instance_types(self, pool):
        self.cloud.call("DescribeOutpostLags")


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
    def __init__(self, *args, **options):
        print("this was printed before the call", flush=True)
        super().__init__(*args, **options)

    def create(self, claim):
        print("waiting for a lock", flush=True)
        Path(os.environ.get("MARKS", os.environ["HOME"]), f"hanging-{os.getpid()}").touch()
        threading.Event().wait()


class HangsInGet(Cloudless):
    def get(self, provider_id):
        Path(os.environ["MARKS"], "hanging").touch()
        threading.Event().wait()


class WaitsInGet(Cloudless):
    def get(self, provider_id):
        Path(os.environ["MARKS"], "waiting").touch()
        while not Path(os.environ["MARKS"], "go").exists():
            time.sleep(0.02)
        return super().get(provider_id)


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
        raise ApiError("DescribeInstanceTypes", text, "Leak")


class NoZoneLabelOnArm(Provider):
    def create(self, claim):
        created = super().create(claim)
        if "arm64" in created["metadata"]["labels"].values():
            del created["metadata"]["labels"][ZONE]
        return created


class ListsNoSpot(Provider):
    def list(self):
        return [each for each in super().list() if "spot" not in each["metadata"]["labels"].values()]
