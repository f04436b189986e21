"""Applies the steps of `lifecycle.py` to the stored checks. Each function runs inside one transaction."""

import sqlite3
from collections.abc import Callable, Collection, Iterable, Mapping

from msgspec import structs

from interlinked_harness.checks.advice import visits
from interlinked_harness.checks.advice.habits import Doing, Visit
from interlinked_harness.checks.built_in.structural_hints import HINTS
from interlinked_harness.checks.catalog import BUILT_IN, CheckAt
from interlinked_harness.checks.check import Check
from interlinked_harness.checks.findings import Checked, Finding, Outcome
from interlinked_harness.checks.history import learning
from interlinked_harness.checks.jobs import MOST_FILES_ONE_BY_ONE
from interlinked_harness.checks.pending import lifecycle, table
from interlinked_harness.checks.pending.lifecycle import PendingCheck, TrackedFinding
from interlinked_harness.checks.setup import noting
from interlinked_harness.core.changes import call_baselines
from interlinked_harness.core.changes.values import MOST_FILES, Merge, SavedBaseline
from interlinked_harness.core.config.schema import Settings
from interlinked_harness.core.events import Agent
from interlinked_harness.core.store import facts, queued_messages
from interlinked_harness.core.text import not_checked


def add_edits(
    db: sqlite3.Connection,
    agent: Agent,
    changed: Mapping[str, SavedBaseline],
    sites: Iterable[CheckAt],
    is_slow: Callable[[Check, str, str], bool],
    now: float,
    *,
    meanwhile: bool,
) -> list[PendingCheck]:
    """Make each check of each changed file due, and return those checks.

    Heuristic checks are skipped for a mass change, and for changes that someone else may have made (`meanwhile`).
    """
    is_mass = len(changed) > MOST_FILES_ONE_BY_ONE
    if not (is_mass or meanwhile):
        visits.add(db, agent, (Visit(Doing.EDIT, path) for path in changed), now)
    touched: dict[str, PendingCheck] = {}
    for check, tree, folder, path in sites:
        if check.is_heuristic and (is_mass or meanwhile):
            continue
        # A slow check has one run for all the files of a burst of edits.
        shares_one_run = check.whole_folder or is_mass or is_slow(check, tree, folder)
        scope = folder if shares_one_run else path
        baseline = changed[path]
        fresh = PendingCheck(agent, check.id, scope, tree, folder, meanwhile=meanwhile)
        pending = touched[fresh.key] = touched.get(fresh.key) or table.get(db, fresh.key) or fresh
        if not check.whole_folder:
            lifecycle.forget_clean_files(pending)
        lifecycle.add_edit(pending, path, baseline)
        if origin := baseline.origin:
            source = None if check.whole_folder else table.get(db, structs.replace(fresh, scope=origin).key)
            lifecycle.follow_move(source or pending, pending, origin, path)
    for pending in touched.values():
        table.save(db, pending)
    _review_what_may_be_settled(db, agent, {(each.check, each.folder) for each in touched.values()}, changed)
    return list(touched.values())


def _review_what_may_be_settled(
    db: sqlite3.Connection, agent: Agent, places: Collection[tuple[str, str]], changed: Collection[str]
) -> None:
    """Have the next Stop repeat the runs that an earlier one has passed, if this edit may have fixed what they found.

    `places` has each check that the edit has made due, with its folder. A run after a merge or a change of setup has
    a record of its own, and a broken import can be fixed in another file.
    """
    for other in (each for each in table.of_agent(db, agent) if each.reviewed and (each.check, each.folder) in places):
        is_after_setup = other.scope == lifecycle.setup_scope(other.folder)
        spans_files = other.check in BUILT_IN and BUILT_IN[other.check].uses_graph
        if is_after_setup or any(spans_files or each.finding.path in changed for each in other.open):
            lifecycle.review_again(other)
            table.save(db, other)


def add_merge(
    db: sqlite3.Connection, agent: Agent, merge: Merge, sites: Iterable[CheckAt], *, meanwhile: bool
) -> list[PendingCheck]:
    """Make due the checks that can find what a merge has broken.

    A check of single files runs only on files that both sides changed, unless a side changed its config. Of the checks
    that use the import graph, `import_resolution` is enough: a broken import is always in a file that differs from one
    side.
    """
    has_new_config: dict[str, bool] = {}
    is_mass = len(merge.combined_files) > MOST_FILES_ONE_BY_ONE
    touched: dict[str, PendingCheck] = {}
    for check, tree, folder, path in sites:
        if check.id not in has_new_config:
            has_new_config[check.id] = any(map(check.coverage.may_be_configured_by, merge.files))
        spans_files = (
            check.id == "import_resolution" if check.uses_graph else check.whole_folder or has_new_config[check.id]
        )
        if check.is_heuristic or not (spans_files or (path in merge.combined_files and not check.uses_graph)):
            continue
        scope = folder if spans_files or is_mass else path
        fresh = PendingCheck(agent, check.id, scope, tree, folder, meanwhile=meanwhile)
        pending = touched[fresh.key] = touched.get(fresh.key) or table.get(db, fresh.key) or fresh
        lifecycle.add_merge(pending, path, merge.sides)
    for pending in touched.values():
        table.save(db, pending)
    return list(touched.values())


