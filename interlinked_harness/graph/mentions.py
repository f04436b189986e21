"""Find where a file's code really uses an imported name. The outline only knows that the words appear."""

import re
from collections import defaultdict
from functools import cache, cached_property

from tree_sitter import Node

from interlinked_harness.core.syntax.profiles import grammar_of
from interlinked_harness.core.syntax.source import descendants, line_of, parse, text_of
from interlinked_harness.graph.usage import CHAIN, unpacked_in

_PROSE = ("comment", "string", "string_content", "string_fragment", "template_string", "jsx_text")
_SCOPE = re.compile(r"function|method_definition|lambda|comprehension|generator_expression")
_BINDS = re.compile(r"assignment|declarator|for_|parameter|arrow_function|definition|as_pattern_target|catch_clause")
_ASSIGNED = re.compile(rb" *=[^=]")
_ASKED_ABOUT = re.compile(r"""\b(?:hasattr|getattr)\(\s*([\w.]+),\s*["'](\w+)|["'](\w+)["'] in ([\w$]+)""")


class Mentions:
    def __init__(self, path: str, text: str) -> None:
        self._path, self._text = path, text
        self._bound_in = cache(_bound_in)

    def line_of(self, words: str) -> int | None:
        """Return the line of the first use of a name such as `a` or `a.b`, or None if there is none.

        Uses of `a.b` do not count if the file tests whether `b` exists, as with `hasattr`.
        """
        if words in self._asked_about:
            return None
        head = words.partition(".")[0]
        for offset in self._offsets.get(words, ()):
            node = self._root.descendant_for_byte_range(offset, offset + 1)
            if node and node.type not in _PROSE and not self._is_shadowed(head, node):
                return line_of(node)
        return None

    @cached_property
    def _root(self) -> Node:
        return parse(grammar_of(self._path) or "tsx", self._text)

    @cached_property
    def _asked_about(self) -> set[str]:
        return {f"{a or d}.{b or c}" for a, b, c, d in _ASKED_ABOUT.findall(self._text)}

    @cached_property
    def _offsets(self) -> dict[str, list[int]]:
        source, found = self._text.encode(errors="replace"), defaultdict(list)
        for match in CHAIN.finditer(source):
            parts = match[0].decode(errors="replace").split(".")[:12]
            is_member = source[match.start() - 1 : match.start()] == b"." and source[match.start() - 2] != ord(".")
            if is_member:
                continue
            if _ASSIGNED.match(source, match.end()):  # its last part is written, and not used
                parts.pop()
            for length in range(1, len(parts) + 1):
                found[".".join(parts[:length])].append(match.start())
        for chain, offset in unpacked_in(source):
            found[chain.decode(errors="replace")].append(offset)
        return found

    def _is_shadowed(self, name: str, node: Node | None) -> bool:
        while node is not None:
            if (node.parent is None or _SCOPE.search(node.type)) and name in self._bound_in(node):
                return True
            node = node.parent
        return False


def _bound_in(scope: Node) -> set[str]:
    """Return the names that a scope binds by anything other than an import."""
    bound: set[str] = set()
    kinds = ("function_definition", "class_definition", "lambda", "function_declaration", "function_expression")
    for node in (scope, *descendants(scope, stop_at=(*kinds, "arrow_function", "method_definition"))):
        value = node.child_by_field_name("value")
        if _BINDS.search(node.type) and not re.match(r"(?:await )?(?:require|import)\(", text_of(value)[:20]):
            is_list = node.type in ("parameters", "lambda_parameters", "typed_parameter", "as_pattern_target")
            fields = ["left", "name", "pattern"]
            if node is scope or node.type == "catch_clause":
                fields.append("parameter")
            targets = node.named_children if is_list else map(node.child_by_field_name, fields)
            bound.update(text_of(each) for each in targets if each and each.type == "identifier")
    return bound
