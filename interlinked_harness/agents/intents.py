"""Works out what a tool call means to do, by the names that Claude Code gives to tools and arguments."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from interlinked_harness.agents.carried_commands import carried_command
from interlinked_harness.agents.fields import command_text, label, path_field, table, text_field
from interlinked_harness.core.events import (
    ApplyPatch,
    CreateWorktree,
    DeleteFile,
    Discard,
    EditFile,
    Fetch,
    InsertText,
    Intent,
    ReadFile,
    Replacement,
    RunShell,
    SendOut,
    Several,
    Unreadable,
    WriteFile,
)


def intent_of(tool: str, arguments: Any) -> Intent | None:
    intent = _TOOLS.get(tool, _by_shape)(arguments)
    if intent is None and tool.startswith("mcp__"):
        from interlinked_harness.agents.mcp_reads import files_read, reads_a_part

        given = table(arguments)
        intent = _together([ReadFile(path, reads_a_part(given)) for path in files_read(tool, given)])
    may_carry_one = tool.startswith("mcp__") and (intent is None or isinstance(intent, RunShell))
    command = carried_command(tool, table(arguments)) if may_carry_one else None
    return RunShell(command.replace("\0", "")) if command else intent


def _by_shape(arguments: Any) -> Intent | None:
    """Infer the intent of a tool that we do not know from its arguments. One that carries a command is a shell."""
    if not isinstance(arguments, dict):
        return None
    for key in ("command", "cmd"):
        if isinstance(arguments.get(key), str | list):
            command = command_text(arguments, key)
            return ApplyPatch(command) if command.lstrip().startswith("*** Begin Patch") else RunShell(command)
    for key in ("file_path", "path"):
        if isinstance(arguments.get(key), str) and isinstance(arguments.get("content"), str):
            return WriteFile(path_field(arguments, key), arguments["content"])
    return _edit_by_shape(arguments)


def _edit_by_shape(arguments: dict[str, Any]) -> Intent | None:
    """The edits of MCP's file servers, which have a path and pairs of an old and a new text."""
    key = next((key for key in ("file_path", "path") if isinstance(arguments.get(key), str)), None)
    edits = arguments.get("edits", [arguments])
    if key is None or not isinstance(edits, list) or arguments.get("dryRun") is True:
        return None
    replacements = tuple(
        Replacement(edit[old], edit[new])
        for edit in edits
        for old, new in (("oldText", "newText"), ("old_string", "new_string"), ("old_str", "new_str"))
        if isinstance(edit, dict) and isinstance(edit.get(old), str) and isinstance(edit.get(new), str)
    )
    return EditFile(path_field(arguments, key), replacements) if replacements else None


def _edit(arguments: Any) -> Intent:
    path = path_field(arguments, "file_path")
    edits = arguments.get("edits", [arguments])
    if not isinstance(edits, list):
        raise Unreadable("`edits` is not a list")
    replacements = (
        Replacement(text_field(edit, "old_string"), text_field(edit, "new_string"), edit.get("replace_all") is True)
        for edit in edits
    )
    return EditFile(path, tuple(replacements))


def _notebook_edit(arguments: Any) -> Intent:
    path = path_field(arguments, "notebook_path")
    return InsertText(path, text_field(arguments, "new_source") if "new_source" in arguments else "")


def _grep(arguments: Any) -> Intent | None:
    if not (isinstance(arguments, dict) and arguments.get("path") and arguments.get("output_mode") == "content"):
        return None
    paths = arguments["path"] if isinstance(arguments["path"], list) else [arguments["path"]]
    return _together([ReadFile(path_field({"path": each}, "path"), is_partial=True) for each in paths])


def _fetch(arguments: Any) -> Intent | None:
    """Return the fetches that a call would make. Gemini CLI's tool fetches each address in a prompt."""
    if not (isinstance(arguments, dict) and "text_with_urls" in arguments):
        return Fetch(text_field(arguments, "url"))
    text = f"{arguments.get('url', '')} {text_field(arguments, 'text_with_urls')}"
    return _together([Fetch(url) for url in re.findall(r"(?i)https?://\S+", text)])


def _together(parts: list[ReadFile | Fetch]) -> Intent | None:
    return Several(tuple(parts)) if parts[1:] else next(iter(parts), None)


def _subagent(arguments: Any) -> Intent | None:
    return CreateWorktree() if isinstance(arguments, dict) and arguments.get("isolation") == "worktree" else None


def _enter_worktree(arguments: Any) -> Intent | None:
    return None if isinstance(arguments, dict) and arguments.get("path") else CreateWorktree()


def _exit_worktree(arguments: Any) -> Intent | None:
    given = table(arguments)
    discards = given.get("action") == "remove" and given.get("discard_changes") in (True, "true")
    return Discard("removing the worktree with its uncommitted files and unmerged commits") if discards else None


def _artifact(arguments: Any) -> Intent | None:
    given = table(arguments)
    action = given.get("action") or "publish"
    if action == "delete_asset":
        return Discard("deleting a file of a published artifact")
    if action not in ("publish", "upload_asset"):
        return None
    several = given.get("file_paths")
    paths = [given.get("file_path"), *(several if isinstance(several, list) else ())]
    return SendOut(tuple(path_field({"file_path": each}, "file_path") for each in paths if each))


def _projects(arguments: Any) -> Intent | None:
    given = table(arguments)
    method, document = given.get("method"), label(given, "path")
    if method == "project_delete":
        return Discard(f"deleting the project's document {document}")
    if method != "project_write":
        return None
    if given.get("local_path"):
        return SendOut((path_field(given, "local_path"),))
    return SendOut(()) if str(given.get("content") or "").strip() else Discard(f"emptying the document {document}")


_TOOLS: Mapping[str, Callable[[Any], Intent | None]] = {
    "Bash": lambda arguments: RunShell(command_text(arguments)),
    "Write": lambda arguments: WriteFile(path_field(arguments, "file_path"), text_field(arguments, "content")),
    "Edit": _edit,
    "MultiEdit": _edit,
    "NotebookEdit": _notebook_edit,
    "Read": lambda arguments: ReadFile(path_field(arguments, "file_path"), is_partial="limit" in arguments),
    "Grep": _grep,
    "WebFetch": _fetch,
    "Agent": _subagent,
    "EnterWorktree": _enter_worktree,
    "ExitWorktree": _exit_worktree,
    "Artifact": _artifact,
    "Projects": _projects,
    # Claude Code has no such tools.
    "apply_patch": lambda arguments: ApplyPatch(text_field(arguments, "command")),
    "Delete": lambda arguments: DeleteFile(path_field(arguments, "file_path")),
}
