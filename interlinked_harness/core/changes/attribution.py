"""Decides whose doing the changes are that a look at a tree has found, and stores the tree as it now is."""

import sqlite3
from collections.abc import Mapping

from msgspec import Struct

from interlinked_harness.core.changes import baselines, call_baselines, last_seen, open_calls
from interlinked_harness.core.changes.finder import MOST_FILES, TreeChanges
from interlinked_harness.core.changes.values import Baseline, Changes, FileState, OpenCall, Writes
from interlinked_harness.core.events import Event, Phase
from interlinked_harness.core.project.files import stamp_of
from interlinked_harness.core.text import count, not_checked, printable


class Attribution(Struct):
    changes: Changes | None = None
    unchecked: list[str] = []  # NOT CHECKED lines, for changes that cannot be passed on
    postponed: set[str] = set()  # another call names these files, and has not ended


def calls_in_flight(db: sqlite3.Connection, event: Event, now: float) -> list[OpenCall]:
    """The calls that may be writing. One whose after-event this is counts, however long it took."""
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


def attribute(db: sqlite3.Connection, event: Event, found: TreeChanges, now: float) -> Attribution:
    calls = calls_in_flight(db, event, now)
    commands = [call for call in calls if found.tree in call.trees]
    changed = _unclaimed(db, found, commands)
    named = {path for call in calls for path in call_baselines.of_call(db, call.agent, call.call_id)}
    result = Attribution(postponed=named & changed.keys())
    _remember(db, found, {path: changed.pop(path) for path in result.postponed}, now)
    if not commands and event.phase is Phase.SESSION_START:
        return result

    # A name that is not valid text can be neither stored nor shown.
    if unnameable := [path for path in changed if printable(path) != path]:
        result.unchecked.append(not_checked(count(len(unnameable), "changed file"), "the name is not printable text"))
        changed = {path: each for path, each in changed.items() if printable(path) == path}
    if len(changed) > MOST_FILES:
        cause = f"that is more than {MOST_FILES:,} at once; run `interlinked check`"
        result.unchecked.append(not_checked(f"{len(changed):,} changed files", cause))
    elif changed:
        agents = tuple(dict.fromkeys(call.agent for call in commands))
        is_certain = len(agents) == 1 and all(call.writes is not Writes.STASH for call in commands)
        files = {path: baselines.save(db, each) for path, each in changed.items()}
        maker = commands[-1] if is_certain else None
        result.changes = Changes(files, agents or (event.agent,), is_certain, maker, found.tree)
    return result


def _unclaimed(db: sqlite3.Connection, found: TreeChanges, commands: list[OpenCall]) -> dict[str, Baseline]:
    """The changes that nobody has been told of yet."""
    if last_seen.head_of(db, found.tree):
        # A file tool's after-event may have claimed a change while we were looking.
        seen = last_seen.files(db, found.tree, found.changed)
        claimed = {path for path in seen if path in found.states and seen[path].is_same_as(found.states[path])}
        return {path: baseline for path, baseline in found.changed.items() if path not in claimed}
    # The first look at a tree finds no changes, unless it came too late for a command.
    if not commands:
        return {}
    began_ns = int(min(call.at for call in commands) * 1e9)
    stamps = {path: stamp_of(path) for path in found.changed}
    return {path: Baseline(known=False) for path, stamp in stamps.items() if stamp and stamp.changed_ns >= began_ns}


def _remember(db: sqlite3.Connection, found: TreeChanges, postponed: Mapping[str, Baseline], now: float) -> None:
    seen = found.states | {path: FileState(each.content, each.known) for path, each in postponed.items()}
    if found.is_whole:
        last_seen.forget(db, found.tree, last_seen.files(db, found.tree, None).keys() - seen.keys())
    last_seen.keep(db, found.tree, seen)
    last_seen.set_head(db, found.tree, found.head, now)
