"""Tells the person at Stop about edits that the checks could not see at all."""

import sqlite3
import time

from interlinked_harness.core.changes import merges
from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.core.events import Event
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import real_path
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.core.store import activity, damage, facts
from interlinked_harness.core.store.retention import DAY_S
from interlinked_harness.core.text import count, not_checked, one_line


def files_in_conflict(event: Event, root: str) -> list[str]:
    """Return a NOT CHECKED line if git has left files in conflict, since no check looks at those."""
    checkout = git.checkout_of(git.tree_of(real_path(event.cwd), root) or root)
    try:
        names = merges.in_conflict(checkout) if checkout else []
    except CannotRead as error:
        return [not_checked("files in conflict", excerpt(str(error)))]
    if not names:
        return []
    return [
        not_checked(count(len(names), "file"), f"git has left a conflict there ({one_line(', '.join(names), 200)})")
    ]


def edits_lost_with_the_store(db: sqlite3.Connection, event: Event, project: Project, now: float) -> list[str]:
    """Return a NOT CHECKED line, once, if the session began before a damaged store was replaced."""
    when, _ = damage.latest_set_aside(project) or (0, None)
    fact = f"told of the damage at {when}"
    if now - when > DAY_S or facts.is_known(db, event.agent, fact) or activity.has_start_of(db, event.agent):
        return []
    facts.remember(db, event.agent, [fact], now)
    cause = "the store was damaged, so open errors, taint and approvals are forgotten. Run: interlinked check"
    return [not_checked(f"edits before {time.strftime('%H:%M', time.localtime(when))}", cause)]
