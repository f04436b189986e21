"""The programs that a TypeScript server has loaded, kept in step with the disk."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from functools import cache, partial
from pathlib import Path

from interlinked_harness.checks.environments.records import node_records_above
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.tools import tsc
from interlinked_harness.checks.warm.disk import Changes, Disk
from interlinked_harness.checks.warm.keeper import NeedsColdRun, Outdated
from interlinked_harness.checks.warm.typescript_builds import StandIns
from interlinked_harness.checks.warm.typescript_servers import server_for
from interlinked_harness.core.project.files import folders_up, is_within, stamp_of
from interlinked_harness.core.syntax.profiles import JS, TS, has_type
from interlinked_harness.core.text import one_line
from interlinked_harness.graph.javascript.resolver import DECLARATION, certain_target
from interlinked_harness.graph.javascript.surface import specifiers_in
from interlinked_harness.graph.javascript.tsconfig import TsConfig, read_tsconfig, with_references
from interlinked_harness.graph.javascript.workspace import (
    imports_package,
    package_of,
    possible_dependents,
    refers_to,
    source_of,
    unbuilt_entries,
)

_MOST_DEPENDENTS = 8
_CONFIGS = re.compile(r"(?:[jt]sconfig.*|package)\.json")
# Yarn shows a workspace that has peer dependencies under a path that is not on disk.
_YARN_ALIAS = "/__virtual__/"
_OWN_LIBRARY = re.compile(r"/lib/lib\.[\w.]*d\.ts$")


class Programs:
    def __init__(self, inspection: Inspection) -> None:
        self.files: dict[str, set[str]] = {}  # each config's, less installed ones and those behind a stand-in
        self.installed: dict[str, frozenset[str]] = {}
        self.gaps: dict[str, list[str]] = {}  # by config: why projects that use it cannot be checked
        self.stand_ins = StandIns(inspection.tree)
        self._behind_stand_ins: set[str] = set()
        self._configs: list[TsConfig] = []
        self.target_of = cache(partial(certain_target, str(inspection.tree), configs=self._configs))
        self._compiler = tsc.program(inspection)
        self._disk = Disk(lambda name: has_type(name, (*TS, *JS, ".json")))
        self._disk.cover(str(inspection.folder))
        own_configs = (path for path in self._disk.files if _CONFIGS.fullmatch(os.path.basename(path)))
        self._disk.depend_on((self._compiler, *own_configs, *_setup_files(inspection.folder, inspection.tree)))
        self._served: dict[str, str] = {}  # what the server takes each file to hold
        self._needs_cold_runs = False
        self._started_ns = time.time_ns()
        self.server = server_for(inspection, self._compiler)

    @property
    def texts(self) -> dict[str, str]:
        texts = self._disk.texts | self.stand_ins.texts(self._disk.texts)
        groups = (*self.files.values(), self._behind_stand_ins)
        return {path: texts[path] for files in groups for path in files if path in texts}

    @property
    def spans_projects(self) -> bool:
        return len(self.files) > 1 or bool(self.stand_ins.sources)

    def catch_up(self, inspection: Inspection) -> None:
        if tsc.program(inspection) != self._compiler or self._disk.has_other_setup():
            raise Outdated
        if self._needs_cold_runs:
            raise NeedsColdRun
        earlier = dict(self._disk.texts)
        changes = self._disk.changes()
        if any(_CONFIGS.fullmatch(os.path.basename(path)) for path in changes.created):
            raise Outdated
        if any(self._is_anothers_build(path, inspection) for path in changes.created | changes.deleted):
            raise Outdated  # imports lead to it through a link in node_modules, where the server would not notice
        if changes.created or changes.deleted:
            self.target_of.cache_clear()
        for path in changes.deleted:
            self._served.pop(path, None)
        self.server.notice(Changes(created=changes.created, deleted=changes.deleted))
        self.serve(self._disk.texts)
        if changes.created or changes.deleted or _imports_differ(earlier, self._disk.texts, changes.modified):
            for config in self.files:
                self._list(config, inspection)

    def _is_anothers_build(self, path: str, inspection: Inspection) -> bool:
        return self.spans_projects and source_of(path, inspection.tree) is not None

    def serve(self, texts: dict[str, str]) -> None:
        texts = texts | self.stand_ins.texts(texts)
        if unserved := {path: text for path, text in texts.items() if self._served.get(path) != text}:
            self.server.show(unserved)
            self._served |= unserved

    def load_owner(self, path: str, inspection: Inspection) -> bool:
        """Load the project that includes the file, and return whether there is one."""
        if not self.holds(path):
            config = self._config_of(path)
            if not (config or self.files):
                raise NeedsColdRun  # a config that is broken owns nothing, and only tsc says why
            if config and config not in self.files:
                if any(not has_type(each.path, (*TS, *JS)) for each in tsc.listing(inspection, config)[0]):
                    self._needs_cold_runs = True
                    raise NeedsColdRun
                self._load(config, inspection)
        return self.holds(path)

    def load_first(self, inspection: Inspection) -> None:
        config = next(iter(tsc.candidates(inspection)), None)
        files = _own_sources(inspection.folder, tsc.listing(inspection, config)[1]) if config else []
        if not (files and self.load_owner(files[0], inspection)):
            raise NeedsColdRun

    def load_dependents(self, config: str, inspection: Inspection) -> None:
        """Load the projects that use this one's sources, and note in `gaps` those that cannot be followed."""
        if config in self.gaps:
            return
        tree, gaps, loaded = inspection.tree, [], 0
        others = possible_dependents(Path(config), tree)
        for number, other in enumerate(others):
            if loaded == _MOST_DEPENDENTS:
                left = others[number:]
                gaps.append(f"{len(left)} more may use this project, past the limit of {loaded}: {_names(left, tree)}")
                break
            errors, files = (
                ([], self.files[str(other)]) if str(other) in self.files else tsc.listing(inspection, str(other))
            )
            built = (path for path in files if not _is_installed(path) and DECLARATION.search(path))
            through = {package_of(Path(path), tree) for path in built if source_of(path, tree)}
            users = {package_of(Path(each), tree) for each in self.files}
            if refers_to(other, Path(config)) or not files.isdisjoint(self.files[config]) or through & users:
                own = [path for path in _own_sources(other.parent, files) if not self.holds(path)]
                if own and not errors and self._config_of(own[0]) == str(other):
                    self._load(str(other), inspection)
                    loaded += 1
                elif own and errors:
                    gaps.append(f"{_names([other], tree)} uses this project, and tsc stops early there")
            elif imports_package(other.parent, Path(config), tree):
                gaps.append(f"{_names([other], tree)} imports this package, and cannot see its source (build it once)")
        self.gaps[config] = gaps

    def holds(self, path: str) -> bool:
        return any(path in files for files in self.files.values())

    def _config_of(self, path: str) -> str | None:
        """Ask the server which config owns the file.

        The file is opened first, since a server loads a project when it is shown one of its files.
        """
        self._disk.follow([path])
        self._served[path] = self._disk.texts.get(path, "")
        self.server.show({path: self._served[path]})
        return config if os.path.isfile(config := self.server.config_of(path)) else None

    def _load(self, config: str, inspection: Inspection) -> None:
        self._configs += map(read_tsconfig, with_references(Path(config)))
        self.target_of.cache_clear()
        self._disk.cover(os.path.dirname(config))
        self._disk.depend_on(str(source) for each in self._configs for source in each.sources)
        self._disk.depend_on(unbuilt_entries(Path(config), inspection.tree))
        self._list(config, inspection)

    def _list(self, config: str, inspection: Inspection) -> None:
        files = self.server.files_of(config, inspection)
        stood_in = self.files.get(config, set()) & self.stand_ins.sources.keys()
        if not self.server.lists_what_it_is_shown:
            packages = (package / "tsconfig.json" for package in self.stand_ins.packages_behind(stood_in))
            files = files.union(*(self.server.files_of(str(each), inspection) for each in packages))
        files = {path for path in files if not _CONFIGS.fullmatch(Path(path).name)}
        installed = self.installed[config] = frozenset(filter(_is_installed, files))
        own = self.files[config] = files - installed
        if any(_YARN_ALIAS in path for path in self.files[config]):
            self._needs_cold_runs = True  # the server would never hear of a change to these
            raise NeedsColdRun
        self._disk.depend_on(path for path in installed if not _OWN_LIBRARY.search(path))
        self.stand_ins.add(config, own)
        # The other package's own options decide what is an error in its source, so nobody asks about it here.
        for package in self.stand_ins.packages_behind(own):
            self._disk.cover(str(package))
            sources = {path for path in self._disk.files if is_within(path, str(package)) and has_type(path, TS)}
            sources = {path for path in sources if not source_of(path, inspection.tree)}
            self._behind_stand_ins |= sources
            own -= {path for path in own if is_within(path, str(package))} - self.stand_ins.sources.keys()
        self._follow(own | self._behind_stand_ins, inspection)
        if (own & self.stand_ins.sources.keys()) - stood_in:  # their sources may lead to more of them
            self.serve(self._disk.texts)
            self._list(config, inspection)

    def _follow(self, paths: set[str], inspection: Inspection) -> None:
        unfollowed = paths - self._disk.texts.keys()
        for folder in set(map(os.path.dirname, unfollowed)):
            self._disk.cover(folder)
            self._disk.depend_on(_setup_files(Path(folder), inspection.tree))
        self._disk.follow(unfollowed)
        if self.server.watches_the_disk:
            return  # it is shown every file, or it would take in an edit while it is asked about the state before
        for path in unfollowed & self._disk.texts.keys():
            # The server has its own reading of the file, which is ours unless the file has changed since it started.
            if (stamp := stamp_of(path)) and stamp.is_older_than(self._started_ns):
                self._served.setdefault(path, self._disk.texts[path])


def _names(configs: list[Path], tree: Path) -> str:
    return one_line(", ".join(os.path.relpath(each.parent, tree) for each in configs), 120)


def _own_sources(folder: Path, files: Iterable[str]) -> list[str]:
    own = (path for path in files if path.startswith(f"{folder}/") and has_type(path, TS) and not _is_installed(path))
    return sorted(own, key=lambda path: (".d." in path, path))


def _imports_differ(earlier: dict[str, str], now: dict[str, str], paths: Iterable[str]) -> bool:
    return any(specifiers_in(earlier.get(path, "")) != specifiers_in(now.get(path, "")) for path in paths)


def _is_installed(path: str) -> bool:
    return "/node_modules/" in path or _OWN_LIBRARY.search(path) is not None


def _setup_files(start: Path, tree: Path) -> Iterator[str]:
    for folder in folders_up(start, tree):
        yield from (f"{folder}/package.json", f"{folder}/tsconfig.json")
    yield from map(str, node_records_above(start, tree))
