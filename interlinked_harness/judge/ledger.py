"""Keeps track of what each agent is owed, from an edit's baseline to the run that shows its errors gone.

The store is the only copy. The daemon and a hook without a daemon call these same functions, each
inside one transaction, so no crash or restart can lose a baseline and let an error pass for an old one.
"""

import math
import sqlite3
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from interlinked_harness.checks.advice import visits
from interlinked_harness.checks.advice.habits import Doing, Visit
from interlinked_harness.checks.catalog import sites_of
from interlinked_harness.checks.findings import Baseline, Checked, NotApplicable, NotChecked, Outcome
from interlinked_harness.checks.history import learning as history
from interlinked_harness.checks.pending import table as debts
from interlinked_harness.checks.pending.table import FindingState, PendingCheck
from interlinked_harness.core.answers import Ruling, Target
from interlinked_harness.core.changes import call_baselines, last_seen, open_calls
from interlinked_harness.core.changes.finder import sight
from interlinked_harness.core.changes.values import OpenCall, Writes
from interlinked_harness.core.config.schema import Config, Settings
from interlinked_harness.core.events import Agent, ApplyPatch, DeleteFile, EditFile, Event, InsertText, WriteFile
from interlinked_harness.core.pace import Pace, Place
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import regular_size
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.store import facts
from interlinked_harness.effects.calls import effects_of
from interlinked_harness.judge import echoes
from interlinked_harness.judge.ruling import targets_of
from interlinked_harness.judge.standings import take_in
from interlinked_harness.team import reservations

MOST_FILES_ONE_BY_ONE = 25

_LARGEST_BASELINE = 4 << 20
_FILE_EDITS = (WriteFile, EditFile, InsertText, ApplyPatch, DeleteFile)


def is_file_edit(event: Event) -> bool:
    return event.call is not None and isinstance(event.call.intent, _FILE_EDITS)


def edited_files(event: Event, project: Project, config: Config) -> list[Target]:
    """The files that a file tool names and some check covers."""
    if event.call is None or not is_file_edit(event):
        return []
    call = event.call
    if isinstance(call.intent, EditFile):  # working out its result would search the whole file for text that is gone
        call = replace(call, intent=InsertText(call.intent.path, ""))
    return list(targets_of(effects_of(call, event.cwd, Pace(Place.KILLABLE)), project, config))


def before_call(
    db: sqlite3.Connection, event: Event, ruling: Ruling, project: Project, not_after: float = math.inf
) -> None:
    """After `not_after` the call may have run, and a baseline taken then would hold its errors."""
    now = time.time()
    facts.remember(db, event.agent, ruling.lessons, now)
    reservations.take(db, event.agent, ruling.call_id, ruling.reserves, now)
    if now > not_after:
        raise TimeoutError
    for target in ruling.targets:
        baseline = _read_baseline(target, git.tree_of(target.path, str(project.root)) or str(project.root), now)
        if baseline.origin:  # a run that finds the origin gone drops its baseline, perhaps before we hear of the move
            unchecked = filter(None, (debt.files.get(baseline.origin) for debt in debts.of_agent(db, event.agent)))
            oldest = min((baseline, *unchecked), key=lambda each: each.taken_at)
            baseline = structs.replace(baseline, content=oldest.content, known=oldest.known)
        call_baselines.keep(db, event.agent, ruling.call_id, target.path, baseline)
    if ruling.targets or ruling.trees:
        open_calls.add(db, OpenCall(event.agent, ruling.call_id, ruling.trees, ruling.writes, now))


def after_call(db: sqlite3.Connection, event: Event, project: Project, config: Config) -> list[PendingCheck]:
    """For the files that the call named. Returns the debts that are now due."""
    open_calls.close(db, event.agent, event.call_id)
    baselines = call_baselines.of_call(db, event.agent, event.call_id) or {
        target.path: Baseline(known=False, taken_at=time.time()) for target in edited_files(event, project, config)
    }
    return _owe_named(db, event.agent, baselines, project, config)


def expire_calls(
    db: sqlite3.Connection, agent: Agent, before: float, project: Project, config: Config
) -> list[PendingCheck]:
    """A command may have been interrupted halfway. A file tool that gave no after-event wrote nothing."""
    due: list[PendingCheck] = []
    for call in open_calls.unexpired(db, agent, before):
        open_calls.expire(db, call)
        if call.writes is not Writes.NOTHING:
            due += _owe_named(db, agent, call_baselines.of_call(db, agent, call.call_id), project, config)
    return due


