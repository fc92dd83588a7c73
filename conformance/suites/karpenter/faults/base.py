"""The ways to declare a fault. One that needs an older release of core sets core_version."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from conformance.bridge.server import GoError
from conformance.suites.karpenter.reference.cloud import Offer
from conformance.suites.karpenter.reference.go import Object, Objects
from conformance.suites.karpenter.reference.provider import Provider

FAULTS: dict[str, type[Provider]] = {}


class Fault(Provider):
    """The class NoProviderId is the fault no-provider-id."""

    def __init_subclass__(cls) -> None:
        FAULTS["-".join(re.findall("[A-Z][a-z]*", cls.__name__)).lower()] = cls


def edits_types(edit: Callable[[Objects], object]) -> None:
    """The function nan_price is the fault nan-price: it edits what GetInstanceTypes returns."""

    class Edited(Provider):
        def get_instance_types(self, pool: Object) -> Objects:
            types = super().get_instance_types(pool)
            edit(types)
            return types

    FAULTS[edit.__name__.replace("_", "-")] = Edited


def edits_created(edit: Callable[[Object, Object], object]) -> None:
    """Likewise, given what Create returns and the claim that it was called with."""

    class Edited(Provider):
        def create(self, claim: Object) -> Object:
            created = super().create(claim)
            edit(created, claim)
            return created

    FAULTS[edit.__name__.replace("_", "-")] = Edited


def ignores(ignored: Callable[[Object], bool]) -> None:
    """Likewise, for a Create that overlooks the claim's requirements for which the function holds."""

    class Careless(Provider):
        def candidates(self, claim: Object) -> Sequence[Offer]:
            heeded = [each for each in claim["spec"]["requirements"] if not ignored(each)]
            return super().candidates({"spec": claim["spec"] | {"requirements": heeded}})

    FAULTS[ignored.__name__.replace("_", "-")] = Careless


@contextmanager
def turning(caught: type[GoError], into: type[GoError]) -> Iterator[None]:
    """Keeps the message and loses the type, as fmt.Errorf with %v does."""
    try:
        yield
    except caught as error:
        raise into(str(error)) from None
