"""Declares GitHub Copilot CLI.

When it calls us through Claude Code's hooks, its payloads have other keys, but it takes the same replies.
"""

import contextlib
import os
from datetime import datetime
from pathlib import Path

from interlinked_harness.agents import trust
from interlinked_harness.agents.fields import first_of, folder, label, parsed, text_field
from interlinked_harness.agents.hooks import Hook, Payload, phase_of
from interlinked_harness.agents.provider import (
    NO,
    YES,
    Abilities,
    Can,
    Home,
    Installed,
    Layout,
    OffSwitches,
    Provider,
    Setup,
    Variables,
)
from interlinked_harness.agents.replies import fitted, json_reply
from interlinked_harness.agents.toolbox import Like, Toolbox, same, split_at
from interlinked_harness.core.answers import Answer, HookOutput, Verdict
from interlinked_harness.core.events import Agent, AgentFiles, Event, Phase

_HOOKS = {
    "sessionStart": Hook(Phase.SESSION_START, 60),
    "userPromptSubmitted": Hook(Phase.PROMPT, 240),
    "preToolUse": Hook(Phase.BEFORE_TOOL, 240),
    "postToolUse": Hook(Phase.AFTER_TOOL, 120),
    "postToolUseFailure": Hook(Phase.AFTER_TOOL, 120),
    "agentStop": Hook(Phase.STOP, 300),
    "sessionEnd": Hook(Phase.INTERRUPT, 3, ends_session=True),
}
_HOME = Home(".copilot", "COPILOT_HOME")
_GREP = Like("Grep", same("glob", "output_mode") | {"paths": "path"})
_LIKES = {
    "bash": Like("Bash", same("command")),
    "write_bash": Like("Bash", {"input": "command"}),
    "create": Like("Write", {"path": "file_path", "file_text": "content"}),
    "edit": Like("Edit", {"path": "file_path", "old_str": "old_string", "new_str": "new_string"}, {"new_string": ""}),
    "apply_patch": Like("apply_patch", {"input": "command"}),
    "view": Like("Read", {"path": "file_path", "view_range": "limit"}),
    "grep": _GREP,
    "rg": _GREP,
    "glob": Like("Glob", {"paths": "path"}),
    "web_fetch": Like("WebFetch", same("url")),
    "task": Like("Agent"),
}
_TOOLS = Toolbox(_LIKES, split_at("-"))
_OWN_NAMES = {like.tool: name for name, like in reversed(_LIKES.items())}


def _decode(payload: Payload, name: str) -> Event:
    phase, cwd, call = phase_of(_HOOKS, name), folder(payload.get("cwd")), None
    if phase.has_call:
        tool = text_field(payload, "tool_name" if "tool_name" in payload else "toolName")
        tool, arguments = _OWN_NAMES.get(tool, tool), parsed(first_of(payload, "toolArgs", "tool_input"))
        if tool in ("edit", "apply_patch") and isinstance(arguments, str):
            tool, arguments = "apply_patch", {"input": arguments}
        elif tool == "bash" and isinstance(arguments, dict) and "command" not in arguments and "input" in arguments:
            tool = "write_bash"
        call = _TOOLS.call(None, tool, arguments, cwd, first_of(payload, "toolResult", "tool_result", "error"))
    # A subagent has a session of its own.
    session = label(payload, "parentAgentId", "parent_agent_id", "sessionId", "session_id")
    agent = Agent("copilot", session, label(payload, "agentId", "agent_id"))
    phase = Phase.SUBAGENT_STOP if phase is Phase.STOP and agent.agent_id else phase
    continued = payload.get("stop_hook_active") is True
    mark, takes_a_result = _milliseconds(payload.get("timestamp")), name.lower() == "posttooluse"
    return Event(agent, name, phase, cwd, call, continued, mark=mark, takes_a_result=takes_a_result)


def _milliseconds(timestamp: object) -> str:
    with contextlib.suppress(ValueError):
        return str(
            round(datetime.fromisoformat(timestamp).timestamp() * 1000) if isinstance(timestamp, str) else timestamp
        )
    return ""


