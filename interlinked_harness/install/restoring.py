"""Puts back what `git clean` or a pause has taken from an enabled project. The daemon and the hook run it by name."""

import sys
import time
from pathlib import Path

from interlinked_harness.core.project import manifest, pause
from interlinked_harness.core.project.locations import Project
from interlinked_harness.install import enabling


def restore(project: Project, tree: Path | None = None) -> None:
    record = manifest.load(project)
    if record and record.clients and project.root.is_dir() and not pause.current(project, time.time()):
        enabling.enable(project, record.clients, None, dry_run=False, is_repair=True, tree=tree)


if __name__ == "__main__":
    restore(Project(Path(sys.argv[1])))
