"""Codex."""

from functools import partial

from interlinked_harness.agents import claude_style, trust
from interlinked_harness.agents.provider import YES, Abilities, Can, Home, Hook, Layout, Payload, Provider, Setup
from interlinked_harness.agents.toolbox import Like, Toolbox
from interlinked_harness.core.events import AgentFiles, Phase

_HOOKS = claude_style.SHARED_HOOKS | {"Interrupt": Hook(Phase.INTERRUPT, 3, in_background=True)}
_HOME = Home(".codex", "CODEX_HOME")
_TOOLS = Toolbox({"view_image": Like("Read", {"path": "file_path"})})
_UNTIL_THEN = "approve the Interlinked hooks under /hooks. Until then Codex skips them without a word."


def _warnings(settings: Payload) -> list[str]:
    strangers = sorted(settings.keys() - {"hooks", "description"})
    return [f'Codex discards the whole file because of its key "{key}".' for key in strangers]


CODEX = Provider(
    name="codex",
    runner="codex",
    title="Codex",
    programs=("codex",),
    hooks=_HOOKS,
    can=Abilities(
        tested_on="The real program",
        ask=Can(False, "it would run the call"),
        rewrite=Can(True, "commands and patches"),
        send_back=YES,
        tell_person=YES,
        number_calls=YES,
        start_in_subfolder=YES,
        take_up_hooks_live=Can(True, "once they are approved"),
        rewritable_tools=("Bash", "apply_patch"),
        repeats_events=True,
    ),
    setup=Setup(
        Layout.GROUPS,
        project_file=".codex/hooks.json",
        home=_HOME,
        user_file="hooks.json",
        handler=claude_style.handler,
        marks_user_scope=True,
        after_enable=f"Open Codex here, trust the project, and {_UNTIL_THEN}",
        after_enable_for_user=f"Open Codex, and {_UNTIL_THEN}",
        warnings=_warnings,
    ),
    files=AgentFiles(".codex", (".codex/hooks.json", ".codex/config.toml")),
    signs_of_use=(".codex",),
    tools=_TOOLS,
    read_tools=("view_image",),
    decode=partial(claude_style.decode_event, "codex", _HOOKS, _TOOLS),
    encode=partial(claude_style.encode_answer, allows_to_rewrite=True),
    shell_call=claude_style.shell_call,
    distrust=partial(trust.of_codex, _HOME),
)
