"""Renders a Helm template as far as reading its settings needs, with no helm and no cluster.

It knows Go's control structures and the few functions that decide a container's settings. Any other function gives
UNKNOWN, and what depends on an unknown condition is left out, so nothing is made up.
"""

import json
import re
import textwrap
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import yaml

UNKNOWN = "__unknown__"
REQUIRED = "__required__"
"""This stands for a value that the chart demands and does not have."""

_ACTION = re.compile(r"(?:\s*\{\{-\s|\{\{)\s*(/\*.*?\*/|.*?)\s*(?:\s-\}\}\s*|\}\})", re.DOTALL)
_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|`[^`]*`|\)[\w.]*|[(|]|[^\s()|]+')
_ASSIGNMENT = re.compile(r"(\$\w*)(?:\s*,\s*(\$\w+))?\s*:?=\s*(.*)", re.DOTALL)
_OPENS = ("if", "with", "range", "define", "block")
_WORDS = {"true": True, "false": False, "nil": None}
_MOST_STEPS = 100_000


def as_text(value: Any) -> str:
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "quote": lambda value: json.dumps(as_text(value)),
    "squote": lambda value: json.dumps(as_text(value)),
    "default": lambda fallback, value=None: value or fallback,
    "required": lambda _, value: REQUIRED if value in (None, "") else value,
    "and": lambda *values: next((each for each in values if not each), values[-1]),
    "or": lambda *values: next((each for each in values if each), values[-1]),
    "not": lambda value: not value,
    "empty": lambda value: not value,
    "eq": lambda value, *others: value in others,
    "ne": lambda value, other: value != other,
    "gt": lambda value, other: value > other,
    "ge": lambda value, other: value >= other,
    "lt": lambda value, other: value < other,
    "le": lambda value, other: value <= other,
    "int": lambda value: int(value or 0),
    "toString": as_text,
    "contains": lambda part, text: part in text,
    "trim": str.strip,
    "trimSuffix": lambda suffix, text: text.removesuffix(suffix),
    "trunc": lambda length, text: text[:length],
    "ternary": lambda yes, no, condition: yes if condition else no,
    "hasKey": lambda table, key: key in table,
    "join": lambda separator, values: separator.join(map(as_text, values)),
    "printf": lambda form, *values: re.sub("%[vd]", "%s", form) % tuple(map(as_text, values)),
    "tpl": lambda text, _: UNKNOWN if "{{" in text else text,
    "toYaml": lambda value: yaml.safe_dump(value).removesuffix("...\n").rstrip(),
    "indent": lambda width, text: textwrap.indent(text, " " * min(width, 80)),
    "nindent": lambda width, text: "\n" + textwrap.indent(text, " " * min(width, 80)),
}


@dataclass
class _Node:
    """An action, or with no `action` the text between two."""

    action: str = ""
    text: str = ""
    body: list["_Node"] = field(default_factory=list)
    otherwise: list["_Node"] = field(default_factory=list)


def _parse(template: str) -> list[_Node]:
    pieces = _ACTION.split(template)
    nodes = (_Node(action=each) if at % 2 else _Node(text=each) for at, each in enumerate(pieces))
    return _block(each for each in nodes if not each.action.startswith("/*"))[0]


def _block(nodes: Iterator[_Node]) -> tuple[list[_Node], str]:
    """Returns the nodes up to an `else` or an `end`, and that action."""
    block: list[_Node] = []
    for node in nodes:
        if (keyword := _split(node.action)[0]) in ("else", "end"):
            return block, node.action
        block.append(_opened(node, nodes) if keyword in _OPENS else node)
    return block, "end"


def _opened(node: _Node, nodes: Iterator[_Node]) -> _Node:
    node.body, closing = _block(nodes)
    keyword, further = _split(closing)
    if keyword == "else":
        node.otherwise = [_opened(_Node(further), nodes)] if further else _block(nodes)[0]
    return node


def _split(action: str) -> tuple[str, str]:
    keyword = re.match(r"[a-z]*\b|", action)
    assert keyword
    return keyword[0], action[keyword.end() :].strip()


def _is_unknown(value: Any) -> bool:
    return isinstance(value, str) and UNKNOWN in value


def _has_lines(node: _Node) -> bool:
    """Whole lines can be left out. Leaving out a part of a value would make another value."""
    return "\n" in node.text or "indent " in node.action or any(map(_has_lines, [*node.body, *node.otherwise]))


class Chart:
    def __init__(self, name: str, values: Any, helpers: str) -> None:
        """`helpers` is the text of its files of `define` blocks."""
        release = {"Name": name, "Namespace": "kube-system", "Service": "Helm"}
        chart = {"Name": name, "Version": UNKNOWN, "AppVersion": UNKNOWN}
        self._root = {"Values": values, "Release": release, "Chart": chart, "Capabilities": UNKNOWN}
        self._defined: dict[str, list[_Node]] = {}
        self._steps = 0
        self.render(helpers)

    def render(self, template: str) -> str:
        """Returns nothing for a template that never ends."""
        self._steps = 0
        with suppress(RecursionError):
            return self._run(_parse(template), self._root, {"$": self._root})
        return ""

    def _run(self, block: list[_Node], dot: Any, variables: dict[str, Any]) -> str:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise RecursionError
        return "".join(self._act(node, dot, variables) if node.action else node.text for node in block)

    def _act(self, node: _Node, dot: Any, variables: dict[str, Any]) -> str:
        keyword, rest = _split(node.action)
        if keyword == "define":
            self._defined[rest.strip('"')] = node.body
            return ""
        pipeline = rest if keyword in _OPENS else node.action
        assignment = _ASSIGNMENT.fullmatch(pipeline)
        names = [each for each in assignment.groups()[:2] if each] if assignment else []
        value = self._pipeline(iter(_TOKEN.findall(assignment[3] if assignment else pipeline)), dot, variables)[0]
        variables |= dict.fromkeys(names, value)
        if keyword not in _OPENS:
            is_lines = _is_unknown(value) and re.search(r"indent \d+$|^(fail|template) ", pipeline)
            return "" if names or is_lines else as_text(value)
        if _is_unknown(value):
            return "" if _has_lines(node) else UNKNOWN
        if not value:
            return self._run(node.otherwise, dot, variables)
        if keyword != "range":
            return self._run(node.body, value if keyword == "with" else dot, variables)
        pairs = value.items() if isinstance(value, dict) else enumerate(value if isinstance(value, list) else ())
        return "".join(
            self._run(node.body, item, variables | dict(zip(reversed(names), (item, key), strict=False)))
            for key, item in pairs
        )

    def _pipeline(self, tokens: Iterator[str], dot: Any, variables: dict[str, Any]) -> tuple[Any, str]:
        """Returns its value, and the fields that follow its closing bracket."""
        piped: list[Any] = []
        function = ""
        operands: list[Any] = []
        while not (token := next(tokens, ")")).startswith(")"):
            if token == "|":
                piped, function, operands = [self._call(function, operands + piped)], "", []
            elif token == "(":
                operands.append(_field(*self._pipeline(tokens, dot, variables)))
            elif token[0].isalpha() and token not in _WORDS and not (function or operands):
                function = token
            else:
                operands.append(_operand(token, dot, variables))
        return self._call(function, operands + piped), token[1:]

    def _call(self, function: str, arguments: list[Any]) -> Any:
        if not function:
            return arguments[0] if arguments else UNKNOWN
        with suppress(TypeError, ValueError, AttributeError, LookupError, OverflowError, yaml.YAMLError):
            if function in ("include", "template"):
                return self._run(self._defined[arguments[0]], arguments[1], {"$": arguments[1]})
            if function in ("default", "quote", "toYaml", "indent", "nindent") or not any(map(_is_unknown, arguments)):
                return _FUNCTIONS[function](*arguments)
        return UNKNOWN


def _operand(token: str, dot: Any, variables: dict[str, Any]) -> Any:
    if token.startswith("`"):
        return token[1:-1]
    if token.startswith((".", "$")):
        name, _, path = token.partition(".")
        return _field(variables.get(name, UNKNOWN) if name else dot, path)
    with suppress(ValueError):
        return _WORDS[token] if token in _WORDS else json.loads(token)
    return UNKNOWN


def _field(value: Any, path: str) -> Any:
    for name in filter(None, path.split(".")):
        value = value.get(name) if isinstance(value, dict) else UNKNOWN if _is_unknown(value) else None
    return value
