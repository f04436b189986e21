"""Tracks the calls that are running, and decides which of them made each change."""

import json
import time
from collections.abc import Iterable
from copy import copy
from functools import lru_cache
from operator import attrgetter

import msgspec
from msgspec import Struct

from interlinked_harness.core.changes.open_calls import LONGEST_WRITE_S
from interlinked_harness.core.events import Agent
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import is_within
from interlinked_harness.timeline import steps
from interlinked_harness.timeline.storage import Storage
from interlinked_harness.timeline.values import Change, GitChange, GitUse, Step

OUR_OWN = "<undo>"  # the id of the call that stands for an undo or a restore

_KEPT_S = 86_400  # an after-event may come long after a call has expired


class Call(Struct):
    agent: Agent | None  # None for a person's undo
    id: str
    tool: str
    subject: str
    at: float
    named: list[str] = []  # the real paths that it writes, deletes or moves
    moved: list[str] = []  # those among them that are followed even if they are left out
    trees: list[str] = []  # the working trees in which its commands run; empty for a file tool
    places: list[str] = []  # where it may change files that it does not name
    may_be_declined: bool = False  # without an after-event it has not run
    own_commands: list[list[str]] = []  # the arguments of each `interlinked` that it runs
    git_dirs: list[str] = []  # those that an undo changes
    git_use: GitUse = GitUse.NONE
    turn: int = 0
    step: int = 0  # once it has changed something
    changed_at: float = 0.0  # when a look last found a change of it
    is_expired: bool = False
    has_company: bool = False  # another agent's command may have made some of its changes

    @property
    def key(self) -> str:
        return key_of(self.agent, self.id)


def key_of(agent: Agent | None, call_id: str) -> str:
    return json.dumps([agent and agent.key, call_id])


def load(storage: Storage) -> list[Call]:
    """All the calls that have not ended, oldest first."""
    rows = storage.db.execute("SELECT call FROM calls")
    return sorted((copy(_decoded(text)) for (text,) in rows), key=attrgetter("at"))


@lru_cache(maxsize=4096)
def _decoded(text: str) -> Call:
    """Calls that get no after-event pile up, and each later call loads them all. Do not change a list in the result."""
    return msgspec.convert(json.loads(text), Call)


def in_flight(calls: Iterable[Call], now: float) -> list[Call]:
    return [call for call in calls if not call.is_expired and call.at > now - LONGEST_WRITE_S]


def save(storage: Storage, call: Call) -> None:
    # Only the standard encoder can write a file name that is not UTF-8.
    storage.db.execute("INSERT OR REPLACE INTO calls VALUES (?, ?)", (call.key, json.dumps(msgspec.to_builtins(call))))


def end(storage: Storage, call: Call) -> None:
    """Close a call that has run."""
    if call.step and not call.has_company:
        steps.confirm(storage, call.step)
    remove(storage, call)


def disown_what_came_before(storage: Storage, call: Call, started_at: float) -> None:
    """Take from a call the changes that were made while it waited for approval, since it did not make them."""
    if call.may_be_declined and call.step and call.changed_at < started_at:
        steps.disown(storage, call.step)
        call.step, call.at = 0, started_at


def expire(storage: Storage, call: Call) -> None:
    """Give up on a call that has had no after-event. A command may have been cut off halfway, and keeps its step."""
    if call.step and call.may_be_declined:
        steps.disown(storage, call.step)
        call.step = 0
    call.is_expired = True
    save(storage, call)


def drop_old(storage: Storage, calls: Iterable[Call], now: float, *, is_between_turns_of: Agent | None) -> None:
    """Forget the calls that can no longer end. An agent that was killed in a call never comes back to expire it."""
    for call in calls:
        if call.at < now - _KEPT_S:
            expire(storage, call)
            remove(storage, call)
        elif call.is_expired and call.agent and call.agent == is_between_turns_of:
            remove(storage, call)


def remove(storage: Storage, call: Call) -> None:
    storage.db.execute("DELETE FROM calls WHERE key = ?", (call.key,))


class Attribution:
    """Stores the changes that one look has found, each in the step of the call that made it."""

    def __init__(self, storage: Storage, calls: list[Call], ending: Call | None) -> None:
        self._storage, self._ending = storage, ending
        # Where several calls fit equally well, the one that is ending comes first, and then the latest.
        self._calls = [*filter(None, [ending]), *(call for call in reversed(calls) if call is not ending)]
        ranked = reversed(list(enumerate(self._calls)))
        self._rank_by_path = {path: rank for rank, call in ranked for path in call.named}
        self._now = time.time()
        self._nobodys_step = 0

    def add(self, change: Change | GitChange, checkout: str = "") -> None:
        path = change.path if isinstance(change, Change) else checkout
        if isinstance(change, GitChange):
            call = next((each for each in self._calls if change.git_dir in each.git_dirs), None)
        else:
            call = self._naming(path)
            if call and self._is_passed_over(call, path):
                call = None
            if call is None and change.is_of_a_folder:  # made or removed for a named file
                call = next((each for each in self._calls if any(is_within(name, path) for name in each.named)), None)
        steps.add_change(self._storage, self._step_of(call or self._running_over(path)), change)

    def _naming(self, path: str) -> Call | None:
        """The call that names a path, or a folder above it. An agent's later call wins: the other may not have run."""
        naming = []
        while path:
            if path in self._rank_by_path:
                naming.append(self._rank_by_path[path])
            path = path.rpartition("/")[0]
        if not naming:
            return None
        closest = self._calls[naming[0]]
        return self._calls[min(rank for rank in naming if self._calls[rank].agent == closest.agent)]

    def _is_passed_over(self, call: Call, path: str) -> bool:
        """Whether a call seems to have been declined, since its agent has gone on to a command that covers the path."""
        if not call.may_be_declined or call is self._ending:
            return False
        later = (each for each in self._calls if each.agent == call.agent and each.at > call.at)
        return any(is_within(path, place) for each in later for place in each.places)

    def _running_over(self, path: str) -> Call | None:
        """Return the running shell command that most likely changed a path which no call names."""
        commands = [call for call in self._calls if any(is_within(path, place) for place in call.places)]
        if len(commands) > 1:
            tree = git.tree_of(path, self._storage.root)
            commands = [call for call in commands if tree in call.trees] or commands
            if not commands[0].has_company and any(call.agent != commands[0].agent for call in commands):
                commands[0].has_company = True
                save(self._storage, commands[0])
        return commands[0] if commands else None

    def _step_of(self, call: Call | None) -> int:
        if call is None:
            between = Step(0, time.time(), None, 0, None, "", is_certain=True)
            self._nobodys_step = self._nobodys_step or steps.add(self._storage, between)
            return self._nobodys_step
        if not call.step:
            own = Step(
                0, call.at, call.agent, call.turn, call.tool, call.subject, is_certain=False, git_use=call.git_use
            )
            call.step = steps.add(self._storage, own)
        if call.changed_at != self._now:
            call.changed_at = self._now
            save(self._storage, call)
        return call.step
