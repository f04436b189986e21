"""The hook format that Claude Code introduced and Codex adopted.

Both drop a reply that has a null, an unknown key or the wrong event name, and the deny with it.
"""

import shlex
from collections.abc import Callable, Mapping
from typing import Any

import orjson

from interlinked_harness.model.decisions import Answer, Reply, Verdict
from interlinked_harness.model.events import (
    Agent,
    ApplyPatch,
    Event,
    Intent,
    Phase,
    RunShell,
    ToolCall,
    Unreadable,
    WriteFile,
)
from interlinked_harness.model.text import clip, printable
from interlinked_harness.providers.provider import Hook, Payload

# Past 10,000 characters both agents hand the model a preview and a file name instead.
_TEXT_LIMIT = 9_000
_ID_LIMIT = 200

ToolTable = Mapping[str, Callable[[Any], Intent | None]]

# The long timeouts are ceilings for opt-in work such as a model scan. The relay has its own short one.
SHARED_HOOKS = {
    "SessionStart": Hook(Phase.SESSION_START, 60),
    "UserPromptSubmit": Hook(Phase.PROMPT, 240),
    "PreToolUse": Hook(Phase.BEFORE_TOOL, 240, "Interlinked: checking this call"),
    "PermissionRequest": Hook(Phase.PERMISSION, 240),
    "PostToolUse": Hook(Phase.AFTER_TOOL, 120, "Interlinked: checking the result"),
    "SubagentStart": Hook(Phase.OTHER, 30),
    "SubagentStop": Hook(Phase.SUBAGENT_STOP, 300, "Interlinked: finishing checks"),
    "Stop": Hook(Phase.STOP, 300, "Interlinked: finishing checks"),
    "PreCompact": Hook(Phase.OTHER, 30),
    "PostCompact": Hook(Phase.OTHER, 30),
    "SessionEnd": Hook(Phase.INTERRUPT, 3),
}


def text_field(values: Any, key: str) -> str:
    value = values.get(key) if isinstance(values, dict) else None
    if not isinstance(value, str):
        raise Unreadable(f"`{key}` is missing or is not text")
    return value


def path_field(values: Any, key: str) -> str:
    path = text_field(values, key)
    if not path or "\0" in path or len(path) > 4096:
        raise Unreadable(f"`{key}` is not a usable path")
    return path


def command_text(arguments: Any, key: str = "command") -> str:
    command = arguments.get(key) if isinstance(arguments, dict) else None
    if isinstance(command, list) and all(isinstance(word, str) for word in command):
        return shlex.join(command).replace("\0", "")
    return text_field(arguments, key).replace("\0", "")  # as a shell does


def intent_by_shape(arguments: Any) -> Intent | None:
    """For a tool that we do not know by name. One that carries a command is a shell."""
    if not isinstance(arguments, dict):
        return None
    for key in ("command", "cmd"):
        if isinstance(arguments.get(key), str | list):
            command = command_text(arguments, key)
            return ApplyPatch(command) if command.lstrip().startswith("*** Begin Patch") else RunShell(command)
    for key in ("file_path", "path"):
        if isinstance(arguments.get(key), str) and isinstance(arguments.get("content"), str):
            return WriteFile(path_field(arguments, key), arguments["content"])
    return None


def intent_of(tools: ToolTable, tool: str, arguments: Any) -> Intent | None:
    return tools.get(tool, intent_by_shape)(arguments)


def decode_event(provider: str, hooks: Mapping[str, Hook], tools: ToolTable, payload: Payload, name: str) -> Event:
    def label(key: str) -> str:
        value = payload.get(key)
        return value[:_ID_LIMIT] if isinstance(value, str) else ""

    phase = hooks[name].phase if name in hooks else Phase.OTHER
    call = None
    if phase.gates_a_call or phase is Phase.AFTER_TOOL:
        tool = text_field(payload, "tool_name")
        arguments = payload.get("tool_input")
        intent = intent_of(tools, tool, arguments)
        result = payload.get("tool_response", payload.get("error"))
        call = ToolCall(label("tool_use_id"), tool, intent, arguments if isinstance(arguments, dict) else {}, result)
    cwd = payload.get("cwd")
    return Event(
        agent=Agent(provider, label("session_id"), label("agent_id")),
        name=name,
        phase=phase,
        cwd=cwd if isinstance(cwd, str) and cwd.startswith("/") and "\0" not in cwd else "",
        call=call,
        continued=payload.get("stop_hook_active") is True,
    )


def encode_answer(event: Event, answer: Answer, *, allows_to_rewrite: bool = False) -> Reply:
    """Claude is never sent an `allow`, which would skip the permission prompts that the person has chosen.

    Codex takes a new input only with one, and still asks for its own approval.
    """
    reason = _fitted(answer.reason)
    body: dict[str, object] = {}
    specific: dict[str, object] = {}
    if event.phase is Phase.BEFORE_TOOL and answer.verdict is not Verdict.ALLOW:
        decision = "ask" if answer.verdict is Verdict.ASK else "deny"
        specific = {"permissionDecision": decision, "permissionDecisionReason": reason}
    elif event.phase is Phase.PERMISSION and answer.verdict is Verdict.BLOCK:
        specific = {"decision": {"behavior": "deny", "message": reason}}
    elif event.phase.is_stop and answer.verdict is Verdict.BLOCK:
        body = {"decision": "block", "reason": reason}
    if answer.rewritten is not None:
        specific |= {"updatedInput": answer.rewritten, **({"permissionDecision": "allow"} if allows_to_rewrite else {})}
    if answer.context and event.phase.reaches_model:
        specific["additionalContext"] = _fitted("\n".join(answer.context))
    if specific:
        body["hookSpecificOutput"] = {"hookEventName": event.name, **specific}
    if answer.notices:
        body["systemMessage"] = _fitted("\n".join(answer.notices))
    return Reply(stdout=orjson.dumps(body) + b"\n") if body else Reply()


def _fitted(text: str) -> str:
    return printable(clip(text, _TEXT_LIMIT))
