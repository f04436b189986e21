"""Remembers until Stop which configs an agent changed, and where it ran commands that could install packages.

A subagent's changes are stored under its parent.
"""

import sqlite3
from collections.abc import Mapping

import msgspec
from msgspec import Struct

from interlinked_harness.checks.pending.table import DAYS_KEPT
from interlinked_harness.core.changes import baselines
from interlinked_harness.core.changes.values import SavedBaseline
from interlinked_harness.core.events import Agent
from interlinked_harness.core.store import facts
from interlinked_harness.core.store.retention import DAY_S

_CONFIG, _COMMAND = "earlier config ", "ran a command in "


class Noted(Struct, frozen=True):
    configs: dict[str, SavedBaseline]  # each changed config, as it was at first
    commands: dict[str, float]  # for each tree, when the first command began that could have installed packages


def note_command(db: sqlite3.Connection, agent: Agent, trees: tuple[str, ...], now: float) -> None:
    new = [fact for tree in trees if not facts.is_known(db, agent.parent, fact := _COMMAND + tree)]
    facts.remember(db, agent.parent, new, now)


def note_configs(db: sqlite3.Connection, agent: Agent, changed: Mapping[str, SavedBaseline], now: float) -> None:
    if changed:
        known = noted(db, agent.parent).configs
        new = {path: baseline for path, baseline in changed.items() if path not in known}
        facts.remember(db, agent.parent, (_CONFIG + msgspec.json.encode(each).decode() for each in new.items()), now)
        baselines.hold(db, _holder(agent.parent), (known | new).values(), now + DAYS_KEPT * DAY_S)


def noted(db: sqlite3.Connection, agent: Agent) -> Noted:
    pairs = (
        msgspec.json.decode(each, type=tuple[str, SavedBaseline]) for each in facts.starting_with(db, agent, _CONFIG)
    )
    return Noted(dict(pairs), facts.starting_with(db, agent, _COMMAND))


def forget(db: sqlite3.Connection, agent: Agent) -> None:
    facts.forget_starting_with(db, agent, _CONFIG)
    facts.forget_starting_with(db, agent, _COMMAND)
    baselines.release(db, _holder(agent))


def _holder(agent: Agent) -> str:
    return f"configs {agent.key}"
