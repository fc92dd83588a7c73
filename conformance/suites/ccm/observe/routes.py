"""What a CCM makes of pod ranges. Through the bridge, we make the calls that the route controller would."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from conformance.cloud.client import Address, Instance
from conformance.cloud.network import Network, Route
from conformance.core.findings import Blocked, Breach, Crash, Needs, require
from conformance.core.rule import Control
from conformance.core.text import some
from conformance.core.waiting import Deadline, attempts, eventually
from conformance.suites.ccm.flags import WATCH_BASED_SECONDS
from conformance.suites.ccm.interface.client import Answer
from conformance.suites.ccm.objects.nodes import addresses_of, pod_ranges
from conformance.suites.ccm.target import INTERFACE
from conformance.suites.ccm.world import CcmWorld
from fakecloud.cluster.api import ApiError, Object, name_of

EXACT = "ccm.routes.exact"


@dataclass(frozen=True)
class Routed:
    instance: Instance
    node: Object
    route: Route


class Routes:
    def __init__(self, world: CcmWorld) -> None:
        self._world = world
        self._network = Network(world.check.cloud)
        self._cidrs: list[str] = []
        self._failure = ""
        self._foreign: list[Route] = []
        self._settled: dict[str, Routed] = {}
        self._asked: dict[str, Answer[Any]] = {}
        """By range, what the last pass through the bridge asked of the provider."""
        slow = world.cluster.watch_based and world.way != INTERFACE
        self._converge = world.deadlines.converge.plus(2 * WATCH_BASED_SECONDS if slow else 0)
        world.check.on_end(self._clean_up)
        world.check.watch(EXACT, self.require_exact)

    def all(self) -> dict[str, Route]:
        return self._network.routes()

    def new_range(self, *, ipv6: bool = False) -> str:
        cluster = self._world.cluster
        self._cidrs.append((cluster.pod_cidr_v6 if ipv6 else cluster.pod_cidr)(next(self._world.serials)))
        return self._cidrs[-1]

    def allocate(self, node: Object) -> str:
        """Gives the Node a range, unless the CCM's own allocator has. Returns the one that it has."""
        cidr = self.new_range()
        try:
            self._world.nodes.edit(node, f"gets the range {cidr}, if it has none", spec=pod_ranges(cidr))
        except ApiError as error:
            if error.status != 422:
                raise
            return _ranges_of(self._world.nodes.read(node) or node)[0]
        return cidr

    def join(self, beside: str = "") -> Routed:
        """Adds a Node, and waits for its route. `beside` names what might stand in the way."""
        return self.await_routed(self.arrive(), beside=beside)

    def arrive(self, instance: Instance | None = None, cidr: str = "") -> Routed:
        """Adds a Node, and returns it with the route that it is yet to get."""
        instance = instance or self._world.nodes.launch()
        cidr = cidr or self.new_range()
        return Routed(instance, self._world.nodes.initialized(instance, cidr), Route(cidr=cidr))

    def await_routed(self, new: Routed, what: str = "", beside: str = "") -> Routed:
        self.follow(lambda: self.require_routed(new, beside, what))
        return replace(new, route=self.all().get(new.route.cidr) or new.route)

    def require_routed(self, new: Routed, beside: str = "", what: str = "") -> None:
        """`what` describes the Node in place of its name."""
        route = self.all().get(new.route.cidr)
        target = new.instance.provider_id
        got = f"it leads to {route.provider_id or 'nothing'}" if route else "no such route"
        message = f"{what or name_of(new.node)} got no route" + (f" beside {beside}" if beside else "")
        require(route and route.provider_id == target, message, expected=f"{new.route.cidr} to {target}", got=got)

    def depart(self, leaving: Routed) -> None:
        """Deletes the Node. Unless that ends its instance, it registers again with no range yet."""
        nodes = self._world.nodes
        if self._world.way != INTERFACE and self._world.table.node_deletion == "terminate":
            nodes.delete(leaving.node)
        else:
            nodes.unregister(leaving.node)
            nodes.initialized(leaving.instance)

    def establish(self, count: int) -> list[Routed]:
        """Adds Nodes with their routes, for rules that are about what comes next.

        CreateRoute may go on after the route appears, and take it back on an error. So this waits for its end.
        """
        with self._world.basics.given("Nodes to get routes", "ccm.routes.created"):
            joined = [self.join() for _ in range(count)]
            return [self.await_available(each) for each in joined]

    def establish_several(self) -> list[Routed]:
        """Shows that the number of routes is not what stops a later Node, so that its own trait is not blamed."""
        return self.establish(3)

    def establish_together(self, *instances: Instance) -> list[Routed]:
        """Like `establish`, but the Nodes of these machines join at once."""
        arrived = [self.arrive(each) for each in instances]
        with self._world.basics.given("Nodes to get routes", "ccm.routes.created"):
            return [self.await_available(self.await_routed(each)) for each in arrived]

    def await_available(self, routed: Routed) -> Routed:
        """The controller clears NetworkUnavailable once CreateRoute has returned. Through the bridge, it has."""

        def available() -> None:
            message = f"{name_of(routed.node)} has its route, and is still NetworkUnavailable"
            holds = self._is_available(routed.node)
            require(holds, message, expected="NetworkUnavailable=False", got="NetworkUnavailable=True")

        if self._world.way != INTERFACE:
            self.follow(available)
        routed = replace(routed, route=self.all().get(routed.route.cidr) or routed.route)
        self._settled[routed.route.cidr] = routed
        return routed

    def refusal(self, routed: Routed) -> str:
        """Returns how the CCM shows that the Node lacks this route, or "" if it claims that all is well."""
        if self._world.way == INTERFACE:
            answer = self._asked.get(routed.route.cidr)
            return str(answer) if answer and answer.error else ""
        shown = self._world.explain("the Node stays NetworkUnavailable", name_of(routed.node))
        return "" if self._is_available(routed.node) else shown.replace("\n", "; ")

    def require_at_rest(self, routed: Sequence[Routed], what: str) -> None:
        """A further pass, with nothing changed, must leave these routes alone. They have been made."""
        message = f"the route of {what} is made anew while nothing about it changes"

        def quiet() -> None:
            asked = [str(self._asked[each.route.cidr]) for each in routed if each.route.cidr in self._asked]
            require(not asked, message, expected="ListRoutes to give it back with its Node's name", got=some(asked))

        if self._world.way == INTERFACE:
            self.follow(quiet)
            return
        self.settle()
        for each in routed:
            self.require_untouched(each.route, message)

    def require_exact(self) -> None:
        """Judges all the routes to the check's machines. What a pass may yet put right is waited for."""
        try:
            self._require_no_stray()
        except Breach:
            self.follow(self._require_no_stray)
        now = self.all()
        kept = [(each, "someone else's route") for each in self._foreign]
        kept += [
            (each.route, f"the route of {name_of(each.node)}")
            for each in self._settled.values()
            if self._is_as_it_was(each)
        ]
        for route, whose in kept:
            _require_same(route, now.get(route.cidr), f"{whose} was touched, though nothing about it changed")

    @contextmanager
    def between_passes(self) -> Iterator[None]:
        """The controller finds all that is done in here at once. Through the bridge, the provider keeps its caches."""
        if self._world.way != INTERFACE:
            self._world.implementation.kill()
        yield
        if self._world.way != INTERFACE:
            self._world.implementation.restart()

    def add_foreign(self, target: Instance) -> Route:
        """Adds a route outside the cluster's range, such as a VPN's."""
        cidr = self._world.cluster.foreign_cidr
        self._cidrs.append(cidr)
        self._network.add_route(cidr, target)
        self._foreign.append(self.all().get(cidr) or Route(cidr=cidr))
        return self._foreign[-1]

    def await_removed(self, route: Route, message: str) -> None:
        self.follow(lambda: self.require_removed(route, message))

    def require_removed(self, route: Route, message: str) -> None:
        require(route.cidr not in self.all(), message, expected="no route", got=route.cidr)

    def settle(self) -> None:
        """Waits until the pass that is under way has ended, which a later Node's route shows."""
        if self._world.way != INTERFACE:
            self.establish(1)

    def require_untouched(self, route: Route, message: str) -> None:
        _require_same(route, self.all().get(route.cidr), message)

    def require_id(self, route: Route) -> None:
        """From outside, only its id shows that a Node's route was not deleted and made again."""
        if not route.id and self._world.way != INTERFACE:
            raise Needs("id in Routes")

    def follow(self, holds: Callable[[], object]) -> None:
        """Lets the CCM reconcile until `holds` does."""
        bridged = self._world.way == INTERFACE

        def step() -> None:
            if bridged:
                self._reconcile()
            holds()

        try:
            eventually(self._converge, step)
        except Breach as breach:
            raise self._explained(breach) from breach

    def after_one_pass(self, lag: Deadline, holds: Callable[[], object]) -> None:
        """Through the bridge, gives the provider's informers time, and then makes a single pass."""
        for _ in attempts(lag):
            self._world.implementation.require_alive()
        self._reconcile()
        try:
            eventually(lag, holds)
        except Breach as breach:
            raise self._explained(breach) from breach

    def allow_for(self, seconds: float) -> None:
        """Lengthens every later wait, for a controller that leaves this long between passes."""
        self._converge = self._converge.plus(seconds)

    def _explained(self, breach: Breach) -> Breach:
        """Adds the CCM's last error."""
        bridged = self._world.way == INTERFACE
        got = f"{breach.got}\n{self._failure}".strip() if bridged else self._world.explain(breach.got)
        return Breach(breach.message, expected=breach.expected, got=got)

    def listed(self) -> Answer[list[Object]]:
        return self._call("ListRoutes", shape=list[Object])

    def _reconcile(self) -> None:
        """Makes one pass of the route controller through the bridge."""
        listed = self.listed()
        if listed.error:
            self._asked = dict.fromkeys(self._cidrs, listed)
            return
        self._asked = {}
        routes = listed.value or []
        wanted = {(name_of(node), cidr): node for node in self._world.nodes.all() for cidr in _ranges_of(node)}
        current = [each for each in routes if _key(each) in wanted and _has_addresses_of(each, wanted[_key(each)])]
        for route in routes:
            ours = route["DestinationCIDR"] in {*self._cidrs} - {self._world.cluster.foreign_cidr}
            if ours and (route.get("Blackhole") or route not in current):
                self._asked[route["DestinationCIDR"]] = self._call("DeleteRoute", route)
        for (name, cidr), node in wanted.items():
            if (name, cidr) not in map(_key, current):
                addresses = node["status"].get("addresses")
                route = {"TargetNode": name, "TargetNodeAddresses": addresses, "DestinationCIDR": cidr}
                self._asked[cidr] = self._call("CreateRoute", node["metadata"]["uid"], route)

    def _require_no_stray(self) -> None:
        """The route of a Node that has left is for ccm.routes.deleted to judge."""
        world = self._world
        held = [(cidr, node) for node in world.nodes.all() for cidr in _ranges_of(node)]
        shared = {cidr for cidr, holders in Counter(cidr for cidr, _ in held).items() if holders > 1}
        holders = {cidr: node for cidr, node in held if cidr not in shared}  # An allocator may have picked one of ours.
        routes = world.check.cloud.ask(list[Route], Control.ROUTES)
        strays = [f"{each.cidr} to {each.provider_id}" for each in self._strays(routes)]
        require(not strays, "it made a route that no Node asks for", expected="only pod ranges", got=some(strays))
        for route in routes:
            if not (node := holders.get(route.cidr)):
                continue
            name = name_of(node)
            alike = [each.provider_id or "nothing" for each in routes if each.cidr == route.cidr]
            require(len(alike) == 1, f"the range of {name} has several routes", expected="one", got=f"to {some(alike)}")
            own = world.nodes.registered[node["metadata"]["uid"]][1].provider_id
            message = f"the route of {name} leads to another machine"
            require(route.provider_id in (own, ""), message, expected=own or "no route", got=route.provider_id)
            message = f"the route of {name} is left half made"
            require(not route.dropped, message, expected="its packets to reach the machine", got=route.dropped)

    def _strays(self, routes: Iterable[Route]) -> list[Route]:
        """The account may be shared, so only a route to one of the check's machines is taken for the CCM's."""
        self._adopt_ranges()
        ours = {each.provider_id for each in self._world.nodes.machines}
        return [each for each in routes if each.provider_id in ours and each.cidr not in self._cidrs]

    def _adopt_ranges(self) -> None:
        """A CCM may run an allocator, which gives a range to each Node that has none."""
        world = self._world
        versions = [each for node, _ in world.nodes.registered.values() for each in world.history.of(node)]
        found = {cidr for node in (*versions, *world.nodes.all()) for cidr in _ranges_of(node)}
        self._cidrs += sorted(found - {*self._cidrs})

    def _is_as_it_was(self, routed: Routed) -> bool:
        now = self._world.nodes.read(routed.node)
        if not now or now["metadata"]["uid"] != routed.node["metadata"]["uid"]:
            return False
        moved = routed.instance.provider_id in self._world.check.cloud.moved
        return not moved and {*addresses_of(now)} == {*addresses_of(routed.node)}

    def _is_available(self, node: Object) -> bool:
        conditions = (self._world.nodes.read(node) or node)["status"].get("conditions", [])
        return all(each["status"] == "False" for each in conditions if each["type"] == "NetworkUnavailable")

    def _call(self, method: str, *args: Any, shape: Any = Any) -> Answer[Any]:
        answer = self._world.provider.call("Routes", method, self._world.cluster.name, *args, shape=shape)
        self._failure = str(answer) if answer.error else self._failure
        return answer

    def _clean_up(self) -> None:
        world = self._world
        strays = [each.cidr for each in self._strays(self.all().values())] if world.nodes.machines else []
        world.nodes.clean_up()  # The Nodes go first, or the CCM would make the routes again.
        if not world.target.cloud.backend.disposable and world.way != INTERFACE:
            world.check.mark_dirty()  # The other world may share the account, and this CCM would delete its routes.
        if world.check.cloud.offers(Control.REMOVE_ROUTE):
            for cidr in (*self._cidrs, *strays):
                self._network.remove_route(cidr)
            return
        with suppress(Breach, Blocked, Crash):
            self.follow(lambda: require(not self.all().keys() & {*self._cidrs}, "routes are left"))
        if left := sorted(self.all().keys() & {*self._cidrs}):
            hint = "The CCM did not remove them. Delete them in the cloud, or serve RemoveRoute."
            world.testbed.left_in_cloud(f"a check left the routes {some(left)}", hint)


def _require_same(route: Route, now: Route | None, message: str) -> None:
    got = "it was deleted and made again" if now else "it was deleted"
    require(now and now.id == route.id, message, expected=f"the route to {route.cidr} left alone", got=got)


def _ranges_of(node: Object) -> list[str]:
    return list(node["spec"].get("podCIDRs") or [])


def _has_addresses_of(route: Object, node: Object) -> bool:
    """The controller makes a route anew if it enables addresses, and they are not the Node's."""
    listed = {Address(**each) for each in route.get("TargetNodeAddresses") or []}
    return not route.get("EnableNodeAddresses") or listed == {*addresses_of(node)}


def _key(route: Object) -> tuple[str, str]:
    return route.get("TargetNode", ""), route["DestinationCIDR"]
