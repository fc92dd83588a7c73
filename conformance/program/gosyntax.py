"""Reads and edits one Go file. Importing this module loads tree-sitter.

Expressions and types are given as their source text. Of a file with a syntax error, the rest is still read.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import takewhile

import tree_sitter_go
from tree_sitter import Language, Node, Parser, Query, QueryCursor

_GO = Language(tree_sitter_go.language())
_STRINGS = "[(interpreted_string_literal) (raw_string_literal)]"
_DECLARES_ITS_LEFT = ("short_var_declaration", "range_clause", "receive_statement")
_DECLARES_ITS_NAMES = ("var_spec", "const_spec", "type_spec", "parameter_declaration", "variadic_parameter_declaration")
_HOLDS_DECLARATIONS = (
    "var_declaration",
    "const_declaration",
    "type_declaration",
    "var_spec_list",
    "parameter_list",
    "for_clause",
)


@dataclass(frozen=True)
class Call:
    function: str
    """All that stands before the arguments, without white space."""
    arguments: list[str]


@dataclass(frozen=True)
class Field:
    struct: str
    """The name of the type, or of the outer field, that it belongs to."""
    name: str
    type: str
    tag: str


@dataclass(frozen=True)
class Method:
    signature: str
    """Its name, parameters and results, as in "Routes() (cloudprovider.Routes, bool)"."""
    answers: set[str]
    """The last value of each of its return statements."""


class GoFile:
    def __init__(self, text: str) -> None:
        self.text = text
        self._source = text.encode()

    @cached_property
    def _root(self) -> Node:
        """The grammar predates Go 1.26's new(expression), so where `new` does not parse it is read as a function."""
        root = Parser(_GO).parse(self._source).root_node
        if not root.has_error:
            return root
        source = bytearray(self._source)
        for each in _find(root, "(identifier)"):
            if each.text == b"new" and each.parent and each.parent.has_error:
                source[each.start_byte : each.end_byte] = b"New"
        return Parser(_GO).parse(bytes(source)).root_node

    @cached_property
    def package(self) -> str:
        return next((_text(*_parts(each)[:1]) for each in self._root.children if each.type == "package_clause"), "")

    @cached_property
    def imports(self) -> set[str]:
        return {_path(each) for each in self._import_specs}

    @cached_property
    def build_constraint(self) -> str:
        """Returns the expression after //go:build, or the empty string."""
        header = map(_text, takewhile(lambda each: each.type == "comment", self._root.children))
        return next((each.removeprefix("//go:build ") for each in header if each.startswith("//go:build ")), "")

    @cached_property
    def comments(self) -> list[str]:
        return [_text(each) for each in _find(self._root, "(comment)")]

    @cached_property
    def strings(self) -> list[str]:
        """Each literal has its quotes. Import paths and struct tags are among them."""
        return [_text(each) for each in _find(self._root, _STRINGS)]

    @cached_property
    def constants(self) -> list[tuple[str, str]]:
        """Returns the name and the value of each `const` and `var`."""
        return [
            (_text(name), _text(value))
            for each in _find(self._root, "[(const_spec) (var_spec)]")
            for name, value in zip(_names(each), _parts(each.child_by_field_name("value")), strict=False)
        ]

    @cached_property
    def calls(self) -> list[Call]:
        return [
            Call(
                "".join(_field(each, "function").split()), [*map(_text, _parts(each.child_by_field_name("arguments")))]
            )
            for each in _find(self._root, "(call_expression)")
        ]

    def composites(self, pattern: str) -> Iterator[dict[str, str]]:
        """Yields the fields of each literal whose type matches, such as cli.StringFlag{Name: "port"}."""
        for each in _find(self._root, "(composite_literal)"):
            if re.fullmatch(pattern, _field(each, "type")):
                elements = _parts(each.child_by_field_name("body"))
                yield {_field(element, "key"): _field(element, "value") for element in elements}

    @cached_property
    def structs(self) -> set[str]:
        return {_field(each, "name") for each in _find(self._root, "(type_spec type: (struct_type))")}

    @cached_property
    def fields(self) -> list[Field]:
        return [
            Field(_field(struct.parent, "name"), _text(name), _field(each, "type"), _field(each, "tag"))
            for struct in _find(self._root, "(struct_type)")
            for body in _parts(struct)
            for each in _parts(body)
            for name in _names(each)
        ]

    @cached_property
    def methods(self) -> list[Method]:
        return [
            Method(f"{_field(each, 'name')}{_field(each, 'parameters')} {_field(each, 'result')}", {*_answers(each)})
            for each in _find(self._root, "(method_declaration)")
        ]

    @cached_property
    def functions(self) -> dict[str, str]:
        """Maps the name of each function and method to its body."""
        declared = _find(self._root, "[(function_declaration) (method_declaration)]")
        return {_field(each, "name"): _field(each, "body") for each in declared}

    def mentions(self, pattern: str) -> bool:
        """Returns whether an identifier matches."""
        return any(self._identifiers(pattern))

    def wrapping(self, import_path: str, names: str, wrapper: str) -> str:
        """Returns the source with wrapper() around each use of that package's `names`, a regular expression."""
        specs = (each for each in self._import_specs if _path(each) == import_path)
        aliases = {_field(each, "name") or import_path.rpartition("/")[2] for each in specs}
        uses = filter(None, (_use(each, aliases) for each in self._identifiers(names)))
        return self._edited({each: f"{wrapper}({_text(each)})" for each in uses})

    def importing(self, moved: Mapping[str, str]) -> str:
        """Returns the source with each of these import paths replaced."""
        specs = (each for each in self._import_specs if _path(each) in moved)
        return self._edited({_parts(each)[-1]: f'"{moved[_path(each)]}"' for each in specs})

    @cached_property
    def _import_specs(self) -> list[Node]:
        declarations = (each for each in self._root.children if each.type == "import_declaration")
        return [spec for each in declarations for spec in _find(each, "(import_spec)")]

    def _identifiers(self, pattern: str) -> Iterator[Node]:
        """The text is searched first, since a walk of every identifier takes far longer."""
        for found in re.finditer(pattern.encode(), self._source):
            node = self._root.descendant_for_byte_range(*found.span())
            if node and node.type.endswith("identifier") and node.byte_range == found.span():
                yield node

    def _edited(self, edits: Mapping[Node, str]) -> str:
        source = bytearray(self._source)
        for node in sorted(edits, key=lambda each: -each.start_byte):
            source[node.start_byte : node.end_byte] = edits[node].encode()
        return source.decode()


