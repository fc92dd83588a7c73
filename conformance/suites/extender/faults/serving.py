"""Faults in how replies are sent."""

import time

from conformance.suites.extender.faults.base import FAULTS, fault
from conformance.suites.extender.reference.extender import Extender, Object


@fault
class FilterAnswersCreated(Extender):
    def answer(self, verb: str, args: Object) -> tuple[int, bytes]:
        status, body = super().answer(verb, args)
        return 201 if verb == "filter" else status, body


@fault
class SingleNodeIsRefused(Extender):
    def answer(self, verb: str, args: Object) -> tuple[int, bytes]:
        if verb == "filter" and len(self.offered(args)) == 1:
            return 400, b"nothing to choose from"
        return super().answer(verb, args)


@fault
class ScoresAsText(Extender):
    def answer(self, verb: str, args: Object) -> tuple[int, bytes]:
        return (200, str(self.prioritize(args)).encode()) if verb == "prioritize" else super().answer(verb, args)


@fault
class EmptyBindBody(Extender):
    def answer(self, verb: str, args: Object) -> tuple[int, bytes]:
        status, body = super().answer(verb, args)
        return status, b"" if body == b'{"Error": ""}' else body


@fault
class PreemptNotRouted(Extender):
    def answer(self, verb: str, args: Object) -> tuple[int, bytes]:
        return super().answer(verb.replace("preempt", "preemption"), args)


@fault
class SlowAtFirst(Extender):
    """It fills a cache for each verb when that is first called."""

    _warm: tuple[str, ...] = ()

    def answer(self, verb: str, args: Object) -> tuple[int, bytes]:
        if verb not in self._warm:
            self._warm += (verb,)
            time.sleep(6)
        return super().answer(verb, args)


def _slow(slow_verb: str) -> type[Extender]:
    class Slow(Extender):
        def answer(self, verb: str, args: Object) -> tuple[int, bytes]:
            if verb == slow_verb:
                time.sleep(6)
            return super().answer(verb, args)

    return Slow


for _verb in ("filter", "prioritize", "bind", "preempt"):
    FAULTS.add(f"slow-{_verb}", _slow(_verb))
