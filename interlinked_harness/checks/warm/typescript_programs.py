"""The programs that a TypeScript server has loaded, kept in step with the disk."""

import itertools
import os
import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from interlinked_harness.checks.environments.records import node_records_above
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.tools import tsc
from interlinked_harness.checks.warm.disk import Changes, Disk
from interlinked_harness.checks.warm.keeper import NeedsColdRun, Outdated
from interlinked_harness.checks.warm.typescript_builds import StandIns
from interlinked_harness.checks.warm.typescript_servers import server_for
from interlinked_harness.core.project.files import folders_up, is_within, stamp_of
from interlinked_harness.core.project.listing import own_files
from interlinked_harness.core.syntax.profiles import JS, TS, has_type
from interlinked_harness.graph.javascript.resolver import certain_target
from interlinked_harness.graph.javascript.surface import specifiers_in
from interlinked_harness.graph.javascript.tsconfig import TsConfig, read_tsconfig, with_references
from interlinked_harness.graph.javascript.workspace import (
    source_of,
    unbuilt_entries,
)

_CONFIGS = re.compile(r"(?:[jt]sconfig.*|package)\.json")
# Yarn shows a workspace that has peer dependencies under a path that is not on disk.
_YARN_ALIAS = "/__virtual__/"
_OWN_LIBRARY = re.compile(r"/lib/lib\.[\w.]*d\.ts$")


@dataclass
class Root:
    """A folder in which the check runs, with the projects that an edit there is checked in."""

    configs: dict[str, None] = field(default_factory=dict)  # its own, and those of its users
    gaps: dict[str, list[str]] = field(default_factory=dict)  # for each config whose users have been loaded
    set_aside: set[str] = field(default_factory=set)  # folders of projects that did not use this one when last seen
    needs_cold_runs: bool = False


