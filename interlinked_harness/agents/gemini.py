"""Declares Gemini CLI."""

import os
from pathlib import Path
from urllib.parse import unquote

from interlinked_harness.agents import trust
from interlinked_harness.agents.fields import folder, label, table, text_field
from interlinked_harness.agents.hooks import Hook, Payload, phase_of
from interlinked_harness.agents.provider import (
    NO,
    YES,
    Abilities,
    Can,
    Home,
    Installed,
    OffSwitches,
    Provider,
    Setup,
    Variables,
)
from interlinked_harness.agents.replies import fitted, json_reply, text_of_result
from interlinked_harness.agents.toolbox import Like, Toolbox, plain_path, same, split_at
from interlinked_harness.core.answers import Answer, HookOutput, Verdict
from interlinked_harness.core.events import Agent, AgentFiles, EditFile, Event, Phase, Unreadable

_HOOKS = {
    "SessionStart": Hook(Phase.SESSION_START, 60),
    "BeforeAgent": Hook(Phase.PROMPT, 240),
    "BeforeTool": Hook(Phase.BEFORE_TOOL, 240, is_heard=False),
    "AfterTool": Hook(Phase.AFTER_TOOL, 120),
    "AfterAgent": Hook(Phase.STOP, 300),
    "SessionEnd": Hook(Phase.INTERRUPT, 3, ends_session=True),
}
_HOME = Home(".gemini", "GEMINI_CLI_HOME", ".gemini")


def _path_meant(path: str, cwd: str) -> str:
    """Return the path that Gemini CLI will really use.

    It drops the `@` of a mention unless such a name exists, and decodes a path as it would a URL.
    """
    first = path.partition("/")[0]
    if path.startswith("@") and not os.path.lexists(os.path.join(cwd, path if first == "@" else first)):
        path = path[1:].lstrip("/") or path
    return plain_path(unquote(path.removeprefix("file://")), cwd)


_TOOLS = Toolbox(
    {
        "run_shell_command": Like("Bash", same("command") | {"dir_path": "workdir"}),
        "write_file": Like("Write", same("file_path", "content")),
        "replace": Like("Edit", same("file_path", "old_string", "new_string") | {"allow_multiple": "replace_all"}),
        "read_file": Like("Read", same("file_path") | {"end_line": "limit"}),
        "list_directory": Like("LS", {"dir_path": "path"}),
        "grep_search": Like("Grep", {"dir_path": "path", "include_pattern": "glob"}, {"output_mode": "content"}),
        "glob": Like("Glob", {"dir_path": "path"}),
        "web_fetch": Like("WebFetch", same("url") | {"prompt": "text_with_urls"}),
        "google_web_search": Like("WebSearch"),
        "invoke_agent": Like("Agent"),
    },
    split_at("_", prefix="mcp_"),
    _path_meant,
)


def _decode(payload: Payload, name: str) -> Event:
    phase, cwd, call = phase_of(_HOOKS, name), folder(payload.get("cwd")), None
    if phase.has_call:
        response = payload.get("tool_response")
        # `returnDisplay` is for the person, and repeats whole files.
        result = {key: response.get(key) for key in ("llmContent", "error")} if isinstance(response, dict) else None
        call = _TOOLS.call(None, text_field(payload, "tool_name"), payload.get("tool_input"), cwd, result)
        if phase.can_refuse_call and isinstance(call.intent, EditFile) and cwd:
            _refuse_a_guess(call.intent, cwd)
    agent, continued = Agent("gemini", label(payload, "session_id")), payload.get("stop_hook_active") is True
    return Event(agent, name, phase, cwd, call, continued, mark=label(payload, "timestamp"), takes_a_result=True)


