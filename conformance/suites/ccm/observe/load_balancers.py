"""What a CCM makes of a Service. Checks ask in the same words, whichever way it is reached."""

import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from conformance.cloud.client import Instance, Outage
from conformance.cloud.network import LoadBalancer, Network, Part
from conformance.core.findings import Blocked, Breach, Crash, Needs, given, require
from conformance.core.rule import Control
from conformance.core.text import count, some
from conformance.core.waiting import eventually
from conformance.explore.sweep import Attempt
from conformance.suites.ccm.objects.nodes import EXCLUDE_LABEL, remove
from conformance.suites.ccm.objects.services import Services, addresses_in, ingress_of, node_ports, title
from conformance.suites.ccm.watches.load_balancers import watch_a_neighbour
from conformance.suites.ccm.world import CcmWorld
from fakecloud.cluster.api import Object

FAILURES = ("SyncLoadBalancerFailed", "UpdateLoadBalancerFailed")
_UPSTREAM_WARNINGS = (*FAILURES, "UnAvailableLoadBalancer")


class Pending(Breach):
    """The CCM has neither served a Service nor said why not."""


class LoadBalancers(ABC):
    """A check begins with one Node, since many providers refuse to balance over none."""

    def __init__(self, world: CcmWorld, services: Services) -> None:
        self._world = world
        self._services = services
        self._deadlines = world.deadlines
        self._network = Network(world.check.cloud)
        self._passing: set[str] = set()
        watch_a_neighbour(world)
        self._earlier = (
            {each.id for each in self._network.load_balancers()} if self._sees(Control.LOAD_BALANCERS) else set()
        )
        self._earlier_parts = self._network.parts() if self._sees(Control.PARTS) else set()
        [self.first_instance] = self.launch(1)
        self.first_node = world.nodes.initialized(self.first_instance)
        world.check.on_end(self._clean_up)

    # What differs between the ways.

    @abstractmethod
    def ensure(self, service: Object) -> list[Object]:
        """Waits until the CCM reports success for a new Service. Returns the ingress, which may be yet to come."""

    @abstractmethod
    def await_ingress(self, service: Object) -> list[Object]:
        """Waits for the ingress after a success that had none. Returns [] if none comes within timeouts.ready."""

    @abstractmethod
    def delete_behind_its_back(self, service: Object, balancer: LoadBalancer) -> None:
        """Deletes the load balancer and then its Service, while the CCM is not at work on them."""

    @abstractmethod
    def ensure_again(self, service: Object) -> Object:
        """Has the CCM go over a Service that it has finished. Returns the Service as it is then."""

    @abstractmethod
    def follow(self, service: Object, holds: Callable[[], object], *, nodes_only: bool = False) -> None:
        """Lets the CCM follow a change, until `holds` does."""

    @abstractmethod
    def try_ensure(self, service: Object, outage: Outage) -> None:
        """Lets the CCM try until it meets the outage, or it is clear that it will not."""

    @abstractmethod
    def try_release(self, service: Object, outage: Outage | None) -> None:
        """Lets the CCM try to clean up for a deleted Service, which may well fail."""

    @abstractmethod
    def go_through(self, service: Object, attempt: Attempt, *, deleted: bool = False) -> bool:
        """Lets the CCM work until it feels the fault, or finishes with a new or deleted Service, which returns True."""

    @abstractmethod
    def release(self, service: Object) -> None:
        """Waits until the CCM has let go of a Service that is deleted, or no longer of type LoadBalancer."""

    @abstractmethod
    def refusal(self, service: Object) -> str:
        """Returns the last error that the CCM gave for the Service, if any."""

    @abstractmethod
    def prompt(self, service: Object) -> Object:
        """Makes the Service one that the CCM will go over again, with nothing that matters changed."""

    @abstractmethod
    def failure(self, service: Object) -> str:
        """Returns the error of the CCM's last go at the Service, even if an earlier one succeeded."""

    @abstractmethod
    def writes_at_rest(self, service: Object) -> list[str]:
        """Leaves a Service that is served alone for a moment, and names the writes that show that the CCM does not."""

    @abstractmethod
    def _rounds(self, service: Object) -> Iterator[str]:
        """Yields the error of each go that the CCM has at the Service as given, or "", until timeouts.ready."""

    # What the CCM says.

    def sync(self, service: Object, *, insist: bool = False) -> str:
        """Returns "" once the CCM has succeeded with a new or edited Service, or the error that it gives twice running.

        With `insist`, it must succeed. Errors that it gave on the way there are known to pass, and are waited out.
        """
        last = ""
        for error in self._rounds(service):
            if not error:
                return ""
            gist = _gist(error, service)
            if insist:
                self.expect_to_pass(error, service)
            elif gist == _gist(last, service) and gist not in self._passing:
                return error
            last = error
        if insist or not last:
            expected = f"an ingress address{'' if insist else ' or a warning event'}, within {self._deadlines.ready}"
            raise Pending(f"{title(service)} is still pending", expected=expected, got=last or "no word of it")
        return last

    def expect_to_pass(self, error: str, service: Object) -> None:
        self._passing.add(_gist(error, service))

    def complaints(self, service: Object) -> dict[str, str]:
        """Returns, by their reasons, the provider's warning events, the conditions and the errors of ports."""
        now = self._services.read(service) or service
        warnings = [each for each in self._services.events(service) if _is_the_providers_warning(each)]
        ports = [each for entry in ingress_of(now) for each in entry.get("ports") or [] if each.get("error")]
        conditions = now.get("status", {}).get("conditions") or []
        return {
            **{f"event {each.get('reason')}": each.get("message", "") for each in warnings},
            **{f"port {each['error']}": f"port {each['port']}/{each['protocol']}: {each['error']}" for each in ports},
            **{f"{each['type']} {each['status']}": f"{each['type']}: {each['message']}" for each in conditions},
        }

    # What the cloud has.

    def launch(self, number: int) -> list[Instance]:
        """Launches machines for later Nodes. A real Node is initialized first, so the CCM's caches know its machine."""
        if not self._sees(Control.LAUNCH):
            return [self._world.nodes.imagine() for _ in range(number)]
        instances = [self._world.nodes.launch() for _ in range(number)]
        self._world.outlast_caches()
        return instances

    def balancers(self) -> list[LoadBalancer]:
        """Returns those made since the check began. Where no cloud holds them, only the Services show them."""
        if not self._sees(Control.LOAD_BALANCERS):
            found = (self._shown_by(now) for each in self._services.made if (now := self._services.read(each)))
            return list({each.id: each for each in found if each}.values())
        return [each for each in self._network.load_balancers() if each.id not in self._earlier]

    def parts(self) -> set[Part]:
        return self._network.parts() - self._earlier_parts if self._sees(Control.PARTS) else set()

    def require_identity(self, balancer: LoadBalancer) -> None:
        """Stops a rule that has to tell one load balancer from another, if nothing shows which is which."""
        if not (balancer.address or self._sees(Control.LOAD_BALANCERS)):
            raise Needs(why="neither the cloud nor the Service shows which load balancer a Service has")

    def establish(self, **spec: Any) -> tuple[Object, LoadBalancer]:
        """Makes a Service with its load balancer, for rules that are about what comes next."""
        before = {each.id for each in self.balancers()}
        service = self._services.create(**spec)
        with self._world.basics.given("a Service to get a load balancer", "ccm.lb.ensure-address"):
            self.ensure(service)
            return service, self.await_new(service, before)

    @contextmanager
    def while_down(self) -> Iterator[None]:
        """For deleting a Service while the CCM is down. Afterwards no Node is a backend.

        As upstream's controller starts, one worker deletes the load balancer while another updates its backends, if it
        has any. An UpdateLoadBalancer that calls EnsureLoadBalancer would now and then make it again.
        """
        self._world.implementation.kill()
        for node in self._world.nodes.all():
            excluded = {"labels": {EXCLUDE_LABEL: "true"}}
            self._world.nodes.edit(node, "is excluded from load balancers", metadata=excluded)
        yield
        self._world.implementation.restart()

    def await_new(self, service: Object, before: set[str]) -> LoadBalancer:
        def made() -> LoadBalancer:
            new = [each for each in self.balancers() if each.id not in before]
            message = f"{title(service)} got no load balancer of its own"
            require(new, message, expected="a new one in the cloud", got="none")
            return new[0]

        return eventually(self._deadlines.converge, made)

    def current(self, balancer: LoadBalancer) -> LoadBalancer:
        """Returns the load balancer, or the one that has replaced it: some clouds cannot change one in place."""
        made = self.balancers()
        require(made, "the load balancer is gone", expected=balancer.id, got="none")
        return next((each for each in made if each.id == balancer.id), made[0])

    def require_ports(self, service: Object, balancer: LoadBalancer, after: str = "") -> None:
        wanted = node_ports(service)
        found = {each.port: each.backend_port or wanted.get(each.port) for each in balancer.listeners or []}
        message = f"the listeners are not those of {title(service)}" + (after and f" after {after}")
        got = _ports(found)
        if found and all(port == backend for port, backend in found.items()):
            got += "\nIf it passes packets through unchanged, the fake cloud should give its listeners no backend port."
        require(found == wanted, message, expected=_ports(wanted), got=got)

    def await_backends(self, service: Object, balancer: LoadBalancer, wanted: Sequence[Instance], message: str) -> None:
        def converged() -> None:
            found = sorted(self.current(balancer).backends or [])
            ids = sorted(each.provider_id for each in wanted)
            require(found == ids, message, expected=some(ids, 6), got=some(found, 6) or "none")

        self.follow(service, converged, nodes_only=True)

    def refused_statuses(self) -> list[str]:
        """Returns why the API server has refused the binary's updates of Services."""
        return [call.message for call in self._world.api_calls() if call.status == 422 and call.resource == "services"]

    def await_no_balancer(self, message: str) -> None:
        def none() -> None:
            left = [each.id for each in self.balancers()]
            require(not left, message, expected="no load balancer", got=some(left))

        eventually(self._deadlines.converge, none)

    def await_no_parts(self, after: str) -> None:
        def none() -> None:
            left = sorted(map(str, self.parts()))
            message = f"{count(len(left), 'part')} leaked after {after}"
            require(not left, message, expected="nothing left in the cloud", got=some(left, separator="\n"))

        eventually(self._deadlines.converge, none)

    def rehearse(self) -> tuple[list[str], list[str]]:
        """Returns the names of the writes with which a load balancer is made, and of those with which it is deleted."""
        began = time.monotonic()
        service, _ = self.establish()
        making = self._world.check.cloud.calls(began, writes=True)
        began = time.monotonic()
        self._services.delete(service)
        with given("a deleted Service to be cleaned up", rule="ccm.lb.delete-complete"):
            self.release(service)
            self.await_no_balancer("the load balancer outlived its Service")
        if not making:
            raise Blocked("this needs the CCM's calls to pass through the gateway", got="it saw no write")
        return making, self._world.check.cloud.calls(began, writes=True)

    def _shown_by(self, service: Object) -> LoadBalancer | None:
        """A CCM that leaves the status to an agent on the Nodes names the address in spec.loadBalancerIP."""
        address = min(addresses_in(ingress_of(service)), default=service["spec"].get("loadBalancerIP", ""))
        if address or service["metadata"].get("finalizers"):
            return LoadBalancer(id=address or title(service), address=address)
        return None

    def _sees(self, control: Control) -> bool:
        return self._world.check.cloud.offers(control)

    def _clean_up(self) -> None:
        """Our own fake is swept afterwards. In any other cloud, only the CCM can remove what it made."""
        world = self._world
        api = self._world.testbed.cluster.api
        left = [service for service in self._services.made if api.get(service)]
        if world.target.cloud.backend.disposable and world.check.needs_restart:
            world.implementation.stop()
        elif left:
            for service in left:
                api.delete(service)
            try:
                if not world.implementation.started:
                    world.implementation.restart()
                for service in left:
                    self.release(service)
            except (Breach, Blocked, Crash):
                world.implementation.stop()
        for service in left:
            remove(api, service)
        if not world.target.cloud.backend.disposable and (parts := sorted(map(str, self.parts()))):
            hint = "The CCM did not remove them. Delete them."
            world.testbed.left_in_cloud(f"a check left {some(parts)} in the cloud", hint)


def _is_the_providers_warning(event: Object) -> bool:
    """The API server warns too, as it repairs its own records of cluster IPs and node ports."""
    reporter = event.get("reportingComponent") or ""
    own = event.get("reason") not in _UPSTREAM_WARNINGS and not reporter.endswith("allocator-repair-controller")
    return own and event.get("type") == "Warning"


def _gist(error: str, service: Object) -> str:
    """Leaves out the Service's name, and any word with a digit in it, such as the ID of a request."""
    return re.sub(r"[\w-]*\d[\w-]*", "", error.replace(service["metadata"]["name"], ""))


def _ports(ports: dict[int, int | None] | dict[int, int]) -> str:
    return ", ".join(f"{port} to node port {backend}" for port, backend in sorted(ports.items())) or "no listener"
