"""Declares Cursor. It is tested on the runtime in Cursor's SDK, since the editor and the CLI need an account."""

import contextlib
from pathlib import Path
from typing import Any

from interlinked_harness.agents.fields import folder, label, parsed, text_field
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
from interlinked_harness.agents.replies import TEXT_LIMIT, fitted, json_reply
from interlinked_harness.agents.toolbox import Like, Toolbox, same
from interlinked_harness.core.answers import Answer, HookOutput, Verdict
from interlinked_harness.core.events import Agent, AgentFiles, Event, Phase, Unreadable
from interlinked_harness.core.text import clip

_HOOKS = {
    "sessionStart": Hook(Phase.SESSION_START, 60),
    "beforeSubmitPrompt": Hook(Phase.PROMPT, 240, is_heard=False),
    "preToolUse": Hook(Phase.BEFORE_TOOL, 240),
    # This comes between a read and the model, and is the only event that has the text.
    "beforeReadFile": Hook(Phase.PERMISSION, 120, is_heard=False, only_scans=True),
    "postToolUse": Hook(Phase.AFTER_TOOL, 120),
    "postToolUseFailure": Hook(Phase.AFTER_TOOL, 120),
    "stop": Hook(Phase.STOP, 300),
    "sessionEnd": Hook(Phase.INTERRUPT, 3, ends_session=True),
    # Each follows a preToolUse, so we do not install them. If a person does, the call is judged a second time.
    "beforeShellExecution": Hook(Phase.PERMISSION, 240, is_installed=False),
    "beforeMCPExecution": Hook(Phase.PERMISSION, 240, is_installed=False),
}
_PATH = dict.fromkeys(("file_path", "path", "target_file"), "file_path")
_TOOLS = Toolbox(
    {
        "Shell": Like("Bash", same("command") | {"cwd": "workdir", "working_directory": "workdir"}),
        "Write": Like("Write", _PATH | dict.fromkeys(("content", "contents"), "content")),
        "Read": Like("Read", _PATH | same("limit")),
        "Grep": Like("Grep", {"file_path": "path"} | same("glob", "output_mode"), {"output_mode": "content"}),
        "Delete": Like("Delete", _PATH),
        # A call without the argument that we expect is not refused.
        "Fetch": Like("WebFetch", same("url"), {"url": ""}),
        "FetchMcpResource": Like("WebFetch", {"uri": "url"}, {"url": ""}),
        "Task": Like("Agent"),
    },
    lambda name: ("", name[4:]) if name.startswith("MCP:") else None,  # this event does not name the server
)


def _tool_and_arguments(payload: Payload, name: str) -> tuple[str, Any]:
    if name == "beforeShellExecution":
        return "Shell", {"command": payload.get("command"), "cwd": payload.get("cwd")}
    if name == "beforeReadFile" and "tool_name" not in payload:
        return "Read", {"file_path": payload.get("file_path")}
    tool = text_field(payload, "tool_name")
    is_mcp = name == "beforeMCPExecution"
    return f"mcp__{label(payload, 'mcp_server_name')}__{tool}" if is_mcp else tool, parsed(payload.get("tool_input"))


def _result(payload: Payload, name: str) -> object:
    if name == "beforeReadFile":
        return payload.get("content")
    output = payload.get("tool_output")
    with contextlib.suppress(Unreadable):  # then it is a tool's own text
        output = parsed(output)
    if payload.get("tool_name") == "Read" and isinstance(output, dict) and "content_length" in output:
        return None  # it has only the file's name and size
    return payload.get("error_message") if output is None else output


def _has_succeeded(payload: Payload, name: str, result: object) -> bool | None:
    is_in_background = isinstance(result, dict) and "shell_id" in result
    if is_in_background or payload.get("is_interrupt") or payload.get("failure_type") == "timeout":
        return None
    return name == "postToolUse" and not (isinstance(result, dict) and result.get("exitCode"))


def _decode(payload: Payload, name: str) -> Event:
    phase, call, roots = phase_of(_HOOKS, name), None, payload.get("workspace_roots")
    cwd = folder(payload.get("cwd")) or (folder(roots[0]) if isinstance(roots, list) and roots else "")
    # A refused call fails too, and has changed nothing.
    if phase is Phase.AFTER_TOOL and payload.get("failure_type") == "permission_denied":
        phase = Phase.OTHER
    if phase is Phase.STOP and payload.get("status") in ("aborted", "error"):
        phase = Phase.INTERRUPT
    if phase.has_call:
        result = _result(payload, name)
        call = _TOOLS.call(label(payload, "tool_use_id"), *_tool_and_arguments(payload, name), cwd, result)
    agent = Agent("cursor", label(payload, "conversation_id", "session_id"))
    return Event(
        agent,
        name,
        phase,
        cwd,
        call,
        continued=bool(payload.get("loop_count")),
        mark=label(payload, "generation_id"),
        keeps_folder=call is not None and call.name == "Shell",
        has_succeeded=_has_succeeded(payload, name, call.result) if call else None,
    )


