"""Find the HTTP routes and MCP tools that a file serves, as the common frameworks declare them."""

import re
from collections.abc import Iterator
from functools import partial

from tree_sitter import Node

from interlinked_harness.graph.outline import Mark, Topic

_PROSE = ("comment", "string_content", "string_fragment")
_VERBS = "get|post|put|patch|delete|options|head|all|websocket"
_TEXT = r"""\s*["'`]([^"'`\n]{0,120})["'`]"""
_JS_CALL = re.compile(rf"(?:app|server|fastify|[rR]outer|[rR]outes?)\.({_VERBS})\((?=\s*.[/*]){_TEXT}\s*,")
_JS_DECORATOR = re.compile(rf"@({_VERBS.title()})\((?:{_TEXT})?\)")
_JS_EXPORT = re.compile(rf"export (?:async function|function|const) ({_VERBS.upper()})\b")
_JS_TOOL = re.compile(rf"\.(?:tool|registerTool)\({_TEXT}\s*,")
_PYTHON_DECORATOR = re.compile(
    rf"@\w+\.(route|api_route|{_VERBS})\((?=\s*.[/\"']){_TEXT}(?:[^\n]{{0,200}}?methods=[\[(]([^\])\n]*))?"
)
_PYTHON_TOOL = re.compile(r"@\w+\.tool\b[^\n]*\s++(?:async +)?def (\w+)")
_DJANGO = re.compile(rf"\b(?:re_)?path\(r?{_TEXT}\s*,")


def javascript_routes(path: str, text: str, root: Node) -> Iterator[Mark]:
    found = partial(_in_code, text=text, root=root)
    routes = [f"{verb.upper()} {place or '/'}" for verb, place in (*found(_JS_CALL), *found(_JS_DECORATOR))]
    if path.rpartition("/")[2].startswith(("route.", "+server.")):
        routes += (verb for (verb,) in found(_JS_EXPORT))
    routes += (f"tool {name}" for (name,) in found(_JS_TOOL))
    return (Mark(Topic.ROUTE, route) for route in routes)


def python_routes(path: str, text: str, root: Node) -> Iterator[Mark]:
    found = partial(_in_code, text=text, root=root)
    routes: list[str] = []
    for verb, place, methods in found(_PYTHON_DECORATOR):
        verbs = re.findall(r"\w+", methods) or ["get" if verb.endswith("route") else verb]
        routes += (f"{each.upper()} {place or '/'}" for each in verbs)
    if path.endswith("/urls.py"):
        routes += (f"/{place}" for (place,) in found(_DJANGO))
    routes += (f"tool {name}" for (name,) in found(_PYTHON_TOOL))
    return (Mark(Topic.ROUTE, route) for route in routes)


def _in_code(pattern: re.Pattern[str], text: str, root: Node) -> Iterator[tuple[str, ...]]:
    """Yield the groups of each match, except for the examples in comments and strings."""
    position = offset = 0
    for match in pattern.finditer(text):
        offset += len(text[position : match.start()].encode(errors="replace"))
        position = match.start()
        node = root.descendant_for_byte_range(offset, offset + 1)
        if not (node and node.type in _PROSE):
            yield match.groups("")
