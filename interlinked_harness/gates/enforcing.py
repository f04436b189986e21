"""Holds an agent to the project's gates: after each call that may have written, and at Stop.

It goes by the disk and not by what a call says, so it sees every way of writing. A daemon's worker and a hook
without a daemon both come here.
"""

import contextlib
import fcntl
import math
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator

from msgspec import Struct, structs

from interlinked_harness.core.answers import Answer, Verdict
from interlinked_harness.core.changes import open_calls
from interlinked_harness.core.changes.values import OpenCall, Writes
from interlinked_harness.core.config.gates import GateKind
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.events import Event, Phase, RunShell, Unreadable
from interlinked_harness.core.pace import Pace, Place
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import real_path, stamp_of
from interlinked_harness.core.project.locations import Project
from interlinked_harness.effects.calls import effects_of
from interlinked_harness.gates import citekey, records
from interlinked_harness.gates.citekey import Span
from interlinked_harness.gates.records import Seen, Watch
from interlinked_harness.gates.results import CannotRun, Result
from interlinked_harness.gates.running import files_of, lines_of, run_gate, unrun
from interlinked_harness.judge.ledger import is_file_edit
from interlinked_harness.shell.nodes import TooComplex

RULE_ID = "harness-gate"

_MOST_REFUSALS = 3
_MOST_FAULTS = 40
_WATCH_KEPT_S = 7 * 86_400
_CLOCK_TICK_S = 0.02
_FIX_IT = "Fix this before you move on. If someone else wrote the line, leave it and tell the person."
_NO_INVENTING = "Remove such a citation, or ask the person for the source. Do not put another key in its place."


class GateRequest(Struct, frozen=True):
    """An event, on its way to the gates pool."""

    provider: str
    event_name: str
    payload: bytes
    config: Config
    spans: list[Span]


def writing_spans(db: sqlite3.Connection, event: Event) -> list[Span]:
    """When an agent's call may have written: this one, another session's, or one that was interrupted."""
    own = open_calls.get(db, event.agent, event.call_id)
    calls = [(each, each.at + open_calls.LONGEST_CALL_S) for each in open_calls.of_all_agents(db)]
    calls += [(own, math.inf)] if own else []
    return [Span(each.at - _CLOCK_TICK_S, end) for each, end in calls if each.writes is not Writes.ONLY_CHECKOUT]


def may_write(event: Event, config: Config, *, is_open: bool) -> bool:
    """Only an enabled project keeps track of which commands can write, and holds those open."""
    is_command = event.call is not None and isinstance(event.call.intent, RunShell)
    return bool(config.settings.gates) and (is_file_edit(event) or is_open or (is_command and not config.enabled))


def is_needed(event: Event, project: Project, config: Config, call: OpenCall | None) -> bool:
    if not config.settings.gates or event.unreadable:
        return False
    if event.phase is Phase.AFTER_TOOL:
        return may_write(event, config, is_open=call is not None)
    has_watch = records.file_of(project, Watch, event.agent.parent.key).exists()
    return has_watch and (event.phase.is_stop or event.phase is Phase.PROMPT)


def before_write(event: Event, project: Project, config: Config, spans: list[Span]) -> None:
    """What stands there before a turn's first write is not the agent's doing."""
    session = event.agent.parent.key
    trees = set(_trees_of(event, project, ()))
    for tree in trees:
        _note_keys(tree, project, config, spans, set())
    if trees <= records.load(project, Watch, session).stamps.keys():
        return
    with contextlib.suppress(OSError, CannotRun), _locked(project, session) as watch:
        for tree in trees - watch.stamps.keys():
            watch.stamps[tree] = _stamps(path for gate in config.settings.gates for path in files_of(gate, tree))
        records.save(project, watch, session)
        records.prune(project, Watch, time.time() - _WATCH_KEPT_S)


def enforce(event: Event, project: Project, config: Config, spans: list[Span], obstacle: str = "") -> Answer:
    """With an `obstacle` no gate is run, and each that was due counts as failing for that cause."""
    session = event.agent.parent.key
    with _locked(project, session) as watch:
        results = _Look(event, project, config, watch, obstacle).results(spans)
        failures = [each for each in results if not each.passes]
        answer = _at_stop(event, watch, failures) if event.phase.is_stop else _after_write(event, watch, results)
        try:
            records.save(project, watch, session)
        except OSError:
            # Refusals that cannot be counted would never end.
            return _told_to_person(failures) if event.continued else answer
    return answer


def joined(answer: Answer, gated: Answer) -> Answer:
    reason = "\n".join(filter(None, (gated.reason, answer.reason)))
    verdict = answer.verdict if gated.verdict is Verdict.ALLOW else gated.verdict
    both = answer.adding(context=gated.context, notices=gated.notices)
    return structs.replace(both, verdict=verdict, reason=reason, rule_id=gated.rule_id or answer.rule_id)


