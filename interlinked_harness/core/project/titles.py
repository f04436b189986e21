"""Set the titles that `ps` shows for our processes."""

import os

from interlinked_harness.core.project.locations import Project


def set_title(role: str, project: Project) -> None:
    os.environ["SPT_NOENV"] = "1"  # or the title overwrites the environment that others see
    import setproctitle  # on macOS the import alone makes a later fork unsafe

    setproctitle.setproctitle(f"interlinked: {role} ({project.root.name})")
