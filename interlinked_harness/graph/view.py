"""Look up the names that modules export, as the graph has them or with some files as they were before an edit."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from interlinked_harness.core.syntax.profiles import PYTHON, has_type
from interlinked_harness.graph.files import Altered, OnDisk, parent_of
from interlinked_harness.graph.graph import Graph
from interlinked_harness.graph.languages import Linker, Module
from interlinked_harness.graph.outline import WHOLE, Import, Link, Outline, Taken


class Offer(NamedTuple):
    """The names that can be imported from a module, including those that it re-exports with a star."""

    names: set[str]  # those that are written out in the source
    may_have_more: bool
    makers: tuple[str, ...] = ()  # the modules involved that create names at run time
    has_foreign_star: bool = False  # one of them takes every name of a module from outside the project
    is_partial: bool = False  # one of them could not be read


class View:
    def __init__(self, graph: Graph, outlines: Mapping[str, Outline | None] = {}, *, on_disk: bool = False) -> None:
        """View the graph with these files' outlines in place of its own. An outline of None removes the file."""
        self.graph, self._outlines, self._on_disk = graph, outlines, on_disk
        changes = {path: bool(each) for path, each in outlines.items() if bool(each) != (path in graph.files.paths)}
        self._stale = {*outlines, *(seeker for path in changes for seeker in graph.seekers(path))}
        self._modules: dict[str, Module | None] = {}
        self._offers: dict[str, Offer] = {}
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

    def offer(self, path: str) -> Offer:
        if path not in self._offers:
            self._offers[path] = self._gathered(path)
        return self._offers[path]

    def may_offer(self, path: str, name: str) -> bool:
        """Return whether a module may export `name`. It is False only if the name is certainly not there."""
        if (module := self.module(path)) and name in module.outline.exports:
            return True
        offer = self.offer(path)
        return offer.may_have_more or name in offer.names

    def is_submodule(self, package: str, name: str) -> bool:
        place, files = f"{parent_of(package)}/{name}", self._linker.files
        return "/__init__." in package and bool(files.first(place, PYTHON) or files.has_folder(place))

    def lacks(self, link: Link, name: str) -> bool:
        """Return whether an imported name is certainly missing from the link's target.

        Python or a build may supply a `__name`, and a stub may declare what native code adds at run time, so neither
        counts as missing.
        """
        twins = [link.target]
        if (stub := f"{link.target}i") in self.graph.modules:
            twins.append(stub)
        is_exempt = link.via.is_guarded or name.startswith((WHOLE, "__"))
        return not (is_exempt or any(self.may_offer(each, name) for each in twins))

    def lacking(self, module: Module) -> Iterator[tuple[Link, Taken]]:
        """Yield the names that a module imports and that certainly do not exist."""
        return ((link, each) for link in module.links for each in link.taken if self.lacks(link, each.name))

    def missing(self, module: Module) -> Iterator[tuple[Import, str]]:
        """Yield the modules that a module imports and that certainly do not exist."""
        packages = ((link.via, self.module(link.target)) for link in module.links if module.missing)
        outlines = ((via, package.outline) for via, package in packages if package)
        made_up = {via for via, outline in outlines if outline.is_open and not outline.makes_only_names}
        return ((via, name) for via, name in module.missing if not (via.is_guarded or via in made_up))

    def _gathered(self, path: str) -> Offer:
        names, makers = set[str](), list[str]()
        has_foreign_star = is_partial = False
        pending, seen = [(path, tuple[tuple[str, Outline], ...]())], {path}
        for each, passed_through in pending:
            if (module := self.module(each)) is None:
                is_partial = True
                continue
            outline, stars = module.outline, [link.target for link in module.links if link.passes_all]
            chain = () if each == path else (*passed_through, (each, outline))
            names.update(name for name in outline.exports if all(_is_passed_on(name, *step) for step in chain))
            # A star from outside the project may bring anything.
            has_foreign_star |= len(stars) < sum(one.passed_as == WHOLE for via in outline.imports for one in via.taken)
            is_partial |= outline.is_partial
            if outline.is_open:
                makers.append(each)
            pending += ((star, chain) for star in stars if star not in seen)
            seen.update(stars)
        may_have_more = bool(makers) or has_foreign_star or is_partial
        return Offer(names, may_have_more, tuple(makers), has_foreign_star, is_partial)


def _is_passed_on(name: str, path: str, outline: Outline) -> bool:
    if not has_type(path, PYTHON):
        return name != "default"
    if outline.public is not None:
        return name in outline.public
    return not name.startswith("_") or "__all__" in outline.exports
