"""One TypeScript project root, kept warm. After an edit it asks again only about the files that the edit can reach."""

import os
import time
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from interlinked_harness.checks.findings import Finding, NotApplicable
from interlinked_harness.checks.inspection import GAPS, SEEN, Inspection
from interlinked_harness.checks.result_cache import Look
from interlinked_harness.checks.tools import tsc
from interlinked_harness.checks.warm.keeper import STATES_KEPT, Checker, NeedsColdRun
from interlinked_harness.checks.warm.typescript_programs import Programs
from interlinked_harness.checks.warm.typescript_users import load_users
from interlinked_harness.graph.javascript.reach import Reach

# Which of these a failed import gets depends on all that the other module has.
_NO_SUCH_EXPORT = {f"TS{code}" for code in (1192, 2305, 2306, 2459, 2460, 2613, 2614, 2694, 2724)}
_NO_SUCH_MODULE = {f"TS{code}" for code in (2307, 2732, 2792, 2834, 2835, 2882, 6053, 6142, 7016)}
_NO_FILE = "export {};"  # stands in for one that was not there yet


@dataclass
class _State:
    texts: dict[str, str] = field(default_factory=dict)  # of the files that some program holds
    installed: dict[str, frozenset[str]] = field(default_factory=dict)  # by config
    errors: dict[str, list[Finding]] = field(default_factory=dict)  # a file that is absent is still to be asked about
    syntax_errors: list[Finding] = field(default_factory=list)

    @property
    def findings(self) -> list[Finding]:
        return self.syntax_errors or [each for path in sorted(self.errors) for each in self.errors[path]]


class WarmTypeScript(Checker):
    def __init__(self, inspection: Inspection) -> None:
        self._programs = Programs(inspection)
        self._reach = Reach(self._programs.target_of)
        self._gaps: dict[str, list[str]] = {}  # for each config whose users have been loaded
        self._latest = _State()
        self._earlier: deque[_State] = deque(maxlen=STATES_KEPT)
        self.server = self._programs.server

    def look(self, inspection: Inspection) -> Look:
        programs = self._programs
        programs.server.deadline = time.monotonic() + inspection.timeout_s
        if inspection.overlay:
            return self._look_back(inspection)
        if programs.catch_up(inspection):
            self._gaps.clear()
        edited = list(map(str, inspection.files))
        unowned = {path for path in edited if not path.endswith(".json") and not programs.load_owner(path, inspection)}
        if not programs.files:
            programs.load_first(inspection)
        if unowned and any(unowned & tsc.listing(inspection, each)[1] for each in tsc.side_configs(inspection)):
            raise NeedsColdRun
        if edited and not any(map(programs.holds, edited)) and not inspection.has_deletions:
            return NotApplicable()
        if inspection.follows_users:
            self._load_dependents(inspection)
        self._latest = self._evaluate(programs.texts, inspection)
        if self._earlier and self._earlier[-1].texts == self._latest.texts:
            self._earlier.pop()
        self._earlier.append(self._latest)
        if not inspection.files:
            for path, text in self._latest.texts.items():
                self._reach.surface(path, text)
        inspection.notes[tsc.OWNERS] = [inspection.argument(Path(config)) for config in programs.files]
        inspection.notes[SEEN] = list(self._latest.errors)
        return self._latest.findings

    def _load_dependents(self, inspection: Inspection) -> None:
        """Load the projects that the edit may reach, and note those that cannot be checked."""
        programs, gaps = self._programs, dict[str, None]()
        edited = set(map(str, inspection.files))
        configs = [config for config, files in programs.files.items() if files & edited]
        if inspection.has_deletions or not edited:
            configs += (each for each in programs.files if Path(each).parent == inspection.folder)
        for config in configs:
            if config not in self._gaps:
                self._gaps[config] = load_users(programs, config, inspection)
            gaps |= dict.fromkeys(self._gaps[config])
        if gaps and tsc.changes_declarations(inspection):
            inspection.notes[GAPS] = list(gaps)

    def _look_back(self, inspection: Inspection) -> Look:
        now = self._latest
        texts = {path: text for path, text in now.texts.items() if path not in inspection.overlay}
        there = (path for path, content in inspection.overlay.items() if content is not None)
        # A file that exists and is in no program was in none before, as far as the edited files' errors go.
        texts |= {path: inspection.text(path) for path in there if path in now.texts or not os.path.exists(path)}
        for state in reversed(self._earlier):
            if state.texts == texts and state.installed.keys() == now.installed.keys():
                return state.findings
        if texts.keys() - now.texts.keys():
            # A server cannot be told of a file that is gone. Between projects the compiler follows symlinks, which
            # would lead out of the earlier view, so there every file has to be a real one.
            real = texts | {each: inspection.text(each) for each in self._programs.files}
            raise NeedsColdRun({path: real[path].encode() for path in real if self._programs.spans_projects})
        return self._evaluate(dict.fromkeys(now.texts, _NO_FILE) | texts, inspection).findings

    def _evaluate(self, texts: dict[str, str], inspection: Inspection) -> _State:
        programs, base = self._programs, self._latest
        programs.serve(texts)
        # A package can declare globals.
        has_other_packages = any(programs.installed.get(config) != each for config, each in base.installed.items())
        if has_other_packages or not inspection.tuning.switches.get("smart_tsc", True):
            base = _State()
        codes = _NO_SUCH_EXPORT | (_NO_SUCH_MODULE if texts.keys() - base.texts.keys() else set())
        erring = {path for path, found in base.errors.items() if any(each.code in codes for each in found)}
        fresh = base.errors.keys() & texts.keys()
        if fresh:
            newly_loaded = (files for config, files in programs.files.items() if config not in base.installed)
            fresh = fresh.difference(self._reach.affected(base.texts, texts, erring), *newly_loaded)
        state = _State(texts, dict(programs.installed), {path: base.errors[path] for path in fresh})
        unparsed = {path for path in texts if base.texts.get(path) != texts[path]}
        unparsed |= {each.path for each in base.syntax_errors}
        sources = {path for path in texts if not path.endswith(".json")} - programs.stand_ins.sources.keys()
        for config, files in programs.files.items():
            found = programs.server.syntax_errors(sorted(files & unparsed & sources), config, inspection)
            state.syntax_errors = list(dict.fromkeys((*state.syntax_errors, *found)))
        unasked = set() if state.syntax_errors else sources - state.errors.keys()
        for config, files in programs.files.items():
            for path, found in programs.server.type_errors(sorted(files & unasked), config):
                known = set(state.errors.setdefault(path, []))
                state.errors[path] += (each for each in found if each not in known)
        return state
