"""Finds the imports that an undo breaks. A three-way merge keeps later work, but not what that work depends on."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.core.project.files import decoded, is_within
from interlinked_harness.graph.graph import Graph
from interlinked_harness.graph.impact import Breaks, withdrawn
from interlinked_harness.graph.languages import LARGEST_FILE, language_of, outline_of
from interlinked_harness.graph.live import StillBuilding, TooLarge, graph_once
from interlinked_harness.graph.outline import WHOLE, Outline
from interlinked_harness.graph.view import View
from interlinked_harness.timeline import contents
from interlinked_harness.timeline.contents import Damaged
from interlinked_harness.timeline.storage import Storage
from interlinked_harness.timeline.values import Change, Version

_PATIENCE_S = 5.0


class BrokenImport(NamedTuple):
    file: str
    line: int
    missing: str


class ImportCheck:
    """Takes what it needs from the timeline at once, so that the graph can be built after that has been unlocked."""

    def __init__(self, storage: Storage, tree: str, changes: Mapping[str, Change]) -> None:
        self.not_checked = ""  # the cause, if `broken` could not find out
        self._tree, self._caches = tree, storage.project.caches
        sources = {path: each for path, each in changes.items() if is_within(path, tree) and language_of(path)}
        try:
            self._before = {path: _outline(storage, path, each.before) for path, each in sources.items()}
            self._after = {path: _outline(storage, path, each.after) for path, each in sources.items()}
        except Damaged as error:
            self._before, self._after, self.not_checked = {}, {}, str(error)

    def broken(self) -> list[BrokenImport]:
        """Return each import that works before the changes and not after them, whether or not they are made."""
        try:
            return self._broken() if self._after else []
        except (StillBuilding, TooLarge, CannotRead) as error:
            self.not_checked = str(error)
            return []

    def _broken(self) -> list[BrokenImport]:
        graph = graph_once(self._tree, self._caches, patience_s=_PATIENCE_S)
        before, after = View(graph, self._before), View(graph, self._after)
        found = list(_in_other_files(graph, before, after, self._after))
        for path in self._after:
            earlier = {name for _, name in _unresolved(before, path)}
            found += ((path, line, name) for line, name in _unresolved(after, path) if name not in earlier)
        return [BrokenImport(graph.name_of(path), line, name) for path, line, name in sorted(set(found))]


def _outline(storage: Storage, path: str, version: Version) -> Outline | None:
    if not version.exists:
        return None
    if not version.is_file or version.size > LARGEST_FILE:
        return Outline(is_open=True, is_partial=True)
    return outline_of(path, decoded(contents.read(storage, version.content)))


def _in_other_files(
    graph: Graph, before: View, after: View, changed: Collection[str]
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
