"""Notices the worktrees that git's hook has missed, as when an app makes one with hooks switched off."""

import asyncio
import subprocess
from pathlib import Path

from interlinked_harness.core.project import manifest, worktrees
from interlinked_harness.core.project.interpreter import isolated_python
from interlinked_harness.core.project.locations import Project


class WorktreeWatch:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._tried: set[tuple[Path, int]] = set()
        self._is_first_look = True
        self._child: subprocess.Popen[bytes] | None = None

    async def look(self) -> None:
        """Add the hooks to each worktree that has newly turned out to lack them. A failed attempt is not repeated."""
        if self._child is None or self._child.poll() is not None:
            await asyncio.to_thread(self._look)

    def _look(self) -> None:
        if not self._project.manifest_file.exists():
            return
        # The time tells a worktree that has lost its hooks again, since the last look, from one that never got them.
        lacking = {(tree, worktrees.last_hooked(tree)) for tree in worktrees.lacking_hooks(self._project)}
        is_first_look, self._is_first_look = self._is_first_look, False
        if lacking - self._tried or (is_first_look and self._predates_git_hook()):
            command = [*isolated_python("interlinked_harness.install.worktrees"), str(self._project.root)]
            quiet = subprocess.DEVNULL
            self._child = subprocess.Popen(command, cwd="/", stdin=quiet, stdout=quiet, start_new_session=True)
        self._tried = lacking

    def _predates_git_hook(self) -> bool:
        """Return True if the project was last enabled by a release that gave git no hook."""
        record = manifest.load(self._project)
        return record is not None and record.block_worktrees is None
