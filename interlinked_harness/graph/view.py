"""The names that modules offer: as the graph has them, or with some files as they were before an edit."""

from collections.abc import Iterator, Mapping

from interlinked_harness.graph.files import Altered, OnDisk
from interlinked_harness.graph.graph import Graph
from interlinked_harness.graph.languages import Linker, Module
from interlinked_harness.graph.outline import WHOLE, Import, Link, Outline, Taken
from interlinked_harness.syntax.profiles import PYTHON, has_type


class View:
    def __init__(self, graph: Graph, outlines: Mapping[str, Outline | None] = {}, *, on_disk: bool = False) -> None:
        """An outline of None takes the file away."""
        self.graph, self._outlines, self._on_disk = graph, outlines, on_disk
        changes = {path: bool(each) for path, each in outlines.items() if bool(each) != (path in graph.files.paths)}
        self._stale = {*outlines, *(seeker for path in changes for seeker in graph.seekers(path))}
        self._modules: dict[str, Module | None] = {}
        self._linker = graph.linker
        if on_disk or changes:
            files = OnDisk(graph.tree, graph.files.manifests) if on_disk else graph.files
            self._linker = Linker(Altered(files, changes))

    def on_disk(self) -> "View":
        return View(self.graph, self._outlines, on_disk=True)

    def module(self, path: str) -> Module | None:
        known = self.graph.modules.get(path)
        if path not in self._stale and not self._on_disk:
            return known
        if path not in self._modules:
            outline = self._outlines.get(path, known.outline if known else None)
            self._modules[path] = self._linker.link(path, outline) if outline else None
        return self._modules[path]

    def may_offer(self, path: str, name: str) -> bool:
        """False only if the name is certainly not there."""
        return any(
            module is None or module.outline.is_open or module.outline.is_partial or self._shows(module, name)
            for _, module in self._sources(path, name)
        )

    def home_of(self, path: str, name: str) -> str | None:
        """The file whose text shows this export."""
        found = (each for each, module in self._sources(path, name) if module and name in module.outline.exports)
        return next(found, None)

    def names(self, path: str) -> set[str]:
        """Errs towards more."""
        return {name for _, module in self._sources(path, WHOLE) if module for name in module.outline.exports}

    def lacking(self, module: Module) -> Iterator[tuple[Link, Taken]]:
        """The names that it imports and that are certainly not there. Python or a build may supply a `__name`."""
        named = (
            (link, each) for link in module.links for each in link.taken if not each.name.startswith((WHOLE, "__"))
        )
        for link, taken in named:
            # A stub may declare what native code adds at run time.
            twins = (link.target, *[f"{link.target}i"] * (f"{link.target}i" in self.graph.modules))
            if not (link.via.is_guarded or any(self.may_offer(each, taken.name) for each in twins)):
                yield link, taken

    def missing(self, module: Module) -> Iterator[tuple[Import, str]]:
        """The modules that it imports and that are certainly not there."""
        packages = ((link.via, self.module(link.target)) for link in module.links if module.missing)
        made_up = {via for via, package in packages if package and package.outline.is_open}
        return ((via, name) for via, name in module.missing if not (via.is_guarded or via in made_up))

    def _sources(self, path: str, name: str) -> Iterator[tuple[str, Module | None]]:
        """The module, and each that it passes on whole and that may give it this name."""
        pending, seen = [path], {path}
        while pending:
            module = self.module(each := pending.pop())
            if each == path or module is None or _is_passed_on(name, each, module.outline):
                yield each, module
                stars = {link.target for link in module.links if link.passes_all} if module else set()
                pending += sorted(stars - seen)
                seen |= stars

    def _shows(self, module: Module, name: str) -> bool:
        if name in module.outline.exports:
            return True
        # A star from outside the project may bring anything.
        stars = sum(each.passed_as == WHOLE for via in module.outline.imports for each in via.taken)
        return stars > sum(link.passes_all for link in module.links)


def _is_passed_on(name: str, path: str, outline: Outline) -> bool:
    if not has_type(path, PYTHON):
        return name != "default" or outline.is_open
    if outline.public is not None:
        return name == WHOLE or name in outline.public
    return not name.startswith("_") or "__all__" in outline.exports
