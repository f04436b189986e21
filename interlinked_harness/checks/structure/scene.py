"""An edited file together with its import graph, both now and before the edit."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from msgspec import structs

from interlinked_harness.checks.findings import Concern, Finding
from interlinked_harness.checks.inspection import NOT_WHOLE, CannotCheck, Inspection, Paused
from interlinked_harness.core.syntax.profiles import PYTHON, has_type
from interlinked_harness.core.text import listed
from interlinked_harness.graph import impact, signatures
from interlinked_harness.graph.graph import Graph
from interlinked_harness.graph.languages import LARGEST_FILE, Module, outline_of
from interlinked_harness.graph.live import StillBuilding, TooLarge, kept_graph
from interlinked_harness.graph.outline import Outline, Promise
from interlinked_harness.graph.view import View

TIMEOUT_MS = 30_000

_BUILDING_S = 1.0
_ABSENT = Module(Outline())


@dataclass(frozen=True)
class Scene:
    """One file with its imports and exports, as a structural check sees it. `before` is its state before the edit."""

    inspection: Inspection
    view: View
    path: str
    module: Module
    text: str
    stands_at: str  # the same as `path`, except in the earlier state of a moved file, where it is the old path
    before: "Scene | None" = None  # None if this run is not about an edit of it

    @property
    def graph(self) -> Graph:
        return self.view.graph

    @property
    def outline(self) -> Outline:
        return self.module.outline

    @property
    def exists(self) -> bool:
        return self.module is not _ABSENT

    @property
    def is_python(self) -> bool:
        return has_type(self.path, PYTHON)

    @cached_property
    def is_test(self) -> bool:
        return self.graph.is_test(self.path)

    @cached_property
    def withdrawn(self) -> set[str]:
        """The exported names that the edit has removed."""
        return impact.withdrawn(self.before.view, self.view, self.path) if self.before else set()

    @cached_property
    def reshaped(self) -> dict[str, set[Promise]]:
        """The exports whose signature the edit has changed, each with what its callers can no longer rely on."""
        if not (self.before and self.exists and self.graph.importers(self.path)) or self.outline.is_partial:
            return {}
        return signatures.reshaped(self.path, self.before.text, self.text)

    def breaks_of(self, names: Iterable[str]) -> list[impact.Break]:
        breaks = impact.Breaks(self.view)
        return [each for name in sorted(names) for each in breaks.of(self.path, name)]

    def callers_of(self, name: str) -> set[str]:
        """Return the files that this edit's change to the exported name may affect."""
        return signatures.callers_of(self.graph, self.path, name, self.reshaped.get(name, ()))

    def finding(self, line: int, message: str, name: str = "", details: Iterable[str] = ()) -> Finding:
        """Build a finding in this file. With `name`, a tool's finding about the same name can take this one's place."""
        return Finding(self.path, line, "", message, concern=Concern(name, name) if name else None, details=(*details,))

    def names(self, paths: Iterable[str], most: int = 5) -> str:
        return listed([self.graph.name_of(each) for each in paths], most)

    def require_whole(self) -> None:
        """Raise CannotCheck if the file is too large, is empty or does not parse.

        The run then ends with no verdict, so once the file parses, it is still compared with what it was.
        """
        if len(self.text) > LARGEST_FILE:
            raise CannotCheck(f"{self.graph.name_of(self.path)} is larger than {LARGEST_FILE >> 20} MB")
        if self.outline.is_partial:
            raise CannotCheck(NOT_WHOLE)


@contextlib.contextmanager
def graph_for(inspection: Inspection) -> Iterator[Graph]:
    try:
        with kept_graph(str(inspection.tree), inspection.cache.parent, _BUILDING_S) as graph:
            yield graph
    except StillBuilding as error:
        raise Paused(str(error)) from error
    except TooLarge as error:
        raise CannotCheck(str(error)) from error


def view_now(inspection: Inspection, graph: Graph, paths: Iterable[str]) -> View:
    """Return a view of the graph that also has the edited files which it leaves out, such as ignored ones."""
    present = set(map(str, inspection.files))
    outside = (path for path in paths if path in present and path not in graph.modules)
    return View(graph, {path: outline_of(path, inspection.text(path)) for path in outside})


def scenes(inspection: Inspection, graph: Graph, paths: Iterable[str]) -> Iterator[Scene]:
    paths = list(paths)
    now = view_now(inspection, graph, paths)
    stood = {path: inspection.origins.get(path, path) for path in inspection.before}
    earlier: dict[str, Outline | None] = dict.fromkeys(stood)
    earlier |= {
        stood[path]: outline_of(stood[path], inspection.text_before(path))
        for path, content in inspection.before.items()
        if content is not None
    }
    then = View(graph, earlier)
    for path in paths:
        scene = Scene(inspection, now, path, now.module(path) or _ABSENT, inspection.text(path), path)
        if path in stood:
            module = then.module(stood[path]) or _ABSENT
            before = Scene(inspection, then, path, module, inspection.text_before(path), stood[path])
            scene = replace(scene, before=before)
        yield scene


def compared(find: Callable[[Scene], Iterable[Finding]], scene: Scene) -> Iterator[Finding]:
    """Yield the findings of `find`, and mark those that it also gave before the edit.

    With `diff_aware`, an agent gets such an older finding only if it is one of its own that is still open.
    """
    found = list(find(scene))
    earlier = Counter(each.message for each in find(scene.before)) if found and scene.before else Counter[str]()
    background = scene.inspection.background
    wants_all = background is None or not scene.inspection.tuning.diff_aware
    still_open = {each.message for each in background.open} if background else set()
    for finding in found:
        earlier[finding.message] -= 1
        predates = scene.before is None or earlier[finding.message] >= 0
        if wants_all or not predates or finding.message in still_open:
            yield structs.replace(finding, predates=predates)


def in_each_file(find: Callable[[Scene], Iterable[Finding]], inspection: Inspection) -> list[Finding]:
    with graph_for(inspection) as graph:
        return [each for scene in scenes(inspection, graph, map(str, inspection.files)) for each in find(scene)]