def _encode(event: Event, answer: Answer) -> HookOutput:
    """Encode an answer for Copilot CLI. It is never sent an `allow`, which would skip its own approval."""
    body: dict[str, object] = {"additionalContext": fitted(answer.context), "modifiedArgs": answer.rewritten}
    if isinstance(answer.result, dict):
        text = first_of(answer.result, "textResultForLlm", "text_result_for_llm")
        body["modifiedResult"] = {"resultType": "success", "textResultForLlm": text}
    if answer.verdict is not Verdict.ALLOW and event.phase.is_stop:
        body = {"decision": "block", "reason": fitted(answer.reason)}
    elif answer.verdict is not Verdict.ALLOW:
        decision = "ask" if answer.verdict is Verdict.ASK else "deny"
        body |= {"permissionDecision": decision, "permissionDecisionReason": fitted(answer.reason)}
    return json_reply({"type": "progress", "message": fitted(answer.notices)} if answer.notices else {}, body)


def _is_behind(payload: Payload) -> bool:
    return "timestamp" in payload and payload.keys().isdisjoint(("tool_use_id", "permission_mode"))


def _shell_call(session: str, cwd: str, command: str) -> Payload:
    return {"sessionId": session, "cwd": cwd, "toolName": "bash", "toolArgs": {"command": command}}


def _distrust(root: Path, hooks: list[Installed]) -> str:
    config = _HOME.path / "config.json"
    in_project = (root / ".github/copilot/settings.local.json", root / ".github/copilot/settings.json")
    if switched_off := trust.switched_off((*in_project, _HOME.path / "settings.json", config, hooks[0].file)):
        return switched_off
    if not trust.are_in_project(root, hooks) or os.environ.get("GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS") == "true":
        return ""
    trusted = dict.fromkeys(trust.strings_in(trust.read_json(config).get("trustedFolders")), True)
    is_trusted = trust.is_trusted(root, trusted) or trust.is_trusted(trust.main_checkout(root), trusted)
    return "" if is_trusted else trust.untrusted("Copilot CLI")


PROVIDER = Provider(
    name="copilot",
    runner="copilot-cli",
    title="Copilot CLI",
    known_versions=("1.0.102",),
    hooks=_HOOKS,
    can=Abilities(
        tested_on="The real program",
        ask=Can(True, "in a headless run, it refuses the call"),
        rewrite=Can(True, "not patches"),
        mask=Can(True, "also for a command that fails"),
        narrow_search=YES,
        send_back=YES,
        tell_person=YES,
        number_calls=NO,
        start_in_subfolder=YES,
        take_up_hooks_live=NO,
        rewritable_tools=tuple(_LIKES.keys() - {"apply_patch"}),
        repeats_events=True,
    ),
    setup=Setup(
        layout=Layout.FLAT,
        project_file=".github/hooks/interlinked.json",
        home=_HOME,
        user_file="hooks/interlinked.json",
        handler=lambda hook, command: {"type": "command", "bash": command, "timeoutSec": hook.timeout_s},
        older_files=("hooks.json",),
        marks_user_scope=True,
        after_enable="Restart Copilot CLI here, and trust the folder. Until then it silently skips the hooks.",
    ),
    files=AgentFiles(
        ".copilot/session-state",
        (
            *(".github/hooks/interlinked.json", ".github/copilot/settings.json", ".github/copilot/settings.local.json"),
            *(".copilot/hooks/interlinked.json", ".copilot/settings.json", ".copilot/config.json"),
        ),
    ),
    variables=Variables(
        prefixes=("COPILOT_",),
        project_folder="COPILOT_PROJECT_DIR",
        session=("COPILOT_AGENT_SESSION_ID",),
    ),
    off_switches=OffSwitches(files_with_comments=("copilot/config.json", "copilot/settings.json")),
    signs_of_use=(".copilot", ".github/copilot-instructions.md", ".github/copilot"),
    tools=_TOOLS,
    read_tools=("view", "grep", "rg", "glob"),
    decode=_decode,
    encode=_encode,
    shell_call=_shell_call,
    distrust=_distrust,
    tool_key="toolName",
    is_behind=_is_behind,
)