def owe(
    db: sqlite3.Connection,
    agent: Agent,
    changed: Mapping[str, Baseline],
    project: Project,
    config: Config,
    *,
    meanwhile: bool = False,
) -> list[PendingCheck]:
    """Makes a run due for each check of each file. Guesses are kept for code that the agent itself has written."""
    is_mass = len(changed) > MOST_FILES_ONE_BY_ONE
    if not (is_mass or meanwhile):
        visits.add(db, agent, (Visit(Doing.EDIT, path) for path in changed), time.time())
    touched: dict[str, PendingCheck] = {}
    for check, tree, folder, path in sites_of(changed, str(project.root), config.settings):
        if check.is_heuristic and (is_mass or meanwhile):
            continue
        baseline, is_shared = changed[path], check.whole_folder or is_mass
        fresh = PendingCheck(agent, check.id, folder if is_shared else path, tree, folder, meanwhile=meanwhile)
        debt = touched[fresh.key] = touched.get(fresh.key) or debts.get(db, fresh.key) or fresh
        _add_file(debt, path, baseline)
        if baseline.origin:
            origin = structs.replace(fresh, scope=baseline.origin)
            _follow_move(debt if check.whole_folder else debts.get(db, origin.key), debt, baseline.origin, path)
    for debt in touched.values():
        debt.reviewed = False
        debt.make_due()
        debts.save(db, debt)
    return list(touched.values())


def _owe_named(
    db: sqlite3.Connection, agent: Agent, baselines: Mapping[str, Baseline], project: Project, config: Config
) -> list[PendingCheck]:
    changed = {path: baseline for path, baseline in baselines.items() if not _is_unchanged(path, baseline)}
    for path in changed:
        if (tree := git.tree_of(path, str(project.root))) and last_seen.base_of(db, tree):
            last_seen.keep(db, tree, {path: sight(path)})
    return owe(db, agent, changed, project, config)


def settle(
    db: sqlite3.Connection, key: str, run_id: int, outcome: Outcome, settings: Settings
) -> history.Question | None:
    debt = debts.get(db, key)
    if debt is None or debt.run_id != run_id:
        return None
    debt.run_id, question = 0, None
    match outcome:
        case NotChecked(cause):
            debt.cause = cause
        case NotApplicable():
            debt.findings = []
        case Checked():
            edits = {path: baseline for path, baseline in debt.files.items() if baseline}
            take_in(debt, outcome, settings.suggestion_threshold)
            echoes.drop_hints_heard(db, debt)
            if settings.error_memory.enabled:
                question = history.learn(db, debt, outcome, edits, settings.error_memory)
    debts.save(db, debt)
    return question


def reopen_for_stop(db: sqlite3.Connection, agent: Agent, *, only_unchecked: bool) -> None:
    """Open errors may have been fixed by a command or in another file, and a failed run may work now."""
    for debt in debts.of_agent(db, agent):
        if debt.awaits_stop and not debt.due and (debt.cause or not only_unchecked):
            debt.make_due()
            debts.save(db, debt)


def due_at_stop(db: sqlite3.Connection, agent: Agent) -> list[PendingCheck]:
    return [debt for debt in debts.of_agent(db, agent) if debt.due and not debt.meanwhile]


def pass_to_parent(db: sqlite3.Connection, subagent: Agent) -> None:
    for debt in debts.of_agent(db, subagent):
        debts.delete(db, debt)
        if debt.meanwhile:
            continue
        fresh = PendingCheck(subagent.parent, debt.check, debt.scope, debt.tree, debt.folder)
        inherited = debts.get(db, fresh.key) or fresh
        for path, baseline in debt.files.items():
            _add_file(inherited, path, baseline)
        for tracked in debt.open:
            tracked.standing = FindingState.UNTOLD
        inherited.findings = [*inherited.open, *debt.findings] if inherited.open else debt.findings
        inherited.reviewed = False
        inherited.make_due()
        debts.save(db, inherited)


def _read_baseline(target: Target, tree: str, now: float) -> Baseline:
    # A file that is overwritten is compared with itself; only a new one takes its origin's past.
    origin = target.origin if regular_size(target.path) is None else None
    path = origin or target.path
    size = regular_size(path)
    try:
        content = None if size is None or size > _LARGEST_BASELINE else Path(path).read_bytes()
    except OSError:
        content = None
    return Baseline(content, size is None or content is not None, origin, now, git.reflog_size(tree))


def _is_unchanged(path: str, baseline: Baseline) -> bool:
    now = _read_baseline(Target(path), path, 0)
    return baseline.known and now.known and baseline.origin is None and now.content == baseline.content


def _add_file(debt: PendingCheck, path: str, baseline: Baseline | None) -> None:
    """The oldest unchecked baseline wins, so that a second edit cannot absorb the first one's error."""
    candidates = [each for each in (debt.files.get(path), baseline) if each is not None]
    debt.files[path] = min(candidates, key=lambda each: each.taken_at, default=None)


def _follow_move(source: PendingCheck | None, debt: PendingCheck, origin: str, path: str) -> None:
    """What was unchecked or open in a file is still so under its new name."""
    if source is None:
        return
    if unchecked := source.files.get(origin):
        _add_file(debt, path, structs.replace(unchecked, origin=unchecked.origin or origin))
    moved = [each for each in source.findings if each.finding.path == origin]
    debt.findings += (structs.replace(each, finding=structs.replace(each.finding, path=path)) for each in moved)
