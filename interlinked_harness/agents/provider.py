"""The declaration of an agent, which holds all that the rest of the harness knows about it.

The defaults describe an agent that speaks Claude Code's hook format. The classes are msgspec structs because the hook
imports them for every call while the daemon is down, and a dataclass takes most of a millisecond to define.
"""

import os
from collections.abc import Callable, Mapping
from enum import Enum, auto
from pathlib import Path
from typing import Any

from msgspec import Struct, field
from msgspec.structs import force_setattr

from interlinked_harness.agents import claude_style
from interlinked_harness.agents.hooks import Hook, Payload
from interlinked_harness.agents.toolbox import Toolbox
from interlinked_harness.core.answers import Answer, HookOutput
from interlinked_harness.core.events import AgentFiles, Event, Phase

_FILES_NOT_GIVEN = AgentFiles("", ())


class Installed(Struct, frozen=True):
    """One of our hooks, as an agent's settings file has it."""

    file: Path
    event: str
    command: str
    group_at: int = 0
    handler_at: int = 0
    matcher: object = None
    handler: Mapping[str, Any] = field(default_factory=dict)


class Can(Struct, frozen=True):
    """Whether an agent has an ability, with a note for the reference."""

    does: bool
    note: str = ""


YES, NO = Can(True), Can(False)


class Abilities(Struct, frozen=True, kw_only=True):
    """What an agent does with our answers and our hooks.

    The code acts on these, and the table in the reference is made from them. `ask` and `rewrite` are off until they
    are declared, because an agent that ignored either answer would run the call as it was.
    """

    tested_on: str = "Nothing yet"
    ask: Can = NO
    rewrite: Can = NO
    mask: Can = NO  # take a masked result in place of a tool's own
    send_back: Can = YES  # be sent back to work at Stop
    tell_person: Can = YES
    number_calls: Can = YES  # give each tool call an id
    start_in_subfolder: Can = NO  # and still load the project's hooks
    take_up_hooks_live: Can = NO  # load new hooks without a restart
    narrow_search: Can = NO  # have a shell search rewritten to name only the candidate files
    rewritable_tools: tuple[str, ...] = ()  # the tools whose calls can be rewritten; empty means all
    repeats_events: bool = False  # it runs each of our hooks that it finds, and it looks in several files


class Layout(Enum):
    GROUPS = auto()  # {"hooks": {event: [{"hooks": [handler]}]}}
    FLAT = auto()  # {"version": 1, "hooks": {event: [handler]}}
    BRIDGE = auto()  # a script of ours, install/bridges/<the agent's name>.js


class InWorktree(Enum):
    """Which file of hooks an agent loads when it is started in a linked worktree."""

    OWN_FILE = auto()
    MAIN_FILE = auto()
    MAIN_FILE_IF_FOLDER = auto()  # the main checkout's, but only if the worktree has the folder for such a file


class Home(Struct, frozen=True):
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


class Setup(Struct, frozen=True, kw_only=True):
    """How our hooks get into an agent."""

    project_file: str
    home: Home
    user_file: str = "settings.json"  # in `home`
    layout: Layout = Layout.GROUPS
    in_worktree: InWorktree = InWorktree.OWN_FILE
    worktree_command: str = ""  # a person's way to a new worktree, which the agent's worktree hook stops too
    handler: Callable[[Hook, str], Payload] = claude_style.handler
    allows_comments: bool = False
    older_files: tuple[str, ...] = ()  # beside ours, where the TypeScript Interlinked CLI puts its hooks
    marks_user_scope: bool = False  # it runs the same command twice if two files have it
    is_default: bool = False  # `enable` hooks it when there is no sign of any agent
    trusts_by_position: bool = False  # a hook that moves within its file has to be trusted again
    after_enable: str = ""
    after_enable_for_user: str = ""
    warnings: Callable[[Payload], list[str]] = lambda settings: []
    why_ignored: Callable[[str], str] = lambda text: ""  # why it would load no hooks from a file with this text


class Variables(Struct, frozen=True, kw_only=True):
    """The environment variables that an agent sets for its hooks and its shell. The daemon inherits none of them."""

    prefixes: tuple[str, ...] = ()  # of its own variables, and of those that hold its vendor's keys
    project_folder: str = ""  # holds the folder in which the session started
    session: tuple[str, ...] = ()  # hold the session's id, in whatever its shell starts


