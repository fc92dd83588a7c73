"""Small things that messages share, and making an implementation's text safe to show."""

import dataclasses
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum
from typing import Any, TypeVar, cast

T = TypeVar("T")

REDACTED = "[redacted]"
_SHORTEST_SECRET = 6
_LINE_START, _LINE_END = 200, 400
MOST_LINES = 200
"""Of one text in a report."""
_CREDENTIALS = re.compile(
    r"(?P<lead>\bBearer\s+)[\w.~+/=-]{8,}"
    r"|(?P<header>(?i:authorization)\W{1,4}(?i:basic)\s+)[\w+/=]{8,}"
    r"|(?P<scheme>://[^/\s:@]+:)[^/\s@]+(?=@)"
    r"|\b(?:AKIA|ASIA)[0-9A-Z]{16}\b"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)"
)
# Control characters, marks that reorder text, and code points that XML or UTF-8 cannot carry.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def some(items: Iterable[str], limit: int = 3, separator: str = ", ") -> str:
    listed = list(items)
    more = [f"and {len(listed) - limit} more"] if len(listed) > limit else []
    return separator.join(listed[:limit] + more)


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def _shortened(line: str) -> str:
    short = f"{line[:_LINE_START]} ... {line[-_LINE_END:]}"
    return short if len(short) < len(line) else line


def abridged(items: Sequence[T], most: int, gap: Callable[[str], T]) -> list[T]:
    """The first and the last of too many, around what `gap` makes of a sentence that says so."""
    if len(items) <= most:
        return list(items)
    first, last = most // 2, most - most // 2 - 1
    return [*items[:first], gap(f"({len(items) - first - last} more are left out)"), *items[-last:]]


def _as_logged(text: str) -> set[str]:
    """Plain, and inside a JSON string, where Go's encoding/json also escapes what is special in HTML."""
    quoted = json.dumps(text, ensure_ascii=False)[1:-1]
    return {text, quoted, json.dumps(text)[1:-1], re.sub("[<>&]", lambda found: f"\\u{ord(found[0]):04x}", quoted)}


class Scrubber:
    """Removes secrets, and replaces this machine's folders by short names, so that a report can be published."""

    def __init__(self, secrets: Iterable[str] = (), folders: Mapping[str, str] | None = None) -> None:
        self._secrets: set[str] = set()
        self._folders: list[tuple[str, str]] = []
        self.add(secrets)
        self.add_folders(folders or {})

    def add_folders(self, folders: Mapping[str, str]) -> None:
        self._folders = sorted([*self._folders, *folders.items()], key=lambda pair: -len(pair[0]))

    def add(self, secrets: Iterable[str]) -> None:
        """A secret of several lines is also hidden line by line, since logs are cut and quoted by line."""
        parts = {part.strip() for secret in secrets for part in (secret, *secret.splitlines())}
        self._secrets |= {form for part in parts if len(part) >= _SHORTEST_SECRET for form in _as_logged(part)}

    def redact(self, text: str) -> str:
        for secret in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(secret, REDACTED)
        text = _CREDENTIALS.sub(lambda m: (m["lead"] or m["header"] or m["scheme"] or "") + REDACTED, text)
        return printable(text)

    def scrub(self, value: T) -> T:
        """The same value, with every string in it redacted and free of local paths.

        Long lines and texts are cut here and no earlier, since half a secret would not be recognised.
        """
        if isinstance(value, str) and not isinstance(value, Enum):
            text = self.redact(value)
            for folder, name in self._folders:
                text = re.sub(rf"(?<![\w./~-]){re.escape(folder)}(?!\.?[\w-])", name.replace("\\", r"\\"), text)
            return cast(T, "\n".join(map(_shortened, abridged(text.split("\n"), MOST_LINES, str))))
        if isinstance(value, tuple):
            return cast(T, tuple(map(self.scrub, value)))
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            fields: dict[str, Any] = {name: self.scrub(item) for name, item in vars(value).items()}
            return dataclasses.replace(value, **fields)
        return value
