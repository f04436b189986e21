"""Declares Codex."""

import json
import re
from pathlib import Path

from interlinked_harness.agents import claude_style, trust
from interlinked_harness.agents.fields import table
from interlinked_harness.agents.hooks import Hook, Payload
from interlinked_harness.agents.provider import (
    YES,
    Abilities,
    Can,
    Home,
    Installed,
    InWorktree,
    OffSwitches,
    Provider,
    Setup,
    Skill,
    Variables,
)
from interlinked_harness.agents.replies import TEXT_LIMIT, fitted, json_reply, text_of_result
from interlinked_harness.agents.toolbox import Like, Toolbox
from interlinked_harness.core.answers import Answer, HookOutput
from interlinked_harness.core.events import AgentFiles, Event, Phase

_HOOKS = claude_style.SHARED_HOOKS | {"Interrupt": Hook(Phase.INTERRUPT, 3, in_background=True)}
_HOME = Home(".codex", "CODEX_HOME")
_TOOLS = Toolbox({"view_image": Like("Read", {"path": "file_path"})})
_UNTIL_THEN = "approve the Interlinked hooks under /hooks. Until then Codex silently skips them."
_LEAST_OF_A_RESULT = 4_000


def _warnings(settings: Payload) -> list[str]:
    strangers = sorted(settings.keys() - {"hooks", "description"})
    return [f'Codex discards the whole file because of its key "{key}".' for key in strangers]


def _distrust(root: Path, hooks: list[Installed]) -> str:
    for file in (root / ".codex/config.toml", _HOME.path / "config.toml"):  # the user's is last, and has the trust
        try:
            config = trust.read_toml(file)
        except ValueError as error:
            return f"{file} cannot be read ({error}). Correct it"
        if table(config, "features").get("hooks") is False:
            return f"{file} switches hooks off. Remove `hooks = false` from its [features]"
    main = trust.main_checkout(root)
    decision = table(config, "projects", str(root)) or table(config, "projects", str(main))
    if trust.are_in_project(main, hooks) and decision.get("trust_level") != "trusted":
        return "Codex does not trust this project. Open Codex here, trust it, and approve the hooks under /hooks"
    skipped = []
    for hook in hooks:
        event = re.sub(r"(?<!^)(?=[A-Z])", "_", hook.event).lower()
        state = table(config, "hooks", "state", f"{hook.file}:{event}:{hook.group_at}:{hook.handler_at}")
        if state.get("trusted_hash") != _hash(event, hook) or state.get("enabled") is False:
            skipped.append(hook.event)
    if not skipped:
        return ""
    which = "the hooks" if len(skipped) == len(hooks) else f"the hooks for {', '.join(skipped)}"
    return f"Codex silently skips {which}. Open Codex here, and approve them under /hooks"


def _hash(event: str, hook: Installed) -> str:
    """Compute the hash that Codex saves when a person approves this hook."""
    import hashlib  # it loads OpenSSL, which the hook can do without

    known = {
        key: hook.handler[key]
        for key in ("type", "command", "timeout", "async", "statusMessage", "onFailure")
        if key in hook.handler
    }
    definition: Payload = {"event_name": event, "hooks": [{"timeout": 600, "async": False} | known]}
    if hook.matcher is not None:
        definition["matcher"] = hook.matcher
    text = json.dumps(definition, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(text.encode(errors='replace')).hexdigest()}"


def _encode(event: Event, answer: Answer) -> HookOutput:
    """Encode an answer for Codex.

    The only way to replace a tool's result is to block it. The model then gets the reason, and nothing else.
    """
    if answer.result is None:
        return claude_style.encode_answer(event, answer, allows_to_rewrite=True)
    context, text = fitted(answer.context), text_of_result(answer.result)
    room = max(_LEAST_OF_A_RESULT, TEXT_LIMIT - len(context))
    if len(text) > room:
        note = f"[interlinked] To mask this output, {len(text) - room} characters had to be left out here."
        text = f"{text[: room // 2]}\n{note}\n{text[-room // 2 :]}"
    return json_reply({"decision": "block", "reason": f"{text}\n{context}", "systemMessage": fitted(answer.notices)})


PROVIDER = Provider(
    name="codex",
    title="Codex",
    known_versions=("0.177.3",),
    when_older="Up to at least 0.153, hooks are not told in which folder a command runs.",
    hooks=_HOOKS,
    can=Abilities(
        tested_on="The real program",
        ask=Can(False, "it would run the call"),
        rewrite=Can(True, "commands and patches"),
        mask=Can(True, "the output is cut to about 9,000 characters"),
        narrow_search=YES,
        send_back=YES,
        tell_person=YES,
        number_calls=YES,
        start_in_subfolder=YES,
        take_up_hooks_live=Can(True, "once they are approved"),
        rewritable_tools=("Bash", "apply_patch"),
        repeats_events=True,
    ),
    setup=Setup(
        project_file=".codex/hooks.json",
        home=_HOME,
        user_file="hooks.json",
        in_worktree=InWorktree.MAIN_FILE_IF_FOLDER,
        marks_user_scope=True,
        is_default=True,
        trusts_by_position=True,
        after_enable=f"Open Codex here, trust the project, and {_UNTIL_THEN}",
        after_enable_for_user=f"Open Codex, and {_UNTIL_THEN}",
        warnings=_warnings,
    ),
    files=AgentFiles(".codex", (".codex/hooks.json", ".codex/config.toml")),
    variables=Variables(prefixes=("CODEX_", "OPENAI_"), session=("CODEX_THREAD_ID", "CODEX_SESSION_ID")),
    off_switches=OffSwitches(flags=("--disable[ =](?:codex_)?hooks",)),
    skill=Skill(
        folder=".agents/skills",
        to_search="by running `rg`",
        to_run="with `exec_command`",
        to_edit="with `apply_patch`",
    ),
    tools=_TOOLS,
    read_tools=("view_image",),
    encode=_encode,
    distrust=_distrust,
)