class OffSwitches(Struct, frozen=True, kw_only=True):
    """What the guard needs in order to see that a call would switch this agent's hooks off."""

    flags: tuple[str, ...] = ()  # regular expressions for the options that start it without hooks
    programs: tuple[str, ...] | None = None  # whose command lines are searched, if not all of the agent's
    # These two hold the ends of paths, among the `hook_settings` of the agent's files.
    trust_files: tuple[str, ...] = ()  # any change to one counts
    files_with_comments: tuple[str, ...] = ()  # besides those that we put hooks into


class Skill(Struct, frozen=True, kw_only=True):
    """An agent's copy of the skill for gates: where it goes, and the words that name the agent's own tools."""

    folder: str  # in the project, with a folder in it for each skill
    to_search: str  # follows "find its key in the gate's bibliography"
    to_run: str  # follows "run this"
    to_edit: str  # follows "Fix each line that it names"
    suffix: str = ""  # to the skill's name, for an agent that also finds the copies of others
    deny_file: str = ""  # the settings in which such an agent is told not to load those


class Provider(Struct, frozen=True, kw_only=True):
    """An agent that we support. Each has a module in this package, which declares it as `PROVIDER`."""

    name: str
    title: str
    setup: Setup
    runner: str = ""  # its name in the hook command; by default, `name`
    programs: tuple[str, ...] = ()  # by default, `name`
    known_versions: tuple[str, ...] = ()  # the oldest that is known to work, for each line of its releases
    when_older: str = "An older version may skip hooks, or send them less information."
    signs_of_use: tuple[str, ...] = ()  # in the project or the home folder; by default, its own folder
    files: AgentFiles = _FILES_NOT_GIVEN  # by default, its own folder and the two files of `setup`
    hooks: Mapping[str, Hook] = field(default_factory=claude_style.SHARED_HOOKS.copy)
    can: Abilities = Abilities()
    variables: Variables = Variables()
    off_switches: OffSwitches = OffSwitches()
    skill: Skill | None = None
    tools: Toolbox = Toolbox()
    read_tools: tuple[str, ...] = ("Read", "Grep", "Glob")  # still allowed when the install is broken
    tool_key: str = "tool_name"  # under which a payload names the tool
    decode: Callable[[Payload, str], Event] | None = None  # if its payloads are not in Claude Code's format
    encode: Callable[[Event, Answer], HookOutput] = claude_style.encode_answer
    # Makes its payload for a session, a folder and a command.
    shell_call: Callable[[str, str, str], Payload] = claude_style.shell_call
    # Says why it would skip these hooks, and then what to do.
    distrust: Callable[[Path, list[Installed]], str] = lambda root, hooks: ""
    # Recognises a payload of its own that came through Claude Code's hooks.
    is_behind: Callable[[Payload], bool] = lambda payload: False

    def __post_init__(self) -> None:
        """Fill in the defaults that depend on other fields."""
        setup, own_folder = self.setup, self.setup.home.folder
        force_setattr(self, "runner", self.runner or self.name)
        force_setattr(self, "programs", self.programs or (self.name,))
        force_setattr(self, "signs_of_use", self.signs_of_use or (own_folder,))
        if self.files is _FILES_NOT_GIVEN:
            hook_settings = (setup.project_file, f"{own_folder}/{setup.user_file}")
            force_setattr(self, "files", AgentFiles(own_folder, hook_settings))

    @property
    def gate(self) -> str:
        """The name of the event that comes before a tool call."""
        return self.event_for(Phase.BEFORE_TOOL)

    def event_for(self, phase: Phase) -> str:
        return next((name for name, hook in self.hooks.items() if hook.phase is phase), "")

    def events(self, *, with_worktree: bool = False) -> list[str]:
        """Return the names of the events for which we install a hook."""
        wanted = (name for name, hook in self.hooks.items() if hook.is_installed)
        return [name for name in wanted if with_worktree or self.hooks[name].phase is not Phase.WORKTREE]

    def event_from(self, payload: Payload, name: str) -> Event:
        """Decode the payload of the event with this name. Raises Unreadable."""
        if self.decode:
            return self.decode(payload, name)
        return claude_style.decode_event(self.name, self.hooks, self.tools, payload, name)
