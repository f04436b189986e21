"""What the loss of an export or a file breaks."""

import re
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from tree_sitter import Node

from interlinked_harness.graph.files import parent_of
from interlinked_harness.graph.graph import PASSES_ALL, Graph
from interlinked_harness.graph.outline import WHOLE, Outline
from interlinked_harness.graph.relations import Role, role_of
from interlinked_harness.graph.view import View
from interlinked_harness.project.files import read_text
from interlinked_harness.syntax.profiles import PYTHON, grammar_of, has_type
from interlinked_harness.syntax.source import line_of, parse

_PROSE = ("comment", "string", "string_content", "string_fragment", "template_string", "jsx_text")


class Grade(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    CRITICAL = "critical"


class Break(NamedTuple):
    importer: str
    line: int
    provider: str
    name: str  # WHOLE if the provider is gone
    spelled: str  # what a type checker would call it


def grade_of(graph: Graph, path: str, *, breaks: bool, changes: bool, high_from: int) -> Grade:
    importers = len(graph.importers(path))
    if breaks and role_of(graph, path) in (Role.HUB, Role.ROOT):
        return Grade.CRITICAL
    if (breaks or changes) and importers >= high_from:
        return Grade.HIGH
    return Grade.MEDIUM if breaks or (changes and importers) else Grade.LOW


def withdrawn(before: View, now: View, path: str) -> set[str]:
    """The names that it may have stopped offering, itself or to those that import all of it."""
    earlier, later = before.module(path), now.module(path)
    if earlier is None or later is None:
        return set()
    names = before.names(path) - now.names(path)
    if (public := later.outline.public) != earlier.outline.public:
        names |= set(earlier.outline.public or earlier.outline.exports) - set(public or ())
    return {name for name in names if before.home_of(path, name)}


def breaks_of(now: View, provider: str, name: str) -> Iterator[Break]:
    """The uses of a name that the provider no longer gives them."""
    if name == WHOLE:
        yield from _orphans(now, provider)
        return
    pending, seen = [provider], {provider}
    for source in pending:
        takers = () if now.may_offer(source, name) else sorted(now.graph.takers(source, name))
        uses = [(taker, line) for taker in takers for line in _lines_taking(now.graph, taker, source, name)]
        for barrel in sorted(set(now.graph.takers(source, PASSES_ALL)) - seen):
            if not now.may_offer(barrel, name):
                pending.append(barrel)
                seen.add(barrel)
                uses += ((barrel, line) for line in _lines_using(barrel, name) if has_type(barrel, PYTHON))
        yield from (Break(importer, line, provider, name, name) for importer, line in uses)


def _lines_taking(graph: Graph, taker: str, source: str, name: str) -> Iterator[int]:
    links = (link for link in graph.modules[taker].links if link.target == source and not link.via.is_guarded)
    for taken in (each for link in links for each in link.taken):
        if taken.name == name:
            yield taken.line
        elif taken.name == WHOLE and name in taken.members and not _is_submodule(graph, source, name):
            yield from _lines_using(taker, f"{taken.local}.{name}")


def _is_submodule(graph: Graph, package: str, name: str) -> bool:
    place = f"{parent_of(package)}/{name}"
    return "/__init__." in package and bool(graph.files.first(place, PYTHON) or graph.files.has_folder(place))


def _lines_using(path: str, words: str) -> list[int]:
    """The first use in code. A file that also binds the first word may mean something else by it, and gives none."""
    text, head = read_text(path), re.escape(words.partition(".")[0])
    source = text.encode(errors="replace")
    matches = list(re.finditer(rf"(?<![\w$.]){re.escape(words)}(?![\w$])(?! *=[^=])".encode(), source))
    if not matches:
        return []
    root = parse(grammar_of(path) or "tsx", text)
    alone = re.finditer(rf"(?<![\w$.]){head}(?![\w$.])".encode(), source)
    if any(_is_binding(root.descendant_for_byte_range(*each.span())) for each in alone):
        return []
    nodes = filter(None, (root.descendant_for_byte_range(*each.span()) for each in matches))
    return [line_of(node) for node in nodes if node.type not in _PROSE][:1]


def _is_binding(node: Node | None) -> bool:
    holder = node.parent if node and node.type == "identifier" else None
    if holder is None or "require(" in (holder.text or b"").decode(errors="replace")[:200]:
        return False
    is_named = node in (holder.child_by_field_name(field) for field in ("left", "name", "pattern", "parameter"))
    binds = re.search("assignment|declarator|for_|parameter|arrow_function|definition", holder.type)
    return bool(binds and (is_named or holder.type in ("parameters", "typed_parameter")))


def _orphans(now: View, gone: str) -> Iterator[Break]:
    if now.module(gone):
        return
    restored, on_disk = View(now.graph, {gone: Outline(is_open=True)}), now.on_disk()
    for seeker in sorted(now.graph.seekers(gone)):
        earlier = restored.module(seeker)
        links = [link for link in (earlier.links if earlier else ()) if link.target == gone and not link.via.is_guarded]
        if links and (module := on_disk.module(seeker)):
            failing = {via for via, _ in on_disk.missing(module)} | {link.via for link, _ in on_disk.lacking(module)}
            linked = {link.via for link in module.links}
            for link in links:
                needs_it = "/__init__." not in gone or any(each.name != WHOLE for each in link.taken)
                if link.via in failing or (link.via not in linked and needs_it):
                    yield Break(seeker, link.via.line, gone, WHOLE, link.via.specifier.lstrip("./"))
