"""Tracks what has changed on disk since a checker last ran. It asks the disk itself, so ignored files count too."""

import contextlib
import os
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from interlinked_harness.core.project.files import Stamp, read_text, stamp_of
from interlinked_harness.core.project.listing import NEVER_THE_PROJECTS_OWN, is_environment


@dataclass
class Changes:
    created: set[str] = field(default_factory=set)
    modified: set[str] = field(default_factory=set)
    deleted: set[str] = field(default_factory=set)


class Disk:
    def __init__(self, matters: Callable[[str], bool]) -> None:
        """Start with nothing tracked. `matters` says, by name, whether creating or deleting a file is a change."""
        self.texts: dict[str, str] = {}  # of the files that are followed
        self._matters = matters
        self._stamps: dict[str, Stamp | None] = {}  # None where the stamp cannot be trusted
        self._listings: dict[str, set[str]] = {}  # a subfolder's name ends in a slash
        self._setup: dict[str, Stamp | None] = {}

    @property
    def files(self) -> list[str]:
        return [f"{folder}/{name}" for folder, names in self._listings.items() for name in names if name[-1] != "/"]

    def cover(self, folder: str) -> None:
        """Start tracking which files are created and deleted in a folder and below it."""
        if folder not in self._listings:
            self._relist(folder, Changes())

    def follow(self, paths: Iterable[str]) -> None:
        """Start tracking the content of these files."""
        for path in paths:
            if path not in self.texts and self._restamp(path):
                self.texts[path] = read_text(path)

    def depend_on(self, paths: Iterable[str]) -> None:
        """Track config files and installed packages, since a checker must restart when one changes.

        The paths need not exist.
        """
        self._setup |= {path: stamp_of(path) for path in paths if path not in self._setup}

    def has_other_setup(self) -> bool:
        return any(stamp_of(path) != stamp for path, stamp in self._setup.items())

    def changes(self) -> Changes:
        changes = Changes()
        for folder in list(self._listings):
            if folder in self._listings and not self._is_as_stamped(folder):
                self._relist(folder, changes)
        for path in [path for path in self.texts if not self._is_as_stamped(path)]:
            if not self._restamp(path):
                changes.deleted.add(path)
                del self.texts[path]
            elif (text := read_text(path)) != self.texts[path]:
                changes.modified.add(path)
                self.texts[path] = text
        return changes

    def _is_as_stamped(self, path: str) -> bool:
        return self._stamps[path] is not None and self._stamps[path] == stamp_of(path)

    def _restamp(self, path: str) -> bool:
        stamp = stamp_of(path)
        self._stamps[path] = stamp if stamp and stamp.is_older_than(time.time_ns()) else None
        return stamp is not None

    def _relist(self, folder: str, changes: Changes) -> None:
        exists, names = self._restamp(folder), set()
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    if self._matters(entry.name):
                        names.add(entry.name)
                elif _may_hold_source(entry):
                    names.add(f"{entry.name}/")
        earlier = self._listings.pop(folder, set())
        if exists:
            self._listings[folder] = names
        for name in names ^ earlier:
            if name.endswith("/"):
                self._relist(f"{folder}/{name[:-1]}", changes)
            elif name in names:
                changes.created.add(f"{folder}/{name}")
            else:
                changes.deleted.add(f"{folder}/{name}")


def _may_hold_source(folder: os.DirEntry[str]) -> bool:
    return not (folder.name.startswith(".") or folder.name in NEVER_THE_PROJECTS_OWN or is_environment(folder.path))
