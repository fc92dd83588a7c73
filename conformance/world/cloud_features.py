"""What a cloud is taken to have, unless the target lists it in cloud.without."""

from conformance.core.conditions import Feature


def _usual(name: str, meaning: str) -> Feature:
    return Feature(f"cloud.{name}", meaning, declared=lambda _: True)


API = _usual("api", "the cloud has an API")
MACHINES = _usual("machines", "the cloud has machines")
PAGES = _usual("pages", "the cloud's lists come in pages")
SECOND_ADDRESS = _usual("second-address", "a machine can have a second address of one type")
SHORTAGES = _usual("shortages", "the cloud can run out of capacity")
SLOW_TERMINATION = _usual("slow-termination", "a machine takes time to shut down")
ZONES = _usual("zones", "the cloud has several zones")
