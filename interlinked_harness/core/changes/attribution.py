"""Decide which agent made each change that a scan of the tree found, and store the tree's new state."""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct, structs

from interlinked_harness.core.changes import baselines, call_baselines, last_seen, open_calls
from interlinked_harness.core.changes.finder import TreeChanges
from interlinked_harness.core.changes.values import MOST_FILES, Baseline, Changes, FileState, OpenCall, Writes
from interlinked_harness.core.events import Agent, Event, Phase
from interlinked_harness.core.project.files import certain_stamp, is_within
from interlinked_harness.core.store import queued_messages
from interlinked_harness.core.text import count, not_checked, printable

_CLOCK_TICK_S = 0.02  # a file's time of change may lag behind the clock by this much


class Attribution(Struct):
    changes: list[Changes] = []
    postponed: set[str] = set()  # files left for later, because a call that names them is still running


def calls_in_flight(db: sqlite3.Connection, event: Event, now: float) -> list[OpenCall]:
    """List the calls that may be writing now, including the call that this event ends, however long it took."""
    calls = open_calls.writers_in_flight(db, now)
    if event.phase is Phase.AFTER_TOOL:
        own = open_calls.writer(db, event.agent, event.call_id)
        if own and own not in calls:
            calls.append(own)
    return calls


def expected_writes(db: sqlite3.Connection, event: Event, tree: str, now: float) -> Writes:
    """What the commands in flight in a tree may have written, taken together."""
    kinds = {call.writes for call in calls_in_flight(db, event, now) if tree in call.trees}
    if len(kinds) == 1:
        return kinds.pop()
    return Writes.CHECKOUT if any(kind.has_checkout for kind in kinds) else Writes.ANYTHING


def attribute(
    db: sqlite3.Connection, event: Event, found: TreeChanges, ended: Iterable[OpenCall], now: float
) -> Attribution:
    """Group the changed files by the commands that may have written them.

    `ended` lists the commands that finished before any scan had covered their changes.
    """
    calls = calls_in_flight(db, event, now)
    commands = list(
        {(call.agent, call.call_id): call for call in (*calls, *ended) if found.tree in call.trees}.values()
    )
    changed = _unclaimed(db, found, commands)
    named = {path for call in calls for path in call_baselines.of_call(db, call.agent, call.call_id)}
    result = Attribution(postponed=named & changed.keys())
    _remember(db, found, {path: changed.pop(path) for path in result.postponed}, now)
    if not commands and event.phase is Phase.SESSION_START:
        return result

    by_writers: dict[tuple[OpenCall, ...], dict[str, Baseline]] = defaultdict(dict)
    for path, baseline in changed.items():
        writers = tuple(call for call in commands if _may_have_written(call, path, baseline))
        # If this look began before the command, the baseline may lack someone else's change to the same file.
        is_outdated = any(call.is_late and found.began <= call.at for call in writers)
        by_writers[writers][path] = Baseline(known=False, taken_at=baseline.taken_at) if is_outdated else baseline
    for writers, files in by_writers.items():
        changes = _changes_by(writers, event, found.tree)
        if saved := {
            path: baselines.save(db, path, files[path]) for path in _checkable(db, files, changes.agents, now)
        }:
            result.changes.append(structs.replace(changes, files=saved))
    if merge := found.merge:
        changes = _changes_by(commands, event, found.tree)
        combined = frozenset(_checkable(db, merge.combined_files, changes.agents, now))
        nameable = frozenset(path for path in merge.files if printable(path) == path)
        result.changes.append(
            structs.replace(changes, merge=structs.replace(merge, files=nameable, combined_files=combined))
        )
        if merge.left_out:
            cause = f"the merge changed more than {MOST_FILES:,} files; run `interlinked check .`"
            for agent in changes.agents:
                queued_messages.add(db, agent, [not_checked(f"{merge.left_out:,} files of a merge", cause)], now)
    return result


def _changes_by(writers: Sequence[OpenCall], event: Event, tree: str) -> Changes:
    """Build an empty `Changes` for these commands. If there are none, the event's own agent is the one to tell."""
    agents = tuple(dict.fromkeys(call.agent for call in writers))
    is_certain = len(agents) == 1 and all(call.writes is not Writes.STASH for call in writers)
    return Changes({}, agents or (event.agent,), is_certain, writers[-1] if is_certain else None, tree)


def _may_have_written(call: OpenCall, path: str, baseline: Baseline) -> bool:
    """Return whether a command may have made a change.

    If the tree was scanned both before and after the command, the answer is always yes. Otherwise the file's change
    time decides.
    """
    if not call.is_late and call.ended_at is None:
        return True
    stamp = certain_stamp(path)
    changed_ns = stamp.changed_ns if stamp else 0
    if call.ended_at is not None and changed_ns / 1e9 > call.ended_at:
        return False
    if stamp is None or (baseline.known and baseline.content is None):  # it may have moved along with a folder
        folders = filter(
            None, (certain_stamp(str(folder)) for folder in Path(path).parents if _is_in(folder, call.trees))
        )
        changed_ns = max((changed_ns, *(each.changed_ns for each in folders)))
    return not call.is_late or changed_ns / 1e9 >= call.at - _CLOCK_TICK_S


def _is_in(folder: Path, trees: Iterable[str]) -> bool:
    return any(is_within(str(folder), tree) for tree in trees)


def _checkable(db: sqlite3.Connection, paths: Collection[str], agents: Iterable[Agent], now: float) -> list[str]:
    """Return the files that can be checked, and queue a NOT CHECKED message about the rest for each agent."""
    unchecked = []
    checkable = [path for path in paths if printable(path) == path]  # other names cannot be stored or shown
    if unnameable := len(paths) - len(checkable):
        unchecked.append(not_checked(count(unnameable, "changed file"), "the file name is not printable text"))
    if len(checkable) > MOST_FILES:
        cause = f"the limit is {MOST_FILES:,} files at once; run `interlinked check`"
        unchecked.append(not_checked(f"{len(checkable):,} changed files", cause))
        checkable = []
    for agent in agents:
        queued_messages.add(db, agent, unchecked, now)
    return checkable


def _unclaimed(db: sqlite3.Connection, found: TreeChanges, commands: list[OpenCall]) -> dict[str, Baseline]:
    """Return the changes that have not been passed to the listeners yet."""
    if last_seen.head_of(db, found.tree):
        # A file tool's after-event may have claimed a change while we were looking.
        seen = last_seen.files(db, found.tree, found.changed)
        claimed = {path for path in seen if path in found.states and seen[path].is_same_as(found.states[path])}
        return {path: baseline for path, baseline in found.changed.items() if path not in claimed}
    # The first look at a tree finds no changes, unless it came too late for a command.
    if not commands:
        return {}
    began_ns = int(min(call.at for call in commands) * 1e9)
    stamps = {path: certain_stamp(path) for path in found.changed}
    return {path: Baseline(known=False) for path, stamp in stamps.items() if stamp and stamp.changed_ns >= began_ns}


def _remember(db: sqlite3.Connection, found: TreeChanges, postponed: Mapping[str, Baseline], now: float) -> None:
    seen = found.states | {path: FileState(each.content, each.known) for path, each in postponed.items()}
    if found.is_whole:
        last_seen.forget(db, found.tree, last_seen.files(db, found.tree, None).keys() - seen.keys())
    last_seen.keep(db, found.tree, seen)
    last_seen.set_head(db, found.tree, found.head, now)
