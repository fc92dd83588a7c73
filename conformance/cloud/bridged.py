"""A cloud control of the author's, called through the bridge. It has bugs too, so what it says is kept track of."""

import threading
import time
from typing import Any

from conformance.bridge.protocol import Handshake
from conformance.cloud.client import Instance, live_instances
from conformance.cloud.operations import NOT_THE_PROVIDER, SIGNATURES, SPEC_HINT, misspellings, signature_hint
from conformance.core.errors import Problem, SetupError
from conformance.core.findings import Crash
from conformance.core.text import some
from conformance.core.waiting import Deadline, attempts
from conformance.program.program import BridgedProgram
from fakecloud.clouds.backend import CloudBackend
from fakecloud.clouds.operations import REQUIRED

_ENDINGS = ("Terminate", "Forget")


class BridgedBackend(CloudBackend):
    """A program of the author's serves this, as the object `cloud`."""

    def __init__(self, program: BridgedProgram, patience: Deadline) -> None:
        """`patience` is how long an instance may take to end."""
        self._program = program
        self._patience = patience
        self._turn = threading.Lock()
        self._holding = False
        self._ending: dict[str, float] = {}
        """This holds when each instance was told to end, until it is seen to have gone."""
        self._contradictions: dict[Problem, float] = {}
        """This holds when each contradiction was last seen."""
        objects = program.handshake.objects
        if "cloud" not in objects:
            raise SetupError(
                f"{program.name} serves no object named cloud",
                detail=f"It serves: {some(objects) or 'nothing'}",
                hint='Serve your control as Objects["cloud"], from cloud.command (docs/cloud-control.md).',
            )
        self.operations = objects["cloud"]
        if missing := [name for name in REQUIRED if name not in self.operations]:
            near = misspellings(self.operations).get(missing[0])
            step = f"Is {near} meant to be" if near else "Have you served a pointer, if its methods take one, and added"
            raise SetupError(
                f"the cloud control serves no cloud.{missing[0]}",
                detail=f"It serves: {', '.join(self.operations) or 'no method'}",
                hint=f"{step} {SIGNATURES[missing[0]]}? {SPEC_HINT}",
            )

    def control(self, operation: str, *args: Any) -> Any:
        with self._turn:
            return self._control(operation, *args)

    def _control(self, operation: str, *args: Any) -> Any:
        before = self._listed() if operation in _ENDINGS else {}
        answer = self._call(operation, *args)
        if operation == "Instances":
            self._note(answer)
        elif operation == "HoldTermination":
            self._holding = args[0]
        elif before and args[0] in before:
            lost = before.keys() - {args[0], *self._ending}
            self._ending.setdefault(args[0], time.monotonic())
            if lost := {each for each in lost - self._listed().keys() if before[each].state == "running"}:
                self._contradicted(f"{operation} of {args[0]} also ended {some(sorted(lost))}", "end no other")
        return answer

    def contradiction(self, since: float) -> Problem | None:
        """Ask only before believing a failure, so that a slow cloud costs nothing while the provider is right."""
        if seen := [problem for problem, at in self._contradictions.items() if at >= since]:
            return seen[0]
        if self._holding or not self._ending:
            return None
        try:
            for _ in attempts(self._patience.plus(max(self._ending.values()) - time.monotonic())):
                listed = self._listed()
                if not self._ending:
                    return None
        except SetupError as error:
            return error.problem
        stuck = listed[next(iter(self._ending))]
        return Problem(
            f"the cloud control still lists {stuck.provider_id} as {stuck.state}, {self._patience} after Terminate",
            hint=f'{NOT_THE_PROVIDER} Instances should leave out what has ended, or give it the state "terminated".',
        )

    def _contradicted(self, did: str, should: str) -> None:
        problem = Problem(f"the cloud control's {did}", hint=f"{NOT_THE_PROVIDER} It should {should}.")
        self._contradictions[problem] = time.monotonic()

    def _listed(self) -> dict[str, Instance]:
        return self._note(self._call("Instances"))

    def _note(self, answer: Any) -> dict[str, Instance]:
        live = [each for each in live_instances(answer) if each.provider_id]  # One that is being made may have no ID.
        listed = {each.provider_id: each for each in live}
        if twice := [each.provider_id for each in live if listed[each.provider_id] is not each]:
            self._contradicted(f"Instances lists {twice[0]} twice", "give each instance an ID of its own")
        self._ending = {each: at for each, at in self._ending.items() if each in listed}
        return listed

    def _call(self, operation: str, *args: Any) -> Any:
        try:
            reply = self._program.call("cloud", operation, *args)
        except Crash as crash:
            raise SetupError(f"in the cloud control, {crash.message}", detail=crash.detail, hint=SPEC_HINT) from crash
        except SetupError as error:
            message = f"the cloud control's {operation} could not be called"
            detail = error.problem.detail or error.problem.message
            raise SetupError(message, detail=detail, hint=signature_hint(operation)) from error
        if reply.error:
            raise SetupError(f"the cloud control's {operation} failed", detail=reply.error.message, hint=SPEC_HINT)
        return reply.results[0] if reply.results else None


class InProcessBackend(BridgedBackend):
    """The provider's own process serves this control. The cloud ends with it, and leaves nothing to clean up."""

    _life: Handshake | None = None

    def _call(self, operation: str, *args: Any) -> Any:
        if self._life is not self._program.handshake:  # A new process may give out the same IDs again.
            self._life = self._program.handshake
            self._ending = {}
            self._holding = False
        return super()._call(operation, *args) if self._program.started else None
