"""Keeps track of what each agent is owed, from an edit's baseline to the run that shows its errors gone.

The store is the only copy. The daemon and a hook without a daemon call these same functions, each
inside one transaction, so no crash or restart can lose a baseline and let an error pass for an old one.
"""

import math
import sqlite3
import time
from collections.abc import Iterable
from pathlib import Path

from msgspec import structs

from interlinked_harness.checks.catalog import checks_covering
from interlinked_harness.checks.matching import kind_of, pair
from interlinked_harness.config.schema import Config
from interlinked_harness.guard.effects import effects_of
from interlinked_harness.judge.ruling import targets_of
from interlinked_harness.model.decisions import Ruling, Target
from interlinked_harness.model.events import Agent, ApplyPatch, EditFile, Event, InsertText, WriteFile
from interlinked_harness.model.findings import Baseline, Checked, NotApplicable, NotChecked, Outcome
from interlinked_harness.model.pace import Pace, Place
from interlinked_harness.project import git
from interlinked_harness.project.files import regular_size
from interlinked_harness.project.locations import Project
from interlinked_harness.store import debts, facts, snapshots
from interlinked_harness.store.debts import Debt, Standing, Tracked

_LARGEST_BASELINE = 4 << 20


def is_file_edit(event: Event) -> bool:
    return event.call is not None and isinstance(event.call.intent, WriteFile | EditFile | InsertText | ApplyPatch)


def edited_files(event: Event, project: Project, config: Config) -> list[Target]:
    """The files that a file tool names and some check covers."""
    if event.call is None or not is_file_edit(event):
        return []
    return list(targets_of(effects_of(event.call, event.cwd, Pace(Place.KILLABLE)), project, config))


def before_call(
    db: sqlite3.Connection, event: Event, ruling: Ruling, project: Project, not_after: float = math.inf
) -> None:
    """After `not_after` the call may have run, and a baseline taken then would hold its errors."""
    now = time.time()
    facts.remember(db, event.agent, ruling.lessons, now)
    if now > not_after:
        raise TimeoutError
    for target in ruling.targets:
        baseline = _read_baseline(target, git.tree_of(target.path, str(project.root)) or str(project.root), now)
        if baseline.origin:  # a run that finds the origin gone drops its baseline, perhaps before we hear of the move
            unchecked = filter(None, (debt.files.get(baseline.origin) for debt in debts.of_agent(db, event.agent)))
            oldest = min((baseline, *unchecked), key=lambda each: each.taken_at)
            baseline = structs.replace(baseline, content=oldest.content, known=oldest.known)
        snapshots.keep(db, event.agent, event.call.id if event.call else "", target.path, baseline)


def after_call(db: sqlite3.Connection, event: Event, project: Project, config: Config) -> list[Debt]:
    """Makes a run due for each check of each file that the call changed, and returns those debts."""
    baselines = snapshots.of_call(db, event.agent, event.call.id if event.call else "")
    if not baselines:
        baselines = {
            target.path: Baseline(known=False, taken_at=time.time()) for target in edited_files(event, project, config)
        }
    touched: dict[str, Debt] = {}
    for path, baseline in baselines.items():
        tree = git.tree_of(path, str(project.root))
        if tree is None or _is_unchanged(path, baseline):
            continue
        for check in checks_covering(path, tree, config.settings):
            if site := check.locate(Path(path), Path(tree)):
                folder = site.folder
                fresh = Debt(event.agent, check.id, str(folder) if check.whole_folder else path, tree, str(folder))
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


def settle(db: sqlite3.Connection, key: str, run_id: int, outcome: Outcome) -> None:
    debt = debts.get(db, key)
    if debt is None or debt.run_id != run_id:
        return
    debt.run_id = 0
    match outcome:
        case NotChecked(cause):
            debt.cause = cause
        case NotApplicable():
            debt.findings = []
        case Checked():
            _take_in(debt, outcome)
    debts.save(db, debt)


def reopen_for_stop(db: sqlite3.Connection, agent: Agent, *, only_unchecked: bool) -> None:
    """Open errors may have been fixed by a command or in another file, and a failed run may work now."""
    for debt in debts.of_agent(db, agent):
        if debt.awaits_stop and not debt.due and (debt.cause or not only_unchecked):
            debt.make_due()
            debts.save(db, debt)


def pass_to_parent(db: sqlite3.Connection, subagent: Agent) -> None:
    for debt in debts.of_agent(db, subagent):
        debts.delete(db, debt)
        fresh = Debt(subagent.parent, debt.check, debt.scope, debt.tree, debt.folder)
        inherited = debts.get(db, fresh.key) or fresh
        for path, baseline in debt.files.items():
            _add_file(inherited, path, baseline)
        for tracked in debt.open:
            tracked.standing = Standing.UNTOLD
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


def _add_file(debt: Debt, path: str, baseline: Baseline | None) -> None:
    """The oldest unchecked baseline wins, so that a second edit cannot absorb the first one's error."""
    candidates = [each for each in (debt.files.get(path), baseline) if each is not None]
    debt.files[path] = min(candidates, key=lambda each: each.taken_at, default=None)


def _follow_move(source: Debt | None, debt: Debt, origin: str, path: str) -> None:
    """What was unchecked or open in a file is still so under its new name."""
    if source is None:
        return
    if unchecked := source.files.get(origin):
        _add_file(debt, path, structs.replace(unchecked, origin=unchecked.origin or origin))
    moved = [each for each in source.findings if each.finding.path == origin]
    debt.findings += (structs.replace(each, finding=structs.replace(each.finding, path=path)) for each in moved)


def _take_in(debt: Debt, run: Checked) -> None:
    earlier = debt.findings
    tracked = _carried_over(earlier, run)
    halting = [each for each in tracked if each.finding.halts]
    if halting:
        # The tool gave up early. What it did not reach is still open, and still to be compared with the baselines.
        seen = {kind_of(each.finding) for each in tracked}
        tracked += (each for each in earlier if not each.finding.halts and kind_of(each.finding) not in seen)
        if all(each.standing is Standing.OLDER for each in halting):
            debt.cause = _older_obstacle(halting)
    open_kinds = {kind_of(each.finding) for each in tracked if each.standing is not Standing.OLDER}
    debt.findings = [each for each in tracked if kind_of(each.finding) in open_kinds]
    if not halting:
        debt.files = dict.fromkeys(debt.files)


def _carried_over(earlier: list[Tracked], run: Checked) -> list[Tracked]:
    """The run's findings, each with the standing that it had before, or else a new one."""
    now = [Tracked(each, Standing.UNTOLD, run.may_predate) for each in run.introduced]
    now += (Tracked(each, Standing.OLDER) for each in run.older)
    pairs = pair([each.finding for each in earlier], [each.finding for each in now])
    # An open error whose surroundings were all changed, by an edit that we did not see.
    paired = set(pairs.values())
    lost = [at for at in range(len(earlier)) if at not in paired]
    strays = [at for at in range(len(run.introduced), len(now)) if at not in pairs]
    loose = pair([earlier[at].finding for at in lost], [now[at].finding for at in strays], by_kind_alone=True)
    for at, before in (pairs | {strays[stray]: lost[twin] for stray, twin in loose.items()}).items():
        if earlier[before].standing is not Standing.OLDER:
            now[at].standing, now[at].may_predate = earlier[before].standing, earlier[before].may_predate
    return now


def _older_obstacle(halting: Iterable[Tracked]) -> str:
    finding = next(iter(halting)).finding
    if finding.line or finding.code:
        return f"it stops at an error that was there before, in {Path(finding.path).name}"
    return "it failed in the same way before this edit, and its output does not name the file"
