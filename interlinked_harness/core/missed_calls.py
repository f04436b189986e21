"""Remembers until Stop that a call could not be recorded, as when a frozen daemon holds the store's lock.

Its changes would otherwise pass for someone else's. The notes are plain files, since the databases are what failed.
"""

import contextlib
import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from interlinked_harness.core.events import Agent
from interlinked_harness.core.project.locations import Project


def note(project: Project, agent: Agent, unchecked: Iterable[str] = ()) -> None:
    """Note a call of this agent's session. `unchecked` has the files that it wrote and that no check has seen."""
    with contextlib.suppress(OSError), _file_of(project, agent).open("ab") as file:  # the disk may be what failed
        file.write(b"".join(os.fsencode(path) + b"\0" for path in unchecked))


def unchecked_files(project: Project, agent: Agent) -> list[str] | None:
    """Return the files from the session's notes, or None if all its calls were recorded."""
    try:
        return list(map(os.fsdecode, _file_of(project, agent).read_bytes().split(b"\0")[:-1]))
    except FileNotFoundError:
        return None


def forget(project: Project, agent: Agent) -> None:
    _file_of(project, agent).unlink(missing_ok=True)


def _file_of(project: Project, agent: Agent) -> Path:
    session = hashlib.sha256(agent.parent.key.encode(errors="surrogatepass")).hexdigest()[:16]
    return project.state / f"missed-{session}"