def add_setup_changes(db: sqlite3.Connection, agent: Agent, planned: Collection[PendingCheck], now: float) -> None:
    """Store the checks that changed configs or packages call for, and clear the record of those changes."""
    trees = {fresh.tree for fresh in planned}
    for failed in (each for each in table.of_agent(db, agent) if each.cause and each.tree in trees):
        lifecycle.review_again(failed)  # it may have lacked the very package that has now been installed
        table.save(db, failed)
    for fresh in planned:
        if len(fresh.files) > MOST_FILES:
            cause = f"its config has changed, and it covers more than {MOST_FILES:,} files; run `interlinked check .`"
            queued_messages.add(db, agent, [not_checked(fresh.check, cause)], now)
            continue
        pending = table.get(db, fresh.key) or fresh
        lifecycle.add_setup_change(pending, fresh.files, fresh.earlier_configs, fresh.installed_since_ns)
        table.save(db, pending)
    noting.forget(db, agent)


def keep_past_of_moved_files(db: sqlite3.Connection, agent: Agent, call_id: str, now: float) -> None:
    """Give a file that is about to be moved the oldest unchecked baseline of its origin.

    A run that finds the origin gone drops that baseline, perhaps before we hear of the move.
    """
    moved = {path: each for path, each in call_baselines.of_call(db, agent, call_id).items() if each.origin}
    checks = table.of_agent(db, agent)
    for path, baseline in moved.items():
        unchecked = filter(None, (pending.files.get(baseline.origin or "") for pending in checks))
        oldest = min((baseline, *unchecked), key=lambda each: each.taken_at)
        moved[path] = structs.replace(baseline, digest=oldest.digest, known=oldest.known)
    call_baselines.keep(db, agent, call_id, moved, now)


def end_run(
    db: sqlite3.Connection, started: PendingCheck, outcome: Outcome, settings: Settings, now: float
) -> learning.Question | None:
    """Take in a run's outcome, unless a newer edit has made it stale. Returns what to ask the error history."""
    pending = table.get(db, started.key)
    if pending is None or pending.run_id != started.run_id:
        return None
    edits = pending.latest_edits
    lifecycle.end_run(pending, outcome, settings.suggestion_threshold)
    question = None
    if isinstance(outcome, Checked):
        for tracked in pending.open:
            if tracked.finding.check in HINTS and facts.is_known(db, pending.agent, _hint_heard(tracked.finding)):
                lifecycle.set_aside(tracked)
        if settings.error_memory.enabled:
            question = learning.learn(db, pending, outcome, edits, settings.error_memory, now)
    table.save(db, pending)
    return question


def confirm(db: sqlite3.Connection, key: str) -> list[PendingCheck]:
    """Make a check with a provisional verdict due, and return it. News that is still untold goes out first."""
    pending = table.get(db, key)
    if pending is None or pending.has_news or not lifecycle.confirm(pending):
        return []
    table.save(db, pending)
    return [pending]


def reopen_for_stop(db: sqlite3.Connection, keys: Iterable[str]) -> None:
    for pending in filter(None, (table.get(db, key) for key in keys)):
        if lifecycle.reopen_for_stop(pending):
            table.save(db, pending)


def reopen_provisional(db: sqlite3.Connection, agent: Agent) -> None:
    """Make due each verdict that is still provisional, so that Stop says NOT CHECKED and does not go by it."""
    for pending in filter(lifecycle.confirm, table.of_agent(db, agent)):
        table.save(db, pending)


def due_at_stop(db: sqlite3.Connection, agent: Agent) -> list[PendingCheck]:
    return [pending for pending in table.of_agent(db, agent) if pending.due]


def mark_told(db: sqlite3.Connection, shown: Iterable[PendingCheck], now: float) -> None:
    """Note that news of these checks has reached the agent."""
    for pending in _unchanged(db, shown):
        _note_hints(db, pending, lifecycle.mark_told(pending), now)
        if pending.cause:
            facts.remember(db, pending.agent, [cause_heard(pending.cause)], now)
        _save_as_told(db, pending)


def mark_sent_back(db: sqlite3.Connection, shown: Iterable[PendingCheck], now: float) -> None:
    for pending in _unchanged(db, shown):
        _note_hints(db, pending, lifecycle.mark_sent_back(pending), now)
        _save_as_told(db, pending)


def mark_let_go(db: sqlite3.Connection, agent: Agent, shown: Iterable[PendingCheck], now: float) -> None:
    """Note that an agent has stopped. What a subagent leaves passes to its parent."""
    for pending in _unchanged(db, shown):
        _note_hints(db, pending, lifecycle.mark_let_go(pending), now)
        table.save(db, pending)
    if not agent.agent_id:
        learning.count_what_is_left(db, agent)
        return
    for pending in table.of_agent(db, agent):
        table.delete(db, pending)
        place = (pending.check, pending.scope, pending.tree, pending.folder)
        fresh = PendingCheck(agent.parent, *place, meanwhile=pending.meanwhile)
        parents = table.get(db, fresh.key) or fresh
        lifecycle.hand_over(pending, parents)
        table.save(db, parents)


def cause_heard(cause: str) -> str:
    """Return the stored fact which says that an agent has been given this NOT CHECKED cause in full."""
    return f"not checked: {cause}"


def _save_as_told(db: sqlite3.Connection, pending: PendingCheck) -> None:
    if pending.meanwhile and not pending.due:
        table.delete(db, pending)
    else:
        table.save(db, pending)


def _unchanged(db: sqlite3.Connection, shown: Iterable[PendingCheck]) -> list[PendingCheck]:
    """The checks that are still as the agent was shown them. One that has changed is at worst told twice."""
    stored = ((each, table.get(db, each.key)) for each in shown)
    return [now for then, now in stored if now is not None and now.saved_at == then.saved_at]


def _note_hints(db: sqlite3.Connection, pending: PendingCheck, heard: list[TrackedFinding], now: float) -> None:
    facts.remember(db, pending.agent, [_hint_heard(each.finding) for each in heard if each.finding.check in HINTS], now)


def _hint_heard(finding: Finding) -> str:
    return f"heard {finding.path} {finding.message}"
