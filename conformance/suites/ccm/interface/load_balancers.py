"""Tests LoadBalancer through the bridge: we make the calls that the service controller would."""

from collections.abc import Callable, Iterator
from typing import Any

from conformance.cloud.client import Outage
from conformance.cloud.network import LoadBalancer
from conformance.core.findings import Blocked, Breach, Needs, require
from conformance.core.waiting import attempts, eventually
from conformance.explore.sweep import Attempt
from conformance.suites.ccm.interface.client import ELSEWHERE, Answer
from conformance.suites.ccm.objects.nodes import EXCLUDE_LABEL
from conformance.suites.ccm.objects.services import Services, ingress_of, title
from conformance.suites.ccm.observe.load_balancers import LoadBalancers
from conformance.suites.ccm.world import CcmWorld
from fakecloud.cluster.api import ApiError, Object

_FINALIZER = "service.kubernetes.io/load-balancer-cleanup"


class InterfaceLoadBalancers(LoadBalancers):
    def __init__(self, world: CcmWorld, services: Services) -> None:
        super().__init__(world, services)
        self._api = world.testbed.cluster.api
        self._has_served = False
        self._errors: dict[str, str] = {}
        self._last_ensured: dict[str, object] = {}

    def call(self, method: str, service: Object) -> Answer[Any]:
        """Reads the Service anew, since some providers keep a load balancer's identity in its annotations or status."""
        return self.call_with(method, self._services.read(service) or service, self.backends())

    def call_with(self, method: str, service: Object, nodes: list[Object]) -> Answer[Any]:
        """GetLoadBalancer's value is `exists`."""
        if method == "EnsureLoadBalancer":  # It is by this that clean-up knows to call Delete.
            self._set_finalizer(service, held=True)
        args: list[object] = [self._world.cluster.name, service]
        if method in ("EnsureLoadBalancer", "UpdateLoadBalancer"):
            args.append(nodes or None)  # With no Nodes, the controller passes a nil slice.
        return self._world.provider.call("LoadBalancer", method, *args, result=int(method == "GetLoadBalancer"))

    def backends(self) -> list[Object]:
        return [node for node in self._world.nodes.all() if EXCLUDE_LABEL not in node["metadata"]["labels"]]

    def ensure(self, service: Object) -> list[Object]:
        def ensured() -> Answer[Any]:
            answer = self._ensure_once(service)
            message = f"EnsureLoadBalancer does not succeed for {title(service)}"
            require(not answer.error, message, expected="a status and no error", got=str(answer))
            return answer

        answer = eventually(self._deadlines.ready, ensured)
        message = "EnsureLoadBalancer returned neither a status nor an error"
        require(answer.value is not None, message, expected="a status, which may be empty", got=str(answer))
        return list((answer.value or {}).get("ingress") or [])

    def await_ingress(self, service: Object) -> list[Object]:
        """After a success, the controller calls again only if the provider has edited the Service."""
        for _ in attempts(self._deadlines.ready):
            now = self._services.read(service) or service
            if ingress := ingress_of(now):
                return ingress
            if self.refusal(service) or _wishes(now) != self._last_ensured[title(service)]:
                self._ensure_once(service)
        return ingress_of(self._services.read(service))

    def delete_behind_its_back(self, service: Object, balancer: LoadBalancer) -> None:
        self._network.delete_load_balancer(balancer)
        self._services.delete(service)

    def ensure_as_given(self, service: Object) -> None:
        """Gets a load balancer for a rule that needs one, but needs no view of the cloud."""
        with self._world.basics.given("a Service to get a load balancer", "ccm.lb.ensure-address"):
            self.ensure(service)

    def ensure_again(self, service: Object) -> Object:
        self.ensure(service)
        return self._services.read(service) or service

    def follow(self, service: Object, holds: Callable[[], object], *, nodes_only: bool = False) -> None:
        ensured = False

        def step() -> None:
            """A Service that was ensured is left alone. Update is repeated, in case the provider's informers lag."""
            nonlocal ensured
            if not ensured and (not nodes_only or self._update_asks_for_ensure(service)):
                ensured = not self._ensure_once(service).error
            try:
                holds()
            except Breach as breach:
                got = "\n".join(filter(None, [breach.got, self.refusal(service)]))
                raise Breach(breach.message, expected=breach.expected, got=got) from breach

        eventually(self._deadlines.converge, step)

    def try_ensure(self, service: Object, outage: Outage) -> None:
        for _ in attempts(self._deadlines.ready):
            if not self._ensure_once(service).error or outage.hits:
                return

    def try_release(self, service: Object, outage: Outage | None) -> None:
        tries = 2  # The second shows what the first left in a cache.
        for _ in attempts(self._deadlines.converge):
            failed = self._release_once(service, despite_get=True)
            tries -= outage is None or outage.hits > 0
            if failed is None or not tries:
                return

    def go_through(self, service: Object, attempt: Attempt, *, deleted: bool = False) -> bool:
        for _ in attempts(self._deadlines.terminate if deleted else self._deadlines.ready):
            finished = self._release_once(service) is None if deleted else self._is_ensured(service)
            if finished or attempt.felt:
                break
        return finished

    def release(self, service: Object) -> None:
        def released() -> None:
            failed = self._release_once(service)
            require(failed is None, f"{title(service)} would keep its finalizer", expected="no error", got=str(failed))

        eventually(self._deadlines.terminate, released)

    def refusal(self, service: Object) -> str:
        return self._errors.get(title(service), "")

    failure = refusal

    def prompt(self, service: Object) -> Object:
        return service

    def writes_at_rest(self, service: Object) -> list[str]:
        """The controller calls again for as long as each call edits the Service."""
        self._ensure_once(service)
        return ["EnsureLoadBalancer edits the Service"] if self._was_edited(service) else []

    def _rounds(self, service: Object) -> Iterator[str]:
        for _ in attempts(self._deadlines.ready):
            answer = self._ensure_once(service, may_pass_on=self._has_served)
            if not answer.error and self._was_edited(service):
                answer = self._ensure_once(service, may_pass_on=self._has_served)
            if answer.error and answer.error.find("k8s.io/cloud-provider/api", "RetryError"):
                self.expect_to_pass(str(answer), service)
            self._has_served |= answer.value is not None
            yield "" if answer.value is not None else str(answer)

    def _was_edited(self, service: Object) -> bool:
        return _wishes(self._services.read(service) or service) != self._last_ensured[title(service)]

    def _update_asks_for_ensure(self, service: Object) -> bool:
        """After a failed Update the controller queues the Service again, unless Get says that it has nothing."""
        updated = self.call("UpdateLoadBalancer", service)
        if not updated.error or updated.is_bare(ELSEWHERE):
            return False
        self._errors[title(service)] = str(updated)
        found = self.call("GetLoadBalancer", service)
        return bool(found.error or found.value)

    def _is_ensured(self, service: Object) -> bool:
        return self._ensure_once(service).value is not None

    def _ensure_once(self, service: Object, *, may_pass_on: bool = False) -> Answer[Any]:
        now = self._services.read(service) or service
        self._last_ensured[title(service)] = _wishes(now)
        answer = self.call_with("EnsureLoadBalancer", now, self.backends())
        if answer.is_bare(ELSEWHERE) and not may_pass_on:
            why = 'EnsureLoadBalancer returns ImplementedElsewhere; if it always does, add "ensure" to ccm.without'
            raise Needs(why=why)
        self._errors[title(service)] = str(answer) if answer.error else ""
        if answer.value is not None:
            try:
                changes = {"status": {"loadBalancer": {"ingress": answer.value.get("ingress")}}}
                self._api.patch(service, changes, status=True)
            except ApiError as error:
                if error.status != 422:
                    raise
                message = "the API server refuses the status"
                raise Breach(message, expected="valid ingress", got=error.message) from error
        return answer

    def _release_once(self, service: Object, *, despite_get: bool = False) -> Answer[Any] | None:
        """Returns the call that failed, if any. `despite_get` acts as if an outage began just after GetLoadBalancer."""
        now = self._services.read(service)
        if now is None or _FINALIZER not in (now["metadata"].get("finalizers") or []):
            return None
        found = self.call("GetLoadBalancer", service)
        if found.error and not despite_get:
            return found
        if found.error or found.value:
            deleted = self.call("EnsureLoadBalancerDeleted", service)
            if deleted.error and not deleted.is_bare(ELSEWHERE):
                return deleted
        self._set_finalizer(service, held=False)
        self._world.check.trace.add("cluster", f"Service {title(service)} loses its finalizer")
        return None

    def _set_finalizer(self, service: Object, *, held: bool) -> None:
        now = self._services.read(service)
        if now is None:
            raise Blocked(f"this needs the Service {title(service)}, which the provider deleted")
        finalizers = now["metadata"].get("finalizers") or []
        if (_FINALIZER in finalizers) != held:
            others = [each for each in finalizers if each != _FINALIZER]
            self._api.patch(service, {"metadata": {"finalizers": [*others, _FINALIZER] if held else others}})


def _wishes(service: Object) -> object:
    """Returns the parts of a Service on whose change the controller ensures it again."""
    return service["spec"], service["metadata"].get("annotations")
