"""Find and describe other people's reservations on a file."""

import re
import sqlite3
import time

from interlinked_harness.core.config.globs import matches_any
from interlinked_harness.core.project.listing import NEVER_THE_PROJECTS_OWN
from interlinked_harness.core.text import one_line, printable
from interlinked_harness.team import leases
from interlinked_harness.team.values import Lease


def reservable_name(path: str, tree: str) -> str | None:
    name = path[len(tree) + 1 :]
    return name if name and printable(name) == name and NEVER_THE_PROJECTS_OWN.isdisjoint(name.split("/")) else None


def leases_on(db: sqlite3.Connection, name: str, now: float, *, is_folder: bool = False) -> list[Lease]:
    if is_folder:
        return leases.inside(db, name, now) or leases_on(db, f"{name}/*", now)
    return [each for each in leases.near(db, name, now) if each.pattern == name or _glob_covers(each, name)]


def described(lease: Lease, now: float) -> str:
    return f"{one_line(lease.holder, 120)} holds {one_line(lease.pattern)} {ending(lease.until, now)}"


def ending(until: float, now: float) -> str:
    return f"until {time.strftime('%H:%M:%S', time.localtime(until))} ({max(0, until - now):.0f} s from now)"


def _glob_covers(lease: Lease, name: str) -> bool:
    """Return whether a glob reservation covers a file.

    Brackets are literal, as in `app/[id]/**`. The leading slash anchors the glob at the project's root.
    """
    return lease.is_glob and matches_any(["/" + re.sub(r"[\[|]", "?", lease.pattern)], f"/{name}")
