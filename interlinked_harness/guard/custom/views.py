"""The ways in which a custom rule may look at a call: whole, command by command, or file by file."""

import fnmatch
import re
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct

from interlinked_harness.core.config.policy import Pattern
from interlinked_harness.core.effects import Command
from interlinked_harness.core.events import ApplyPatch, DeleteFile, RunShell
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.situation import Situation
from interlinked_harness.effects.edits import added_text
from interlinked_harness.shell.readers import GREPS

_SHELL = {"bash", "shell", "run_command", "run_shell_command"}
_READ = {"read", "readfile", "read_file", "fileread", "view"}
_WRITE = {
    *("write", "edit", "multiedit", "notebookedit", "writefile", "editfile", "write_file", "edit_file", "multi_edit"),
    *("filewrite", "fileedit", "str_replace", "create", "apply_patch"),
}
_ONLY_MENTION = ("echo", "printf", *GREPS)
_NOT_EXECUTED = lazy_regex(
    r"""<<-?[ \t]*+['"]?(\w++)['"]?([^\n]*+).*?(?:\n\t*+\1$|\Z)|'[^']*+'|"(?:[^"\\]|\\.)*+"|(?<!\S)#[^\n]*+""",
    re.S | re.M,
)


class View(Struct, frozen=True):
    """One way of looking at a call, with the fields that a custom rule's patterns are matched against."""

    fields: Mapping[str, Any]
    label: str  # what a refusal names as the part that matched
    cwd: str
    command: Command | None = None
    is_whole_script: bool = False

    @property
    def path(self) -> str:
        return next((text for key in ("file_path", "path", "notebook_path") if (text := self.field(key))), "")

    def field(self, dotted: str) -> str:
        value: Any = self.fields
        for key in dotted.split("."):
            if isinstance(value, list) and key.isdecimal() and int(key[:9]) < len(value):
                value = value[int(key[:9])]
            elif isinstance(value, Mapping):
                value = value.get(key)
            else:
                return ""
        if isinstance(value, bool):
            return str(value).lower()  # as JSON spells it
        return "" if value is None else str(value)

    def text_for(self, pattern: Pattern) -> str:
        if pattern.field != "command" and (text := self.field(pattern.field)):
            return text
        if self.command and (pattern.executed_only or pattern.strip_wrappers):
            return _as_run(self.command, without_text=pattern.executed_only)
        text = self.field("command")
        return _NOT_EXECUTED.sub(_blank, text) if pattern.executed_only else text


def names_tool(tool_match: tuple[str, ...], situation: Situation) -> bool:
    call = situation.event.call
    if call is None:
        return False
    names = {call.name.lower(), call.common_name.lower(), *(_SHELL if isinstance(call.intent, RunShell) else ())}
    return any(fnmatch.fnmatchcase(name, each.strip().lower()) for each in tool_match for name in names)


def views(tool_match: tuple[str, ...], situation: Situation) -> Iterator[View]:
    """Yield each view of the call that a rule with this `tool_match` is tested against.

    A rule for the file tools also sees what a patch or a shell command does to files.
    """
    event, effects = situation.event, situation.effects
    if event.call is None:
        return
    intent, fields = event.call.intent, event.call.fields
    if names_tool(tool_match, situation):
        if isinstance(intent, RunShell):
            yield from (View({**fields, "command": each.text}, each.text, each.cwd, each) for each in effects.commands)
            fields = {**fields, "command": intent.command}
        label = event.subject or event.call.name
        yield View(fields, label, event.cwd, is_whole_script=isinstance(intent, RunShell))
    if not isinstance(intent, RunShell | ApplyPatch | DeleteFile):
        return
    wanted = {each.strip().lower() for each in tool_match}
    if wanted & {*_WRITE, "*"}:
        for write in effects.writes:
            text = added_text(write, situation.pace)
            yield View({"file_path": write.path, "content": text, "new_string": text}, write.path, event.cwd)
    paths = [read.path for read in effects.reads if wanted & _READ]
    paths += (delete.path for delete in effects.deletes if "filedelete" in wanted)
    yield from (View({"file_path": path}, path, event.cwd) for path in paths)


def _as_run(command: Command, *, without_text: bool) -> str:
    """Return the command as one line, for a pattern to match.

    `without_text` leaves out what is only text. A quoted phrase is text, but one quoted word is still an operand.
    """
    if without_text and command.program in _ONLY_MENTION:
        return command.program
    args = ('""' if without_text and len(arg.split()) > 1 else arg for arg in command.args)
    return " ".join((command.spelled.rpartition("/")[2], *args))


def _blank(match: re.Match[str]) -> str:
    """Replace text that is not executed: a here-document's body, a comment or a quoted string."""
    if match[1]:  # a here-document, of which only the rest of the first line is run
        return match[2]
    return "" if match[0].startswith("#") else '""'
