"""Reads and writes the hook format that Claude Code introduced and Codex adopted.

Both drop a reply that has a null, an unknown key or the wrong event name, and the deny with it.
"""

from collections.abc import Mapping

from interlinked_harness.agents.fields import folder, label, text_field
from interlinked_harness.agents.hooks import Hook, Payload, phase_of
from interlinked_harness.agents.replies import fitted, json_reply
from interlinked_harness.agents.toolbox import Toolbox
from interlinked_harness.core.answers import Answer, HookOutput, Verdict
from interlinked_harness.core.events import Agent, Event, Phase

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
    "SessionEnd": Hook(Phase.INTERRUPT, 3, ends_session=True),
}


def handler(hook: Hook, command: str) -> Payload:
    entry: Payload = {"type": "command", "command": command, "timeout": hook.timeout_s}
    if hook.status_message:
        entry["statusMessage"] = hook.status_message
    if hook.phase is Phase.BEFORE_TOOL:
        entry["onFailure"] = "block"
    if hook.in_background:
        entry["async"] = True
    return entry


def shell_call(session: str, cwd: str, command: str) -> Payload:
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": "call"}
    return {"session_id": session, "cwd": cwd, **call}


def decode_event(provider: str, hooks: Mapping[str, Hook], tools: Toolbox, payload: Payload, name: str) -> Event:
    phase, cwd, call = phase_of(hooks, name), folder(payload.get("cwd")), None
    if phase.has_call:
        result = payload.get("tool_response", payload.get("error"))
        tool, arguments = text_field(payload, "tool_name"), payload.get("tool_input")
        call = tools.call(label(payload, "tool_use_id"), tool, arguments, cwd, result)
    duration_ms = payload.get("duration_ms")
    return Event(
        agent=Agent(provider, label(payload, "session_id"), label(payload, "agent_id")),
        name=name,
        phase=phase,
        cwd=cwd,
        call=call,
        continued=payload.get("stop_hook_active") is True,
        takes_a_result=name == "PostToolUse",
        mark=label(payload, "turn_id"),
        duration_s=duration_ms / 1000 if isinstance(duration_ms, int) and 0 <= duration_ms < 1 << 32 else None,
    )


def encode_answer(event: Event, answer: Answer, *, allows_to_rewrite: bool = False) -> HookOutput:
    """Encode an answer in Claude Code's format.

    Claude is never sent an `allow`, which would skip the permission prompts that the person has chosen. Codex takes
    a new input only with one (`allows_to_rewrite`), and still asks for its own approval.
    """
    reason = fitted(answer.reason)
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
        specific["updatedInput"] = answer.rewritten
        if allows_to_rewrite:
            specific["permissionDecision"] = "allow"
    if answer.result is not None:
        specific["updatedToolOutput"] = answer.result
    if answer.context and event.phase.reaches_model:
        specific["additionalContext"] = fitted(answer.context)
    if specific:
        body["hookSpecificOutput"] = {"hookEventName": event.name, **specific}
    return json_reply(body | {"systemMessage": fitted(answer.notices)})
