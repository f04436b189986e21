"""A hook event, in terms that are the same for every agent."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import Any

from msgspec import Struct
from msgspec.structs import replace


class Phase(Enum):
    SESSION_START = auto()
    PROMPT = auto()
    BEFORE_TOOL = auto()
    PERMISSION = auto()
    AFTER_TOOL = auto()
    WORKTREE = auto()
    SUBAGENT_STOP = auto()
    STOP = auto()
    INTERRUPT = auto()  # the turn, or the session, has been cut off
    OTHER = auto()

    @property
    def can_refuse_call(self) -> bool:
        return self in (Phase.BEFORE_TOOL, Phase.PERMISSION)

    @property
    def has_call(self) -> bool:
        return self.can_refuse_call or self is Phase.AFTER_TOOL

    @property
    def is_stop(self) -> bool:
        return self in (Phase.STOP, Phase.SUBAGENT_STOP)

    @property
    def is_between_turns(self) -> bool:
        """Whether the agent has no call in flight at this event."""
        return self.is_stop or self in (Phase.PROMPT, Phase.INTERRUPT)

    @property
    def reaches_model(self) -> bool:
        """Whether context given now is read by the model without starting another turn."""
        return self in (Phase.SESSION_START, Phase.PROMPT, Phase.BEFORE_TOOL, Phase.AFTER_TOOL)


class Agent(Struct, frozen=True):
    """A subagent shares its parent's session and has an `agent_id` of its own."""

    provider: str
    session: str
    agent_id: str = ""

    @property
    def key(self) -> str:
        return f"{self.provider}/{self.session}/{self.agent_id}"

    @property
    def parent(self) -> "Agent":
        return Agent(self.provider, self.session)


class AgentFiles(Struct, frozen=True):
    """Where a kind of agent keeps its things."""

    notes: str  # the folder under the home folder in which it may write
    hook_settings: tuple[str, ...]  # files that can switch our hooks off, relative to a project or to the home folder
    subagents: str = ""  # the folder of subagent definitions, if a definition can ask for a worktree


class RunShell(Struct, frozen=True, tag=True):
    command: str


class WriteFile(Struct, frozen=True, tag=True):
    path: str
    content: str


class Replacement(Struct, frozen=True):
    old: str
    new: str
    everywhere: bool = False


class EditFile(Struct, frozen=True, tag=True):
    path: str
    replacements: tuple[Replacement, ...]


class InsertText(Struct, frozen=True, tag=True):
    """An edit whose new text is known, but not where it lands: a notebook cell, say."""

    path: str
    text: str


class ApplyPatch(Struct, frozen=True, tag=True):
    text: str


class ReadFile(Struct, frozen=True, tag=True):
    path: str
    is_partial: bool = False


class DeleteFile(Struct, frozen=True, tag=True):
    path: str


class Fetch(Struct, frozen=True, tag=True):
    url: str


class SendOut(Struct, frozen=True, tag=True):
    """An upload to the service behind the agent. With no paths, what is sent is in the call itself."""

    paths: tuple[str, ...]


class Discard(Struct, frozen=True, tag=True):
    """A call that throws away something that we cannot see, such as a worktree's changes or a hosted document."""

    what: str


class CreateWorktree(Struct, frozen=True, tag=True):
    pass


class Several(Struct, frozen=True, tag=True):
    """One call that reads several files or fetches several URLs."""

    parts: tuple[ReadFile | Fetch, ...]


_OnFiles = WriteFile | EditFile | InsertText | ApplyPatch | DeleteFile | ReadFile
Intent = RunShell | _OnFiles | Fetch | SendOut | Discard | CreateWorktree | Several
_FILE_EDITS = (WriteFile, EditFile, InsertText, ApplyPatch, DeleteFile)


class ToolCall(Struct, frozen=True):
    id: str
    name: str
    intent: Intent | None
    arguments: Mapping[str, Any] = {}  # as the agent sent them
    result: object = None  # after the call, in the agent's own shape
    alias: str = ""  # Claude Code's name for such a tool, in which rules are written
    renamed: Mapping[str, Any] = {}  # arguments under the names that Claude Code gives them
    folder: str = ""  # where a command runs, if the call says so
    digest: str = ""  # of the whole arguments; set only if they or the result have been abridged

    @property
    def common_name(self) -> str:
        return self.alias or self.name

    @property
    def fields(self) -> Mapping[str, Any]:
        return {**self.arguments, **self.renamed} if self.renamed else self.arguments


class Event(Struct, frozen=True):
    agent: Agent
    name: str
    phase: Phase
    cwd: str
    call: ToolCall | None = None
    continued: bool = False  # a Stop that follows one that a hook refused
    unreadable: str = ""  # why the payload could not be read, if it could not
    mark: str = ""  # a time or an id, the same for every hook that is given this event
    is_unattended: bool = False  # the agent says that nobody could answer a question
    by_person: bool = False  # a command that the person has typed into the agent
    is_final: bool = False  # a Stop from which the agent cannot be sent back
    duration_s: float | None = None  # how long the call ran, if the agent says
    takes_a_result: bool = False  # our answer can replace what the call has returned
    keeps_folder: bool = False  # the call's shell is still where the last one left it, and the agent does not say where
    shell_folders: tuple[str, ...] = ()  # where such a shell's earlier commands may have left it
    other_folders: tuple[str, ...] = ()  # besides `cwd`, in which the call might run
    has_succeeded: bool | None = None  # after a call in such a shell; None if it was cut off, or is still running

    @property
    def has_result_to_approve(self) -> bool:
        """Whether the call has run, and the agent asks if its model may see the result."""
        return self.phase is Phase.PERMISSION and self.call is not None and self.call.result is not None

    @property
    def call_id(self) -> str:
        return self.call.id if self.call else ""

    @property
    def subject(self) -> str:
        """What the call is about, without any file's content."""
        return subject_of(self.call.intent if self.call else None)

    @property
    def is_abridged(self) -> bool:
        """Whether this lacks some of the call's arguments or result, as it may in the front after a large payload."""
        return self.call is not None and bool(self.call.digest)

    @property
    def is_file_edit(self) -> bool:
        """Whether the call is one of a file tool, which names all that it changes."""
        return self.call is not None and isinstance(self.call.intent, _FILE_EDITS)

    def having_returned(self, result: object) -> "Event":
        """The event that would follow this call, if that were its result."""
        return replace(self, phase=Phase.AFTER_TOOL, call=self.call and replace(self.call, result=result))


def subject_of(intent: Intent | None) -> str:
    match intent:
        case None | CreateWorktree():
            return ""
        case RunShell(command):
            return command
        case Fetch(url):
            return url
        case ApplyPatch(text):
            return " ".join(line for line in text.splitlines() if line.lstrip().startswith("*** ") and ":" in line)
        case SendOut(paths):
            return " ".join(paths)
        case Discard(what):
            return what
        case Several(parts):
            return " ".join(map(subject_of, parts))
        case _:
            return intent.path


class Unreadable(Exception):
    """A payload or a patch that cannot be understood well enough to judge."""
