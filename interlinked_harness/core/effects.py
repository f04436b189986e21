"""What a tool call would do, however it is spelled."""

from collections.abc import Iterator, Mapping
from typing import Literal

from msgspec import Struct

# Stands for text that is known only at run time. Unicode keeps this code point out of real text.
UNKNOWN = "\uffff"


class Word(str):
    """An expanded shell word, or a piece of a command's output."""

    pattern: str | None = None  # set when the word stands for every path that this glob matches
    sources: "tuple[Command, ...]" = ()  # the commands whose output went into it

    @classmethod
    def of(cls, text: str, pattern: str | None = None, sources: "tuple[Command, ...]" = ()) -> "Word":
        word = cls(text)
        word.pattern, word.sources = pattern, sources
        return word


class Command(Struct, frozen=True, eq=False):
    """One program that would run. `sudo rm x` is two: `sudo`, and `rm` with `sudo` among its wrappers."""

    program: str  # one name for all its spellings: `python` for `/usr/bin/Python3.12`
    spelled: str
    args: tuple[Word, ...]
    cwd: str
    text: str  # as the agent wrote it
    stdin: tuple[Word, ...] = ()
    env: Mapping[str, str] = {}
    wrappers: tuple[str, ...] = ()
    remote: bool = False  # runs on another host or in a container, whose files we cannot see
    background: bool = False  # started with `&`
    parent: "Command | None" = None  # the one that started it, such as `ssh` or `npm`
    succeeded: "tuple[Command, ...]" = ()  # some earlier commands that must have succeeded if this one runs

    def lineage(self) -> Iterator["Command"]:
        """This command, and then each that led to it."""
        command: Command | None = self
        while command:
            yield command
            command = command.parent

    def upstream(self) -> Iterator["Command"]:
        """Every command whose output reaches this one's arguments or input, at any distance."""
        seen: set[Command] = set()
        pending = [self]
        while pending:
            command = pending.pop()
            for source in {source for word in (*command.args, *command.stdin) for source in word.sources} - seen:
                seen.add(source)
                pending.append(source)
                yield source


class Write(Struct, frozen=True):
    path: str
    text: str = ""  # the content that would result, or as much of the new text as is known
    origin: str | None = None  # the file that this one is moved or copied from
    mode: Literal["replace", "append", "edit"] = "replace"
    is_whole: bool = False  # `text` is all that the file would hold
    by: Command | None = None  # None for a file tool, or a redirect with no command
    missing_text: bool = False  # an edit whose old text is not in the file
    moves: bool = False  # nothing is left at `origin`
    pattern: str | None = None
    origin_pattern: str | None = None
    redirected: tuple[Command, ...] = ()  # the commands that start after a `>` has emptied the file


class Read(Struct, frozen=True):
    path: str
    pattern: str | None = None
    by: Command | None = None  # None for a file tool
    is_partial: bool = False


class McpCall(Struct, frozen=True):
    tool: str  # as in `mcp__server__tool`
    arguments: Mapping[str, object]


class Construct(Struct, frozen=True):
    """A hazard in a script's structure rather than in one command, such as a fork bomb or an endless loop."""

    kind: str
    text: str
    by: Command | None = None  # the one that runs the program, for what an inline program does
    file: str | None = None  # the file that holds that program


class Delete(Struct, frozen=True):
    path: str
    recursive: bool = False
    pattern: str | None = None
    by: Command | None = None

    @property
    def remote(self) -> bool:
        return self.by is not None and self.by.remote


class Effects(Struct):
    commands: list[Command] = []
    writes: list[Write] = []
    remote_writes: list[Write] = []  # on another host or in a container
    deletes: list[Delete] = []
    reads: list[Read] = []
    fetches: list[str] = []  # URLs given to an agent's own fetch tool
    sends_out: bool = False  # an agent's own tool uploads something
    sent_files: list[str] = []  # the files that it uploads
    mcp_calls: list[McpCall] = []
    constructs: list[Construct] = []
    printed: list[Word] = []  # what the model would be shown
    unread: set[str] = set()  # the files that it runs or takes as input, and that the agent has not written
    scripts: list[str] = []  # the text and effects of the project's own scripts, if a refusal is due to them
    creates_worktree: bool = False
    doubt: str = ""  # why some effects may be missing, if a read of git has failed
