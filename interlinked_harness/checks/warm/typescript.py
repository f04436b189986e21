"""One TypeScript project root, kept warm. After an edit it asks again only about the files that the edit can reach."""

import os
import re
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.result_cache import Look
from interlinked_harness.checks.tools import tsc
from interlinked_harness.checks.warm.disk import Changes, Disk
from interlinked_harness.checks.warm.keeper import STATES_KEPT, Checker, NeedsColdRun, Outdated
from interlinked_harness.checks.warm.typescript_servers import NativeServer, TsServer
from interlinked_harness.graph.reach import Reach
from interlinked_harness.graph.surface import specifiers_in
from interlinked_harness.graph.tsconfig import TsConfig, read_tsconfig, with_references
from interlinked_harness.graph.typescript import is_installed_package
from interlinked_harness.model.findings import Finding, NotApplicable
from interlinked_harness.project.files import folders_up, read_text, stamp_of
from interlinked_harness.syntax.profiles import JS, TS, has_type

_CONFIGS = re.compile(r"(?:[jt]sconfig.*|package)\.json")
_INSTALLED = ("", "/.package-lock.json", "/.modules.yaml", "/.yarn-state.yml", "/.yarn-integrity")
_OWN_LIBRARY = re.compile(r"/lib/lib\.[\w.]*d\.ts$")


@dataclass
class _State:
    texts: dict[str, str] = field(default_factory=dict)  # of the files that some program holds
    errors: dict[str, list[Finding]] = field(default_factory=dict)  # a file that is absent is still to be asked about
    syntax_errors: list[Finding] = field(default_factory=list)

    @property
    def findings(self) -> list[Finding]:
        return self.syntax_errors or [each for path in sorted(self.errors) for each in self.errors[path]]


