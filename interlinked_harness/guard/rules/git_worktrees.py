"""An agent's attempt to make a worktree."""

from interlinked_harness.core.answers import Action
from interlinked_harness.guard.rule import Rule, command, whole_call

WORKTREE = Rule(
    id="builtin-git-worktree-add",
    action=Action.BLOCK,
    severity="high",
    when=(
        command(
            "git worktree",
            test=lambda call: call.options.operands[:1] == ["add"] and not call.situation.config.allow_worktrees,
        ),
        whole_call(
            lambda effects, s: "a new worktree" if effects.creates_worktree and not s.config.allow_worktrees else None
        ),
    ),
    reason="New worktrees pile up and split the work. A person can allow them: interlinked enable --allow-worktrees",
    instead="Work on a branch here: `git switch -c topic`.",
    matches=("git worktree add ../hotfix", "git -C . worktree add --detach /tmp/review main"),
    ignores=("git worktree list", "git worktree prune", "git worktree remove ../hotfix"),
)

CATEGORY = "git-operations"
RULES = (WORKTREE,)
