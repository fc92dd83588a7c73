"""The reference provider, with a made-up catalogue. Usage: python -m scripts.large_provider TYPES OFFERINGS"""

import gc
import sys
from collections import deque
from functools import cached_property
from typing import Any

from conformance.suites.karpenter.contract.requirements import ON_DEMAND, RESERVED, SPOT
from conformance.suites.karpenter.reference.cloud import Offer
from conformance.suites.karpenter.reference.go import Object
from conformance.suites.karpenter.reference.main import run
from conformance.suites.karpenter.reference.provider import Provider
from conformance.suites.karpenter.reference.shapes import RESERVATION_ID

_PLACES = [(f"zone-{letter}", kind) for letter in "abcdef" for kind in (ON_DEMAND, SPOT)]


class Large(Provider):
    def get_instance_types(self, pool: Object) -> Any:
        return self._types

    @cached_property
    def _types(self) -> deque[Object]:
        """Not a list, which the bridge would walk in Python at every call: the figure is to be of the checks."""
        types, offerings = map(int, sys.argv[1:3])
        reserved = offerings - types * len(_PLACES)
        assert 0 < reserved <= types
        listed = deque(self._type(number, reserved=number < reserved) for number in range(types))
        print(f"serving {len(listed)} types and {sum(len(each['Offerings']) for each in listed)} offerings")
        return listed

    def _type(self, number: int, *, reserved: bool) -> Object:
        name, cpus = f"type-{number}.large", 2 + number % 190
        hardware = {
            "InstanceType": name,
            "VCpuInfo": {"DefaultVCpus": cpus},
            "MemoryInfo": {"SizeInMiB": 2048 * cpus + number},
            "ProcessorInfo": {"SupportedArchitectures": ["arm64" if number % 3 else "x86_64"]},
            "GpuInfo": {"Gpus": [{"Count": int(number % 20 == 0)}]},
        }
        offers = [Offer(name, *place, (number + 1) / (100 + index)) for index, place in enumerate(_PLACES)]
        offers += [Offer(name, "zone-a", RESERVED, 0, f"cr-{number}", 2)] * reserved
        made = self.instance_type(hardware, offers)
        if reserved:  # NotIn: the type allows offerings with a reservation, and those without.
            made["Requirements"][RESERVATION_ID] |= {"complement": True, "values": {"none": {}}}
        return made


if __name__ == "__main__":
    gc.disable()
    run(Large)