class WarmTypeScript(Checker):
    server: TsServer | NativeServer

    def __init__(self, inspection: Inspection) -> None:
        self._program = tsc.program(inspection)
        self._disk = Disk(lambda name: has_type(name, (*TS, *JS, ".json")))
        self._disk.cover(str(inspection.folder))
        self._disk.depend_on((self._program, *_setup_files(inspection, self._disk.files)))
        self._started_ns = time.time_ns()
        self._configs: list[TsConfig] = []
        self._is_package = cache(lambda folder, specifier: is_installed_package(folder, specifier, self._configs))
        self._reach = Reach(self._is_package)
        self._programs: dict[str, set[str]] = {}  # each config's files, less installed ones
        self._installed_by: dict[str, set[str]] = {}
        self._bad_configs: set[str] = set()
        self._served: dict[str, str] = {}  # what the server takes each file to hold
        self._latest = _State()
        self._earlier: deque[_State] = deque(maxlen=STATES_KEPT)
        self.server = _server(inspection, self._program)
        self._is_started = False

    def look(self, inspection: Inspection) -> Look:
        self.server.deadline = time.monotonic() + inspection.timeout_s
        if inspection.overlay:
            return self._look_back(inspection)
        if not self._is_started:
            self.server.start()
            self._is_started = True
        self._catch_up(inspection)
        is_owned = [self._load_owner(str(file), inspection) for file in inspection.files]
        if not self._programs and (inspection.has_deletions or not inspection.files):
            self._load_first_program(inspection)
        if inspection.files and not any(is_owned) and not inspection.has_deletions:
            return NotApplicable()
        self._latest = self._evaluate(self._texts(), inspection)
        if not self._earlier or self._earlier[-1].texts != self._latest.texts:
            self._earlier.append(self._latest)
        if not inspection.files:
            for path, text in self._latest.texts.items():
                self._reach.surface(path, text)
        inspection.notes[tsc.OWNERS] = [inspection.argument(Path(config)) for config in self._programs]
        return self._latest.findings

    def _look_back(self, inspection: Inspection) -> Look:
        if tsc.OWNERS not in inspection.notes or self._bad_configs:
            raise NeedsColdRun
        texts = {path: text for path, text in self._latest.texts.items() if path not in inspection.overlay}
        there = (path for path, content in inspection.overlay.items() if content is not None)
        # A file that exists and is in no program was in none before, as far as the edited files' errors go.
        texts |= {p: inspection.text(p) for p in there if p in self._latest.texts or not os.path.exists(p)}
        if known := next((state for state in reversed(self._earlier) if state.texts == texts), None):
            return known.findings
        if texts.keys() != self._latest.texts.keys() or _imports_differ(self._latest.texts, texts, inspection.overlay):
            raise NeedsColdRun
        return self._evaluate(texts, inspection).findings

    def _catch_up(self, inspection: Inspection) -> None:
        if tsc.program(inspection) != self._program or self._disk.has_other_setup():
            raise Outdated
        earlier = dict(self._disk.texts)
        changes = self._disk.changes()
        if any(_CONFIGS.fullmatch(os.path.basename(path)) for path in changes.created):
            raise Outdated
        for path in changes.deleted:
            self._served.pop(path, None)
        self.server.notice(Changes(created=changes.created, deleted=changes.deleted))
        self._serve(self._disk.texts)
        if changes.created or changes.deleted or _imports_differ(earlier, self._disk.texts, changes.modified):
            for config in self._programs:
                self._list(config, inspection)

    def _load_owner(self, path: str, inspection: Inspection) -> bool:
        if not any(path in files for files in self._programs.values()):
            self._disk.follow([path])
            self._served[path] = self._disk.texts.get(path, "")
            self.server.show({path: self._served[path]})
            config = self.server.config_of(path)
            if not os.path.isfile(config):
                if not self._programs:
                    raise NeedsColdRun  # a config that is broken owns nothing, and only tsc says why
                return False
            self._load(config, inspection)
        if self._bad_configs:
            raise NeedsColdRun
        return any(path in files for files in self._programs.values())

    def _load_first_program(self, inspection: Inspection) -> None:
        config = next(tsc.candidates(inspection), None)
        files = tsc.listing(inspection, config)[1] if config else ()
        own = [path for path in files if path.startswith(f"{inspection.folder}/") and not _is_installed(path)]
        if not (own and self._load_owner(min(own, key=lambda path: (".d." in path, path)), inspection)):
            raise NeedsColdRun

    def _load(self, config: str, inspection: Inspection) -> None:
        if config not in self._programs:
            self._configs += map(read_tsconfig, with_references(Path(config)))
            self._is_package.cache_clear()
            self._disk.depend_on(str(source) for each in self._configs for source in each.sources)
            if any(not has_type(each.path, (*TS, *JS)) for each in tsc.listing(inspection, config)[0]):
                self._bad_configs.add(config)
            self._earlier.clear()
        self._list(config, inspection)

    def _list(self, config: str, inspection: Inspection) -> None:
        files = {path for path in self.server.files_of(config, inspection) if not _CONFIGS.fullmatch(Path(path).name)}
        installed = set(filter(_is_installed, files))
        self._programs[config] = files - installed
        self._disk.depend_on(path for path in installed if not _OWN_LIBRARY.search(path))
        for path in self._programs[config] - self._disk.texts.keys():
            self._disk.cover(os.path.dirname(path))
            self._disk.follow([path])
            # The server has its own reading of the file, which is ours unless the file has changed since it started.
            if path in self._disk.texts and (stamp := stamp_of(path)) and stamp.is_older_than(self._started_ns):
                self._served.setdefault(path, self._disk.texts[path])
        if installed != self._installed_by.get(config, installed):  # a package can declare globals
            self._latest = _State()
        self._installed_by[config] = installed

    def _texts(self) -> dict[str, str]:
        texts = self._disk.texts
        return {path: texts[path] for files in self._programs.values() for path in files if path in texts}

    def _serve(self, texts: dict[str, str]) -> None:
        if unserved := {path: text for path, text in texts.items() if self._served.get(path) != text}:
            self.server.show(unserved)
            self._served |= unserved

    def _evaluate(self, texts: dict[str, str], inspection: Inspection) -> _State:
        self._serve(texts)
        base = self._latest
        erring = {path for path, found in base.errors.items() if found}
        stale = self._reach.affected(base.texts, texts, erring) if base.errors else set()
        state = _State(texts, {path: base.errors[path] for path in (texts.keys() - stale) & base.errors.keys()})
        unparsed = {path for path in texts if base.texts.get(path) != texts[path]}
        unparsed |= {each.path for each in base.syntax_errors}
        sources = {path for path in texts if not path.endswith(".json")}
        for config, files in self._programs.items():
            state.syntax_errors += self.server.syntax_errors(sorted(files & unparsed & sources), config, inspection)
        unasked = set() if state.syntax_errors else sources - state.errors.keys()
        for config, files in self._programs.items():
            for path, found in self.server.type_errors(sorted(files & unasked), config):
                known = state.errors.get(path, [])
                state.errors[path] = known + [each for each in found if each not in known]
        return state


def _imports_differ(earlier: dict[str, str], now: dict[str, str], paths: Iterable[str]) -> bool:
    return any(specifiers_in(earlier.get(path, "")) != specifiers_in(now.get(path, "")) for path in paths)


def _is_installed(path: str) -> bool:
    return "/node_modules/" in path or _OWN_LIBRARY.search(path) is not None


def _setup_files(inspection: Inspection, files: list[str]) -> Iterator[str]:
    yield from (path for path in files if _CONFIGS.fullmatch(os.path.basename(path)))
    for folder in folders_up(inspection.folder, inspection.tree):
        yield from (f"{folder}/{name}" for name in ("package.json", "tsconfig.json"))
        yield from (f"{folder}/node_modules{name}" for name in _INSTALLED)
        yield from map(str, folder.glob("node_modules/@*"))


def _server(inspection: Inspection, program: str) -> TsServer | NativeServer:
    # pnpm's programs are scripts, and not links into the package.
    for package in (Path(os.path.realpath(program)).parents[1], Path(program).parents[1] / "typescript"):
        version = re.search(r'"version":\s*"(\d+)\.(\d+)', read_text(package / "package.json"))
        if os.path.basename(program) == "tsgo" or (version and int(version[1]) >= 7):
            return NativeServer(inspection, program)
        if version and (script := package / "lib/tsserver.js").is_file():
            return TsServer(inspection, script, (int(version[1]), int(version[2])))
    raise NeedsColdRun
