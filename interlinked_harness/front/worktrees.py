"""Notices the worktrees that git's hook has missed, as when an app makes one with hooks switched off."""

import asyncio
import subprocess
from pathlib import Path

from interlinked_harness.core.project import worktrees
from interlinked_harness.core.project.interpreter import isolated_python
from interlinked_harness.core.project.locations import Project


class WorktreeWatch:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._tried: set[Path] = set()
        self._child: subprocess.Popen[bytes] | None = None

    async def look(self) -> None:
        """Have the hooks put into each worktree that has come to lack them. One that goes on lacking them is left."""
        if self._child is None or self._child.poll() is not None:
            await asyncio.to_thread(self._look)

    def _look(self) -> None:
        if not self._project.manifest_file.exists():
            return
        lacking = worktrees.lacking_hooks(self._project)
        if lacking - self._tried:
            command = [*isolated_python("interlinked_harness.install.worktrees"), str(self._project.root)]
            quiet = subprocess.DEVNULL
            self._child = subprocess.Popen(command, cwd="/", stdin=quiet, stdout=quiet, start_new_session=True)
        self._tried = lacking
