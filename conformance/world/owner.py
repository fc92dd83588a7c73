"""Starts a world step by step, for a worker or for `doctor`, and closes as much of it as has started."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path

from conformance.core.errors import Problem, SetupError
from conformance.core.outcome import Subject
from conformance.core.rule import Case
from conformance.core.text import Scrubber
from conformance.target.target import Target
from conformance.world.api.rbac import Rbac
from conformance.world.testbed import Testbed
from conformance.world.world import World
from fakecloud.errors import FakeCloudError


def as_problem(error: BaseException) -> Problem | None:
    """Returns None unless the error was raised on purpose."""
    if isinstance(error, FakeCloudError):
        return Problem(error.message, error.detail, error.hint or "This is no fault of the implementation. See logs/.")
    return error.problem if isinstance(error, SetupError) else None


@dataclass(frozen=True)
class Artifacts:
    """What is fetched or built once a run, for all of a suite's worlds."""

    binaries: Path | None
    """The folder of the embedded cluster's programs, or None with any other cluster."""
    command: list[str]
    notices: tuple[Problem, ...] = ()
    own_commands: dict[str, list[str]] = field(default_factory=dict)
    """These take the place of `command` in the suite's further ways."""


@dataclass(eq=False)
class WorldOwner:
    _kind: type[World]
    _suite: str
    way: str
    _target: Target
    _artifacts: Artifacts
    scratch: Path
    _scrubber: Scrubber
    _planned: Sequence[Case] = ()

    def __post_init__(self) -> None:
        self.notices = list(self._artifacts.notices)
        self.testbed: Testbed | None = None
        """It is None until the cluster and the cloud are ready."""
        self.world: World | None = None
        """It is None until the cluster has been prepared for the implementation."""
        self._launched: Testbed | None = None
        self._stack = ExitStack()
        target = self._target
        self._plan = plan = replace(self._kind.plan(target), rbac=Rbac.of(target, self._suite))
        cloud = target.cloud.tier if plan.cloud else ""
        self._subject = Subject(cluster=plan.backend(target), cloud=cloud, settle=target.suites[self._suite].settle)

    @property
    def subject(self) -> Subject:
        """What is known so far."""
        return self.world.subject if self.world else self._subject

    def launch(self) -> Testbed:
        """Have the testbed start in the background, for `start` to find it under way."""
        if self._plan.cloud and self._target.cloud.in_process and not self._kind.may_hold_its_cloud:
            raise SetupError(
                f'for the {self._suite} suite, tier "bridge" needs a command that serves the cloud control',
                hint="Give it as cloud.command. Only a Karpenter provider can serve the control in its own process.",
            )
        self._launched = self._launched or Testbed(
            self._target, self._plan, self._artifacts.binaries, self.scratch, self._stack, self._scrubber, self.notices
        )
        return self._launched

    def start(self, turn: AbstractContextManager[object] | None = None) -> World:
        """The cluster and the cloud start within `turn`."""
        with turn or nullcontext():
            testbed = self.launch()
            testbed.wait_ready()
        self.testbed = testbed
        testbed.cloud_side.check_control(self._kind.self_checked, self.notices)
        self._subject = replace(self._subject, kubernetes=testbed.cluster.version)
        command = self._artifacts.own_commands.get(self.way, self._artifacts.command)
        self.world = self._kind(self._suite, self.way, testbed, command, self._subject)
        self.world.planned = self._planned
        self.world.first_start()
        return self.world

    def logs(self) -> list[Path]:
        return [log for log in self.scratch.glob("*/*.log") if log.parent.name != "work"]

    def close(self) -> None:
        self._stack.close()
