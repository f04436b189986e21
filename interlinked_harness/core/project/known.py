"""The projects that this user's harness has state for."""

import contextlib
import os
from pathlib import Path

from interlinked_harness.core.project.locations import Project, shared_daemon, user_state_dir


def known_projects() -> list[Project]:
    found = set()
    for state in (user_state_dir() / "projects").glob("*"):
        # A project that was uninstalled may have only its timeline left.
        for file in (state / Project.ROOT_FILE, state / "timeline" / Project.ROOT_FILE):
            with contextlib.suppress(OSError):
                project = Project(Path(os.fsdecode(file.read_bytes())))
                if project.state == state:
                    found.add(project.root)
    return [Project(root) for root in sorted(found - {shared_daemon().root})]
