"""Declares OpenCode 1 and 2.

The bridge sends a hook's arguments in the shape that version 2 uses, with the folder and the lead's session.
"""

from interlinked_harness.agents import bridged
from interlinked_harness.agents.fields import first_of, folder, label, text_field
from interlinked_harness.agents.hooks import Hook, Payload, phase_of
from interlinked_harness.agents.provider import (
    NO,
    YES,
    Abilities,
    Can,
    Home,
    Layout,
    OffSwitches,
    Provider,
    Setup,
    Skill,
    Variables,
)
from interlinked_harness.agents.toolbox import Like, Toolbox, same, split_at
from interlinked_harness.core.events import Agent, AgentFiles, Event, Phase

_HOOKS = {
    "prompt": Hook(Phase.PROMPT, 240, is_heard=False),
    "execute.before": Hook(Phase.BEFORE_TOOL, 240, is_heard=False),
    "execute.after": Hook(Phase.AFTER_TOOL, 120),
    "idle": Hook(Phase.STOP, 300),
}
_PATH = {"filePath": "file_path", "path": "file_path"}
_SHELL = Like("Bash", same("command", "workdir"))
_PATCH = Like("apply_patch", {"patchText": "command"})
_TOOLS = Toolbox(
    {
        "bash": _SHELL,
        "shell": _SHELL,
        "write": Like("Write", _PATH | same("content")),
        "edit": Like(
            "Edit", _PATH | {"oldString": "old_string", "newString": "new_string", "replaceAll": "replace_all"}
        ),
        "apply_patch": _PATCH,
        "patch": _PATCH,
        "read": Like("Read", _PATH | same("limit")),
        "grep": Like("Grep", same("path") | {"include": "glob"}, {"output_mode": "content"}),
        "glob": Like("Glob", same("path")),
        "webfetch": Like("WebFetch", same("url")),
        "websearch": Like("WebSearch"),
        "task": Like("Agent"),
        "subagent": Like("Agent"),
    },
    split_at("_"),
)


def _decode(payload: Payload, name: str) -> Event:
    phase, cwd, call = phase_of(_HOOKS, name), folder(payload.get("directory")), None
    if phase.has_call:
        tool, result = text_field(payload, "tool"), first_of(payload, "result", "error")
        call = _TOOLS.call(label(payload, "id"), tool, payload.get("input"), cwd, result)
    session, lead = label(payload, "sessionID"), label(payload, "leadID", "sessionID")
    agent = Agent("opencode", lead, "" if session == lead else session)
    phase = Phase.SUBAGENT_STOP if phase is Phase.STOP and agent.agent_id else phase
    continued, is_final = payload.get("wasSentBack") is True, payload.get("canContinue") is False
    takes_a_result = payload.get("takesResult") is True  # the bridge of an earlier release does not
    return Event(agent, name, phase, cwd, call, continued or is_final, is_final=is_final, takes_a_result=takes_a_result)


def _shell_call(session: str, cwd: str, command: str) -> Payload:
    return {"sessionID": session, "directory": cwd, "tool": "shell", "id": "call", "input": {"command": command}}


PROVIDER = Provider(
    name="opencode",
    title="OpenCode",
    known_versions=("1.19.5", "2.2.5"),
    programs=("opencode", "opencode2"),
    hooks=_HOOKS,
    can=Abilities(
        tested_on="The real programs, versions 1 and 2",
        ask=Can(False, "version 1 has no prompt, and version 2 approves by itself under `run --auto`"),
        rewrite=YES,
        mask=YES,
        narrow_search=YES,
        send_back=Can(True, "not under `run` in version 1"),
        tell_person=Can(True, "only in version 1"),
        number_calls=YES,
        start_in_subfolder=YES,
        take_up_hooks_live=NO,
    ),
    setup=Setup(
        layout=Layout.BRIDGE,
        project_file=".opencode/plugins/interlinked.js",
        home=Home(".config/opencode", "XDG_CONFIG_HOME", "opencode"),
        user_file="plugins/interlinked.js",
        older_files=("interlinked.ts",),
        after_enable="Restart OpenCode.",
    ),
    files=AgentFiles(
        ".local/share/opencode/plans", (".opencode/plugins/interlinked.js", ".config/opencode/plugins/interlinked.js")
    ),
    variables=Variables(prefixes=("OPENCODE",), session=("OPENCODE_SESSION_ID",)),
    off_switches=OffSwitches(flags=("--pure",), programs=("opencode",)),
    skill=Skill(
        folder=".opencode/skills",
        to_search="with the `grep` tool",
        to_run="with the `bash` or `shell` tool",
        to_edit="with `edit`, and not with `write`",
        # It reads the folders of Claude Code and Codex as well, and picks at random among skills of one name.
        suffix="-opencode",
        deny_file=".opencode/opencode.json",
    ),
    signs_of_use=(".opencode", "opencode.json", "opencode.jsonc", ".config/opencode"),
    tools=_TOOLS,
    read_tools=("read", "grep", "glob"),
    decode=_decode,
    encode=bridged.encode,
    shell_call=_shell_call,
    tool_key="tool",
)
