"""What a rule may know besides the call itself."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field

from interlinked_harness.config.schema import Config
from interlinked_harness.model.effects import UNKNOWN, Command, Effects
from interlinked_harness.model.events import Agent
from interlinked_harness.model.pace import Pace
from interlinked_harness.project import git
from interlinked_harness.project.files import is_within
from interlinked_harness.writes.proposed import current_text


@dataclass(frozen=True, slots=True)
class Situation:
    root: str
    home: str
    config: Config
    agent: Agent
    pace: Pace
    recalls: Callable[[str], bool]
    effects: Effects = field(default_factory=Effects)
    new_facts: list[str] = field(default_factory=list)  # what a rule adds here is recalled from the next call on
    _git_answers: dict[object, bytes | None] = field(default_factory=dict)

    def tree_of(self, path: str) -> str | None:
        """The checkout, worktree or linked project that holds a real path."""
        linked = (os.path.join(self.root, os.path.expanduser(each)) for each in self.config.settings.linked_projects)
        own = git.tree_of(path, self.root)
        return own or next((root for root in map(os.path.realpath, linked) if is_within(path, root)), None)

    def own_file(self, path: str) -> str | None:
        """The text of a file that this agent wrote in an earlier call."""
        real = os.path.realpath(path)
        return current_text(real, self.pace) if self.recalls(f"wrote {real}") else None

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