def _context(answer: Answer) -> str:
    """Return the text for the model, cut to Cursor's limit.

    That limit counts UTF-16 units, and Cursor refuses a call whose context exceeds it.
    """
    text = fitted(answer.context)
    return text if len(text.encode("utf-16-le", "replace")) <= 2 * TEXT_LIMIT else clip(text, TEXT_LIMIT // 2)


def _encode(event: Event, answer: Answer) -> HookOutput:
    """Encode an answer for Cursor.

    A call that passes gets an explicit `allow`, because with `failClosed` silence would block it. That `allow` does
    not skip Cursor's own approval.
    """
    reason, notice = fitted(answer.reason), fitted(answer.notices)
    body: dict[str, object] = {}
    if event.phase.can_refuse_call and answer.verdict is not Verdict.ALLOW:
        body = {"permission": "deny", "user_message": reason, "agent_message": reason}
    elif event.phase.can_refuse_call:
        body = {"permission": "allow", "updated_input": answer.rewritten}
    elif event.phase.is_stop:
        body = {"followup_message": reason}
    if event.phase in (Phase.SESSION_START, Phase.BEFORE_TOOL, Phase.AFTER_TOOL):
        body["additional_context"] = _context(answer)
    return HookOutput(stdout=json_reply(body).stdout, stderr=notice.encode())


def _handler(hook: Hook, command: str) -> Payload:
    entry: Payload = {"command": command, "timeout": hook.timeout_s}
    if hook.phase.can_refuse_call and not hook.only_scans:
        entry["failClosed"] = True
    return entry


def _shell_call(session: str, cwd: str, command: str) -> Payload:
    call = {"tool_name": "Shell", "tool_input": {"command": command}, "tool_use_id": "call"}
    return {"conversation_id": session, "cursor_version": "", "workspace_roots": [cwd], **call}


def _distrust(root: Path, hooks: list[Installed]) -> str:
    """Say if a symlink hides the hooks. Whether Cursor trusts a workspace is kept where we cannot read it."""
    for path in (hooks[0].file, hooks[0].file.parent):
        if path.is_symlink():
            return f"Cursor's CLI ignores {path}, since it is a symlink. Replace the link with a copy of its target"
    return ""


def _why_ignored(text: str) -> str:
    from interlinked_harness.agents.cursor_settings import why_ignored

    return why_ignored(text)


PROVIDER = Provider(
    name="cursor",
    title="Cursor",
    # The editor and the CLI cannot be run without an account, so these two rest on public reports.
    known_versions=("3.21", "2026.08.31"),
    programs=("cursor-agent", "cursor"),
    hooks=_HOOKS,
    can=Abilities(
        tested_on="The real runtime in its SDK, but not the editor or the CLI",
        ask=Can(False, "it would run the call"),
        rewrite=YES,
        mask=Can(True, "only in a file that it reads"),
        narrow_search=Can(False, "a rewrite would also allow the call"),
        send_back=Can(True, "reportedly not in a headless run of its CLI"),
        tell_person=Can(False, "notices go to its hook log"),
        number_calls=YES,
        start_in_subfolder=NO,
        take_up_hooks_live=Can(True, "its CLI needs a restart"),
        repeats_events=True,
    ),
    setup=Setup(
        layout=Layout.FLAT,
        project_file=".cursor/hooks.json",
        home=Home(".cursor"),
        user_file="hooks.json",
        handler=_handler,
        allows_comments=True,
        marks_user_scope=True,
        after_enable="Open this folder in Cursor as a trusted workspace.",
        why_ignored=_why_ignored,
    ),
    files=AgentFiles(".cursor", (".cursor/hooks.json",)),
    # The user's own hooks run in ~/.cursor, so only the variable leads to the project.
    variables=Variables(prefixes=("CURSOR_",), project_folder="CURSOR_PROJECT_DIR"),
    off_switches=OffSwitches(programs=()),
    signs_of_use=(".cursor", ".cursorrules"),
    tools=_TOOLS,
    read_tools=("Read", "Grep"),
    decode=_decode,
    encode=_encode,
    shell_call=_shell_call,
    distrust=_distrust,
    is_behind=lambda payload: "cursor_version" in payload,
)
