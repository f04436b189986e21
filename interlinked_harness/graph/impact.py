"""Work out what breaks when an export or a file is removed."""

from collections import defaultdict
from collections.abc import Iterator
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from interlinked_harness.core.project.files import read_text
from interlinked_harness.core.syntax.profiles import PYTHON, has_type
from interlinked_harness.graph.graph import PASSES_ALL, Graph
from interlinked_harness.graph.mentions import Mentions
from interlinked_harness.graph.outline import WHOLE, Link, Outline, Taken
from interlinked_harness.graph.python.shims import Fate, Shim, is_quoted
from interlinked_harness.graph.relations import Role, role_of
from interlinked_harness.graph.view import View


class Grade(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    CRITICAL = "critical"


class Break(NamedTuple):
    """A use of a name or a file that no longer exists."""

    importer: str
    line: int
    provider: str
    name: str  # WHOLE if the provider is gone
    spelled: str  # what a type checker would call it
    is_certain: bool = True  # False if the provider creates names at run time, and this may be one of them


def grade_of(graph: Graph, path: str, *, breaks: bool, changes: bool, high_from: int) -> Grade:
    importers = len(graph.importers(path))
    if breaks and role_of(graph, path) in (Role.HUB, Role.ROOT):
        return Grade.CRITICAL
    if (breaks or changes) and importers >= high_from:
        return Grade.HIGH
    return Grade.MEDIUM if breaks or (changes and importers) else Grade.LOW


def withdrawn(before: View, now: View, path: str) -> set[str]:
    """Return the names that a module may have stopped offering, whether directly or to star imports."""
    earlier, later = before.module(path), now.module(path)
    if earlier is None or later is None:
        return set()
    names = before.offer(path).names - now.offer(path).names
    if (public := later.outline.public) != earlier.outline.public:
        names |= set(earlier.outline.public or earlier.outline.exports) - set(public or ())
    return names & before.offer(path).names


class Breaks:
    """Finds the uses that a removed name breaks. It reads each importer once, however many names it is asked about."""

    def __init__(self, now: View) -> None:
        self._now, self._graph = now, now.graph
        self._mentions = cache(lambda path: Mentions(path, read_text(path)))
        self._taken = cache(self._taken_from)
        self._shim = cache(lambda path: Shim(read_text(path)))

    def of(self, provider: str, name: str) -> Iterator[Break]:
        """Yield the remaining uses of a name that `provider` no longer exports, following star re-exports."""
        if name == WHOLE:
            yield from self._orphans(provider)
            return
        pending, seen = [provider], {provider}
        for source in pending:
            fate = self._fate(source, name)
            uses = []
            if fate is not Fate.SERVED and not self._now.is_submodule(source, name):
                uses = [
                    (
                        taker,
                        taken.line if taken.name == name else self._mentions(taker).line_of(f"{taken.local}.{name}"),
                    )
                    for taker in sorted(self._graph.takers(source, name))
                    for taken in self._taken(taker, source).get(name, ())
                ]
            for barrel in sorted(set(self._graph.takers(source, PASSES_ALL)) - seen):
                if (passed_on := self._fate(barrel, name)) is not Fate.SERVED:
                    pending.append(barrel)
                    seen.add(barrel)
                    if line := self._line_through_star(barrel, name):
                        yield Break(barrel, line, provider, name, name, passed_on is Fate.LOST)
            yield from (Break(user, line, provider, name, name, fate is Fate.LOST) for user, line in uses if line)

    def _line_through_star(self, path: str, name: str) -> int | None:
        """Where a Python file uses a name that it gets from a star import, and does not import by itself."""
        taken = (each for via in self._graph.modules[path].outline.imports for each in via.taken)
        if not has_type(path, PYTHON) or any(each.local.partition(".")[0] == name for each in taken):
            return None
        return self._mentions(path).line_of(name)

    def _fate(self, path: str, name: str) -> Fate:
        """Tell whether a module still has a name that it used to have.

        A Python module that creates names at run time could have any name, so its code is inspected for this one.
        """
        if not self._now.may_offer(path, name):
            return Fate.LOST
        offer = self._now.offer(path)
        if name in offer.names or offer.is_partial or not has_type(path, PYTHON):
            return Fate.SERVED
        least = Fate.UNKNOWN if offer.has_foreign_star else Fate.LOST
        return max([least, *(self._fate_in_shim(maker, name) for maker in offer.makers)])

    def _fate_in_shim(self, path: str, name: str) -> Fate:
        shim, module = self._shim(path), self._now.module(path)
        fate = shim.fate_of(name)
        if fate is not Fate.UNKNOWN or module is None:
            return fate
        # It may pass the question on to a module that it imports, or look in a table that it takes from one.
        words = shim.words()
        for link in module.links:
            if any(each.local.partition(".")[0] in words for each in link.taken) and (
                name in self._now.offer(link.target).names or is_quoted(name, read_text(link.target))
            ):
                return Fate.SERVED
        return fate

    def _taken_from(self, taker: str, source: str) -> dict[str, list[Taken]]:
        module, by_name = self._now.module(source), defaultdict(list)
        for link in (each for each in self._graph.modules[taker].links if each.target == source):
            if link.via.is_guarded:
                continue
            for taken in link.taken:
                is_module = taken.name == WHOLE or (
                    taken.name == "default" and module and module.outline.is_own_default
                )
                names = {taken.name}
                if is_module:
                    names.update(taken.members)
                for name in names:
                    by_name[name].append(taken)
        return by_name

    def _orphans(self, gone: str) -> Iterator[Break]:
        if self._now.module(gone):
            return
        restored, on_disk = View(self._graph, {gone: Outline(is_open=True)}), self._now.on_disk()
        for seeker in sorted(self._graph.seekers(gone)):
            earlier = restored.module(seeker)
            if earlier is None:
                continue
            links = [each for each in earlier.links if each.target == gone and not each.via.is_guarded]
            if links and (module := on_disk.module(seeker)):
                failing = {via for via, _ in (*on_disk.missing(module), *module.packages)}
                failing |= {link.via for link, _ in on_disk.lacking(module)}
                linked = {link.via for link in module.links}
                for link in links:
                    if link.via in failing or (link.via not in linked and _needs_the_file(on_disk, link)):
                        yield Break(seeker, link.via.line, gone, WHOLE, link.via.specifier.lstrip("./"))


def _needs_the_file(now: View, link: Link) -> bool:
    """Return whether an import breaks without the file that it was linked to.

    A folder that loses its `__init__` is still a package, but only its submodules can be imported from it.
    """
    used = {name for each in link.taken for name in each.uses} - {WHOLE}
    return "/__init__." not in link.target or not all(now.is_submodule(link.target, name) for name in used)
