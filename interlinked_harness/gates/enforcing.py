"""Runs the gates that are due on a session's files, and decides what the agent and the person are told."""

import contextlib
import fcntl
import os
from collections.abc import Iterable, Iterator, Sequence

from interlinked_harness.core.answers import Answer, Verdict
from interlinked_harness.core.config.gates import GateKind
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.doubt import assuming
from interlinked_harness.core.events import Phase
from interlinked_harness.core.project.files import certain_stamp, real_path
from interlinked_harness.core.project.locations import Project
from interlinked_harness.gates import citekey, records
from interlinked_harness.gates.pools import GateRequest, Span
from interlinked_harness.gates.records import Seen, Watch
from interlinked_harness.gates.results import CannotRun, Result
from interlinked_harness.gates.running import files_of, lines_of, run_gate, unrun

RULE_ID = "harness-gate"

_MOST_REFUSALS = 3
_MOST_FAULTS = 40
_WATCH_KEPT_S = 7 * 86_400
_FIX_IT = "Fix this before you move on. If someone else wrote the line, leave it and tell the person."
_NO_INVENTING = "Remove such a citation, or ask the person for the source. Do not put another key in its place."


def start_watching(project: Project, session: str, trees: Iterable[str], now_ns: int) -> None:
    """Start tracking changes in these trees, so that the gates run on them until the session's turn ends."""
    with _locked(project, session) as watch:
        watch.since = dict.fromkeys(trees, now_ns) | watch.since
        records.save(project, watch, session)
        records.prune(project, Watch, now_ns / 1e9 - _WATCH_KEPT_S)


def enforce(request: GateRequest, project: Project, obstacle: str = "") -> Answer:
    """Run the gates that are due. With an `obstacle` none is run, and each counts as failing for that cause."""
    session = request.agent.parent.key
    with _locked(project, session) as watch:
        results = _Round(request, project, watch, obstacle).results()
        failures = [each for each in results if not each.passes]
        answer = _at_stop(request, watch, failures) if request.phase.is_stop else _after_write(request, watch, results)
        try:
            records.save(project, watch, session)
        except OSError:
            # Refusals that cannot be counted would never end.
            return _told_to_person(failures) if request.is_continued else answer
    return answer


def note_keys(
    trees: Iterable[str], project: Project, config: Config, spans: Sequence[Span], named: frozenset[str] = frozenset()
) -> None:
    """Record the bibliographies' keys, and mark as doubted any that were added during an agent's call.

    If a call that names a bibliography has run, a person must have allowed it, so its keys are not doubted.
    """
    gates = [gate for gate in config.settings.gates if gate.kind is GateKind.CITEKEY]
    for path in (path for tree in trees for gate in gates for path in citekey.bibliographies_of(gate, tree)):
        with contextlib.suppress(OSError, CannotRun):
            citekey.note_keys(path, project, [] if path in named else spans)


