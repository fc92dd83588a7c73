"""The ways to declare a fault."""

from conformance.suites.node.reference.agent import Agent, Object
from conformance.suites.node.reference.ccm import Ccm
from conformance.world.references import Faults

FAULTS = Faults[type[Agent] | type[Ccm]]()
fault = FAULTS.declare


def without(values: Object, ending: str) -> Object:
    return {key: value for key, value in values.items() if not key.endswith(ending)}
