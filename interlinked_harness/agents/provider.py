"""What the rest of the harness knows about an agent."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple

from interlinked_harness.agents.toolbox import Toolbox
from interlinked_harness.core.answers import Answer, HookOutput
from interlinked_harness.core.events import AgentFiles, Event, Phase

Payload = dict[str, Any]


@dataclass(frozen=True)
class Hook:
    """One event that an agent tells us of. Codex trusts a hash of what is installed, so that must not change."""

    phase: Phase
    timeout_s: int
    status_message: str | None = None
    in_background: bool = False
    is_heard: bool = True  # the model gets the context in our answer, if the phase has any
    is_installed: bool = True
    by_person: bool = False


class Installed(NamedTuple):
    """One of our hooks, as an agent's settings file has it."""

    file: Path
    event: str
    command: str
    group_at: int = 0
    handler_at: int = 0
    matcher: object = None
    handler: Mapping[str, Any] = {}


class Can(NamedTuple):
    does: bool
    note: str = ""


YES, NO = Can(True), Can(False)


@dataclass(frozen=True)
class Abilities:
    """The code acts on these, and the table in the reference is made from them."""

    tested_on: str
    ask: Can
    rewrite: Can
    send_back: Can  # at Stop
    tell_person: Can
    number_calls: Can
    start_in_subfolder: Can  # and still load the project's hooks
    take_up_hooks_live: Can
    narrow_search: Can = YES  # in its shell
    rewritable_tools: tuple[str, ...] = ()  # if not all
    repeats_events: bool = False  # it runs each of our hooks that it finds, and it looks in several files


class Layout(Enum):
    GROUPS = auto()  # {"hooks": {event: [{"hooks": [handler]}]}}
    FLAT = auto()  # {"version": 1, "hooks": {event: [handler]}}
    BRIDGE = auto()  # a script of ours


@dataclass(frozen=True)
class Home:
    """An agent's own folder, which a variable may move."""

    folder: str
    variable: str = ""
    below_variable: str = ""

    @property
    def path(self) -> Path:
        return self.path_in(os.environ)

    def path_in(self, environment: Mapping[str, str]) -> Path:
        moved = environment.get(self.variable)
        return Path(moved, self.below_variable).expanduser() if moved else Path.home() / self.folder


@dataclass(frozen=True)
class Setup:
    """How our hooks get into an agent."""

    layout: Layout
    project_file: str
    home: Home
    user_file: str  # in `home`
    handler: Callable[[Hook, str], Payload] = lambda hook, command: {}
    allows_comments: bool = False
    older_files: tuple[str, ...] = ()  # beside ours, where the TypeScript Interlinked CLI puts its hooks
    marks_user_scope: bool = False  # it runs the same command twice if two files have it
    after_enable: str = ""
    after_enable_for_user: str = ""
    warnings: Callable[[Payload], list[str]] = lambda settings: []


@dataclass(frozen=True)
class Provider:
    name: str
    runner: str  # its name in the hook command
    title: str
    programs: tuple[str, ...]
    hooks: Mapping[str, Hook]
    can: Abilities
    setup: Setup
    files: AgentFiles
    signs_of_use: tuple[str, ...]  # in the project or the home folder
    tools: Toolbox
    read_tools: tuple[str, ...]  # still allowed when the install is broken
    decode: Callable[[Payload, str], Event]
    encode: Callable[[Event, Answer], HookOutput]
    shell_call: Callable[[str, str, str], Payload]  # its payload for a session, a folder and a command
    # Why it would skip these hooks, and then what to do.
    distrust: Callable[[Path, list[Installed]], str] = lambda root, hooks: ""
    tool_key: str = "tool_name"
    is_behind: Callable[[Payload], bool] = lambda payload: False  # a payload that came through Claude Code's hooks

    @property
    def gate(self) -> str:
        return self.event_for(Phase.BEFORE_TOOL)

    def event_for(self, phase: Phase) -> str:
        return next((name for name, hook in self.hooks.items() if hook.phase is phase), "")

    def events(self, *, with_worktree: bool = False) -> list[str]:
        """Those that get a hook."""
        wanted = (name for name, hook in self.hooks.items() if hook.is_installed)
        return [name for name in wanted if with_worktree or self.hooks[name].phase is not Phase.WORKTREE]


def phase_of(hooks: Mapping[str, Hook], name: str) -> Phase:
    return hooks[name].phase if name in hooks else Phase.OTHER
