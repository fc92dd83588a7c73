"""However a Service came by its shape, its load balancer is like that of one which was made so at once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from conformance.core.findings import Breach, Needs, require
from conformance.suites.ccm.objects.services import Services
from conformance.suites.ccm.observe.load_balancers import LoadBalancers
from conformance.suites.ccm.shapes.catalogue import PLAIN, Shape, is_editable, with_annotations
from conformance.suites.ccm.shapes.description import Description, require_same, varying
from conformance.suites.ccm.shapes.lineup import Lineup, Subject
from conformance.suites.ccm.watches.load_balancers import NOTHING_INHERITED
from conformance.suites.ccm.world import CcmWorld


@dataclass(frozen=True)
class Fresh:
    """What a Service gets that is made with this shape."""

    shape: Shape
    description: Description | None
    """This is None if the CCM gives an error."""
    complaints: frozenset[str]


class Comparisons:
    """It begins with a second plain Service. What differs between those two, such as an ID, is never compared."""

    def __init__(self, world: CcmWorld, services: Services, balancers: LoadBalancers, lineup: Lineup) -> None:
        self._world = world
        self._services = services
        self._balancers = balancers
        self._lineup = lineup
        self._edits = 0
        twin = lineup.establish()
        self._varying = varying(lineup.describe(lineup.plain), lineup.describe(twin))
        self.usual = lineup.describe(twin)
        self._plain = self._fresh(twin)
        lineup.delete(twin)

    def require_like(self, subject: Subject, wanted: Description, message: str) -> None:
        require_same(self._lineup.describe(subject), wanted, message, self._varying)

    def is_like(self, subject: Subject, other: Description) -> bool:
        try:
            self.require_like(subject, other, "")
        except Breach:
            return False
        return True

    def require_effects(self, shape: Shape) -> bool:
        """Leaves out each annotation in turn, which must make a difference. Returns False if the set is refused."""
        lineup = self._lineup
        keys = [
            key for key, value in shape.annotations.items() if self._world.table.service_annotations.get(key) != value
        ]
        without = {key: self._with_all_but(shape, key) for key in keys}
        subject = lineup.make(shape)

        def differs(key: str, other: Description) -> None:
            message = f"{key}={shape.annotations[key]} is ignored, and nothing says so"
            expected = "a change that the cloud control shows, or a refusal"
            heeded = lineup.refusal(subject) or not self.is_like(subject, other)
            require(heeded, message, expected=expected, got="the same load balancer as without it")

        served = not (subject.error or subject.unjudged)
        if subject.error and not subject.unjudged:
            lineup.note(f"it refuses {shape.words}: {lineup.error(subject)}")
        for key, other in without.items():
            if served and other is not None:
                with lineup.going_on():
                    lineup.confirm(partial(differs, key, other))
        lineup.delete(subject)
        return served and bool(keys)

    def require_plain(self, name: str, namespace: str, after: str) -> None:
        """Makes a plain Service, which must get what the earlier ones got."""
        lineup = self._lineup
        subject = lineup.make(replace(PLAIN, name=name, namespace=namespace))
        message = f"a plain Service that is made {after} is not served like one that was made before"

        def alike() -> None:
            require(not subject.error, message, expected="no error", got=lineup.error(subject))
            self.require_like(subject, self.usual, message)

        lineup.owed(NOTHING_INHERITED, alike)
        lineup.delete(subject)

    def go_round(self, shapes: Sequence[Shape]) -> None:
        """Makes each, edits it to the plain shape and back, and then to an earlier shape that has the same keys."""
        lineup = self._lineup
        earlier: dict[frozenset[str], Fresh] = {}
        for shape in shapes:
            if lineup.has_failed and "ipFamilyPolicy" in shape.spec:
                continue
            subject = lineup.make(shape)
            fresh = self._fresh(subject)
            if not subject.error:
                lineup.require_repeatable(subject)
            elif not subject.unjudged:
                lineup.note(f"it refuses {shape.words}: {lineup.error(subject)}")
            if is_editable(shape, self._world.target) and not self._is_ignored(fresh):
                sibling = earlier.get(frozenset(shape.keys)) if shape.annotations else None
                with lineup.going_on():
                    for wanted in filter(None, [self._plain, fresh, sibling]):
                        self._edit(subject, wanted)
                earlier[frozenset(shape.keys)] = fresh
            lineup.delete(subject)
        self.require_plain("", "default", "after Services of other shapes")

    def leave_and_return(self) -> None:
        """Makes a plain Service a NodePort, and then a LoadBalancer again."""
        lineup = self._lineup
        subject = lineup.establish()
        with lineup.going_on():
            self._balancers.release(self._services.edit(subject.service, type="NodePort"))
            wishes = {"type": "LoadBalancer", "loadBalancerClass": self._world.table.load_balancer_class}
            subject.service = self._services.edit(subject.service, **wishes)
            message = "a Service that was a NodePort for a while is not served like a new one"

            def alike() -> None:
                if subject.error:
                    lineup.sync(subject)
                require(not subject.error, message, expected="no error", got=lineup.error(subject))
                self.require_like(subject, self.usual, message)

            lineup.sync(subject)
            lineup.confirm(alike)
        lineup.delete(subject)

    def conclude(self) -> None:
        self._lineup.conclude()
        if not self._edits:
            raise Needs(why="every edit was refused, or changed nothing that the cloud control shows")

    def _with_all_but(self, shape: Shape, key: str) -> Description | None:
        """Returns None if such a Service is not served, which is a difference too."""
        if not (rest := {each: value for each, value in shape.annotations.items() if each != key}):
            return self.usual
        subject = self._lineup.make(with_annotations(rest))
        description = None if subject.error or subject.unjudged else self._lineup.describe(subject)
        self._lineup.delete(subject)
        return description

    def _is_ignored(self, fresh: Fresh) -> bool:
        """An annotation that changes nothing is most likely another provider's."""
        if not fresh.shape.annotations or fresh.description is None:
            return False
        try:
            require_same(fresh.description, self._plain.description or {}, "", self._varying)
        except Breach:
            return False
        self._lineup.note(f"nothing that the cloud control shows is changed by {fresh.shape.words}")
        return True

    def _edit(self, subject: Subject, wanted: Fresh) -> None:
        lineup = self._lineup
        if subject.unjudged:
            return
        edit = f"edited from {subject.shape.words} to {wanted.shape.words}"
        before = self._whole(subject)
        told = {*lineup.complaints(subject), *wanted.complaints}
        lineup.change(subject, wanted.shape)
        lineup.sync(subject)

        def converged() -> None:
            if wanted.description is not None:
                lineup.require_no_rejection(subject, f"{edit}, a Service is stuck")
            if subject.unjudged or lineup.error(subject) or lineup.complaints(subject).keys() - told:
                if wanted.description is not None and not subject.unjudged:
                    lineup.note(f"{edit}, a Service is refused: {lineup.refusal(subject)}")
                return
            found = self._whole(subject)
            if wanted.description is None:
                message = f"{edit}, a Service stays as it was, though a new one is refused"
                require(found != before, message, expected="the same error", got="success, and no change")
            else:
                require_same(found, wanted.description, f"{edit}, a load balancer is not like a new one", self._varying)
                self._edits += 1

        lineup.confirm(converged)

    def _fresh(self, subject: Subject) -> Fresh:
        description = None if subject.error else self._whole(subject)
        return Fresh(subject.shape, description, frozenset(self._lineup.complaints(subject)))

    def _whole(self, subject: Subject) -> Description:
        """Adds how many parts of each kind have come since the Service was made, to show those that nothing uses."""
        kinds = Counter(each.kind for each in self._balancers.parts() - subject.earlier_parts)
        return self._lineup.describe(subject) | {
            ("total", f"parts of the kind {kind}"): str(number) for kind, number in kinds.items()
        }
