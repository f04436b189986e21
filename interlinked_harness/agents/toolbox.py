"""Describes an agent's tools, each by the tool of Claude Code that it is like."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct, field

from interlinked_harness.agents.fields import path_field
from interlinked_harness.agents.intents import intent_of
from interlinked_harness.core.events import Intent, ToolCall, Unreadable, subject_of

MADE_UP = "~"  # starts the id of a call that came without one

_PATH_KEYS = ("file_path", "path", "workdir")


class Like(Struct, frozen=True):
    """Says which of Claude Code's tools an agent's tool is like, and how their arguments correspond."""

    tool: str
    keys: Mapping[str, str] = field(default_factory=dict)  # from the agent's name for an argument to the common one
    defaults: Mapping[str, object] = field(default_factory=dict)


def plain_path(path: str, cwd: str) -> str:
    return os.path.normpath(os.path.expanduser(path) if path.partition("/")[0] == "~" else path)


class Toolbox(Struct, frozen=True):
    """Translates an agent's tool calls into the common terms, which are those of Claude Code."""

    likes: Mapping[str, Like] = field(default_factory=dict)
    mcp_parts: Callable[[str], tuple[str, str] | None] = lambda name: None  # a tool's server, and its own name
    path_meant: Callable[[str, str], str] = plain_path

    def call(self, call_id: str | None, name: str, arguments: Any, cwd: str, result: object = None) -> ToolCall:
        """Build a ToolCall from an agent's own name and arguments for a tool.

        With no id, one is made up that the call's after-event will have too.
        """
        given = arguments if isinstance(arguments, dict) else {}
        like, renamed, understood = self.likes.get(name), {}, arguments
        if like:
            alias, renamed = like.tool, self._with_paths_meant(_renamed(given, like), cwd)
            # An argument that this agent would ignore must not pose as the one that it uses.
            understood = {**like.defaults, **renamed}
        else:
            parts = self.mcp_parts(name)
            alias = f"mcp__{parts[0]}__{parts[1]}" if parts else ""
        intent = intent_of(alias or name, understood)
        call_id = _made_up_id(alias or name, intent) if call_id is None else call_id
        return ToolCall(call_id, name, intent, given, result, alias, renamed, renamed.get("workdir", ""))

    def own_key(self, call: ToolCall, common: str) -> str:
        """Return the agent's own name for an argument, given Claude Code's name for it."""
        if call.name not in self.likes:
            return common
        keys = self.likes[call.name].keys
        return next((own for own, name in keys.items() if name == common and own in call.arguments), common)

    def names_of(self, common: str) -> list[str]:
        return [name for name, like in self.likes.items() if like.tool == common]

    def _with_paths_meant(self, renamed: dict[str, Any], cwd: str) -> dict[str, Any]:
        for key in (key for key in _PATH_KEYS if key in renamed):
            is_list = key == "path" and isinstance(renamed[key], list)
            given = renamed[key] if is_list else [renamed[key]]
            meant = [path_field({key: self.path_meant(path_field({key: each}, key), cwd)}, key) for each in given]
            renamed[key] = meant if is_list else meant[0]
        return renamed


def same(*keys: str) -> dict[str, str]:
    """Make a mapping for arguments that have the same name as in Claude Code."""
    return {key: key for key in keys}


def split_at(separator: str, prefix: str = "") -> Callable[[str], tuple[str, str] | None]:
    """Make a function that splits an MCP tool's name into the server and the tool."""

    def parts(name: str) -> tuple[str, str] | None:
        server, _, tool = name.removeprefix(prefix).partition(separator)
        return (server, tool) if tool and name.startswith(prefix) else None

    return parts


def _renamed(arguments: Mapping[str, Any], like: Like) -> dict[str, Any]:
    renamed: dict[str, Any] = {}
    for own, common in like.keys.items():
        value = arguments.get(own)
        if value is None or (value == "" and common in _PATH_KEYS):
            continue
        if common == "edits" and isinstance(value, list):
            value = [_renamed(each, _without_edits(like)) if isinstance(each, dict) else each for each in value]
        if renamed.setdefault(common, value) != value:
            raise Unreadable(f"`{own}` contradicts another argument")
    return renamed


def _without_edits(like: Like) -> Like:
    return Like(like.tool, {own: common for own, common in like.keys.items() if common != "edits"})


def _made_up_id(tool: str, intent: Intent | None) -> str:
    """Derive an id for a call that came without one.

    The part before the slash stays the same if the agent or the person adjusts a file's new content.
    """
    import hashlib  # it loads OpenSSL, and most agents number their calls

    texts = (f"{tool} {subject_of(intent)}", repr(intent))
    return MADE_UP + "/".join(hashlib.sha256(each.encode(errors="replace")).hexdigest()[:12] for each in texts)
