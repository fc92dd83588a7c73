"""What the gateway records and injects, and what it must know about an API to do so."""

import socket
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol

NO_ANSWER = 0
"""This stands for the status when the connection was closed instead."""
INJECTED = "This failure was injected by the gateway."


class FaultKind(StrEnum):
    """None of these is "not found": a provider is right to believe that answer."""

    REFUSED = "refused"
    THROTTLED = "throttled"
    SERVER_ERROR = "server-error"


class Form(StrEnum):
    """Another answer that a cloud may rightly give. Only a cloud's own dialect knows where, and what it looks like."""

    EMPTY_SUCCESS = "empty-success"
    """An ID that is unknown or gone gets a success that leaves it out."""
    FIELDS_LEFT_OUT = "fields-left-out"
    REORDERED = "reordered"
    SHOWN_LATE = "shown-late"
    """What has just been made is not found, or is left out of a list."""


class Scope(StrEnum):
    EVERY_CALL = "every call"
    WRITES = "every write"
    LATER_PAGES = "every page after the first"


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    headers: Mapping[str, str]
    """The names are in lower case."""
    body: bytes
    scheme: str = "http"


@dataclass(frozen=True)
class Response:
    status: int
    body: bytes
    headers: Mapping[str, str] = field(default_factory=dict)
    made: tuple[str, ...] = field(default=(), compare=False)
    """What the call has made, in the words of its API's `Forms`. The caller is not sent this."""
    hold: Callable[[socket.socket], None] | None = field(default=None, compare=False)
    """With NO_ANSWER, the connection stays open until this returns."""


Api = Callable[[Request], Response]


@dataclass(frozen=True)
class Operation:
    name: str
    writes: bool = False
    later_page: bool = False


@dataclass(frozen=True)
class Fault:
    """A fault lasts until it is cleared, because SDKs hide a single failure behind a retry."""

    kind: FaultKind
    scope: Scope = Scope.EVERY_CALL
    call: str | None = None
    """This limits the fault to the operation of this name."""
    lost_reply: bool = False
    """The call is carried out, and only its caller gets the error."""

    def applies_to(self, operation: Operation) -> bool:
        in_scope = {Scope.EVERY_CALL: True, Scope.WRITES: operation.writes, Scope.LATER_PAGES: operation.later_page}
        return in_scope[self.scope] and self.call in (None, operation.name)


@dataclass(frozen=True)
class Call:
    """One line of the journal. `at` is on the monotonic clock."""

    at: float
    name: str
    status: int
    writes: bool = False
    faulted: bool = False
    refused_host: str | None = None
    """This is set when the guard turned the call away."""


class Dialect(Protocol):
    def describe(self, request: Request) -> Operation: ...

    def error(self, request: Request, kind: FaultKind) -> Response: ...


class Forms(Protocol):
    """The other answers of one API."""

    offered: Collection[Form]

    def in_form(
        self, form: Form, request: Request, usual: Callable[[], Response], new: Collection[str]
    ) -> Response | None:
        """Returns None if this call has no such form. It is carried out only if `usual` is called, and only once.

        `new` has what recent calls have `made`, and the provider IDs of machines that have just been launched.
        """
