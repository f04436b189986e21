"""Find the HTTP routes and MCP tools that a file serves, as the common frameworks declare them."""

import re
from collections.abc import Iterator

from interlinked_harness.graph.outline import Mark, Topic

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


def javascript_routes(path: str, text: str) -> Iterator[Mark]:
    routes = [f"{verb.upper()} {place or '/'}" for verb, place in _JS_CALL.findall(text) + _JS_DECORATOR.findall(text)]
    if path.rpartition("/")[2].startswith(("route.", "+server.")):
        routes += _JS_EXPORT.findall(text)
    routes += (f"tool {name}" for name in _JS_TOOL.findall(text))
    return (Mark(Topic.ROUTE, route) for route in routes)


def python_routes(path: str, text: str) -> Iterator[Mark]:
    routes: list[str] = []
    for verb, place, methods in _PYTHON_DECORATOR.findall(text):
        verbs = re.findall(r"\w+", methods) or ["get" if verb.endswith("route") else verb]
        routes += (f"{each.upper()} {place or '/'}" for each in verbs)
    if path.endswith("/urls.py"):
        routes += (f"/{place}" for place in _DJANGO.findall(text))
    routes += (f"tool {name}" for name in _PYTHON_TOOL.findall(text))
    return (Mark(Topic.ROUTE, route) for route in routes)
