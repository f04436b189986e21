"""Defines what is common to the files through which agents find our hooks."""

import contextlib
import time
from abc import ABC, abstractmethod
from collections.abc import Collection
from pathlib import Path

from interlinked_harness.agents.provider import Installed, Provider
from interlinked_harness.core.errors import Refused
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import folders_up, replace_file
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.project.manifest import Footprint


class HookFile(ABC):
    """A file through which an agent finds our hooks.

    Changes are made in memory, so that every file can be checked before any is saved.
    """

    def __init__(self, project: Project | None, provider: Provider, path: Path, footprint: Footprint) -> None:
        """Read the file, or raise Refused. With no project, it is one of the user's own files."""
        self.project, self.provider, self.path, self.footprint = project, provider, path, footprint
        self.displaced_hooks = False  # one of the person's hooks has moved up a place
        self.had_older_hooks = False
        steps = list(folders_up(path, project.root))[:-1] if project else []
        if any(each.is_symlink() and git.may_be_tracked(each) for each in steps):
            raise Refused(f"{path} is reached through a symlink that git tracks. Replace it with a real file.")
        try:
            self._original = path.read_bytes().decode() if path.exists() else ""
            self._read()
        except (OSError, ValueError, RecursionError) as error:
            raise Refused(f"{path} cannot be read: {error}. Correct it, then try again.") from error

    @property
    def name(self) -> str:
        return str(self.path.relative_to(self.project.root) if self.project else self.path)

    @property
    def installed_events(self) -> list[str]:
        return list(dict.fromkeys(each.event for each in self.installed()))

    @property
    def is_changed(self) -> bool:
        return self._content() != self._original

    @abstractmethod
    def installed(self) -> list[Installed]: ...

    @abstractmethod
    def keep_only(self, events: Collection[str]) -> None:
        """Install our hooks for these events, and remove them for all others."""

    @abstractmethod
    def drop_older_hooks(self) -> None:
        """Remove the hooks of the TypeScript Interlinked CLI."""

    @abstractmethod
    def warnings(self) -> list[str]:
        """List the reasons why the agent would not run our hooks."""

    @abstractmethod
    def remarks(self) -> list[str]:
        """List what the person should know about the file, although our hooks would run."""

    def save(self) -> None:
        if not self.is_changed:
            return
        if content := self._content():
            if missing := sum(not folder.exists() for folder in self.path.parents):
                self.footprint.created_folder = True
                self.footprint.created_above = max(self.footprint.created_above, missing - 1)
            self.footprint.created_file |= not self.path.exists()
            self.footprint.hooked_at = self.footprint.hooked_at or time.time()
            try:
                replace_file(self.path, content.encode(), 0o644)
            except PermissionError as error:
                cause = "its folder is read-only, or belongs to another account"
                raise Refused(f"{self.path} cannot be written: {cause}.") from error
            return
        self.path.unlink()
        with contextlib.suppress(OSError):  # the agent has put files of its own there
            for folder in self.path.parents[: self.footprint.created_folder + self.footprint.created_above]:
                folder.rmdir()

    @abstractmethod
    def _read(self) -> None:
        """Parse the file's original text. Raises ValueError if it is malformed."""

    @abstractmethod
    def _content(self) -> str:
        """Return the text to save, which is empty if there should be no file."""
