"""Declares Pi. The bridge sends `{event, ctx}`, with the few values of `ctx` that we need."""

import re
from pathlib import Path
from urllib.parse import unquote

from interlinked_harness.agents import bridged, trust
from interlinked_harness.agents.fields import folder, label, table, text_field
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
from interlinked_harness.agents.toolbox import Like, Toolbox, plain_path, same
from interlinked_harness.core.events import Agent, AgentFiles, Event, Phase

_HOOKS = {
    "session_start": Hook(Phase.SESSION_START, 60, is_heard=False),
    "before_agent_start": Hook(Phase.PROMPT, 240),
    "tool_call": Hook(Phase.BEFORE_TOOL, 240, is_heard=False),
    "user_bash": Hook(Phase.BEFORE_TOOL, 240, by_person=True),
    "tool_result": Hook(Phase.AFTER_TOOL, 120),
    "agent_before_settle": Hook(Phase.STOP, 300),
    "session_shutdown": Hook(Phase.INTERRUPT, 3, ends_session=True),
}
_HOME = Home(".pi/agent", "PI_CODING_AGENT_DIR")
_ODD_SPACE = "[\u00a0\u2000-\u200a\u202f\u205f\u3000]"
_PATH = {"path": "file_path"}


def _path_meant(path: str, cwd: str) -> str:
    """Return the path that Pi will really use. Pi makes these changes after its extensions have seen the call."""
    path = re.sub(_ODD_SPACE, " ", path).removeprefix("@")
    return plain_path(unquote(re.sub(r"^file://[^/]*|[?#].*", "", path)) if path.startswith("file://") else path, cwd)


_TOOLS = Toolbox(
    {
        "bash": Like("Bash", same("command")),
        "write": Like("Write", _PATH | same("content")),
        "edit": Like("Edit", _PATH | same("edits") | {"oldText": "old_string", "newText": "new_string"}),
        "read": Like("Read", _PATH | same("limit")),
        "grep": Like("Grep", same("path", "glob"), {"output_mode": "content"}),
        "find": Like("Glob", same("path")),
        "ls": Like("LS", same("path")),
    },
    path_meant=_path_meant,
)


def _decode(payload: Payload, name: str) -> Event:
    event, context = table(payload, "event"), table(payload, "ctx")
    phase, cwd, call = phase_of(_HOOKS, name), folder(event.get("cwd")) or folder(context.get("cwd")), None
    by_person = name in _HOOKS and _HOOKS[name].by_person
    if by_person:
        call = _TOOLS.call("", "bash", {"command": event.get("command")}, cwd)
    elif phase.has_call:
        tool = text_field(event, "toolName")
        call = _TOOLS.call(label(event, "toolCallId"), tool, event.get("input"), cwd, event.get("content"))
    if phase is Phase.STOP and event.get("outcome", "completed") != "completed":
        phase = Phase.INTERRUPT
    return Event(
        Agent("pi", label(context, "sessionId")),
        name,
        phase,
        cwd,
        call,
        continued=payload.get("wasSentBack") is True,
        is_unattended=context.get("hasUI") is not True,
        by_person=by_person,
        takes_a_result=payload.get("takesResult") is True,  # the bridge of an earlier release does not
    )


def _shell_call(session: str, cwd: str, command: str) -> Payload:
    event = {"toolName": "bash", "toolCallId": "call", "input": {"command": command}}
    return {"event": event, "ctx": {"cwd": cwd, "sessionId": session}}


def _distrust(root: Path, hooks: list[Installed]) -> str:
    if not trust.are_in_project(root, hooks):
        return ""
    decisions = {"/": trust.read_json(_HOME.path / "settings.json").get("defaultProjectTrust") == "always"}
    for path, decision in trust.read_json(_HOME.path / "trust.json").items():
        if isinstance(decision, bool):
            decisions[path] = decision
    return "" if trust.is_trusted(root, decisions) else trust.untrusted("Pi")


PROVIDER = Provider(
    name="pi",
    title="Pi",
    known_versions=("1.10.0",),
    hooks=_HOOKS,
    can=Abilities(
        tested_on="The real program",
        ask=Can(True, "in a headless run, the call is refused with an allow code"),
        rewrite=YES,
        mask=YES,
        narrow_search=YES,
        send_back=YES,
        tell_person=YES,
        number_calls=YES,
        start_in_subfolder=NO,
        take_up_hooks_live=Can(True, "after `/reload`"),
    ),
    setup=Setup(
        layout=Layout.BRIDGE,
        project_file=".pi/extensions/interlinked.js",
        home=_HOME,
        user_file="extensions/interlinked.js",
        after_enable="Restart Pi in this folder, and trust the folder. In a subfolder it loads no project extensions.",
    ),
    files=AgentFiles(
        ".pi/agent/sessions",
        (".pi/extensions/interlinked.js", ".pi/agent/extensions/interlinked.js", ".pi/agent/trust.json"),
    ),
    variables=Variables(prefixes=("PI_",), session=("PI_SESSION_ID",)),
    off_switches=OffSwitches(
        flags=("--no-extensions", "--no-approve", r"(?<!\S)-n[ea]"),
        trust_files=("/trust.json",),
    ),
    signs_of_use=(".pi",),
    tools=_TOOLS,
    read_tools=("read", "grep", "find", "ls"),
    decode=_decode,
    encode=bridged.encode,
    shell_call=_shell_call,
    distrust=_distrust,
    tool_key="toolName",
)
