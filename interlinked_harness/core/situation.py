"""The information that a rule or a stage can use while it judges a call."""

import os
import sqlite3
from collections.abc import Callable
from functools import cached_property
from typing import Any, Concatenate, ParamSpec, TypeVar

from interlinked_harness.core.clock import Instant
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.doubt import CannotRead, assuming
from interlinked_harness.core.effects import UNKNOWN, Command, Effects
from interlinked_harness.core.events import Agent, AgentFiles, Event
from interlinked_harness.core.pace import Pace
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import is_within, real_path
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.project.reading import current_text
from interlinked_harness.core.store import facts
from interlinked_harness.core.store.database import StoreError
from interlinked_harness.core.store.store import Store

_P = ParamSpec("_P")
_T = TypeVar("_T")


class Situation:
    """A call and its effects, with read-only access to the config, the store, the disk and git."""

    def __init__(
        self,
        event: Event,
        project: Project,
        config: Config,
        store: Store,
        pace: Pace,
        agent_files: tuple[AgentFiles, ...],
        now: Instant,
    ) -> None:
        self.project, self.config, self.store, self.pace = project, config, store, pace
        self.agent_files, self.now = agent_files, now
        self.is_trial = False  # a person is asking what the guard would say, and no agent will hear it
        self.doubt = ""  # why a read of git or the store has failed, if one has
        self._git_answers: dict[object, bytes | CannotRead | None] = {}
        self._real_paths: dict[str, str] = {}
        self._trees: dict[str, str | None] = {}
        self.set_call(event, Effects())

    def set_call(self, event: Event, effects: Effects) -> None:
        """Turn to another call, such as a rewritten one, and forget what was worked out about the last."""
        self.event, self.effects = event, effects
        # What a rule adds to these two is saved if the call may run.
        self.new_facts: list[str] = []
        self.new_tallies: list[str] = []
        self._derived: dict[object, Any] = {}

    def derived(self, work: Callable[["Situation"], _T]) -> _T:
        """The result of `work`, which is worked out once for the call however many rules ask."""
        if work not in self._derived:
            self._derived[work] = work(self)
        result: _T = self._derived[work]
        return result

    @cached_property
    def root(self) -> str:
        return str(self.project.root)

    @property
    def home(self) -> str:
        return self.project.home

    @property
    def agent(self) -> Agent:
        return self.event.agent

    def read(self, query: Callable[Concatenate[sqlite3.Connection, _P], _T], *args: _P.args, **kwargs: _P.kwargs) -> _T:
        """Read from the store. Raises CannotRead."""
        try:
            return self.store.read(query, *args, **kwargs)
        except StoreError as error:
            self.doubt = f"the store cannot be read ({error})"
            raise CannotRead(self.doubt) from None

    def knows(self, fact: str) -> bool:
        """Return whether the store has a fact about the agent, or False if the store cannot be read."""
        return self.store.read_or(False, facts.is_known, self.agent, fact)

    def known_since(self, fact: str) -> float | None:
        return self.store.read_or(None, facts.noted_at, self.agent, fact)

    def may_know(self, fact: str) -> bool:
        """Like `knows`, but True if the store cannot be read. Use whichever of the two fails safely."""
        return assuming(True, self.read, facts.is_known, self.agent, fact)

    def tally(self, name: str) -> int:
        """Return one of the agent's counters. Raises CannotRead."""
        return self.read(facts.tally, self.agent, name)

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
        is_own = assuming(True, self.read, facts.is_known_in_session, self.agent, f"wrote {real}")
        return current_text(real, self.pace) if is_own else None

    def text_of(self, name: str, cwd: str) -> str | None:
        """The text of a file that this agent writes in this call, or wrote in an earlier one."""
        path = os.path.normpath(os.path.join(cwd, name))
        self.pace.spend(len(self.effects.writes))
        written = [write.text for write in self.effects.writes if os.path.normpath(write.path) == path]
        text = "\n".join(written) if written else self.own_file(path)
        if text is None:
            self.effects.unread.add(path)
        return text

    def git(self, folder: str, *arguments: str, stdin: bytes = b"") -> bytes | None:
        """Return git's output, or None if it finds nothing or there is no repository here. Raises CannotRead."""
        question = (folder, *arguments, stdin)
        if question not in self._git_answers:
            self.pace.will_wait()
            self.pace.spend(100)
            is_in_repository = os.path.isdir(folder) and git.checkout_of(self.real(folder)) is not None
            try:
                self._git_answers[question] = git.find(folder, *arguments, stdin=stdin) if is_in_repository else None
            except CannotRead as error:
                self._git_answers[question], self.doubt = error, str(error)
        answer = self._git_answers[question]
        if isinstance(answer, CannotRead):
            raise answer
        return answer

    def git_beside(self, command: Command, *arguments: str) -> bytes | None:
        """Ask git in the repository where `command` would run, if we can see it."""
        return None if command.remote or UNKNOWN in command.cwd else self.git(command.cwd, *arguments)

    def tracks(self, path: str) -> bool:
        """Return whether git tracks a path. Raises CannotRead."""
        folder, name = os.path.split(path)
        return bool(self.git(folder, "ls-files", "--", f":(literal){name}"))