class Programs:
    """The TypeScript projects that one server has loaded.

    All the roots of a tree share the server, so a project that several of them need is loaded only once. The properties
    and methods describe the root of the latest `catch_up`.
    """

    def __init__(self, inspection: Inspection) -> None:
        self.root = Root()
        self._files: dict[str, set[str]] = {}  # each config's files, without installed and borrowed ones
        self.installed: dict[str, frozenset[str]] = {}
        # What a project reads of another's sources. That one's own options decide what is an error there.
        self.borrowed: dict[str, set[str]] = {}
        self.stand_ins = StandIns(inspection.tree)
        self._roots: dict[Path, Root] = {}
        self._unlisted: set[str] = set()  # configs whose files may have changed since they were listed
        self._settings: dict[str, list[TsConfig]] = {}  # each config's, with those of the projects that it references
        self.target_of = cache(
            lambda config, folder, name: certain_target(str(inspection.tree), folder, name, self._settings[config])
        )
        self._disk = Disk(lambda name: has_type(name, (*TS, *JS, ".json")))
        self._served: dict[str, str] = {}  # what the server takes each file to hold
        self._turn_to(inspection)
        self._started_ns = time.time_ns()
        self.server = server_for(inspection, tsc.program(inspection))

    @property
    def files(self) -> dict[str, set[str]]:
        return {config: self._files[config] for config in self.root.configs}

    @property
    def texts(self) -> dict[str, dict[str, str]]:
        """For each of the root's projects, the text of each file that it reads, less the installed ones."""
        texts = self._disk.texts | self.stand_ins.texts(self._disk.texts)
        read = {config: files | self.borrowed[config] for config, files in self.files.items()}
        return {config: {path: texts[path] for path in files if path in texts} for config, files in read.items()}

    @property
    def followed(self) -> frozenset[str]:
        return frozenset(self._disk.texts)

    @property
    def spans_projects(self) -> bool:
        return len(self.root.configs) > 1 or any(
            not files.isdisjoint(self.stand_ins.sources) for files in self.files.values()
        )

    def knows(self, folder: Path) -> bool:
        return folder in self._roots

    def catch_up(self, inspection: Inspection) -> None:
        """Turn to the inspection's root, and show the server what has changed on disk."""
        if self._disk.has_other_setup():
            raise Outdated
        self._turn_to(inspection)
        if self.root.needs_cold_runs:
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
        importing = {path for path in changes.modified if _imports_differ(earlier[path], self._disk.texts[path])}
        self._unlisted.update(
            config
            for config, files in self._files.items()
            if changes.created or changes.deleted or not importing.isdisjoint(files | self.borrowed[config])
        )
        for config in self._unlisted & self.root.configs.keys():
            self._list(config, inspection)
        for root in self._roots.values():  # an edit to a project that was set aside may make it a user
            strays = (path for path in changes.created | changes.modified if not self._holds(root, path))
            if any(is_within(path, folder) for path in strays for folder in root.set_aside):
                root.gaps.clear()

    def _turn_to(self, inspection: Inspection) -> None:
        folder = inspection.folder
        if folder not in self._roots:
            self._roots[folder] = Root()
            self._disk.cover(str(folder))
            own = (
                path
                for path in self._disk.files
                if is_within(path, str(folder)) and _CONFIGS.fullmatch(os.path.basename(path))
            )
            self._disk.depend_on((tsc.program(inspection), *own, *_setup_files(folder, inspection.tree)))
        self.root = self._roots[folder]

    def _is_anothers_build(self, path: str, inspection: Inspection) -> bool:
        return (len(self._files) > 1 or bool(self.stand_ins.sources)) and source_of(path, inspection.tree) is not None

    def serve(self, texts: dict[str, str]) -> None:
        """Send the server those of these texts that differ from what it has."""
        texts = texts | self.stand_ins.texts(self._disk.texts | texts)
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
                    self.root.needs_cold_runs = True
                    raise NeedsColdRun
                self._load(config, inspection)
        return self.holds(path)

    def load_first(self, inspection: Inspection) -> None:
        config = next(iter(tsc.candidates(inspection)), None)
        files = _own_sources(inspection.folder, tsc.listing(inspection, config)[1]) if config else []
        if not (files and self.load_owner(files[0], inspection)):
            raise NeedsColdRun

    def load(self, config: str, inspection: Inspection) -> bool:
        """Load a project by its config, and return whether that worked.

        A server cannot load a config directly, so it is shown one of the project's files.
        """
        ways_in = self._ways_into(config, inspection)
        if config not in self.files and (
            config in self._files or any(self._config_of(each) == config for each in ways_in)
        ):
            self._load(config, inspection)
        return config in self.files

    def _ways_into(self, config: str, inspection: Inspection) -> Iterator[str]:
        """Yield a file that is likely to be the project's own, and then one that is sure to be, which takes longer."""
        folder = Path(config).parent
        tops = _included_folders(Path(config))
        likely = (path for path in own_files(str(folder)) if any(is_within(path, top) for top in tops))
        yield from self._first_unheld(folder, likely)
        yield from self._first_unheld(folder, tsc.listing(inspection, config)[1])

    def _first_unheld(self, folder: Path, files: Iterable[str]) -> Iterator[str]:
        return itertools.islice((path for path in _own_sources(folder, files) if not self.holds(path)), 1)

    def set_aside(self, config: str) -> None:
        """Ask no more about a project. Its files stay followed, since an edit there may add an import."""
        self.root.set_aside.add(os.path.dirname(config))
        del self.root.configs[config]

    def holds(self, path: str) -> bool:
        return self._holds(self.root, path)

    def _holds(self, root: Root, path: str) -> bool:
        return any(path in self._files[config] for config in root.configs)

    def _config_of(self, path: str) -> str | None:
        """Ask the server which config owns the file.

        The file is opened first, since a server loads a project when it is shown one of its files.
        """
        self._disk.follow([path])
        self._served[path] = self._disk.texts.get(path, "")
        self.server.show({path: self._served[path]})
        return config if os.path.isfile(config := self.server.config_of(path)) else None

    def _load(self, config: str, inspection: Inspection) -> None:
        self._settings[config] = list(map(read_tsconfig, with_references(Path(config))))
        self._disk.cover(os.path.dirname(config))
        self._disk.depend_on(str(source) for each in self._settings[config] for source in each.sources)
        self._disk.depend_on(unbuilt_entries(Path(config), inspection.tree))
        if config in self._unlisted or config not in self._files:
            self._list(config, inspection)
        self.root.configs[config] = None

    def _list(self, config: str, inspection: Inspection) -> None:
        """Read a project's list of files again, and sort them into its own, installed and borrowed ones."""
        files = self.server.files_of(config, inspection)
        stood_in = self._files.get(config, set()) & self.stand_ins.sources.keys()
        if not self.server.lists_what_it_is_shown:
            packages = (package / "tsconfig.json" for package in self.stand_ins.packages_behind(stood_in))
            files = files.union(*(self.server.files_of(str(each), inspection) for each in packages))
        files = {path for path in files if not _CONFIGS.fullmatch(Path(path).name)}
        installed = self.installed[config] = frozenset(filter(_is_installed, files))
        own = self._files[config] = files - installed
        if any(_YARN_ALIAS in path for path in own):
            self.root.needs_cold_runs = True  # the server would never hear of a change to these
            raise NeedsColdRun
        self._disk.depend_on(path for path in installed if not _OWN_LIBRARY.search(path))
        self.stand_ins.add(config, own)
        borrowed = self.borrowed[config] = self._behind_stand_ins(own, inspection) | _referenced(config, own)
        own -= borrowed
        self._follow(own | borrowed, inspection)
        self._unlisted.discard(config)
        if (own & self.stand_ins.sources.keys()) - stood_in:  # their sources may lead to more of them
            self.serve(self._disk.texts)
            self._list(config, inspection)

    def _behind_stand_ins(self, files: set[str], inspection: Inspection) -> set[str]:
        found: set[str] = set()
        for package in map(str, self.stand_ins.packages_behind(files)):
            self._disk.cover(package)
            inside = (path for path in (*self._disk.files, *files) if is_within(path, package))
            found |= {path for path in inside if has_type(path, TS) and not source_of(path, inspection.tree)}
        return found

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


def _referenced(config: str, files: set[str]) -> set[str]:
    """Those of a project's files that belong to a project that it references."""
    own = _included_folders(Path(config))
    others = [top for each in with_references(Path(config)) if str(each) != config for top in _included_folders(each)]
    return {
        path
        for path in files
        if any(is_within(path, top) for top in others) and not any(is_within(path, top) for top in own)
    }


def _included_folders(config: Path) -> list[str]:
    return list(map(str, read_tsconfig(config).includes or [config.parent]))


def _own_sources(folder: Path, files: Iterable[str]) -> list[str]:
    own = (path for path in files if path.startswith(f"{folder}/") and has_type(path, TS) and not _is_installed(path))
    return sorted(own, key=lambda path: (".d." in path, path))


def _imports_differ(earlier: str, now: str) -> bool:
    return specifiers_in(earlier) != specifiers_in(now)


def _is_installed(path: str) -> bool:
    return "/node_modules/" in path or _OWN_LIBRARY.search(path) is not None


def _setup_files(start: Path, tree: Path) -> Iterator[str]:
    for folder in folders_up(start, tree):
        yield from (f"{folder}/package.json", f"{folder}/tsconfig.json")
    yield from map(str, node_records_above(start, tree))
