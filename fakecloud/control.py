"""The cloud control for someone's own tests: the operations of a cloud and its gateway, with checked arguments."""

import difflib
import json
from contextlib import suppress
from http import HTTPStatus
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, TypeAdapter, ValidationError

from fakecloud.clouds.backend import BuiltInCloud, OperationRefused
from fakecloud.clouds.operations import ADD_OWNERS_PART, OPERATIONS, RESET, SET_FAULT
from fakecloud.errors import FakeCloudError
from fakecloud.gateway.calls import Fault, FaultKind, Request, Response, Scope
from fakecloud.gateway.server import Gateway

_HINT = "docs/own-tests.md lists the operations."
_SCOPES = {"all": Scope.EVERY_CALL, "writes": Scope.WRITES, "later-pages": Scope.LATER_PAGES}


class _Argument(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _Stock(_Argument):
    type: str = ""
    zone: str = ""
    capacity_type: Literal["", "on-demand", "spot", "reserved"] = Field("", alias="capacityType")


class _Launch(_Argument):
    name_hint: str = Field("", alias="nameHint")
    variant: int = 0
    like: str = ""
    foreign: bool = False
    dual_stack: bool = Field(False, alias="dualStack")


class _Reservation(_Argument):
    type: str
    zone: str = ""
    count: PositiveInt


class _Route(_Argument):
    cidr: str
    provider_id: str = Field(alias="providerID")


class _Fault(_Argument):
    kind: FaultKind
    call: str = ""
    scope: Literal["all", "writes", "later-pages"] = "all"
    lost_reply: bool = Field(False, alias="lostReply")


_SHAPES: dict[str, Any] = {
    "string": str,
    "bool": bool,
    "int": NonNegativeInt,
    "LaunchRequest": _Launch,
    "[]Stock": list[_Stock],
    "Reservation": _Reservation,
    "Route": _Route,
}
_PARAMETERS = {name: [_SHAPES[kind] for kind in each.parameter_types] for name, each in OPERATIONS.items()}
_PARAMETERS[ADD_OWNERS_PART] = [_SHAPES["string"]]
_OUR_OWN: dict[str, list[Any]] = {SET_FAULT.name: [_Fault], "ClearFault": [], "Calls": [], RESET: []}


class ControlApi:
    def __init__(self, cloud: BuiltInCloud, gateway: Gateway) -> None:
        self._cloud = cloud
        self._gateway = gateway
        self.parameters = {name: _PARAMETERS.get(name, []) for name in cloud.operations} | _OUR_OWN
        """This holds the shapes of each operation's arguments. What a cloud serves beyond the table takes none."""

    def perform(self, operation: str, *given: Any) -> Any:
        args = _checked(operation, given, self.parameters)
        match operation:
            case "SetFault":
                [fault] = args
                scope = _SCOPES[fault["scope"]]
                self._gateway.fault = Fault(FaultKind(fault["kind"]), scope, fault["call"] or None, fault["lostReply"])
            case "ClearFault":
                self._gateway.fault = None
            case "Calls":
                fields = ("name", "status", "writes", "faulted")
                return [{field: getattr(call, field) for field in fields} for call in self._gateway.calls()]
            case "Reset":
                self._gateway.fault = None
                self._ask(RESET, args)
                self._gateway.forget_calls()
            case "SetSoldOut":
                self._require_sold(args[0])
                self._ask(operation, args)
            case _:
                return self._ask(operation, args)
        return None

    def answer(self, request: Request) -> Response:
        """Answers POST /OPERATION, with a JSON array of its arguments."""
        if request.method != "POST":
            return refusal(HTTPStatus.METHOD_NOT_ALLOWED, f"the cloud control takes only POST. {_HINT}")
        try:
            result = self.perform(request.path.strip("/"), *_array(request.body))
        except FakeCloudError as error:
            return refusal(HTTPStatus.BAD_REQUEST, f"{error.message}. {error.hint}".strip())
        return Response(HTTPStatus.OK, json.dumps(result).encode() + b"\n", {"Content-Type": "application/json"})

    def _ask(self, operation: str, args: list[Any]) -> Any:
        try:
            return self._cloud.control(operation, *args)
        except OperationRefused as error:
            raise FakeCloudError(f"{operation}: {error.detail.rstrip('.')}") from None

    def _require_sold(self, stocks: list[dict[str, str]]) -> None:
        """A misspelt name would sell out nothing, and a test of a shortage would meet none."""
        for key, known in (("type", self._cloud.instance_types), ("zone", self._cloud.zones)):
            if unknown := [each[key] for each in stocks if each[key] and each[key] not in known]:
                message = f"SetSoldOut: the fake cloud has no {key} {unknown[0]}"
                raise FakeCloudError(message, hint=f"It has {', '.join(known)}.")


def refusal(status: HTTPStatus, message: str) -> Response:
    return Response(status, f"{message}\n".encode(), {"Content-Type": "text/plain; charset=utf-8"})


def _array(body: bytes) -> list[Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(args := json.loads(body.strip() or b"null"), list) or args is None:  # null is Go's nil slice.
            return args or []
    raise FakeCloudError("the body should be a JSON array of the arguments", hint='Such as ["a provider ID"].')


def _checked(operation: str, given: tuple[Any, ...], parameters: dict[str, list[Any]]) -> list[Any]:
    if operation not in parameters:
        nearest = difflib.get_close_matches(operation, parameters, n=1)
        hint = f"Did you mean {nearest[0]}?" if nearest else _HINT
        raise FakeCloudError(f"the cloud control has no operation {operation!r}", hint=hint)
    shapes = parameters[operation]
    if len(given) != len(shapes):
        wanted = "1 argument" if len(shapes) == 1 else f"{len(shapes)} arguments"
        raise FakeCloudError(f"{operation} takes {wanted}, not {len(given)}", hint=_HINT)
    args = []
    for number, (adapter, value) in enumerate(zip(map(TypeAdapter, shapes), given, strict=True), 1):
        try:
            args.append(adapter.dump_python(adapter.validate_python(value), mode="json", by_alias=True))
        except ValidationError as error:
            first = error.errors()[-1]  # A misspelt key comes after the key that is therefore missing.
            where = "".join(f"[{each}]" if isinstance(each, int) else f".{each}" for each in first["loc"])
            why = {"model_type": "should be an object", "extra_forbidden": "no such key"}.get(first["type"])
            raise FakeCloudError(f"{operation}: argument {number}{where}: {why or first['msg']}", hint=_HINT) from None
    return args
