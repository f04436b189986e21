"""Telling the person what the harness has had to do without."""

import sqlite3
import time

from interlinked_harness.core.answers import Lessons
from interlinked_harness.core.events import Event
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.store import activity, damage, facts
from interlinked_harness.core.text import not_checked

_WORTH_TELLING_S = 86_400


def lost_memory(db: sqlite3.Connection, event: Event, project: Project) -> tuple[str, ...]:
    """Once for each session that began before the store was replaced."""
    when, _ = damage.latest_set_aside(project) or (0, None)
    fact, now = f"told of the damage at {when}", time.time()
    if now - when > _WORTH_TELLING_S or facts.is_known(db, event.agent, fact) or activity.has_start_of(db, event.agent):
        return ()
    facts.remember(db, event.agent, Lessons((fact,)), now)
    cause = "the store was damaged, so open errors, taint and approvals are forgotten. Run: interlinked check"
    return (not_checked(f"edits before {time.strftime('%H:%M', time.localtime(when))}", cause),)