def _refuse_a_guess(edit: EditFile, cwd: str) -> None:
    """Raise Unreadable for an edit whose target Gemini CLI would guess.

    Given a relative path that is not there, it would edit any file whose path ends like that.
    """
    if not os.path.isabs(edit.path) and edit.replacements[0].old and not os.path.exists(os.path.join(cwd, edit.path)):
        raise Unreadable(f"there is no {edit.path} in {cwd}, so give the file's full path")


def _encode(event: Event, answer: Answer) -> HookOutput:
    body: dict[str, object] = {"systemMessage": fitted(answer.notices)}
    result = answer.result or (event.call.result if event.call else None)
    if answer.verdict is not Verdict.ALLOW:
        body |= {"decision": "deny", "reason": fitted(answer.reason)}
    elif answer.rewritten is not None:
        body["hookSpecificOutput"] = {"tool_input": answer.rewritten}
    elif answer.context and isinstance(result, dict) and (result["error"] or answer.result):
        # Only a denial replaces a result, and context after a failed tool is dropped.
        failure = label(result["error"], "message") if isinstance(result["error"], dict) else ""
        body |= {
            "decision": "deny",
            "reason": f"{text_of_result(result['llmContent'] or failure)}\n{fitted(answer.context)}",
        }
    elif answer.context:
        body["hookSpecificOutput"] = {"hookEventName": event.name, "additionalContext": fitted(answer.context)}
    return json_reply(body)


def _handler(hook: Hook, command: str) -> Payload:
    return {"type": "command", "name": "interlinked", "command": command, "timeout": hook.timeout_s * 1000}


def _shell_call(session: str, cwd: str, command: str) -> Payload:
    return {"session_id": session, "cwd": cwd, "tool_name": "run_shell_command", "tool_input": {"command": command}}


def _distrust(root: Path, hooks: list[Installed]) -> str:
    user_file = _HOME.path / "settings.json"
    for file in (root / ".gemini/settings.json", user_file):
        switches = table(trust.read_json(file), "hooksConfig")
        if switches.get("enabled") is False or "interlinked" in trust.strings_in(switches.get("disabled")):
            return f'{file} switches the hooks off. Remove that from its "hooksConfig"'
    is_asked = table(trust.read_json(user_file), "security", "folderTrust").get("enabled") is not False
    if not (trust.are_in_project(root, hooks) and is_asked) or os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "true":
        return ""
    saved = Path(os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or _HOME.path / "trustedFolders.json")
    decisions = {
        os.path.dirname(path) if level == "TRUST_PARENT" else path: level != "DO_NOT_TRUST"
        for path, level in trust.read_json(saved).items()
    }
    return "" if trust.is_trusted(root, decisions) else trust.untrusted("Gemini CLI")


PROVIDER = Provider(
    name="gemini",
    runner="gemini-cli",
    title="Gemini CLI",
    known_versions=("0.72.0",),
    hooks=_HOOKS,
    can=Abilities(
        tested_on="The real program",
        ask=Can(False, "a headless run would hang"),
        rewrite=YES,
        mask=Can(True, "the result then counts as an error"),
        narrow_search=YES,
        send_back=YES,
        tell_person=YES,
        number_calls=NO,
        start_in_subfolder=NO,
        take_up_hooks_live=NO,
    ),
    setup=Setup(
        project_file=".gemini/settings.json",
        home=_HOME,
        handler=_handler,
        allows_comments=True,
        after_enable="Start Gemini CLI in this folder, and trust the folder. In a subfolder it runs no project hooks.",
    ),
    files=AgentFiles(".gemini", (".gemini/settings.json", ".gemini/trustedFolders.json")),
    variables=Variables(prefixes=("GEMINI_", "GOOGLE_API_")),
    off_switches=OffSwitches(flags=("--skip-trust",), trust_files=("/trustedFolders.json",)),
    signs_of_use=(".gemini", "GEMINI.md"),
    tools=_TOOLS,
    read_tools=("read_file", "list_directory", "grep_search", "glob"),
    decode=_decode,
    encode=_encode,
    shell_call=_shell_call,
    distrust=_distrust,
)
