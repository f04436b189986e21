"""Codex."""

from functools import partial

from interlinked_harness.model.events import AgentFiles, ApplyPatch, Phase, ReadFile, RunShell
from interlinked_harness.providers import trust
from interlinked_harness.providers.claude_style import (
    SHARED_HOOKS,
    ToolTable,
    command_text,
    decode_event,
    encode_answer,
    intent_of,
    path_field,
    text_field,
)
from interlinked_harness.providers.provider import Hook, Payload, Provider

_HOOKS = SHARED_HOOKS | {"Interrupt": Hook(Phase.INTERRUPT, 3, in_background=True)}

_TOOLS: ToolTable = {
    "Bash": lambda arguments: RunShell(command_text(arguments)),
    "apply_patch": lambda arguments: ApplyPatch(text_field(arguments, "command")),
    "view_image": lambda arguments: ReadFile(path_field(arguments, "path")),
}


def _settings_warnings(settings: Payload) -> list[str]:
    strangers = sorted(settings.keys() - {"hooks", "description"})
    return [f'Codex discards the whole file because of its key "{key}".' for key in strangers]


CODEX = Provider(
    name="codex",
    runner="codex",
    title="Codex",
    hooks=_HOOKS,
    settings_file=".codex/hooks.json",
    files=AgentFiles(".codex", ("hooks.json", "config.toml")),
    signs_of_use=(".codex",),
    read_tools=("view_image",),
    can_ask=False,  # it takes `ask` for a hook error, and runs the tool
    can_rewrite=lambda call: call.name in ("Bash", "apply_patch"),
    after_enable=(
        "Open Codex here, trust the project, and approve the Interlinked hooks under /hooks. "
        "Until then Codex skips them without a word."
    ),
    intent_of=partial(intent_of, _TOOLS),
    decode=partial(decode_event, "codex", _HOOKS, _TOOLS),
    encode=partial(encode_answer, allows_to_rewrite=True),
    settings_warnings=_settings_warnings,
    distrust=trust.of_codex,
)
