"""The process that registers a Node."""

from collections.abc import Callable, Mapping

from conformance.world.program import Program

Launch = tuple[list[str], Mapping[str, str]]
"""A command, and variables for it."""


class Agent(Program):
    enrol: Callable[[], Launch]
    """Readies a new machine."""
    starts = 0
    _launched: list[str] | None = None
    hopeless = False
    """It registered no Node, and starting it again would only repeat the wait."""

    @property
    def started(self) -> bool:
        return self.hopeless or super().started

    def start(self) -> None:
        """On a new machine, whose Node does not exist yet."""
        self.stop()
        self._launched, variables = self.enrol()
        self._env |= variables
        self.starts += 1
        self.resume()

    def resume(self) -> None:
        """On the same machine."""
        self._launch(self._launched or self.command)
