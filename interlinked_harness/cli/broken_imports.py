"""Finds the imports that an undo breaks. A three-way merge keeps later work, but not what that work depends on."""

from collections.abc import Iterator, Mapping

from interlinked_harness.core.project.files import decoded, is_within
from interlinked_harness.graph.graph import Graph
from interlinked_harness.graph.impact import Breaks, withdrawn
from interlinked_harness.graph.languages import LARGEST_FILE, language_of, outline_of
from interlinked_harness.graph.live import graph_once
from interlinked_harness.graph.outline import WHOLE, Outline
from interlinked_harness.graph.view import View
from interlinked_harness.timeline import contents
from interlinked_harness.timeline.storage import Storage
from interlinked_harness.timeline.values import Change, Version

_PATIENCE_S = 5.0


def broken_imports(storage: Storage, tree: str, changes: Mapping[str, Change]) -> list[str]:
    """Return a line for each import that works before these changes and not after them, whether or not they are made.

    Raises StillBuilding or TooLarge if the import graph is not to be had quickly.
    """
    sources = {path: each for path, each in changes.items() if is_within(path, tree) and language_of(path)}
    if not sources:
        return []
    graph = graph_once(tree, storage.project.caches, patience_s=_PATIENCE_S)
    before = View(graph, {path: _outline(storage, path, each.before) for path, each in sources.items()})
    after = View(graph, {path: _outline(storage, path, each.after) for path, each in sources.items()})
    found = list(_in_other_files(graph, before, after, sources))
    for path in sources:
        earlier = {name for _, name in _unresolved(before, path)}
        found += ((path, line, name) for line, name in _unresolved(after, path) if name not in earlier)
    return [f"{graph.name_of(path)}:{line}: {name}" for path, line, name in sorted(set(found))]


def _outline(storage: Storage, path: str, version: Version) -> Outline | None:
    if not version.exists:
        return None
    if not version.is_file or version.size > LARGEST_FILE:
        return Outline(is_open=True, is_partial=True)
    return outline_of(path, decoded(contents.read(storage, version.content)))


def _in_other_files(
    graph: Graph, before: View, after: View, changed: Mapping[str, Change]
) -> Iterator[tuple[str, int, str]]:
    breaks = Breaks(after)
    for path in changed:
        gone = withdrawn(before, after, path) if after.module(path) else {WHOLE}
        for name in gone:
            what = graph.name_of(path) if name == WHOLE else _name_in(graph, name, path)
            uses = (each for each in breaks.of(path, name) if each.is_certain and each.importer not in changed)
            yield from ((each.importer, each.line, what) for each in uses)


def _unresolved(view: View, path: str) -> Iterator[tuple[int, str]]:
    """Yield the line and the name of each module or export that a file imports, and that does not exist."""
    if module := view.module(path):
        yield from ((via.line, name) for via, name in view.missing(module))
        yield from ((each.line, _name_in(view.graph, each.name, link.target)) for link, each in view.lacking(module))


def _name_in(graph: Graph, name: str, path: str) -> str:
    return f"`{name}` from {graph.name_of(path)}"
