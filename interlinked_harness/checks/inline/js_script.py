"""A JavaScript or TypeScript file, indexed once so that no check has to walk it for each node."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TypeVar

from tree_sitter import Node

from interlinked_harness.checks.inline import javascript as js
from interlinked_harness.checks.inline.pattern import Finder, SourceFile
from interlinked_harness.core.syntax.source import descendants, text_of

Test = Callable[[Node, "Script"], object]

_Key = TypeVar("_Key")
_NAMES = ("identifier", "shorthand_property_identifier")
_SCOPES = (*js.FUNCTIONS, "statement_block", "for_statement", "for_in_statement", "catch_clause")
_DECLARING_FIELDS = {
    "variable_declarator": "name",
    "function_declaration": "name",
    "required_parameter": "pattern",
    "optional_parameter": "pattern",
    "arrow_function": "parameter",
    "catch_clause": "parameter",
    "for_in_statement": "left",
}


class Spans:
    """An index of nodes in source order, for finding them by position.

    It exists because tree-sitter searches down from the root for each `parent`.
    """

    def __init__(self, nodes: Iterable[Node]) -> None:
        self._nodes = sorted(nodes, key=lambda node: (node.start_byte, -node.end_byte))
        self._starts = [node.start_byte for node in self._nodes]
        self._outer: list[int] = []
        for at, node in enumerate(self._nodes):
            self._outer.append(self._holding(node, at - 1))

    def around(self, node: Node) -> Node | None:
        """Return the innermost indexed node that contains this node, or is this node."""
        at = self._holding(node, bisect_right(self._starts, node.start_byte) - 1)
        return self._nodes[at] if at >= 0 else None

    def inside(self, node: Node) -> Iterator[Node]:
        first, end = bisect_left(self._starts, node.start_byte), bisect_left(self._starts, node.end_byte)
        return (self._nodes[at] for at in range(first, end) if self._nodes[at].end_byte <= node.end_byte)

    def _holding(self, node: Node, at: int) -> int:
        """Return the index of the innermost node that contains `node`, searching outwards from `at`, or -1."""
        while at >= 0 and self._nodes[at].end_byte < node.end_byte:
            at = self._outer[at]
        return at


class Script:
    def __init__(self, file: SourceFile) -> None:
        self.file = file
        self._spans: dict[tuple[str, ...], Spans] = {}
        self._owned: dict[str, dict[Node | None, list[Node]]] = {}
        self._scopes: dict[str, tuple[Spans, dict[Node | None, Node]]] = {}
        self._uses: dict[str, Spans] = {}

    def spans(self, *kinds: str) -> Spans:
        if kinds not in self._spans:
            self._spans[kinds] = Spans(self.file.nodes(*kinds))
        return self._spans[kinds]

    def calls(self, *names: str) -> list[Node]:
        """Return the calls and `new` expressions whose last name is one of these."""
        return [call for name in names for call in self._calls.get(name, ())]

    def function_around(self, node: Node) -> Node | None:
        return self.spans(*js.FUNCTIONS).around(node)

    def own(self, function: Node | None, kind: str) -> list[Node]:
        """Return the nodes of a kind that are in the function, but not in a function nested in it."""
        if kind not in self._owned:
            self._owned[kind] = _grouped(self.file.nodes(kind), self.function_around)
        return self._owned[kind].get(function, [])

    def awaits(self, function: Node) -> list[Node]:
        loops = self.own(function, "for_in_statement")
        waiting = [loop for loop in loops if any(child.type == "await" for child in loop.children)]
        return self.own(function, "await_expression") + waiting

    def is_in_try(self, node: Node) -> bool:
        """Tell whether a `catch` in the same function covers the node."""
        block = self._tried.around(node)
        return block is not None and self.function_around(block) == self.function_around(node)

    def is_understood(self, node: Node) -> bool:
        """Tell whether the node lies outside the parts of the file that were parsed wrongly.

        After syntax that it does not know, the grammar can read types as expressions, and text as code.
        """
        root = self.file.root
        return not (root and root.has_error and self._misread.around(node))

    def uses(self, name: str, within: Node) -> Iterator[Node]:
        if name not in self._uses:
            self._uses[name] = Spans(self._names.get(name, ()))
        return self._uses[name].inside(within)

    def declaration(self, name: Node) -> Node | None:
        """Return the declarator, function, parameter or import that this identifier refers to."""
        if name.type not in _NAMES:
            return None
        if (text := text_of(name)) not in self._scopes:
            by_scope = {self._scope_of(each): each for each in self._declarations.get(text, ())}
            self._scopes[text] = Spans(filter(None, by_scope)), by_scope
        scopes, by_scope = self._scopes[text]
        return by_scope.get(scopes.around(name))

    def value(self, node: Node) -> Node:
        """Resolve a name to the value of its `const`, or to the function of that name.

        Any other node is returned as it is.
        """
        declared = self.declaration(node)
        if declared and declared.type == "function_declaration":
            return declared
        if declared and declared in self._constants and js.field(declared, "name").type == "identifier":
            return js.bare(declared.child_by_field_name("value") or node)
        return node

    def module_of(self, node: Node) -> str:
        """Return the module that the first name in `a.b.c()` was imported or required from, without `node:`."""
        *_, first = links = list(js.chain(node))
        declared = self.declaration(first)
        if declared and declared.type == "import_statement":
            return (js.string_value(js.field(declared, "source")) or "").removeprefix("node:")
        if declared and declared.type == "variable_declarator":
            links = list(js.chain(js.without_await(js.field(declared, "value"))))
        loading = js.arguments(links[-2]) if links[1:] and js.name_of(links[-1]) in ("require", "import") else []
        return (js.string_value(loading[0]) or "").removeprefix("node:") if loading else ""

    def _scope_of(self, declaration: Node) -> Node | None:
        is_outside = declaration.type == "function_declaration"
        return self.spans(*_SCOPES).around((declaration.parent or declaration) if is_outside else declaration)

    @cached_property
    def _calls(self) -> dict[str, list[Node]]:
        calls = self.file.nodes("call_expression", "new_expression")
        return _grouped((call for call in calls if not call.has_error), js.name_of)

    @cached_property
    def _names(self) -> dict[str, list[Node]]:
        return _grouped(self.file.nodes(*_NAMES), text_of)

    @cached_property
    def _tried(self) -> Spans:
        tries = self.file.nodes("try_statement")
        return Spans(js.field(each, "body") for each in tries if each.child_by_field_name("handler"))

    @cached_property
    def _misread(self) -> Spans:
        return Spans(each for each in js.children(self.file.root) if each.has_error)

    @cached_property
    def _constants(self) -> set[Node]:
        declarations = self.file.nodes("lexical_declaration")
        return {one for each in declarations if js.field(each, "kind").type == "const" for one in each.named_children}

    @cached_property
    def _declarations(self) -> dict[str, list[Node]]:
        found = defaultdict(list)
        for node in self.file.nodes("import_statement", *_DECLARING_FIELDS):
            target = node if node.type == "import_statement" else node.child_by_field_name(_DECLARING_FIELDS[node.type])
            if target:
                for name in bound_names(target):
                    found[name].append(node)
        return found


def bound_names(pattern: Node) -> list[str]:
    parts = (pattern, *descendants(pattern, stop_at=(*js.FUNCTIONS, *js.ACCESSES)))
    return [text_of(part) for part in parts if part.type in ("identifier", "shorthand_property_identifier_pattern")]


def script_of(file: SourceFile) -> Script:
    # Kept on the file, as a cached property would be, so that all the checks share it.
    script: Script = vars(file).setdefault("script", Script(file))
    return script


def nodes(*kinds: str, where: Test) -> Finder:
    """Make a finder for the nodes of these kinds that pass the test.

    It is like `pattern.each`, but gives the test the indexed script, and skips what the grammar misread.
    """

    def find(file: SourceFile) -> Iterator[Node]:
        script = script_of(file)
        return (
            node
            for node in file.nodes(*kinds)
            if not node.has_error and where(node, script) and script.is_understood(node)
        )

    return find


def calls(*names: str, where: Test) -> Finder:
    """Make a finder for the calls with these names that pass the test.

    Each is reported where its name stands, which in a long chain is not where the call starts.
    """

    def find(file: SourceFile) -> Iterator[Node]:
        script = script_of(file)
        return (js.field(js.callee(call), "property") for call in script.calls(*names) if where(call, script))

    return find


def _grouped(found: Iterable[Node], key: Callable[[Node], _Key]) -> dict[_Key, list[Node]]:
    groups = defaultdict(list)
    for node in found:
        groups[key(node)].append(node)
    return groups
