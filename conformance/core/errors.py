"""Trouble that is ours or the set-up's, and never the implementation's."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Problem:
    message: str
    detail: str = ""
    """Quoted material, such as the end of a log."""
    hint: str = ""
    """The next step."""


class SetupError(Exception):
    def __init__(self, message: str, *, detail: str = "", hint: str = "") -> None:
        super().__init__(message)
        self.problem = Problem(message, detail, hint)


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence with a space after it, or nothing."""
    nearest = difflib.get_close_matches(word, list(choices), n=1)
    return f"Did you mean {nearest[0]}? " if nearest else ""
