"""Claude Code."""

from functools import partial
from typing import Any

from interlinked_harness.model.decisions import Answer, Reply
from interlinked_harness.model.events import (
    AgentFiles,
    CreateWorktree,
    EditFile,
    Event,
    Fetch,
    InsertText,
    Intent,
    Phase,
    ReadFile,
    Replacement,
    RunShell,
    Unreadable,
    WriteFile,
)
from interlinked_harness.providers import trust
from interlinked_harness.providers.claude_style import (
    SHARED_HOOKS,
    ToolTable,
    command_text,
    decode_event,
    encode_answer,
    intent_of,
    path_field,
    text_field,
)
from interlinked_harness.providers.provider import Hook, Payload, Provider

_HOOKS = SHARED_HOOKS | {
    "PostToolUseFailure": Hook(Phase.AFTER_TOOL, 120),
    "Notification": Hook(Phase.OTHER, 30, in_background=True),
    "WorktreeCreate": Hook(Phase.WORKTREE, 30),
}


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
    shows_lines = isinstance(arguments, dict) and arguments.get("path") and arguments.get("output_mode") == "content"
    return ReadFile(path_field(arguments, "path"), is_partial=True) if shows_lines else None


def _subagent(arguments: Any) -> Intent | None:
    return CreateWorktree() if isinstance(arguments, dict) and arguments.get("isolation") == "worktree" else None


def _enter_worktree(arguments: Any) -> Intent | None:
    return None if isinstance(arguments, dict) and arguments.get("path") else CreateWorktree()


_TOOLS: ToolTable = {
    "Bash": lambda arguments: RunShell(command_text(arguments)),
    "Write": lambda arguments: WriteFile(path_field(arguments, "file_path"), text_field(arguments, "content")),
    "Edit": _edit,
    "MultiEdit": _edit,
    "NotebookEdit": _notebook_edit,
    "Read": lambda arguments: ReadFile(path_field(arguments, "file_path"), is_partial="limit" in arguments),
    "Grep": _grep,
    "WebFetch": lambda arguments: Fetch(text_field(arguments, "url")),
    "Agent": _subagent,
    "EnterWorktree": _enter_worktree,
}


def _encode(event: Event, answer: Answer) -> Reply:
    if event.phase is Phase.WORKTREE:  # this hook replaces the creation, so it has no way to abstain
        return Reply(exit_code=2, stderr=f"{answer.reason}\n".encode())
    return encode_answer(event, answer)


def _settings_warnings(settings: Payload) -> list[str]:
    return ['It sets "disableAllHooks", so no hook runs.'] if settings.get("disableAllHooks") else []


CLAUDE = Provider(
    name="claude",
    runner="claude-code",
    title="Claude Code",
    hooks=_HOOKS,
    # Unlike settings.json, this file is loaded from a subfolder and from a linked worktree too.
    settings_file=".claude/settings.local.json",
    files=AgentFiles(".claude", ("settings.json", "settings.local.json")),
    signs_of_use=(".claude", "CLAUDE.md"),
    read_tools=("Read", "Grep", "Glob"),
    can_ask=True,
    can_rewrite=lambda call: True,
    after_enable="",
    intent_of=partial(intent_of, _TOOLS),
    decode=partial(decode_event, "claude", _HOOKS, _TOOLS),
    encode=_encode,
    settings_warnings=_settings_warnings,
    distrust=trust.of_claude,
)
