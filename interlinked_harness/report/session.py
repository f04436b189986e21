"""One session as the timeline has it: the files that it changed, and each version that they went through."""

import os
from collections import defaultdict
from functools import cache, cached_property, partial

from interlinked_harness.core.doubt import CannotRead, assuming
from interlinked_harness.core.events import Agent
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import decoded
from interlinked_harness.report.others_commits import OthersCommits
from interlinked_harness.timeline import contents, inventory
from interlinked_harness.timeline.contents import Damaged
from interlinked_harness.timeline.steps import History, net_changes
from interlinked_harness.timeline.storage import Storage
from interlinked_harness.timeline.values import ABSENT, UNDO, Change, GitUse, Step, Version

_LARGEST_READ = 2 << 20


class Session:
    """One session's steps and file changes, read from the timeline.

    A position marks a moment in the timeline: it is the id of the last change before that moment. `last_run` is the
    position of the session's latest test run.
    """

    def __init__(self, storage: Storage, history: History, agent: Agent, last_run: int) -> None:
        self.agent, self.history, self._storage = agent.parent, history, storage
        self.tree_of = cache(partial(git.tree_of, root=storage.root))
        self.steps = [step for step in history.steps.values() if self.owns(step)]
        everything = sorted((each for own in history.changes.values() for each in own), key=lambda each: each.id)
        # A person's later changes make its test runs out of date, until another session has carried on. An undo of
        # the session's own work counts whenever it comes.
        last_step = self.steps[-1].id if self.steps else 0  # which may have changed no file, as a commit does not
        last_active = max([last_run, *(each.id for each in everything if each.step <= last_step)])
        is_over = any(each.id > last_active and history.steps[each.step].agent for each in everything)
        undos = {step.id for step in self.undos}
        counted = (each for each in everything if not is_over or each.id <= last_active or each.step in undos)
        self.changes = [each for each in counted if not each.is_of_a_folder]
        self._last_active = last_active
        self._all_by_path: dict[str, list[Change]] = defaultdict(list)
        for change in everything:
            self._all_by_path[change.path].append(change)
        self.end = self.changes[-1].id if self.changes else 0
        self._texts: dict[str, str] = {}
        self._commits = OthersCommits(history, self.content)

    def owns(self, step: Step) -> bool:
        return step.agent is not None and step.agent.parent == self.agent

    def is_own(self, change: Change) -> bool:
        return self.owns(self.history.steps[change.step])

    def is_own_edit(self, change: Change) -> bool:
        return self.is_own(change) and not self._commits.is_brought_by_git(change)

    @cached_property
    def undos(self) -> list[Step]:
        """The steps in which a person has undone this session's changes, or has undone such an undo."""
        reversing = {change.undone_by for step in self.steps for change in self.history.all_of(step.id)}
        undos = []
        for step in self.history.steps.values():
            if step.id in reversing and step.tool == UNDO and step.agent is None:
                undos.append(step)
                reversing.update(change.undone_by for change in self.history.all_of(step.id))
        return undos

    @cached_property
    def trails(self) -> dict[str, list[Change]]:
        """Map each file that the session left changed to its changes, by anyone, since the session first changed it.

        Others' commits are not the session's work. If git has brought some, the first change starts from the file as
        it would be now without the session's edits.
        """
        trails: dict[str, list[Change]] = {}
        undos = {step.id for step in self.undos}
        set_aside: dict[str, Version] = {}  # someone else's work, which a stash of the session's may bring back
        for change in (each for each in self.changes if each.id <= self._last_active or each.step in undos):
            if change.path in trails:
                trails[change.path].append(change)
            elif self.is_own(change) and self._commits.is_brought_by_git(change):
                set_aside.setdefault(change.path, change.before)
            elif self.is_own(change) and not (self._is_a_stash(change) and set_aside.get(change.path) == change.after):
                trails[change.path] = [change]
        for trail in trails.values():
            trail[0] = trail[0]._replace(before=assuming(trail[0].before, self._commits.start_of, trail))
        return {path: trail for path, trail in sorted(trails.items()) if trail[0].before != trail[-1].after}

    @cached_property
    def root(self) -> str:
        """The working tree in which the session last changed a file: the main checkout or a linked worktree."""
        paths = (each.path for each in reversed(self.changes) if self.is_own(each))
        return next(filter(None, map(self.tree_of_file, paths)), self._storage.root)

    @cached_property
    def merged(self) -> dict[str, Change]:
        """The net change of each file that the session's own merges, rebases and cherry-picks have brought.

        Others wrote that code, so it is not among the `trails`. But the session has combined it, so it needs tests.
        """
        merges = {step.id for step in self.steps if GitUse.COMBINES in step.git_use}
        changes = net_changes(each for each in self.changes if each.step in merges)
        return {each.path: each for each in changes if each.path not in self.trails}

    def name_of(self, path: str) -> str:
        return path.removeprefix(f"{self.root}/")

    def tree_of_file(self, path: str) -> str | None:
        return self.tree_of(os.path.dirname(path))  # whose answers are kept, and files share few folders

    def is_in_project(self, path: str) -> bool:
        return self.tree_of_file(path) is not None

    @cached_property
    def ignored(self) -> set[str]:
        """The changed files that git ignores. If it fails, all count as the project's code."""
        first = min((trail[0].id for trail in self.trails.values()), default=self.end)
        paths = {each.path for each in self.changes if each.id >= first}
        trees = set(filter(None, map(self.tree_of_file, paths)))
        return {path for tree in trees for path in assuming(set[str](), git.ignored, git.checkout_of(tree), paths)}

    def version_at(self, path: str, position: int) -> Version:
        changes = self._all_by_path.get(path)
        if not changes:
            row = inventory.row_of(self._storage, path)
            return row.version if row else ABSENT
        return next((each.after for each in reversed(changes) if each.id <= position), changes[0].before)

    def position_at(self, moment: float) -> int:
        return max((each.id for each in self.changes if self.history.steps[each.step].at <= moment), default=0)

    def content(self, version: Version) -> bytes:
        """Return the bytes of a file's version. Raises CannotRead."""
        if version.content in self._commits.made_up:
            return self._commits.made_up[version.content]
        try:
            return contents.read(self._storage, version.content)
        except Damaged as error:
            raise CannotRead(str(error)) from error

    def text(self, version: Version) -> str:
        """Return a saved version's text, which is empty if there was no file or it is binary. Raises CannotRead."""
        if not version.is_file:
            return ""
        if version.content not in self._texts:
            if version.size > _LARGEST_READ:
                raise CannotRead("it is too large")
            data = self.content(version)
            self._texts[version.content] = "" if b"\0" in data else decoded(data).replace("\r\n", "\n")
        return self._texts[version.content]

    def files_like(self, word: str) -> list[str]:
        """The files of the session's tree that have this word in their path."""
        query = "SELECT path FROM files WHERE content != '' AND instr(lower(CAST(path AS TEXT)), ?)"
        paths = (self._storage.path(key) for (key,) in self._storage.db.execute(query, (word,)))
        return [path for path in paths if self.tree_of_file(path) == self.root]

    def _is_a_stash(self, change: Change) -> bool:
        return "stash" in self.history.steps[change.step].subject
