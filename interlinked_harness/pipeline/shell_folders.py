"""Follows the folder of an agent's shell, for an agent that keeps a `cd` from call to call and does not report it.

What a command does to the folder is worked out from its text. Where that leaves several possibilities, all are kept,
and the guard judges the next command in each of them.
"""

import json
import os
import sqlite3
from functools import partial

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from interlinked_harness.core.assessment import Assessment
from interlinked_harness.core.effects import UNKNOWN
from interlinked_harness.core.events import Agent, Event, Phase, RunShell
from interlinked_harness.core.exchange import Exchange, Save
from interlinked_harness.core.situation import Situation
from interlinked_harness.core.stage import Context
from interlinked_harness.core.store import facts
from interlinked_harness.core.store.queued import PATIENCE_S, QueuedStore
from interlinked_harness.core.store.store import Store

_FACT = "shell folders "
_MOST_FOLDERS = 8

Folders = tuple[str, ...]  # the likeliest comes first


class ShellMove(Struct):
    """Where a command may leave the shell. Of a command that could not be read, that is not known."""

    on_success: Folders = (UNKNOWN,)
    on_failure: Folders = (UNKNOWN,)
    may_exit: bool = False  # a shell that exits is not asked for its folder, so the earlier one stays in force


class _Shell(Struct):
    """What is remembered of an agent's shell, and of the latest call that moved it."""

    folders: Folders = ()  # none before its first command
    call_id: str = ""
    folders_before: Folders = ()
    move: ShellMove | None = None  # set until that call has ended


def placed(event: Event, store: Store | QueuedStore) -> Event:
    """Return the event with the folders that its shell may be in, if the call does not name a folder itself."""
    if not (event.keeps_folder and event.call) or event.call.folder:
        return event
    shell = store.read_or(_Shell((UNKNOWN,)), _load, event.agent)
    folders = shell.folders_before if shell.call_id and shell.call_id == event.call_id else shell.folders
    if not folders:
        return event
    cwd = next((each for each in folders if UNKNOWN not in each), event.cwd)
    # A `cd` that the person has declined is reported as a success, so the shell may never have left the workspace.
    others = _distinct(*folders, event.cwd)
    return replace(event, cwd=cwd, shell_folders=folders, other_folders=tuple(each for each in others if each != cwd))


def foresee(situation: Situation, assessment: Assessment) -> None:
    """Note where a command that is about to run would leave the shell."""
    event = situation.event
    if not (event.keeps_folder and event.call and isinstance(event.call.intent, RunShell)):
        return
    from interlinked_harness.shell.interpreter import Interpreter

    interpreter, move = Interpreter(situation.pace, situation.own_file), assessment.notes.of(ShellMove)
    move.on_success, move.on_failure = interpreter.folders_after(event.call.intent.command, _start_of(event))
    move.may_exit = any(each.program in ("exit", "exec", "set") for each in interpreter.effects.commands)


class ShellFolders:
    """Keeps the record of each such shell up to date."""

    def __init__(self, context: Context) -> None:
        self._store, self._runner, self._clock = context.store, context.runner, context.clock

    def begin(self, exchange: Exchange) -> None:
        if exchange.event.keeps_folder and exchange.may_run:
            exchange.saves.append(Save(partial(self._save_beginning, exchange)))

    async def end(self, exchange: Exchange) -> None:
        """Narrow the possibilities down after a call. A session that starts has a new shell."""
        event = exchange.event
        if not (event.keeps_folder or event.phase is Phase.SESSION_START):
            return
        shell = self._store.read_or(_Shell(), _load, event.agent)
        if event.phase is Phase.SESSION_START and shell.folders:
            await self._runner.within(PATIENCE_S, self._store.write(facts.forget_starting_with, event.agent, _FACT))
        elif shell.move and shell.call_id == event.call_id:
            await self._runner.within(PATIENCE_S, self._store.write(self._save_ending, event))

    def _save_beginning(self, exchange: Exchange, db: sqlite3.Connection) -> None:
        """Save every folder that the shell could be in during or after the call, whose end may never be reported."""
        event, move = exchange.event, exchange.assessment.notes.of(ShellMove)
        if not exchange.may_run:  # a later step has refused the call
            return
        shell = _load(db, event.agent)
        if move.may_exit:
            move = ShellMove(_distinct(*move.on_success, *shell.folders), _distinct(*move.on_failure, *shell.folders))
        folders = _distinct(*move.on_success, *move.on_failure, *shell.folders)
        if folders != shell.folders or shell.move or len(folders) > 1:
            self._save(db, event.agent, _Shell(folders, event.call_id, shell.folders, move))

    def _save_ending(self, db: sqlite3.Connection, event: Event) -> None:
        shell = _load(db, event.agent)
        if shell.move is None or shell.call_id != event.call_id:
            return
        folders = shell.folders
        if event.has_succeeded is not None:
            folders = shell.move.on_success if event.has_succeeded else shell.move.on_failure
        existing = tuple(each for each in folders if UNKNOWN in each or os.path.isdir(each))
        self._save(db, event.agent, replace(shell, folders=existing or shell.folders_before, move=None))

    def _save(self, db: sqlite3.Connection, agent: Agent, shell: _Shell) -> None:
        facts.forget_starting_with(db, agent, _FACT)
        facts.remember(db, agent, [_FACT + json.dumps(msgspec.to_builtins(shell))], self._clock.now())


def _load(db: sqlite3.Connection, agent: Agent) -> _Shell:
    saved = next(iter(facts.starting_with(db, agent, _FACT)), "{}")
    return msgspec.convert(json.loads(saved), _Shell)


def _start_of(event: Event) -> Folders:
    return event.shell_folders or (event.cwd,)


def _distinct(*folders: str) -> Folders:
    distinct = tuple(dict.fromkeys(folders))
    return distinct if len(distinct) <= _MOST_FOLDERS else (*distinct[: _MOST_FOLDERS - 1], UNKNOWN)
