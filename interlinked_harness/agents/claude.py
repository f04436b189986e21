"""Claude Code."""

from functools import partial

from interlinked_harness.agents import claude_style, trust
from interlinked_harness.agents.provider import YES, Abilities, Home, Hook, Layout, Payload, Provider, Setup
from interlinked_harness.agents.toolbox import Toolbox
from interlinked_harness.core.answers import Answer, HookOutput
from interlinked_harness.core.events import AgentFiles, Event, Phase

_HOOKS = claude_style.SHARED_HOOKS | {
    "PostToolUseFailure": Hook(Phase.AFTER_TOOL, 120),
    "Notification": Hook(Phase.OTHER, 30, in_background=True),
    "WorktreeCreate": Hook(Phase.WORKTREE, 30),
}
_HOME = Home(".claude", "CLAUDE_CONFIG_DIR")
_TOOLS = Toolbox()


def _encode(event: Event, answer: Answer) -> HookOutput:
    if event.phase is Phase.WORKTREE:  # this hook replaces the creation, so it has no way to abstain
        return HookOutput(exit_code=2, stderr=f"{answer.reason}\n".encode())
    return claude_style.encode_answer(event, answer)


def _warnings(settings: Payload) -> list[str]:
    return ['It sets "disableAllHooks", so no hook runs.'] if settings.get("disableAllHooks") else []


CLAUDE = Provider(
    name="claude",
    runner="claude-code",
    title="Claude Code",
    programs=("claude",),
    hooks=_HOOKS,
    can=Abilities(
        tested_on="The real program",
        ask=YES,
        rewrite=YES,
        send_back=YES,
        tell_person=YES,
        number_calls=YES,
        start_in_subfolder=YES,
        take_up_hooks_live=YES,
    ),
    setup=Setup(
        Layout.GROUPS,
        # Unlike settings.json, this file is loaded from a subfolder and from a linked worktree too.
        project_file=".claude/settings.local.json",
        home=_HOME,
        user_file="settings.json",
        handler=claude_style.handler,
        older_files=("settings.json",),
        warnings=_warnings,
    ),
    files=AgentFiles(".claude", (".claude/settings.json", ".claude/settings.local.json")),
    signs_of_use=(".claude", "CLAUDE.md"),
    tools=_TOOLS,
    read_tools=("Read", "Grep", "Glob"),
    decode=partial(claude_style.decode_event, "claude", _HOOKS, _TOOLS),
    encode=_encode,
    shell_call=claude_style.shell_call,
    distrust=partial(trust.of_claude, _HOME),
)
