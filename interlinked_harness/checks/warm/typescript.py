"""Keeps a tree's TypeScript projects warm. After an edit, only the files that it can affect are checked again."""

import os
import time
from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from interlinked_harness.checks.findings import Finding, NotApplicable
from interlinked_harness.checks.inspection import GAPS, SEEN, Inspection, NotStarted, Paused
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
_SLICE_S = 1.0  # after so long a newer edit gets its turn, which may make the rest of the work needless
_FILES_AT_ONCE = 8


@dataclass(eq=False)
class _State:
    """One version of a project's files, with the errors that the server has reported for it so far."""

    texts: dict[str, str] = field(default_factory=dict)
    installed: frozenset[str] = frozenset()
    followed: frozenset[str] = frozenset()  # the files that were known at the time, in any project
    syntax_errors: list[Finding] | None = None  # None until they have been asked for
    parsed: set[str] = field(default_factory=set)  # the files that are known to have none
    errors: dict[str, list[Finding]] = field(default_factory=dict)  # a file that is absent is still to be asked about
    is_complete: bool = False


class WarmTypeScript(Checker):
    def __init__(self, inspection: Inspection) -> None:
        self._programs = Programs(inspection)
        self._reach = Reach()
        self._states: dict[str, deque[_State]] = defaultdict(lambda: deque(maxlen=STATES_KEPT))  # by config
        self.server = self._programs.server

    def look(self, inspection: Inspection) -> Look:
        programs = self._programs
        programs.server.deadline = time.monotonic() + inspection.timeout_s
        if inspection.overlay:
            return self._look_back(inspection)
        if not (inspection.tuning.may_start or programs.knows(inspection.folder)):
            raise NotStarted("its projects are not loaded")
        programs.catch_up(inspection)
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
        states = {config: self._state_of(config, texts, inspection) for config, texts in programs.texts.items()}
        self._complete(
            states, inspection, pause_at=time.monotonic() + _SLICE_S if inspection.tuning.may_pause else None
        )
        if not inspection.files:
            for path, text in (each for state in states.values() for each in state.texts.items()):
                self._reach.surface(path, text)
        inspection.notes[tsc.OWNERS] = [inspection.argument(Path(config)) for config in states]
        inspection.notes[SEEN] = list({path for state in states.values() for path in state.errors})
        return _findings(states.values())

    def _load_dependents(self, inspection: Inspection) -> None:
        """Load the projects that the edit may reach, and note those that cannot be checked."""
        programs, gaps = self._programs, dict[str, None]()
        edited = set(map(str, inspection.files))
        configs = [config for config, files in programs.files.items() if files & edited]
        if inspection.has_deletions or not edited:
            configs += (each for each in programs.files if Path(each).parent == inspection.folder)
        for config in configs:
            if config not in programs.root.gaps:
                programs.root.gaps[config] = load_users(programs, config, inspection)
            gaps |= dict.fromkeys(programs.root.gaps[config])
        if gaps and tsc.changes_declarations(inspection):
            inspection.notes[GAPS] = list(gaps)

    def _look_back(self, inspection: Inspection) -> Look:
        """Return the findings from before the edit, from remembered states where possible."""
        programs, now = self._programs, self._programs.texts
        earlier = {path: inspection.text(path) for path, content in inspection.overlay.items() if content is not None}
        deleted = {path for path in earlier if not os.path.exists(path)}

        def as_before(texts: dict[str, str], gone: Iterable[str]) -> dict[str, str]:
            """A file that exists and is in no program was in none before, as far as the edited files' errors go."""
            kept = {path: text for path, text in texts.items() if path not in inspection.overlay}
            return kept | {path: earlier[path] for path in (*(earlier.keys() & texts.keys()), *gone)}

        def remembered(config: str) -> _State | None:
            usable = (each for each in self._states[config] if each.is_complete and deleted <= each.followed)
            return next(
                (each for each in usable if each.texts == as_before(now[config], deleted & each.texts.keys())), None
            )

        known = {config: remembered(config) for config in now}
        if all(known.values()):
            return _findings(filter(None, known.values()))
        if deleted:
            # A server cannot be told of a file that is gone. Between projects the compiler follows symlinks, which
            # would lead out of the earlier view, so there every file has to be a real one.
            real = {path: text for texts in now.values() for path, text in as_before(texts, deleted).items()}
            real |= {config: inspection.text(config) for config in now}
            raise NeedsColdRun({path: real[path].encode() for path in real if programs.spans_projects})
        states = {
            config: known[config]
            or self._state_of(config, dict.fromkeys(texts, _NO_FILE) | as_before(texts, ()), inspection)
            for config, texts in now.items()
        }
        self._complete(states, inspection, pause_at=None)
        return _findings(states.values())

    def _state_of(self, config: str, texts: dict[str, str], inspection: Inspection) -> _State:
        """Return a project's state for these texts, reusing the valid results of the closest remembered state."""
        states, installed = self._states[config], self._programs.installed[config]
        is_smart = inspection.tuning.switches.get("smart_tsc", True)
        usable = [each for each in states if is_smart and each.installed == installed]  # a package can declare globals
        base = min(usable, key=lambda each: (_distance(each.texts, texts), -len(each.errors)), default=_State())
        if base.texts == texts and usable:
            state = base
            states.remove(state)
        else:
            codes = _NO_SUCH_EXPORT | (_NO_SUCH_MODULE if texts.keys() - base.texts.keys() else set())
            erring = {path for path, found in base.errors.items() if any(each.code in codes for each in found)}
            fresh = base.errors.keys() & texts.keys()
            if fresh:
                fresh -= self._reach.affected(base.texts, texts, erring, partial(self._programs.target_of, config))
            parsed = {path for path in base.parsed if texts.get(path) == base.texts[path]}
            state = _State(texts, installed, parsed=parsed, errors={path: base.errors[path] for path in fresh})
        state.followed = self._programs.followed
        states.appendleft(state)
        return state

    def _complete(self, states: dict[str, _State], inspection: Inspection, pause_at: float | None) -> None:
        """Ask the server what is still unknown of these states. A syntax error in any project stops them all."""
        programs = self._programs
        programs.serve({path: text for state in states.values() for path, text in state.texts.items()})
        sources = {
            config: {path for path in programs.files[config] & state.texts.keys() if not path.endswith(".json")}
            - programs.stand_ins.sources.keys()
            for config, state in states.items()
        }
        for config, state in states.items():
            if state.syntax_errors is None:
                state.syntax_errors = programs.server.syntax_errors(
                    sorted(sources[config] - state.parsed), config, inspection
                )
                state.parsed = sources[config] - {each.path for each in state.syntax_errors}
                state.is_complete = bool(state.syntax_errors)
        if any(state.syntax_errors for state in states.values()):
            return
        for config, state in states.items():
            unasked = sorted(sources[config] - state.errors.keys())
            for start in range(0, len(unasked), _FILES_AT_ONCE):
                if pause_at and time.monotonic() > pause_at:
                    raise Paused("it is still running")
                state.errors.update(programs.server.type_errors(unasked[start : start + _FILES_AT_ONCE], config))
            state.is_complete = True


def _distance(earlier: dict[str, str], now: dict[str, str]) -> int:
    """Count the files that differ. If one has been deleted, all count, since no result can then be reused."""
    return len(now) if earlier.keys() - now.keys() else len(now.items() - earlier.items())


def _findings(states: Iterable[_State]) -> list[Finding]:
    """The syntax errors if there are any, as with tsc, and else the type errors. Two projects may share a file."""
    states = list(states)
    found = [each for state in states for each in state.syntax_errors or ()]
    by_path: dict[str, list[Finding]] = defaultdict(list)
    for path, errors in (each for state in states for each in state.errors.items() if each[1]):
        known = set(by_path[path])
        by_path[path] += (each for each in errors if each not in known)
    return list(dict.fromkeys(found)) or [each for path in sorted(by_path) for each in by_path[path]]
