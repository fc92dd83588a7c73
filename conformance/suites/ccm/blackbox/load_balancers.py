"""Tests LoadBalancer from outside: we change Services, and watch what the binary does."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from conformance.cloud.client import Outage
from conformance.cloud.network import LoadBalancer
from conformance.core.findings import Breach, Needs, given, require
from conformance.core.rule import Control
from conformance.core.waiting import attempts, eventually
from conformance.explore.sweep import Attempt
from conformance.suites.ccm.objects.services import ingress_of, node_ports, title
from conformance.suites.ccm.observe.load_balancers import FAILURES, LoadBalancers
from fakecloud.cluster.api import Object

_LULL_SECONDS = 0.1
_REST_SECONDS = 1.0


def _revision(target: Object) -> int:
    """Our cluster keeps events and Services in one etcd, so this orders them."""
    return int(target["metadata"]["resourceVersion"])


class BlackBoxLoadBalancers(LoadBalancers):
    _sends_events = False

    def ensure(self, service: Object) -> list[Object]:
        def ensured() -> list[Object]:
            ingress = ingress_of(self._services.read(service))
            if not (ingress or self._reported_success(service)):
                got = self._explained("status.loadBalancer is empty", service)
                raise Breach(f"{title(service)} is still pending", expected="an ingress address", got=got)
            return ingress

        self._hurry(service)
        return eventually(self._deadlines.ready, ensured)

    def await_ingress(self, service: Object) -> list[Object]:
        for _ in attempts(self._deadlines.ready):
            if (ingress := ingress_of(self._services.read(service))) or self.refused_statuses():
                break
        return ingress

    def delete_behind_its_back(self, service: Object, balancer: LoadBalancer) -> None:
        """A provider that has annotated the Service is called again, and only a stop is sure to end that call."""
        with self.while_down():
            self._network.delete_load_balancer(balancer)
            self._services.delete(service)

    def ensure_again(self, service: Object) -> Object:
        """A finished Service is left alone until it changes, so it gets another port, which also shows the work.

        A listener comes before the status is written. The listener of a second port shows that the first round ended.
        """
        if not self._sees(Control.LOAD_BALANCERS):
            return self._touch_until_ensured(self._touch_until_ensured(service))
        for balancer in self.balancers():
            balancer.needs("listeners")
        return self._add_port(self._add_port(service))

    def follow(self, service: Object, holds: Callable[[], object], *, nodes_only: bool = False) -> None:
        try:
            eventually(self._deadlines.converge, holds)
        except Breach as breach:
            raise Breach(breach.message, expected=breach.expected, got=self._explained(breach.got, service)) from breach

    def try_ensure(self, service: Object, outage: Outage) -> None:
        for _ in attempts(self._deadlines.ready):
            if outage.hits or self._is_done(service):
                return

    def try_release(self, service: Object, outage: Outage | None) -> None:
        """A warning shows that a try has ended, with all of an SDK's retries. With no events, the deadline does."""

        def prompt_until(done: Callable[[], object]) -> None:
            self._services.touch(service)
            for _ in attempts(self._deadlines.converge):
                if self._is_released(service) or done():
                    return

        if outage:
            prompt_until(lambda: outage.hits)
        before = self._count_warnings(service)  # An earlier warning may be of an earlier outage.
        prompt_until(lambda: self._count_warnings(service) > before)

    def go_through(self, service: Object, attempt: Attempt, *, deleted: bool = False) -> bool:
        finished = self._is_released if deleted else self._is_done
        before = 0
        for _ in attempts(self._deadlines.terminate if deleted else self._deadlines.ready):
            warnings = self._count_warnings(service)
            if attempt.met or finished(service):
                break
            before = warnings
        for _ in attempts(self._deadlines.converge):
            if not attempt.met or attempt.felt or finished(service) or self._count_warnings(service) > before:
                break
        return finished(service)

    def release(self, service: Object) -> None:
        def released() -> None:
            if not self._is_released(service):
                held = (self._services.read(service) or service)["metadata"].get("finalizers")
                got = self._explained(f"it still has {', '.join(held or [])}", service)
                raise Breach(f"{title(service)} keeps its finalizer", expected="no finalizer", got=got)

        self._hurry(service)
        eventually(self._deadlines.terminate, released)

    def refusal(self, service: Object) -> str:
        return "" if self._is_done(service) else self._last_warning(service)

    def prompt(self, service: Object) -> Object:
        return self._services.touch(service)

    def failure(self, service: Object) -> str:
        last = self._results(service)[-1:]
        return next((each.get("message", "") for each in last if each["reason"] in FAILURES), "")

    def writes_at_rest(self, service: Object) -> list[str]:
        return self._writes_within(_REST_SECONDS)

    def _rounds(self, service: Object) -> Iterator[str]:
        """A controller that sends none of upstream's events shows only its first success, and any complaint."""
        for _ in attempts(self._deadlines.ready):
            results = [each for each in self._results(service) if _revision(each) > _revision(service)]
            self._sends_events |= bool(results)
            if results and results[-1]["reason"] in FAILURES:
                yield results[-1].get("message") or results[-1]["reason"]
                service = self._services.touch(service)
            elif results or (not self._sends_events and ingress_of(self._services.read(service))):
                for _ in attempts(self._deadlines.converge):
                    if not self._writes_within(_LULL_SECONDS):
                        break
                self._sends_events |= bool(self._results(service))
                yield ""
            elif not self._sends_events and (complaints := self.complaints(service)) and self._has_waited(service):
                yield next(iter(complaints.values()))

    def _has_waited(self, service: Object) -> bool:
        """A condition may only say that work is under way."""
        return not self._writes_within(_REST_SECONDS) and not ingress_of(self._services.read(service))

    def _results(self, service: Object) -> list[Object]:
        """Returns the events with which the controller ends its work, the newest last."""
        reasons = (*FAILURES, "EnsuredLoadBalancer", "UpdatedLoadBalancer")
        return sorted((each for each in self._services.events(service) if each.get("reason") in reasons), key=_revision)

    def _writes_within(self, seconds: float) -> list[str]:
        """Waits that long, or for the first write to the cloud or to a Service."""
        began = time.monotonic()
        cloud = self._world.check.cloud
        for _ in attempts(replace(self._deadlines.converge, seconds=seconds, first_pause=seconds / 4)):
            calls = [each for each in self._world.api_calls() if each.at >= began and each.resource == "services"]
            writes = [f"{each.verb} of a Service" for each in calls if each.verb not in ("get", "list", "watch")]
            if writes := writes + (cloud.calls(began, writes=True) if cloud.offers(Control.FAULTS) else []):
                break
        return writes

    def _add_port(self, service: Object) -> Object:
        port = max(node_ports(service)) + 1
        edited = self._services.set_ports(service, [*node_ports(service), port])

        def listening() -> None:
            ports = [listener.port for each in self.balancers() for listener in each.listeners or []]
            require(port in ports, f"nothing listens on port {port}", expected="a listener", got=f"the ports {ports}")

        with given("a new port to get a listener", rule="ccm.lb.ports-converge"):
            self.follow(edited, listening)
        return self._services.read(service) or edited

    def _touch_until_ensured(self, service: Object) -> Object:
        """With no cloud to look at, only the controller's events show its work."""
        before = self._count_successes(service)
        self._services.touch(service)
        if not any(self._count_successes(service) > before for _ in attempts(self._deadlines.converge)):
            raise Needs(why=f"no EnsuredLoadBalancer event shows that the CCM went over {title(service)} again")
        return self._services.read(service) or service

    def _count_successes(self, service: Object) -> int:
        events = self._services.events(service)
        return sum(each.get("count") or 1 for each in events if each.get("reason") == "EnsuredLoadBalancer")

    def _warnings(self, service: Object) -> list[Object]:
        return [each for each in self._services.events(service) if each.get("type") == "Warning"]

    def _count_warnings(self, service: Object) -> int:
        return sum(each.get("count") or 1 for each in self._warnings(service))

    def _last_warning(self, service: Object) -> str:
        warnings = sorted(self._warnings(service), key=lambda each: each.get("lastTimestamp") or "")
        return f"event {warnings[-1].get('reason')}: {warnings[-1].get('message')}" if warnings else ""

    def _is_done(self, service: Object) -> bool:
        return bool(ingress_of(self._services.read(service))) or self._reported_success(service)

    def _hurry(self, service: Object) -> None:
        if self._world.check.cloud.disturbed:
            self._services.touch(service)

    def _is_released(self, service: Object) -> bool:
        return not (self._services.read(service) or {"metadata": {}})["metadata"].get("finalizers")

    def _reported_success(self, service: Object) -> bool:
        return self._count_successes(service) > 0

    def _explained(self, state: str, service: Object) -> str:
        refusal = self._last_warning(service)
        logged = self._world.explain(state, service["metadata"]["name"])
        return f"{state}\n{refusal}" if refusal else logged
