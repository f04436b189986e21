"""Tools other than the shell that throw work away: by overwriting it with nothing, or by discarding it on request."""

import os
from collections.abc import Iterator, Mapping

from interlinked_harness.core.answers import Action
from interlinked_harness.core.effects import McpCall
from interlinked_harness.core.project.files import regular_size
from interlinked_harness.core.situation import Situation
from interlinked_harness.core.text import words_of_name
from interlinked_harness.guard.deletion import is_expendable
from interlinked_harness.guard.programs.mcp_actions import server_of, tool_words
from interlinked_harness.guard.rule import Rule, Use, calling_mcp, construct

_REPLACES = {"replace", "overwrite", "put", "set", "write", "save"}
_UPDATES = {"update", "edit", "patch", "push", "upload", "upsert", "modify"}
_HOLDS_NOTHING_FOR_LONG = {"browser", "clipboard", "terminal", "stdin", "input", "status", "filter", "search", "append"}
_TEXT_KEYS = {"content", "contents", "body", "text", "markdown", "html", "new_content", "new_str", "newContent"}
_RECORD_KEYS = {"data", "value", "values", "record", "document", "replacement", "fields", "blocks", "children"}
_EDIT_KEYS = {"old_string", "old_str", "oldText", "selection_with_ellipsis", "find", "search", "start_line"}
_FILE_SERVERS = {"filesystem", "file", "files", "fs", "desktop", "commander"}
_EMPTY_BY_NATURE = (".gitkeep", ".keep", ".nojekyll", "__init__.py", "py.typed")
_DEEPEST = 4


def _overwrites_with_nothing(call: McpCall, situation: Situation) -> str | None:
    words, arguments = tool_words(call), call.arguments
    replaces = not _REPLACES.isdisjoint(words)
    if not (replaces or not _UPDATES.isdisjoint(words)) or not _HOLDS_NOTHING_FOR_LONG.isdisjoint(words):
        return None
    if arguments.get("mode") == "append" or any(arguments.get(key) is True for key in ("dry_run", "dryRun")):
        return None
    # An update with no fields changes nothing, while a replacement with none leaves nothing.
    keys = _TEXT_KEYS | _RECORD_KEYS if replaces else _TEXT_KEYS | {"replacement"}
    for part in _objects(arguments, situation):
        given = [key for key in part if key in _TEXT_KEYS or key in _RECORD_KEYS]
        emptied = [key for key in given if key in keys and _is_empty(part[key])]
        has_content = any(part[key] and not _is_empty(part[key]) for key in given)
        if emptied and not has_content and _EDIT_KEYS.isdisjoint(part) and _may_hold_something(part, call, situation):
            return f"{call.tool} with an empty {emptied[0]}"
    return None


def _objects(value: object, situation: Situation, depth: int = 0) -> Iterator[Mapping[str, object]]:
    """The arguments, and the objects in them that describe what is written, such as each of `files`."""
    if depth > _DEEPEST or not isinstance(value, Mapping | list):
        return
    situation.pace.spend(len(value))
    if isinstance(value, Mapping):
        yield value
        inner = [value[key] for key in ("files", "data", "page", "body", "storage", "fields", "params") if key in value]
    else:
        inner = value
    for each in inner:
        yield from _objects(each, situation, depth + 1)


def _is_empty(value: object) -> bool:
    return not value.strip() if isinstance(value, str) else value in ([], {})


def _may_hold_something(part: Mapping[str, object], call: McpCall, situation: Situation) -> bool:
    path = part.get("path") or part.get("file_path")
    if not isinstance(path, str):
        return True
    server = words_of_name(server_of(call))
    # Cursor does not name the server.
    if not _FILE_SERVERS.isdisjoint(server) or (not server and tool_words(call) == ["write", "file"]):
        real = situation.real(os.path.join(situation.event.cwd, path))
        return bool(regular_size(real)) and not is_expendable(real, situation)
    return not path.endswith(_EMPTY_BY_NATURE)


CATEGORY = "mcp-destructive"
RULES = (
    Rule(
        id="builtin-mcp-empty-overwrite",
        action=Action.ASK,
        severity="high",
        when=(calling_mcp(_overwrites_with_nothing),),
        reason="This replaces the content of a page, file or record with nothing, which is the same as deleting it.",
        instead="Read it first with the server's `get` tool, and send the whole new content or leave that field out.",
        matches=(
            Use("mcp__confluence__update_page", {"page_id": "12", "title": "Runbook", "content": ""}),
            Use("mcp__notion__notion-update-page", {"data": {"command": "replace_content", "new_str": " "}}),
            Use("mcp__github__push_files", {"files": [{"path": "src/app.py", "content": ""}]}),
            Use("mcp__obsidian__write_note", {"path": "Plans.md", "content": ""}),
            Use("mcp__firestore__set_document", {"id": "12", "data": {}}),
        ),
        ignores=(
            Use("mcp__confluence__update_page", {"page_id": "12", "content": "New text", "html": ""}),
            Use("mcp__github__create_issue", {"title": "Slow", "body": ""}),
            Use("mcp__github__push_files", {"files": [{"path": "logs/.gitkeep", "content": ""}]}),
            Use("mcp__filesystem__write_file", {"path": "src/new.py", "content": ""}),
            Use("mcp__airtable__update_record", {"id": "12", "fields": {}}),
            Use("mcp__notes__edit_note", {"id": "12", "old_str": "typo", "new_str": ""}),
        ),
    ),
    Rule(
        id="builtin-tool-discards-work",
        action=Action.ASK,
        severity="high",
        when=(construct("discard"),),
        reason="This throws away work that may have no other copy.",
        instead="Keep it, or first see what would be lost. In a worktree, `git status --short` shows that.",
        matches=(
            Use("ExitWorktree", {"action": "remove", "discard_changes": True}),
            Use("Projects", {"method": "project_delete", "path": "plan.md"}),
            Use("Projects", {"method": "project_write", "path": "plan.md", "content": ""}),
            Use("Artifact", {"action": "delete_asset", "asset_id": "12"}),
        ),
        ignores=(
            Use("ExitWorktree", {"action": "remove"}),  # the tool itself refuses if there is work to lose
            Use("ExitWorktree", {"action": "keep", "discard_changes": True}),
            Use("Projects", {"method": "project_read", "path": "plan.md"}),
        ),
    ),
)
