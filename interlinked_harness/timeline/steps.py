"""The tables of steps, of their changes, and of each session's turns."""

import os
from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter
from typing import TypeVar

from interlinked_harness.core.events import Agent
from interlinked_harness.timeline.storage import Storage
from interlinked_harness.timeline.values import Change, GitChange, GitUse, Step, Version

_AnyChange = TypeVar("_AnyChange", Change, GitChange)


def add(storage: Storage, step: Step) -> int:
    """Store a step under the next id, and return that."""
    agent = (step.agent.provider, step.agent.session, step.agent.agent_id) if step.agent else (None, None, None)
    row = (step.at, *agent, step.turn, step.tool, step.subject, step.is_certain, step.git_use)
    return storage.db.execute("INSERT INTO steps VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid or 0


def add_change(storage: Storage, step: int, change: Change | GitChange) -> None:
    if isinstance(change, Change):
        row = (step, storage.key(change.path), *change.before, *change.after)
        storage.db.execute("INSERT INTO changes VALUES (NULL, ?, 0, ?, ?, ?, ?, ?, ?, ?)", row)
    else:
        part = (step, storage.key(change.git_dir), os.fsencode(change.name), change.before, change.after)
        storage.db.execute("INSERT INTO git_changes VALUES (NULL, ?, 0, ?, ?, ?, ?)", part)


def confirm(storage: Storage, step: int) -> None:
    storage.db.execute("UPDATE steps SET is_certain = 1 WHERE id = ?", (step,))


def disown(storage: Storage, step: int) -> None:
    """Mark a step as not the agent's, since its call never ran."""
    nobody = "provider = NULL, session = NULL, agent_id = NULL, turn = 0, tool = NULL, subject = '', is_certain = 1"
    storage.db.execute(f"UPDATE steps SET {nobody}, git_use = 0 WHERE id = ?", (step,))


def mark_undone(storage: Storage, changes: Iterable[Change | GitChange], step: int) -> None:
    for change in changes:
        table = "changes" if isinstance(change, Change) else "git_changes"
        storage.db.execute(f"UPDATE {table} SET undone_by = ? WHERE id = ?", (step, change.id))


def position(storage: Storage) -> int:
    """The id of the latest change to a file, even if that has been pruned."""
    row = storage.db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'changes'").fetchone()
    return int(row[0]) if row else 0


def first_change_of(storage: Storage, step: int) -> int:
    return int(storage.db.execute("SELECT coalesce(min(id), 0) FROM changes WHERE step = ?", (step,)).fetchone()[0])


def changes_where(storage: Storage, condition: str, *values: object) -> list[Change]:
    rows = storage.db.execute(f"SELECT * FROM changes WHERE {condition} ORDER BY id", values)
    return [Change(storage.path(row[3]), Version(*row[4:7]), Version(*row[7:10]), *row[:3]) for row in rows]


def begin_turn(storage: Storage, agent: Agent, now: float) -> None:
    query = "INSERT INTO turns VALUES (?, 1, ?) ON CONFLICT DO UPDATE SET number = number + 1, at = excluded.at"
    storage.db.execute(query, (agent.parent.key, now))


def turn_of(storage: Storage, agent: Agent, now: float) -> int:
    """The number of the session's turn. A call that comes before any prompt begins the first."""
    row = storage.db.execute("SELECT number FROM turns WHERE session = ?", (agent.parent.key,)).fetchone()
    if row is None:
        begin_turn(storage, agent, now)
    return int(row[0]) if row else 1


def latest_turn(storage: Storage, agent: Agent) -> tuple[int, float]:
    """The number of the session's turn, and when it began."""
    row = storage.db.execute("SELECT number, at FROM turns WHERE session = ?", (agent.parent.key,)).fetchone()
    return (int(row[0]), float(row[1])) if row else (0, 0.0)


def knows_session(storage: Storage, agent: Agent) -> bool:
    return storage.db.execute("SELECT 1 FROM turns WHERE session = ?", (agent.parent.key,)).fetchone() is not None


class History:
    """All the steps that changed something, oldest first, with their changes."""

    def __init__(self, storage: Storage) -> None:
        self.changes: dict[int, list[Change]] = defaultdict(list)
        self.git_changes: dict[int, list[GitChange]] = defaultdict(list)
        for change in _without_round_trips(changes_where(storage, "1")):
            self.changes[change.step].append(change)
        rows = storage.db.execute("SELECT * FROM git_changes ORDER BY id")
        in_git = [GitChange(storage.path(row[3]), os.fsdecode(row[4]), *row[5:], *row[:3]) for row in rows]
        for git_change in _without_round_trips(in_git):
            self.git_changes[git_change.step].append(git_change)
        self.steps: dict[int, Step] = {}
        for number, at, provider, session, agent_id, turn, tool, subject, is_certain, git_use in storage.db.execute(
            "SELECT * FROM steps ORDER BY id"
        ):
            if number in self.changes or number in self.git_changes:
                agent = Agent(provider, session, agent_id) if provider else None
                self.steps[number] = Step(number, at, agent, turn, tool, subject, bool(is_certain), GitUse(git_use))
        self._latest_by_target = {
            (step, target_of(change)): change for step in self.steps for change in self.all_of(step)
        }

    def all_of(self, step: int) -> list[Change | GitChange]:
        return [*self.changes[step], *self.git_changes[step]]

    def is_undone(self, change: Change | GitChange) -> bool:
        """Whether a change has been reversed, by an undo that has not been undone in turn."""
        is_undone = False
        reversal: Change | GitChange | None = change
        while reversal and reversal.undone_by:
            is_undone = not is_undone
            # Changes that cancel out leave no trace in their undo. Any of its other changes then speaks for it.
            others = self.changes.get(reversal.undone_by) or self.git_changes.get(reversal.undone_by) or [None]
            reversal = self._latest_by_target.get((reversal.undone_by, target_of(change)), others[0])
        return is_undone


def target_of(change: Change | GitChange) -> str | tuple[str, str]:
    return change.path if isinstance(change, Change) else (change.git_dir, change.name)


def _without_round_trips(changes: list[_AnyChange]) -> list[_AnyChange]:
    """Leave out what a step changed and then put back, which is seen only if a look falls in the middle of its call."""
    by_target = defaultdict(list)
    for change in changes:
        by_target[target_of(change)].append(change)
    trips = (list(trip) for own in by_target.values() for _, trip in groupby(own, key=attrgetter("step")))
    cancelled = {each.id for trip in trips if len(trip) > 1 and trip[0].before == trip[-1].after for each in trip}
    return [each for each in changes if each.id not in cancelled]


def net_changes(changes: Iterable[Change]) -> list[Change]:
    """One change for each path, from its first version to its last, in the order of the paths."""
    net: dict[str, Change] = {}
    for change in sorted(changes, key=lambda each: each.id):
        net[change.path] = change._replace(before=net.get(change.path, change).before)
    return [net[path] for path in sorted(net) if net[path].before != net[path].after]


def net_git_changes(changes: Iterable[GitChange]) -> list[GitChange]:
    """Return one change for each part of git's state, from its first value to its last."""
    net: dict[tuple[str, str], GitChange] = {}
    for change in sorted(changes, key=lambda each: each.id):
        part = (change.git_dir, change.name)
        net[part] = change._replace(before=net.get(part, change).before)
    return [change for change in net.values() if change.before != change.after]
