"""Answer the import resolvers' questions about which files exist.

Each lookup is recorded as a probe, so that the graph knows which importers a new file affects.
"""

import glob
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from interlinked_harness.core.project.files import Stamp, stamp_of
from interlinked_harness.graph.naming import probe_of

_T = TypeVar("_T")
_MANIFEST = re.compile(
    r"package\.json|[jt]sconfig.*\.json|pnpm-workspace\.yaml|pyproject\.toml|setup\.(?:py|cfg)|go\.mod|Cargo\.toml"
)


def parent_of(path: str) -> str:
    return path.rpartition("/")[0]


class Files:
    """The files of a tree, as the graph knows them. `probes` collects the keys of the lookups made so far."""

    def __init__(self, tree: str) -> None:
        self.tree = tree
        self.paths: set[str] = set()
        self.manifests: dict[str, set[str]] = defaultdict(set)  # by name
        self.settings: dict[str, Stamp | None] = {}  # other files that a resolver has read, or looked for
        self.probes: set[str] = set()
        self._sizes = Counter[str]()  # of folders, in files at any depth
        self._remembered: dict[Hashable, tuple[Any, set[str]]] = {}

    def update(self, path: str, *, exists: bool) -> list[str]:
        """Record that a file was added or removed. Returns it, and the folders that appeared or vanished with it."""
        (self.paths.add if exists else self.paths.discard)(path)
        if _MANIFEST.fullmatch(name := os.path.basename(path)):
            (self.manifests[name].add if exists else self.manifests[name].discard)(path)
        changed = [path]
        for folder in self.folders_up(parent_of(path)):
            self._sizes[folder] += 1 if exists else -1
            if self._sizes[folder] == (1 if exists else 0):  # its first file has come, or its last has gone
                changed.append(folder)
        self.forget()
        return changed

    def forget(self) -> None:
        self._remembered.clear()

    def depend_on(self, paths: Iterable[str]) -> None:
        self.settings |= {path: stamp_of(path) for path in map(os.path.realpath, paths)}

    def has_other_settings(self) -> bool:
        """Return whether a settings file that the change feed does not cover has changed.

        Those are the installed, generated or absent ones.
        """
        return any(stamp_of(path) != stamp for path, stamp in self.settings.items() if path not in self.paths)

    def shapes_resolution(self, path: str) -> bool:
        """Return whether a change to this file, such as a manifest, can change how imports resolve."""
        return path in self.settings or _MANIFEST.fullmatch(os.path.basename(path)) is not None

    def first(self, base: str, endings: Iterable[str] = ("",)) -> str | None:
        """Return the first file that exists among `base` with each of the endings."""
        self.probes.add(probe_of(base))
        return next((base + ending for ending in endings if self._is_file(base, ending)), None)

    def has_folder(self, path: str) -> bool:
        self.probes.add(probe_of(path))
        return self._is_folder(path)

    def remembered(self, key: Hashable, work: Callable[[], _T]) -> _T:
        """Cache the result of `work` until a file is added or removed.

        A cache hit records the same probes again, so that each caller depends on the same lookups.
        """
        if key not in self._remembered:
            outer, self.probes = self.probes, set()
            self._remembered[key] = work(), self.probes
            self.probes = outer
        answer: _T
        answer, probes = self._remembered[key]
        self.probes |= probes
        return answer

    def folders_up(self, folder: str) -> Iterator[str]:
        while len(folder) >= len(self.tree):
            yield folder
            folder = parent_of(folder)

    def _is_file(self, base: str, ending: str) -> bool:
        return base + ending in self.paths

    def _is_folder(self, path: str) -> bool:
        return self._sizes[path] > 0


class Altered(Files):
    """A view of the files as they would be with some added (True in `changes`) or removed (False)."""

    def __init__(self, real: Files, changes: Mapping[str, bool]) -> None:
        super().__init__(real.tree)
        self.manifests, self._real, self._changes = real.manifests, real, changes
        self._folders = {up for path, exists in changes.items() if exists for up in self.folders_up(parent_of(path))}

    def _is_file(self, base: str, ending: str) -> bool:
        return self._changes.get(base + ending, self._real._is_file(base, ending))

    def _is_folder(self, path: str) -> bool:
        return path in self._folders or self._real._is_folder(path)


class OnDisk(Files):
    """Answers lookups from the file system. It is slower, but also sees what git ignores, such as generated code."""

    def __init__(self, tree: str, manifests: Mapping[str, set[str]] = {}) -> None:
        super().__init__(tree)
        self.manifests.update(manifests)
        self.asked: set[str] = set()

    def _is_file(self, base: str, ending: str) -> bool:
        self.asked.add(base)
        return bool(glob.glob(glob.escape(base) + ending)) if "*" in ending else os.path.isfile(base + ending)

    def _is_folder(self, path: str) -> bool:
        self.asked.add(path)
        # Deleting a package leaves its bytecode behind.
        return any(names for folder, _, names in os.walk(path) if not folder.endswith("/__pycache__"))
