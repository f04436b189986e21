"""Ways for a benchmark to see what a sandbox's daemon is doing."""

import sqlite3
import time
from contextlib import closing

from interlinked_harness.checks.pending import table
from interlinked_harness.checks.pending.lifecycle import PendingCheck
from interlinked_harness.core.events import Agent
from scripts.sandbox import Sandbox

_QUIET_LOOKS = 2  # in a row, since the checkers start one after another


def wait_until_idle(box: Sandbox) -> None:
    quiet = 0
    while quiet < _QUIET_LOOKS:
        pools = box.status()["pools"].values()
        is_busy = any(pool["queued"] or any(each["state"] != "idle" for each in pool["workers"]) for pool in pools)
        quiet = 0 if is_busy else quiet + 1
        time.sleep(1 if is_busy else 0)


def pending_checks(box: Sandbox, session: str) -> list[PendingCheck]:
    with closing(sqlite3.connect(next(box.home.glob(".local/state/interlinked/projects/*/store.sqlite")))) as db:
        return table.of_agent(db, Agent("claude", session))
