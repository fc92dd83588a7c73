"""Services of several shapes beside a plain one. After each step, all the others must be as they were."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from http import HTTPStatus

from conformance.cloud.network import Part
from conformance.core.findings import Breach, require
from conformance.core.rule import Control
from conformance.core.text import count, excerpt, some
from conformance.core.waiting import Deadline, eventually
from conformance.suites.ccm.features import INGRESS
from conformance.suites.ccm.objects.services import Services, ingress_of, title
from conformance.suites.ccm.observe.load_balancers import LoadBalancers, Pending
from conformance.suites.ccm.shapes.catalogue import PLAIN, USUAL, Shape
from conformance.suites.ccm.shapes.description import Description, exactly, in_general, require_same
from conformance.suites.ccm.shapes.judges import Served, require_true_ip_mode
from conformance.suites.ccm.target import INTERFACE
from conformance.suites.ccm.watches.load_balancers import (
    AT_REST,
    IP_MODE,
    LEAVES_NOTHING,
    OTHERS_UNTOUCHED,
    PARTIAL_CLEANED,
)
from conformance.suites.ccm.world import CcmWorld
from fakecloud.cluster.api import Object

_LONGEST_ERROR = 300


@dataclass(eq=False)
class Subject:
    """One Service, as it goes from shape to shape."""

    shape: Shape
    service: Object
    earlier_parts: set[Part]
    error: str = ""
    """The CCM keeps giving this for its present shape."""
    rejected: str = ""
    """With that error, the cloud has rejected this write."""
    unjudged: bool = False
    """The CCM has made a call for it that the fake cloud lacks."""
    ids: set[str] = field(default_factory=set)
    state: Description | None = None


class Lineup:
    def __init__(
        self, world: CcmWorld, services: Services, balancers: LoadBalancers, note: Callable[[str], None]
    ) -> None:
        self.members = [balancers.first_instance]
        """These are the machines of the cluster's Nodes."""
        self.unjudged = False
        self._tell = note
        self._notes: set[str] = set()
        self._world = world
        self._services = services
        self._balancers = balancers
        self._subjects: list[Subject] = []
        self._leaked: set[str] = set()
        self._problems: list[Breach] = []
        self._usual: set[str] = set()
        self._pending = False
        """An address has been awaited in vain, and none is again."""
        self.plain = self.establish()
        self._usual = set(balancers.complaints(self.plain.service))

    # Steps.

    def create(self, shape: Shape) -> Subject:
        """Creates the Service. Through the bridge, nothing has been called for it yet."""
        parts = self._balancers.parts()
        spec = {"ports": USUAL["ports"], **shape.spec}
        annotations = dict(shape.annotations)
        service = self._services.create(name=shape.name, namespace=shape.namespace, annotations=annotations, **spec)
        self._subjects.append(Subject(shape, service, parts))
        return self._subjects[-1]

    def make(self, shape: Shape) -> Subject:
        self.sync(subject := self.create(shape))
        return subject

    def establish(self) -> Subject:
        """Makes a plain Service, which must be served."""
        world = self._world
        subject = self.create(PLAIN)
        with world.basics.given("a Service to get a load balancer", "ccm.lb.ensure-address"):
            self.sync(subject, insist=True)
        with world.basics.given("a plain Service to get a load balancer of its own, with listeners and backends"):
            eventually(world.deadlines.converge, lambda: self._require_complete(subject))
        self.remember(subject)
        return subject

    def change(self, subject: Subject, shape: Shape) -> None:
        """Edits the Service. Through the bridge, nothing is called for that."""
        old, always = subject.shape, self._world.table.service_annotations
        spec = {key: USUAL.get(key) for key in old.spec} | dict(shape.spec)
        annotations = {key: always.get(key) for key in old.annotations} | dict(shape.annotations)
        subject.service = self._services.reshape(subject.service, shape.words, spec, annotations)
        subject.shape = shape

    def sync(self, subject: Subject, *, insist: bool = False) -> None:
        """Lets the CCM go over the Service until it succeeds, or keeps giving one error."""
        began = time.monotonic()
        subject.error = self._balancers.sync(subject.service, insist=insist)
        ingress = ingress_of(self._services.read(subject.service))
        if not (subject.error or ingress or self._pending) and self._world.has(INGRESS):
            ingress = self._balancers.await_ingress(subject.service)
            self._pending = not ingress
        cloud = self._world.check.cloud
        calls = cloud.gateway.calls(began) if cloud.offers(Control.FAULTS) else []
        writes = [each for each in calls if each.writes]
        failed = subject.error and writes and writes[-1].status >= HTTPStatus.BAD_REQUEST
        subject.rejected = writes[-1].name if failed else ""
        if lacking := [each.name for each in calls if each.status == HTTPStatus.NOT_IMPLEMENTED and not insist]:
            self.unjudged = subject.unjudged = True
            self.note(f"{subject.shape.words} is not judged: the fake cloud lacks what {lacking[0]} asked of it")
        self.remember(subject, f"{title(subject.service)} got {subject.shape.words}")
        if not subject.error and any(each.get("ip") for each in ingress):
            self.owed(IP_MODE, lambda: require_true_ip_mode(self.look(subject)))

    def delete(self, subject: Subject, rule: str = LEAVES_NOTHING) -> None:
        """Of several, the newest must go first. One for which the cloud rejected a write is half made."""
        self._services.delete(subject.service)
        about = f"a Service with {subject.shape.words}"

        def nothing_left() -> None:
            parts = sorted(map(str, self._balancers.parts() - subject.earlier_parts))
            left = parts or [each.id for each in self.look(subject).balancers]
            message = f"{count(len(left), 'part')} leaked after {about} was deleted"
            require(not left, message, expected="nothing left in the cloud", got=some(left, separator="\n"))

        try:
            self._balancers.release(subject.service)
        except Breach as stuck:
            breach = Breach(f"{about} cannot be deleted", expected=stuck.expected, got=stuck.got)
            self._world.check.saw(rule, breach)
        else:
            if not subject.unjudged:
                self.owed(PARTIAL_CLEANED if subject.rejected else rule, nothing_left)
        self.remember(subject, f"{title(subject.service)} was deleted")
        self._subjects.remove(subject)
        self._leaked |= subject.ids

    def replace_unseen(self, old: Subject, shape: Shape) -> Subject:
        """Removes the Service with no clean-up, and makes another under its name, which may take over what it had."""
        self._services.force_out(old.service)
        self._subjects.remove(old)
        meta = old.service["metadata"]
        new = self.create(replace(shape, name=meta["name"], namespace=meta["namespace"]))
        new.error = self._balancers.sync(new.service)
        self.remember(new)
        if new.ids - old.ids:
            self._leaked |= old.ids
            self.remember(new)
        return new

    def remember(self, subject: Subject, after: str = "") -> None:
        """Takes note of what the Service has now. If `after` tells of a step, the others must be as before it."""
        found = self._balancers.balancers()
        others = [each for each in self._subjects if each is not subject]
        subject.ids = {each.id for each in found} - self._leaked.union(*(each.ids for each in others))
        for each in self._subjects:
            state = exactly([one for one in found if one.id in each.ids])
            if after and each is not subject and each.state is not None:
                try:
                    require_same(state, each.state, f"the load balancer of {title(each.service)} changed when {after}")
                except Breach as breach:
                    self._world.check.saw(OTHERS_UNTOUCHED, breach)
            each.state = state

    def forget_states(self) -> None:
        """The Nodes have changed, and so may every load balancer."""
        for each in self._subjects:
            each.state = None

    def require_repeatable(self, subject: Subject) -> None:
        """Has a Service that is served gone over again."""
        before = subject.state or {}
        subject.service = self._balancers.prompt(subject.service)
        self.sync(subject)
        message = f"ensured again, the load balancer of a Service with {subject.shape.words} has changed"
        if subject.state != before:
            self.owed(AT_REST, lambda: require_same(exactly(self.look(subject).balancers), before, message))

    # What there is.

    def look(self, subject: Subject) -> Served:
        taken = self._leaked.union(*(each.ids for each in self._subjects if each is not subject))
        own = [each for each in self._balancers.balancers() if each.id not in taken]
        return Served(subject.shape.words, self._services.read(subject.service) or subject.service, own)

    def describe(self, subject: Subject) -> Description:
        served = self.look(subject)
        return in_general(served.balancers, served.service, self.members)

    def complaints(self, subject: Subject) -> dict[str, str]:
        """What a plain Service is told too says nothing about this one."""
        return {
            key: text for key, text in self._balancers.complaints(subject.service).items() if key not in self._usual
        }

    def error(self, subject: Subject) -> str:
        return excerpt(self._balancers.failure(subject.service) or subject.error, _LONGEST_ERROR)

    def refusal(self, subject: Subject) -> str:
        return self.error(subject) or excerpt(next(iter(self.complaints(subject).values()), ""), _LONGEST_ERROR)

    # Judging.

    def require_each(self, shapes: Sequence[Shape], judge: Callable[[Served], None], *, excused: bool = True) -> None:
        """Makes them side by side. An error is a refusal.

        So is any other complaint, unless `excused` is false. Then the CCM may also leave a Service pending in silence.
        """
        subjects = []
        for shape in shapes:
            subjects.append(subject := self.create(shape))
            try:
                self.sync(subject)
            except Pending:
                if excused:
                    raise
            with self.going_on():
                self.confirm(partial(self._judge, subject, judge, excused=excused))
            self.remember(subject)
        for subject in reversed(subjects):
            self.delete(subject)
        self.conclude()

    def confirm(self, holds: Callable[[], object]) -> None:
        eventually(self._patience(failed=bool(self._problems)), holds)

    def owed(self, rule: str, holds: Callable[[], object]) -> None:
        """Judges for another rule, which alone fails."""
        if rule not in self._world.check.watches.sightings:
            try:
                eventually(self._patience(failed=False), holds)
            except Breach as breach:
                self._world.check.saw(rule, breach)

    @contextmanager
    def going_on(self) -> Iterator[None]:
        """Keeps a breach for `conclude`, so that one shape does not hide the next."""
        try:
            yield
        except Breach as breach:
            self._problems.append(breach)

    @property
    def has_failed(self) -> bool:
        return bool(self._problems)

    def conclude(self) -> None:
        if self._problems:
            first, *rest = self._problems
            also = [f"Also, {each.message}: {each.got.partition(chr(10))[0]}" for each in rest]
            raise Breach(first.message, expected=first.expected, got="\n".join([first.got, *also]))

    def note(self, text: str) -> None:
        if text not in self._notes:
            self._notes.add(text)
            self._tell(text)

    def require_no_rejection(self, subject: Subject, message: str) -> None:
        """An error that comes from a rejected write is no refusal, if the cloud could do what is wanted."""
        if subject.rejected:
            self.sync(subject)
        expected = "success, or a refusal before the cloud is asked"
        require(
            not subject.rejected,
            f"{message}: the cloud rejects {subject.rejected}",
            expected=expected,
            got=self.error(subject),
        )

    def _judge(self, subject: Subject, judge: Callable[[Served], None], *, excused: bool) -> None:
        if subject.unjudged:
            return
        if subject.shape.ordinary:
            self.require_no_rejection(subject, f"a Service with {subject.shape.words} is never served")
        if not (refusal := self.error(subject)):
            try:
                judge(self.look(subject))
            except Breach:
                if not (refusal := self.refusal(subject) if excused else ""):
                    raise
        if refusal:
            self.note(f"it refuses {subject.shape.words}: {refusal}")

    def _require_complete(self, subject: Subject) -> None:
        """A controller of the CCM's own may report success before it has finished."""
        served = self.look(subject)
        message = f"{title(subject.service)} got no load balancer of its own"
        require(served.balancers, message, expected="a new one in the cloud", got="none")
        [balancer, *_] = served.balancers
        lacking = [key for key in ("listeners", "backends") if getattr(balancer, key) == []]
        wanted = [each for each in lacking if each == "listeners" or any(one.provider_id for one in self.members)]
        require(not wanted, f"its load balancer has no {some(wanted)}", expected="some", got="none")

    def _patience(self, *, failed: bool) -> Deadline:
        """Once a method has returned, a cloud of ours has no more to do, and only an event can still be on its way."""
        world = self._world
        converge = world.deadlines.converge
        if not (failed or (world.way == INTERFACE and world.target.cloud.backend.disposable)):
            return converge
        seconds = (converge.seconds - world.table.settle) / 5 + world.table.settle
        return replace(converge, seconds=round(seconds, 1), origin="a fifth of timeouts.converge")
