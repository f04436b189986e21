"""Declares Claude Code."""

from pathlib import Path

from interlinked_harness.agents import claude_style, trust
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
from interlinked_harness.core.answers import Answer, HookOutput
from interlinked_harness.core.events import AgentFiles, Event, Phase

_HOOKS = claude_style.SHARED_HOOKS | {
    "PostToolUseFailure": Hook(Phase.AFTER_TOOL, 120),
    "Notification": Hook(Phase.OTHER, 30, in_background=True),
    "WorktreeCreate": Hook(Phase.WORKTREE, 30),
}
_HOME = Home(".claude", "CLAUDE_CONFIG_DIR")


def _encode(event: Event, answer: Answer) -> HookOutput:
    if event.phase is Phase.WORKTREE:  # this hook replaces the creation, so it has no way to abstain
        return HookOutput(exit_code=2, stderr=f"{answer.reason}\n".encode())
    return claude_style.encode_answer(event, answer)


def _warnings(settings: Payload) -> list[str]:
    return ['It sets "disableAllHooks", so no hook runs.'] if settings.get("disableAllHooks") else []


def _distrust(root: Path, hooks: list[Installed]) -> str:
    # A linked worktree gets the main checkout's local settings, on top of its own.
    local = (tree / ".claude/settings.local.json" for tree in (trust.main_checkout(root), root))
    return trust.switched_off((*local, root / ".claude/settings.json", _HOME.path / "settings.json"))


PROVIDER = Provider(
    name="claude",
    runner="claude-code",
    title="Claude Code",
    hooks=_HOOKS,
    can=Abilities(
        tested_on="The real program",
        ask=YES,
        rewrite=YES,
        mask=Can(True, "not for a call that fails"),
        narrow_search=YES,
        send_back=YES,
        tell_person=YES,
        number_calls=YES,
        start_in_subfolder=YES,
        take_up_hooks_live=YES,
    ),
    setup=Setup(
        # Unlike settings.json, this file is loaded from a subfolder and from a linked worktree too.
        project_file=".claude/settings.local.json",
        home=_HOME,
        in_worktree=InWorktree.MAIN_FILE,
        worktree_command="claude --worktree",
        older_files=("settings.json",),
        is_default=True,
        warnings=_warnings,
    ),
    files=AgentFiles(".claude", (".claude/settings.json", ".claude/settings.local.json"), ".claude/agents"),
    variables=Variables(
        prefixes=("CLAUDE", "ANTHROPIC_"),
        project_folder="CLAUDE_PROJECT_DIR",
        session=("CLAUDE_CODE_SESSION_ID",),
    ),
    off_switches=OffSwitches(flags=("--bare", "--setting-sources")),
    skill=Skill(
        folder=".claude/skills",
        to_search="with the `Grep` tool",
        to_run="with the `Bash` tool",
        to_edit="with `Edit`, and not with `Write`",
    ),
    signs_of_use=(".claude", "CLAUDE.md"),
    encode=_encode,
    distrust=_distrust,
)
CLAUDE = PROVIDER  # for code that composes a payload in this format itself
