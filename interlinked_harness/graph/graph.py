"""The import graph of one working tree.

The cost of an update depends on the files that it touches, and not on the size of the tree.
"""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from itertools import takewhile
from typing import Generic, TypeVar

from interlinked_harness.core.syntax.profiles import is_runnable_test, is_test
from interlinked_harness.graph.files import Files, parent_of
from interlinked_harness.graph.languages import Linker, Module, language_of
from interlinked_harness.graph.naming import probe_of, subject_of
from interlinked_harness.graph.outline import Kind, Outline, Topic

PASSES_ALL = "passes all"  # used in place of a name for a re-export of everything, as in `export * from`

_Key = TypeVar("_Key", bound=Hashable)


class _Index(Generic[_Key]):
    """A map from each key to a set of file paths.

    A lone path is stored as a plain string: most keys have one file, and a set for each would double the graph's size.
    """

    def __init__(self) -> None:
        self._paths: dict[_Key, str | set[str]] = {}

    def __getitem__(self, key: _Key) -> Collection[str]:
        held = self._paths.get(key, ())
        return (held,) if isinstance(held, str) else held

    def add(self, key: _Key, path: str) -> None:
        held = self._paths.setdefault(key, path)
        if isinstance(held, set):
            held.add(path)
        elif held != path:
            self._paths[key] = {held, path}

    def discard(self, key: _Key, path: str) -> None:
        held = self._paths.get(key)
        if isinstance(held, set):
            held.discard(path)
        if held in (path, set()):
            del self._paths[key]


class Graph:
    """A tree's modules, with indexes for finding the files that import, use or declare something."""

    def __init__(self, tree: str) -> None:
        self.tree = tree
        self.files = Files(tree)
        self.linker = Linker(self.files)
        self.modules: dict[str, Module] = {}
        self.touched: set[str] = set()  # files whose summary may be out of date
        self.linked = 0  # how many files have been resolved since the last snapshot
        self._importers = _Index[str]()
        self._takers = _Index[tuple[str, str]]()
        self._marked = _Index[tuple[Topic, str]]()
        self._seekers = _Index[str]()

    def update(self, outlines: Mapping[str, Outline | None], gone: Iterable[str] = ()) -> None:
        """Apply changed and deleted files to the graph, and resolve again the imports that they affect.

        An outline of None stands for a file that exists but is not code.
        """
        gone = [path for path in gone if path in self.files.paths]
        places = [each for path in gone for each in self.files.update(path, exists=False)]
        places += (each for path in outlines.keys() - self.files.paths for each in self.files.update(path, exists=True))
        stale = {seeker for probe in set(map(probe_of, places)) for seeker in self._seekers[probe]}
        if any(map(self.files.shapes_resolution, (*outlines, *gone))) or self.files.has_other_settings():
            self.files.settings = {}
            self.linker, stale = Linker(self.files), set(self.modules)
            self.files.forget()
        fresh = {path: self.modules[path].outline for path in stale} | dict.fromkeys(gone) | dict(outlines)
        self.linked += len(fresh)
        for path, outline in fresh.items():
            self._replace(path, self.linker.link(path, outline) if outline else None)
        self.files.forget()

    def restore(self, paths: Iterable[str], modules: Mapping[str, Module]) -> None:
        for path in paths:
            self.files.update(path, exists=True)
        for path, module in modules.items():
            self._replace(path, module)

    def name_of(self, path: str) -> str:
        return path[len(self.tree) + 1 :] or "."

    def is_test(self, path: str) -> bool:
        return is_test(self.name_of(path))

    def importers(self, path: str) -> Collection[str]:
        return self._importers[unit_of(path)]

    def takers(self, path: str, name: str) -> Collection[str]:
        """Return the files that import `name` from `path`."""
        return self._takers[path, name]

    def marked(self, topic: Topic, key: str) -> Collection[str]:
        """Return the files that are indexed under a topic and a key, such as those that define a name."""
        return self._marked[topic, key]

    def seekers(self, path: str) -> Collection[str]:
        """Return the files with an import that might resolve to `path`, whether or not that file exists."""
        absent = takewhile(lambda folder: not self.files.has_folder(folder), self.files.folders_up(parent_of(path)))
        return {seeker for place in (path, unit_of(path), *absent) for seeker in self._seekers[probe_of(place)]}

    def package_of(self, path: str) -> str:
        """Return the nearest folder above a file that has a manifest for its language, or else the root of the tree."""
        names = language.manifests if (language := language_of(path)) else ()
        folders = self.files.folders_up(parent_of(path))
        return next((up for up in folders if any(f"{up}/{name}" in self.files.paths for name in names)), self.tree)

    def _replace(self, path: str, module: Module | None) -> None:
        earlier = self.modules.get(path)
        if module is None:
            self.modules.pop(path, None)
        else:
            self.modules[path] = module
        if earlier == module:
            return
        self.touched.add(path)
        self.touched |= _reindex(self._importers, path, _targets(path, earlier), _targets(path, module))
        self.touched.update(
            target for target, _ in _reindex(self._takers, path, set(_uses(earlier)), set(_uses(module)))
        )
        _reindex(self._seekers, path, set(earlier.probes if earlier else ()), set(module.probes if module else ()))
        for topic, key in _reindex(self._marked, path, set(_marks(path, earlier)), set(_marks(path, module))):
            if topic is Topic.MENTIONS or (topic is Topic.SUBJECT and is_runnable_test(path)):
                self.touched.update(self._marked[Topic.SUBJECT, subject_of(key) if topic is Topic.MENTIONS else key])


def unit_of(path: str) -> str:
    """Return the path that an import of this file resolves to: its folder for Go source, and otherwise the file."""
    return parent_of(path) if path.endswith(".go") and not path.endswith("_test.go") else path


def _reindex(index: _Index[_Key], path: str, earlier: set[_Key], now: set[_Key]) -> set[_Key]:
    for key in earlier - now:
        index.discard(key, path)
    for key in now - earlier:
        index.add(key, path)
    return earlier ^ now


def _targets(path: str, module: Module | None) -> set[str]:
    return {link.target for link in module.links} - {path} if module else set()


def _uses(module: Module | None) -> Iterator[tuple[str, str]]:
    if module is None:
        return
    for link in module.links:
        yield from ((link.target, name) for each in link.taken for name in each.uses)
        if link.passes_all:
            yield link.target, PASSES_ALL


def _marks(path: str, module: Module | None) -> Iterator[tuple[Topic, str]]:
    if module:
        yield Topic.SUBJECT, subject_of(path)
        if is_runnable_test(path) and (language := language_of(path)):
            yield Topic.TESTS, language.name
        if unit_of(path) != path:
            yield Topic.IN_FOLDER, unit_of(path)
        yield from ((each.topic, each.key) for each in module.outline.marks)
        yield from ((Topic.PACKAGE, name) for _, name in module.packages)
        exports = module.outline.exports.items()
        yield from ((Topic.DEFINES, name) for name, each in exports if each.kind not in (Kind.VALUE, Kind.BORROWED))
