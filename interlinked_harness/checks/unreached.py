"""Tells the person at Stop, once for each file, which changed source files no check covers."""

import os
import sqlite3
from collections.abc import Iterable

from interlinked_harness.checks.reach import is_unreached_source
from interlinked_harness.checks.syntax.languages import language_of
from interlinked_harness.core.config.schema import Settings
from interlinked_harness.core.events import Agent
from interlinked_harness.core.project import git
from interlinked_harness.core.store import facts
from interlinked_harness.core.text import NO_CHECKER, not_checked, one_line

_CHANGED, _CONSIDERED = "changed source ", "considered source "
_MOST_NAMED = 5


def note_changes(db: sqlite3.Connection, agent: Agent, paths: Iterable[str], now: float) -> None:
    """Remember changed source files. A subagent's are stored under its parent, whose Stop the person sees."""
    facts.remember(db, agent.parent, (_CHANGED + path for path in paths if language_of(path)), now)


def new_changes(db: sqlite3.Connection, agent: Agent) -> list[str]:
    """The changed source files that no Stop has considered yet."""
    return sorted(facts.starting_with(db, agent, _CHANGED).keys() - facts.starting_with(db, agent, _CONSIDERED).keys())


def mark_considered(db: sqlite3.Connection, agent: Agent, paths: Iterable[str], now: float) -> None:
    facts.remember(db, agent, (_CONSIDERED + path for path in paths), now)


def lines_about(paths: Iterable[str], root: str, settings: Settings) -> list[str]:
    """A NOT CHECKED line for those of the files that nothing checks. It reads the disk."""
    names = []
    for path in filter(os.path.isfile, paths):
        tree = git.tree_of(path, root)
        if tree and is_unreached_source(path, tree, settings):
            names.append(one_line(os.path.relpath(path, tree), 120))
    if not names:
        return []
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return [not_checked(", ".join(names[:_MOST_NAMED]) + more, NO_CHECKER)]