def _use(name: Node, aliases: set[str]) -> Node | None:
    """Returns the expression by which `name` is taken from a package that is imported under one of the aliases."""
    parent = name.parent
    assert parent
    if name.type == "identifier":
        is_key = parent.parent is not None and parent == parent.parent.child_by_field_name("key")
        return name if "." in aliases and not is_key and not _is_local(name) else None
    package = parent.child_by_field_name("operand")
    return parent if package and _text(package) in aliases and not _is_local(package) else None


def _is_local(name: Node) -> bool:
    """Returns whether a declaration in scope hides what the file imports under this name."""
    node = name
    while parent := node.parent:
        earlier = [each for each in parent.children if each.end_byte <= node.start_byte]
        in_scope = [declared for each in earlier for declared in _declared(each)]
        if node.type in ("type_case", "default_case"):
            in_scope += _parts(parent.child_by_field_name("alias"))
        if name in _declared(parent) or any(each.text == name.text for each in in_scope):
            return True
        node = parent
    return False


def _declared(node: Node) -> list[Node]:
    if node.type in _DECLARES_ITS_LEFT:
        return _parts(node.child_by_field_name("left"))
    if node.type in _DECLARES_ITS_NAMES:
        return _names(node)
    if node.type in _HOLDS_DECLARATIONS:
        return [name for each in node.children for name in _declared(each)]
    return []


def _answers(method: Node) -> Iterator[str]:
    closures = _find(method, "(func_literal)")
    for each in _find(method, "(return_statement)"):
        if not any(closure.start_byte < each.start_byte < closure.end_byte for closure in closures):
            yield _text(*_parts(*_parts(each))[-1:])


def _find(within: Node, pattern: str) -> list[Node]:
    """Returns the nodes that match a tree-sitter pattern, in the order of the source."""
    return sorted(QueryCursor(_query(pattern)).captures(within).get("it", []), key=lambda each: each.start_byte)


@cache
def _query(pattern: str) -> Query:
    return Query(_GO, f"{pattern} @it")


def _parts(node: Node | None = None) -> list[Node]:
    return [each for each in node.named_children if not each.is_extra] if node else []


def _names(declaration: Node) -> list[Node]:
    return [each for each in declaration.children_by_field_name("name") if each.is_named]


def _path(import_spec: Node) -> str:
    return _field(import_spec, "path")[1:-1]


def _field(node: Node | None, name: str) -> str:
    return _text(node and node.child_by_field_name(name))


def _text(node: Node | None = None) -> str:
    return node.text.decode() if node and node.text else ""