class _Round:
    """One run of the gates that are due, which also brings the session's watch up to date."""

    def __init__(self, request: GateRequest, project: Project, watch: Watch, obstacle: str) -> None:
        self._request, self._project, self._watch, self._obstacle = request, project, watch, obstacle
        self._is_after_call = request.phase is Phase.AFTER_TOOL

    def results(self) -> list[Result]:
        request, watch = self._request, self._watch
        trees = {*request.trees, *watch.since, *(tree for tree, _ in watch.failing.values())}
        results = []
        for tree in sorted(filter(os.path.isdir, trees)):
            note_keys([tree], self._project, request.config, request.spans, request.named)
            results += self._in_tree(tree)
        return results

    def _in_tree(self, tree: str) -> list[Result]:
        covered, results = [], []
        for gate in self._request.config.settings.gates:
            try:
                covered.append((gate, files_of(gate, tree)))
            except CannotRun as error:
                results.append(unrun(gate, tree, (), str(error)))
        gated = {path for _, files in covered for path in files}
        digests = {path: records.digest_of(path) for path in gated if self._is_due(tree, path)}
        due = {path: digest for path, digest in digests.items() if not self._is_anothers(path, digest)}
        self._move_on(tree)

        for gate, files in covered:
            chosen = [path for path in files if path in due]
            if chosen and self._obstacle:
                results.append(unrun(gate, tree, chosen, self._obstacle))
            elif chosen:
                results.append(run_gate(gate, tree, chosen, self._project))
        self._note_failing(tree, gated, due, results)
        if not self._obstacle:
            self._note_seen(due)
        return results

    def _is_due(self, tree: str, path: str) -> bool:
        request, writer = self._request, self._watch.failing.get(path)
        is_left_failing = request.phase.is_stop and writer is not None and request.agent.agent_id in ("", writer[1])
        return is_left_failing or self._names(path) or self._has_changed(tree, path)

    def _has_changed(self, tree: str, path: str) -> bool:
        since, noticed = self._watch.since.get(tree), self._request.changed.get(tree)
        if since is None:  # with nothing to compare with, a call that names no file may have written any
            return self._is_after_call and not self._request.named
        if noticed is not None:
            return noticed.get(os.fsencode(path), 0) > since
        stamp = certain_stamp(path)  # the store is lost, so the file's own time has to do
        return stamp is not None and stamp.changed_ns >= since

    def _move_on(self, tree: str) -> None:
        """Mark the changes so far as dealt with."""
        watch, noticed = self._watch, self._request.changed.get(tree)
        if tree in watch.since and noticed is not None:
            watch.since[tree] = max((watch.since[tree], *noticed.values()))
        elif tree in watch.since or self._is_after_call:
            watch.since[tree] = self._request.now_ns

    def _is_anothers(self, path: str, digest: str) -> bool:
        """Tell whether the file's current content is another session's work, which this one need not answer for."""
        seen = assuming(Seen(), records.load, self._project, Seen, path)
        by_another = seen.named_by is not None and seen.named_by.parent != self._request.agent.parent
        return by_another and seen.digest == digest and not self._names(path) and path not in self._watch.failing

    def _note_failing(self, tree: str, gated: set[str], due: Iterable[str], results: list[Result]) -> None:
        failing = self._watch.failing
        gone = [path for path, (own_tree, _) in failing.items() if own_tree == tree and path not in gated]
        for path in (*due, *gone):
            failing.pop(path, None)
        for path in (path for each in results for path in each.failing):
            failing[path] = tree, self._request.agent.agent_id

    def _note_seen(self, digests: dict[str, str]) -> None:
        for path, digest in digests.items():
            with contextlib.suppress(OSError):
                records.save(self._project, Seen(digest, self._request.agent if self._names(path) else None), path)

    def _names(self, path: str) -> bool:
        return bool(self._request.named) and real_path(path) in self._request.named


def _after_write(request: GateRequest, watch: Watch, results: list[Result]) -> Answer:
    if watch.has_given_up and (results or request.phase is Phase.PROMPT):
        watch.has_given_up = False
    if request.phase is Phase.PROMPT:  # after an interrupt; from here on a change may be the person's
        watch.since = {}
    if not (failures := [each for each in results if not each.passes]):
        return Answer()
    return Answer(rule_id=RULE_ID, context=(_report(failures),))


def _at_stop(request: GateRequest, watch: Watch, failures: list[Result]) -> Answer:
    """Send the agent back if a gate fails. After too many refusals, let it stop and tell the person."""
    who = request.agent.agent_id
    refusals = watch.refusals.pop(who, 0)
    is_fixable = any(each.faults for each in failures)
    may_refuse = refusals < _MOST_REFUSALS and not (watch.has_given_up or request.is_final)
    if failures and may_refuse and (is_fixable or not watch.was_told_of_obstacle):
        watch.refusals[who] = refusals + 1
        watch.was_told_of_obstacle = any(each.obstacle for each in failures)
        return Answer(Verdict.BLOCK, f"[interlinked] You cannot stop yet.\n{_report(failures)}", RULE_ID)
    if not who:
        watch.since, watch.has_given_up = {}, bool(failures)
        watch.was_told_of_obstacle &= bool(failures)
    return _told_to_person(failures)


def _told_to_person(failures: list[Result]) -> Answer:
    heading = "[interlinked] The agent has stopped, and its work does not pass the project's gates."
    return Answer(rule_id=RULE_ID, notices=(heading, *lines_of(failures, _MOST_FAULTS))) if failures else Answer()


def _report(failures: list[Result]) -> str:
    lines = list(lines_of(failures, _MOST_FAULTS))
    lines.append(_FIX_IT if any(each.faults for each in failures) else "If you cannot fix that, tell the person.")
    if any(fault.key for each in failures for fault in each.faults):
        lines.append(_NO_INVENTING)
    return "\n".join(lines)


@contextlib.contextmanager
def _locked(project: Project, session: str) -> Iterator[Watch]:
    """Load the session's watch under a lock, since its calls may run in parallel."""
    with contextlib.ExitStack() as held:
        with contextlib.suppress(OSError):
            lock = records.file_of(project, Watch, session).with_suffix(".lock")
            project.make_state()
            lock.parent.mkdir(parents=True, exist_ok=True)
            fcntl.flock(held.enter_context(open(lock, "w")), fcntl.LOCK_EX)
        yield records.load(project, Watch, session)