class _Look:
    def __init__(self, event: Event, project: Project, config: Config, watch: Watch, obstacle: str) -> None:
        self._event, self._project, self._config, self._watch, self._obstacle = event, project, config, watch, obstacle
        self._named = set() if obstacle else _named_by(event)

    def results(self, spans: list[Span]) -> list[Result]:
        event, watch = self._event, self._watch
        trees = {*watch.stamps, *(tree for tree, _ in watch.failing.values())}
        trees |= set(_trees_of(event, self._project, self._named)) if event.call else set()
        results = []
        for tree in sorted(filter(os.path.isdir, trees)):
            _note_keys(tree, self._project, self._config, spans, self._named)
            results += self._in_tree(tree)
        return results

    def _in_tree(self, tree: str) -> list[Result]:
        watch, covered, results = self._watch, [], []
        for gate in self._config.settings.gates:
            try:
                covered.append((gate, files_of(gate, tree)))
            except CannotRun as error:
                results.append(unrun(gate, tree, (), str(error)))
        stamps = _stamps(path for _, files in covered for path in files)
        due = {path: digest for path in self._due(tree, stamps) if (digest := self._unless_anothers(path)) is not None}
        if self._event.call or tree in watch.stamps:
            watch.stamps[tree] = stamps
        for gate, files in covered:
            if chosen := [path for path in files if path in due]:
                cause = self._obstacle
                results.append(
                    unrun(gate, tree, chosen, cause) if cause else run_gate(gate, tree, chosen, self._project)
                )
        failing = {path for each in results for path in each.failing}
        for path in (*due, *(path for path, (own, _) in watch.failing.items() if own == tree and path not in stamps)):
            watch.failing.pop(path, None)
        watch.failing |= dict.fromkeys(failing, (tree, self._event.agent.agent_id))
        for path, digest in due.items() if not self._obstacle else ():
            with contextlib.suppress(OSError):
                records.save(self._project, Seen(digest, self._event.agent if self._names(path) else None), path)
        return results

    def _due(self, tree: str, stamps: dict[str, tuple[int, ...]]) -> Iterator[str]:
        event, earlier = self._event, self._watch.stamps.get(tree)
        for path, stamp in stamps.items():
            # With nothing to compare with, a call that names no file may have written any.
            is_new = earlier.get(path) != stamp if earlier is not None else bool(event.call and not self._named)
            writer = self._watch.failing.get(path)
            is_owed = event.phase.is_stop and writer is not None and event.agent.agent_id in ("", writer[1])
            if is_new or is_owed or self._names(path):
                yield path

    def _unless_anothers(self, path: str) -> str | None:
        """The file's digest, or None if another session has written it and this one has left no fault in it."""
        digest, seen = records.digest_of(path), records.load(self._project, Seen, path)
        is_anothers = seen.named_by and seen.named_by.parent != self._event.agent.parent and seen.digest == digest
        return None if is_anothers and not self._names(path) and path not in self._watch.failing else digest

    def _names(self, path: str) -> bool:
        return bool(self._named) and real_path(path) in self._named


def _after_write(event: Event, watch: Watch, results: list[Result]) -> Answer:
    if watch.has_given_up and (results or event.phase is Phase.PROMPT):
        watch.has_given_up = False
    if event.phase is Phase.PROMPT:  # after an interrupt; from here on a change may be the person's
        watch.stamps = {}
    if not (failures := [each for each in results if not each.passes]):
        return Answer()
    return Answer(rule_id=RULE_ID, context=(_report(failures),))


def _at_stop(event: Event, watch: Watch, failures: list[Result]) -> Answer:
    who = event.agent.agent_id
    refusals = watch.refusals.pop(who, 0)
    is_fixable = any(each.faults for each in failures)
    may_refuse = refusals < _MOST_REFUSALS and not (watch.has_given_up or event.is_final)
    if failures and may_refuse and (is_fixable or not watch.was_told_of_obstacle):
        watch.refusals[who] = refusals + 1
        watch.was_told_of_obstacle = any(each.obstacle for each in failures)
        return Answer(Verdict.BLOCK, f"[interlinked] You cannot stop yet.\n{_report(failures)}", RULE_ID)
    if not who:
        watch.stamps, watch.has_given_up = {}, bool(failures)
        watch.was_told_of_obstacle &= bool(failures)
    return _told_to_person(failures)


def _told_to_person(failures: list[Result]) -> Answer:
    heading = "[interlinked] The agent has stopped, and its work does not pass the project's gates."
    return Answer(rule_id=RULE_ID, notices=(heading, *lines_of(failures, _MOST_FAULTS))) if failures else Answer()


def _report(failures: list[Result]) -> str:
    advice = [_FIX_IT] if any(each.faults for each in failures) else ["If you cannot mend that, tell the person."]
    advice += [_NO_INVENTING] * any(fault.key for each in failures for fault in each.faults)
    return "\n".join((*lines_of(failures, _MOST_FAULTS), *advice))


def _note_keys(tree: str, project: Project, config: Config, spans: list[Span], named: set[str]) -> None:
    """A call that names a bibliography and has run was let through by a person."""
    for gate in config.settings.gates:
        for path in citekey.bibliographies_of(gate, tree) if gate.kind is GateKind.CITEKEY else ():
            with contextlib.suppress(OSError, CannotRun):
                citekey.note_keys(path, project, [] if path in named else spans)


def _named_by(event: Event) -> set[str]:
    try:
        writes = effects_of(event.call, event.cwd, Pace(Place.KILLABLE)).writes
    except (TooComplex, Unreadable, RecursionError):
        return set()
    return {real_path(write.path) for write in writes if not write.path.startswith("/dev/")}


def _trees_of(event: Event, project: Project, paths: Iterable[str]) -> Iterator[str]:
    root = str(project.root)
    return filter(None, (git.tree_of(path, root) for path in (root, real_path(event.cwd), *paths)))


def _stamps(paths: Iterable[str]) -> dict[str, tuple[int, ...]]:
    return {path: tuple(stamp) for path in paths if (stamp := stamp_of(path))}


@contextlib.contextmanager
def _locked(project: Project, session: str) -> Iterator[Watch]:
    """A session's calls may run side by side."""
    with contextlib.ExitStack() as held:
        with contextlib.suppress(OSError):
            lock = records.file_of(project, Watch, session).with_suffix(".lock")
            project.make_state()
            lock.parent.mkdir(parents=True, exist_ok=True)
            fcntl.flock(held.enter_context(open(lock, "w")), fcntl.LOCK_EX)
        yield records.load(project, Watch, session)
