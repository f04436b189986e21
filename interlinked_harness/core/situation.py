"""What a rule may know besides the call itself."""

import os
from dataclasses import dataclass, field
from functools import cached_property

from interlinked_harness.checks.advice.habits import Visit
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.effects import UNKNOWN, Command, Effects, Read
from interlinked_harness.core.events import Agent, AgentFiles, Event
from interlinked_harness.core.pace import Pace
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import is_within, real_path
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.store import facts
from interlinked_harness.core.store.store import Store
from interlinked_harness.effects.edits import current_text


@dataclass
class Situation:
    event: Event
    project: Project
    config: Config
    store: Store
    pace: Pace
    agent_files: tuple[AgentFiles, ...]
    effects: Effects = field(default_factory=Effects)
    # What a rule adds to these is saved if the call may run.
    new_facts: list[str] = field(default_factory=list)
    new_tallies: list[str] = field(default_factory=list)
    new_visits: list[Visit] = field(default_factory=list)
    shown: list[Read] | None = None  # worked out once, by `shown_reads`
    _git_answers: dict[object, bytes | None] = field(default_factory=dict)
    _real_paths: dict[str, str] = field(default_factory=dict)
    _trees: dict[str, str | None] = field(default_factory=dict)

    @cached_property
    def root(self) -> str:
        return str(self.project.root)

    @property
    def home(self) -> str:
        return self.project.home

    @property
    def agent(self) -> Agent:
        return self.event.agent

    def knows(self, fact: str) -> bool:
        return bool(self.store.read_or_none(facts.is_known, self.agent, fact))

    def tally(self, name: str) -> int:
        return self.store.read_or_none(facts.tally, self.agent, name) or 0

    def real(self, path: str) -> str:
        if path not in self._real_paths:
            self.pace.spend(2 * path.count("/"))
            self._real_paths[path] = real_path(path)
        return self._real_paths[path]

    def tree_of(self, path: str) -> str | None:
        """The checkout, worktree or linked project that holds a real path."""
        if path not in self._trees:
            linked = (self.folder_named(each) for each in self.config.settings.linked_projects)
            own = git.tree_of(path, self.root)
            self._trees[path] = own or next((root for root in linked if is_within(path, root)), None)
        return self._trees[path]

    def name_of(self, path: str) -> str:
        """A real path as globs see it: from the top of its tree, if it lies in one."""
        tree = self.tree_of(path)
        return path[len(tree) + 1 :] if tree else path

    def folder_named(self, setting: str) -> str:
        return self.real(os.path.join(self.root, os.path.expanduser(setting)))

    def own_file(self, path: str) -> str | None:
        """The text of a file that this agent, its lead or one of their subagents wrote in an earlier call."""
        real = self.real(path)
        is_own = self.store.read_or_none(facts.is_known_in_session, self.agent, f"wrote {real}")
        return current_text(real, self.pace) if is_own else None

    def text_of(self, name: str, cwd: str) -> str | None:
        """The text of a file that this agent writes in this call, or wrote in an earlier one."""
        path = os.path.normpath(os.path.join(cwd, name))
        self.pace.spend(len(self.effects.writes))
        written = [write.text for write in self.effects.writes if os.path.normpath(write.path) == path]
        return "\n".join(written) if written else self.own_file(path)

    def git(self, folder: str, *arguments: str, stdin: bytes = b"") -> bytes | None:
        question = (folder, *arguments, stdin)
        if question not in self._git_answers:
            self.pace.will_wait()
            self.pace.spend(100)
            self._git_answers[question] = git.ask(folder, *arguments, stdin=stdin)
        return self._git_answers[question]

    def git_beside(self, command: Command, *arguments: str) -> bytes | None:
        """Asks in the repository where `command` would run, if we can see it."""
        return None if command.remote or UNKNOWN in command.cwd else self.git(command.cwd, *arguments)

    def tracks(self, path: str) -> bool:
        folder, name = os.path.split(path)
        return bool(self.git(folder, "ls-files", "--", f":(literal){name}"))
