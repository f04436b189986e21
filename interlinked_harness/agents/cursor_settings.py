"""Reads a hooks.json as Cursor's loader does. That loader drops the whole file for any one flaw, and tells nobody."""

import json
import re
from collections.abc import Iterator
from typing import Any

from interlinked_harness.core.syntax import jsonc

_EVENTS = frozenset(
    (
        *("sessionStart", "sessionEnd", "workspaceOpen", "beforeSubmitPrompt", "preCompact", "stop"),
        *("preToolUse", "postToolUse", "postToolUseFailure", "subagentStart", "subagentStop"),
        *("beforeShellExecution", "afterShellExecution", "beforeMCPExecution", "afterMCPExecution"),
        *("beforeReadFile", "afterFileEdit", "beforeTabFileRead", "afterTabFileEdit"),
        *("afterAgentResponse", "afterAgentThought"),
    )
)


def why_ignored(text: str) -> str:
    """Say why Cursor would drop hooks from a file with this text, or return an empty string if it would not."""
    flaw = next(_flaws(text), "")
    if flaw:
        return f"Cursor ignores the whole file, because {flaw}."
    meant = jsonc.loads(text)
    if _commands_in(_as_cursor_parses(text)) != _commands_in(meant):
        return f"Cursor drops some of its hooks, because {_why_misread(meant)}."
    return ""


def _flaws(text: str) -> Iterator[str]:
    if text.startswith("\ufeff"):
        yield "it starts with a byte-order mark"
        return
    try:
        meant = jsonc.loads(text)
    except ValueError:
        yield "it is not JSON"
        return
    settings = _as_cursor_parses(text)
    if settings is None:
        yield _why_misread(meant)
        return
    if not isinstance(settings, dict) or not isinstance(settings.get("hooks"), dict):
        yield 'it has no "hooks" object'
        return
    if not _is_count(settings.get("version")):
        yield 'its "version" is not a whole number, such as 1'
    for event, entries in settings["hooks"].items():
        if event not in _EVENTS:
            yield f'"{event}" is not an event that Cursor knows'
        elif not isinstance(entries, list) or not all(isinstance(each, dict) for each in entries):
            yield f'"{event}" is not a list of objects'
        else:
            yield from (f'a hook for "{event}" {flaw}' for each in entries for flaw in _flaws_of_hook(each))


def _as_cursor_parses(text: str) -> object:
    """Parse as Cursor does, which strips comments even inside strings. Returns None if the rest is not JSON."""
    text = re.sub(r"//[^\r\n\u2028\u2029]*", "", text)
    try:
        return json.loads(re.sub(r"(?s)/\*.*?\*/", "", text))
    except ValueError:
        return None


def _commands_in(settings: object) -> int:
    return json.dumps(settings).count('"command":')


def _why_misread(meant: object) -> str:
    spelled = json.dumps(meant)
    if "//" in spelled:
        return r"it takes the // in a string, such as a URL, for a comment. Write /\/ instead, which means the same"
    if "/*" in spelled:
        return r"it takes the /* in a string, such as a glob, for a comment. Write /\u002a instead, which is the same"
    return "it has a trailing comma, or a // inside a /* comment */"


def _flaws_of_hook(hook: dict[str, Any]) -> Iterator[str]:
    kind = hook.get("type", "command")
    if kind not in ("command", "prompt"):
        yield 'has a "type" other than "command" or "prompt"'
    elif kind == "command" and not isinstance(hook.get("command"), str):
        yield 'has no "command"'
    elif kind == "prompt" and not (_is_text(hook.get("prompt")) and _is_text(hook.get("model", "default"))):
        yield 'has an empty "prompt" or "model"'
    if not _is_matcher(hook.get("matcher", "")):
        yield 'has a "matcher" that is not a regular expression'
    timeout = hook.get("timeout", 1)
    if type(timeout) not in (int, float) or timeout <= 0:
        yield 'has a "timeout" that is not a positive number'
    if hook.get("loop_limit") is not None and not _is_count(hook["loop_limit"]):
        yield 'has a "loop_limit" that is not a positive whole number'
    if not isinstance(hook.get("failClosed", False), bool):
        yield 'has a "failClosed" that is not true or false'


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _is_count(value: Any) -> bool:
    return type(value) in (int, float) and value >= 1 and value % 1 == 0


def _is_matcher(value: object) -> bool:
    if not isinstance(value, str):
        return False
    if value in ("", "*"):
        return True
    import regex  # unlike `re`, it knows JavaScript's named groups and look-behinds

    if regex.search(r"(?<!\\)\(\?[a-zA-Z]+[)<]", value):  # JavaScript has neither (?i) nor (?P<name>)
        return False
    try:
        regex.compile(value)
    except regex.error:
        return False
    return True
