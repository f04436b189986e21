"""An agent's attempt to make a worktree."""

from interlinked_harness.core.answers import Action
from interlinked_harness.core.effects import Effects
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.rule import Call, Rule, Use, command, whole_call


def _adds_one(call: Call) -> bool:
    if call.situation.config.allow_worktrees or call.situation.event.by_person:
        return False
    return call.options.operands[:1] == ["add"]


def _made_by_a_tool(effects: Effects, situation: Situation) -> str | None:
    if situation.config.allow_worktrees:
        return None
    if effects.creates_worktree:
        return "a new worktree"
    if (call := situation.event.call) and call.common_name == "Agent":
        from interlinked_harness.guard.subagents import isolated_subagent

        if name := isolated_subagent(call, situation):
            return f"a new worktree, which the definition of the subagent {name} asks for"
    return None


WORKTREE = Rule(
    id="builtin-git-worktree-add",
    action=Action.BLOCK,
    severity="high",
    when=(command("git worktree", test=_adds_one), whole_call(_made_by_a_tool)),
    reason="Agents may not create worktrees here. A person can allow them: interlinked enable --allow-worktrees",
    instead="Work on a branch here: `git switch -c topic`.",
    matches=(
        "git worktree add ../hotfix",
        "git -C . worktree add --detach /tmp/review main",
        Use("EnterWorktree", {"name": "topic"}),
        Use("Agent", {"prompt": "Go.", "isolation": "worktree"}),
    ),
    ignores=(
        "git worktree list",
        "git worktree prune",
        "git worktree remove ../hotfix",
        Use("EnterWorktree", {"path": "../hotfix"}),
        Use("Agent", {"prompt": "Go.", "subagent_type": "Explore"}),
    ),
)

CATEGORY = "git-operations"
RULES = (WORKTREE,)
