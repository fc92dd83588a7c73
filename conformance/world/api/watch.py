"""Judges what the API server has refused the implementation, whichever check was running, and at its start too."""

import time
from collections.abc import Callable

from conformance.core.errors import SetupError
from conformance.core.findings import Blocked, Breach, Misbehaviour
from conformance.core.text import count, some
from conformance.core.waiting import Deadline, attempts
from conformance.core.watching import Watches
from conformance.world.api.invalid import MENDING_SECONDS, standing
from conformance.world.testbed import Testbed
from fakecloud.cluster.audit import ROUTINE, ApiCall

_LONGEST_QUOTE = 600


class ApiWatch:
    def __init__(self, testbed: Testbed, suite: str, tell: Callable[[str], None]) -> None:
        """`tell` adds a line to the trace of the check at hand."""
        self._tell = tell
        self.valid_rule = f"{suite}.api.valid-writes"
        self.permitted_rule = f"{suite}.api.permitted"
        self.permissions = testbed.permissions
        self._audit = testbed.audit
        self._writes: list[ApiCall] = []
        self._mark = 0
        self.has_written = False
        """Whether the API server was seen, in the check at hand, to accept a write other than an Event or a Lease."""
        self.begin_anew()

    def begin_anew(self) -> None:
        """Forgets the writes of the last process. They were judged with its last check."""
        self._writes = []
        self._mark = self._audit.mark() if self._audit else 0

    def watch(self, watches: Watches) -> None:
        watches.add(self.valid_rule, self.require_valid, always=True)
        if self.permissions:
            watches.add(self.permitted_rule, self.permissions.require_all, always=True)

    def writes(self) -> list[ApiCall]:
        """Returns every write since the implementation was started afresh, whatever the answer."""
        if self._audit:
            calls, self._mark = self._audit.read(self._mark)
            self._writes += [call for call in calls if call.writes]
            self.has_written |= any(
                call.writes and call.status < 400 and call.resource not in ROUTINE for call in calls
            )
        return self._writes

    def require_valid(self) -> None:
        if refused := self._refused():
            raise self._breach(refused)

    def breaches(self) -> dict[str, Breach]:
        """Returns what the judges find now, by rule."""
        watches = Watches()
        self.watch(watches)
        watches.judge(passed=False)
        return {rule: each.breach for rule, each in watches.sightings.items()}

    def start(self, start: Callable[[], None]) -> None:
        """Starts it again for as long as a failure quotes a call that was forbidden, and is now granted."""
        permissions = self.permissions
        before = len(permissions.needed) if permissions else 0
        try:
            start()
        except SetupError as error:
            if not (permissions and permissions.blame_for(_words_of(error)) and len(permissions.needed) > before):
                raise
            self.start(start)

    def account_for(self, ending: BaseException, rule: str) -> BaseException:
        """Returns what to report of a check of this rule.

        An implementation that seems miswired is not, if what it tried to write was invalid. And a failure that quotes
        a forbidden call is one finding with that.
        """
        words = _words_of(ending)
        if isinstance(ending, SetupError) and (refused := self.hindering()):
            breach = self._breach(refused)
            if rule == self.valid_rule:
                return breach
            got = f"{breach.message}\n{breach.got}\n{ending.problem.message}"
            return Blocked("this needs the API server to accept its writes", got=got, by=self.valid_rule)
        if words and self.permissions and rule != self.permitted_rule and self.permissions.blame_for(words):
            return Blocked("this needs its calls to be permitted", got=words, by=self.permitted_rule)
        return ending

    def hindering(self) -> list[ApiCall]:
        """Returns the invalid writes that could keep it from working."""
        return [call for call in self._refused() if call.resource != "events"]

    def _refused(self) -> list[ApiCall]:
        """A refusal that has only just come may yet turn out to be a probe."""
        refused: list[ApiCall] = []
        for _ in attempts(Deadline("", MENDING_SECONDS, longest_pause=0.1)):
            refused = standing(self.writes())
            if len(refused) != 1 or time.monotonic() > refused[0].at + MENDING_SECONDS:
                break
        return refused

    def _breach(self, refused: list[ApiCall]) -> Breach:
        self._tell(f"has refused {count(len(refused), 'write')} as invalid, the first being {refused[0]}")
        kinds = list(dict.fromkeys(f"{call.verb} of {call.kind}" for call in refused))
        return Breach(
            f"the API server refused its {some(kinds)} as invalid",
            expected="objects that pass the API server's validation",
            got=some(list(dict.fromkeys(map(_quote, refused))), 3, "\n"),
        )


def _quote(call: ApiCall) -> str:
    """A refusal may repeat itself for each device. A refused patch is quoted whole, with the reason at its end."""
    about, words, _ = call.message.partition(" is invalid: ")
    message = about + words + some(call.causes, 2, "; ") if words and len(call.causes) > 2 else call.message
    half = _LONGEST_QUOTE // 2
    return message if len(message) <= _LONGEST_QUOTE else f"{message[:half]} ... {message[-half:]}"


def _words_of(ending: BaseException) -> str:
    if isinstance(ending, SetupError):
        return f"{ending.problem.message}\n{ending.problem.detail}"
    if isinstance(ending, Misbehaviour):
        return "\n".join(filter(None, [ending.message, ending.got, ending.detail]))
    return ""
