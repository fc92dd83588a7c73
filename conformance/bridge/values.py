"""What a Python method returns or raises to stand for Go's errors, several results, and interfaces."""

from typing import Any


class GoError(Exception):
    """Raise it to return an error. `raise ... from` wraps, like %w. Any other exception is a panic."""

    package = "errors"
    type_name = "errorString"

    def __init__(self, message: str, **fields: Any) -> None:
        super().__init__(message)
        self.fields = fields


class Results(tuple[Any, ...]):
    """Return it for a method that has several results besides its error."""


class Handle:
    """Return it for a Go interface: the caller can then call the methods of `value`."""

    def __init__(self, value: object) -> None:
        self.value = value
