"""Plays Karpenter's core: lists types, launches claims and deletes them in the order that its controllers do."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from conformance.core.errors import Problem, SetupError
from conformance.core.findings import Breach, Crash, given, require
from conformance.core.rule import Control
from conformance.core.waiting import attempts, eventually
from conformance.suites.karpenter.choice import Choice, Menu
from conformance.suites.karpenter.claims import Claim, Claims
from conformance.suites.karpenter.client import Answer, provider_id
from conformance.suites.karpenter.instance_types import InstanceTypes
from conformance.suites.karpenter.requirements import Requirement
from conformance.suites.karpenter.world import KarpenterWorld
from conformance.world.cloud import Instance
from fakecloud.cluster.api import Object


class Core:
    """For one check. Whatever it launches is deleted when the check ends."""

    def __init__(self, world: KarpenterWorld) -> None:
        self.claims = Claims(world)
        self._world = world
        self._provider = world.provider
        self._deadlines = world.deadlines

    # Instance types.

    def ask_for_types(self) -> Answer[InstanceTypes]:
        return self._provider.get_instance_types(self._world.pool)

    def await_types(self) -> InstanceTypes:
        """The first answer that has any. Providers load them in the background after they start."""

        def listed() -> InstanceTypes:
            answer = self.ask_for_types()
            message = "GetInstanceTypes returned no types for a ready NodeClass"
            require(answer.value and not answer.error, message, expected="at least one type", got=answer.in_full)
            return answer.value

        return eventually(self._deadlines.converge, listed)

    def types(self) -> InstanceTypes:
        with given("instance types", rule="karpenter.instance-types.non-empty"):
            return self.await_types()

    def menu(self) -> Menu:
        pool = {key: Requirement.one_of(value) for key, value in self.claims.pool_labels.items()}
        return Menu(self.types(), pool, self._provider.well_known_labels())

    # Launching.

    def claim(self, choice: Choice) -> Claim:
        claim = self.claims.new(choice)
        self._world.on_end(lambda: self._clean_up(claim))
        return claim

    def attempt(self, claim: Claim) -> Answer[Object | None]:
        """One call to Create."""
        answer = self._provider.create(claim.stored, str(claim.choice))
        if not answer.error:
            self.claims.record_launch(claim, answer.value)
        return answer

    def keep_trying(self, choice: Choice) -> Iterator[tuple[Claim, Answer[Object | None]]]:
        """Each item is one more call to Create. As in core, a claim is retried after a plain error, else replaced."""
        while True:
            claim, answer = self.claim(choice), None
            while answer is None or (answer.error and not answer.refusal):
                answer = self.attempt(claim)
                yield claim, answer

    def create(self, choice: Choice) -> tuple[Claim, Answer[Object | None]]:
        """The first try that succeeds."""
        tries = self.keep_trying(choice)

        def created() -> tuple[Claim, Answer[Object | None]]:
            claim, answer = next(tries)
            require(not answer.error, f"Create({choice}) failed", expected="success", got=answer.in_full)
            return claim, answer

        with given("a launch to succeed"):
            return eventually(self._deadlines.converge.sparingly(), created)

    def launch(self) -> Claim:
        claim, answer = self.create(self.menu().cheapest(types=3))
        with given("a provider ID from Create", rule="karpenter.create.provider-id"):
            require(claim.id, f"Create returned {answer}")
        return claim

    def launch_visible(self) -> Claim:
        """An instance that Get has found, so that a NotFound afterwards is not just a read that lags."""
        claim = self.launch()
        with given("Get to find a live instance", rule="karpenter.get.round-trip"):
            self.await_found(claim)
        return claim

    def await_found(self, claim: Claim) -> None:
        def found() -> None:
            answer = self._provider.get(claim.id)
            if answer.error or provider_id(answer.value) != claim.id:
                self._provider.list()  # Some providers fill their cache only here.
                wrong = "did not find" if answer.error else "returned another provider ID for"
                raise Breach(f"Get {wrong} an instance that Create had launched", expected=claim.id, got=answer.in_full)

        eventually(self._deadlines.converge, found)

    def instance_of(self, claim: Claim) -> Instance:
        """The cloud's own view of a launch. If it has none, the two are not talking about one cloud."""
        for _ in attempts(self._deadlines.converge):
            if instance := self._world.cloud.find(claim.id):
                return instance
        raise SetupError(
            "the provider launched an instance that the cloud control cannot see",
            detail=f"Create returned {claim.id}",
            hint="Check that [cloud] tier names the cloud that the provider really calls, and its endpoint in `env`.",
        )

    # Deleting.

    def finalize(self, claim: Claim, gone: Callable[[], bool] = lambda: False) -> Answer[None]:
        """Delete until NotFound while the Node terminates, then again once it is gone. Returns the last answer.

        Stops early if the deadline passes, or once `gone` holds.
        """
        self.claims.begin_deletion(claim)
        answer = self._delete_until_not_found(claim, gone)
        if answer.not_found:
            self.claims.release_nodes(claim)
            answer = self._delete_until_not_found(claim, gone)
        claim.released = answer.not_found
        return answer

    def lose(self, claim: Claim) -> None:
        """The instance ends behind the provider's back."""
        self._world.cloud.terminate(self.instance_of(claim))
        try:
            self.await_gone(claim)
        except Breach as breach:
            hint = "This is a fault of the cloud control, not of the provider."
            raise SetupError("the cloud control still lists an instance after Terminate", hint=hint) from breach

    def await_gone(self, claim: Claim) -> None:
        def gone() -> None:
            instance = self._world.cloud.find(claim.id)
            state = f"{claim.id} is {instance.state}" if instance else ""
            require(
                instance is None, "the instance outlived its deletion", expected="the instance to be gone", got=state
            )

        eventually(self._deadlines.terminate, gone)
        self._world.trace.add("cloud", f"{claim.id} is gone")

    def _delete_until_not_found(self, claim: Claim, gone: Callable[[], bool]) -> Answer[None]:
        for _ in attempts(self._deadlines.terminate):
            answer = self._provider.delete(claim.stored)
            if answer.not_found or gone():
                break
        return answer

    # Cleaning up.

    def _clean_up(self, claim: Claim) -> None:
        cloud = self._world.cloud
        if claim.id and cloud.offers(Control.TERMINATE):
            if instance := cloud.find(claim.id):
                cloud.terminate(instance)
        elif claim.launched and not claim.released and not self._asked_to_delete(claim):
            hint = "If the provider uses a real account, delete it there."
            self._world.notices.append(
                Problem(f"the instance {claim.id or 'of a claim with no ID'} may be left", hint=hint)
            )
        self.claims.remove(claim)

    def _asked_to_delete(self, claim: Claim) -> bool:
        """With no control, only the provider can undo a launch, and it may be costing money."""
        with suppress(Crash, SetupError):
            if not self._world.implementation.started:
                self._world.implementation.start()
            self.claims.begin_deletion(claim)
            answers = (self._provider.delete(claim.stored) for _ in attempts(self._deadlines.converge))
            return bool(claim.id) and any(not answer.error or answer.not_found for answer in answers)
        self._world.taint()
        return False
