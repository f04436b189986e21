"""Git commands that pull the working tree from under another agent."""

import os

from interlinked_harness.guard.rule import Call, Rule, command
from interlinked_harness.guard.situation import Situation
from interlinked_harness.model.decisions import Action
from interlinked_harness.model.effects import Word
from interlinked_harness.project import git
from interlinked_harness.store import members
from interlinked_harness.team import cohort

_UNDER_WAY = ("--continue", "--abort", "--skip", "--quit", "--edit-todo", "--show-current-patch")


def _disturbs_others(call: Call) -> bool:
    """Another live agent has written files in this tree that are still uncommitted."""
    situation = call.situation
    tree = None if call.command.remote else situation.tree_of(situation.real(call.command.cwd))
    if tree is None:
        return False
    situation.pace.will_wait()
    others = situation.store.recall(cohort.live_others, situation.agent, cohort.now()) or ()
    written = [each for agent in others for each in situation.store.recall(members.writes_of, agent, tree) or ()]
    changed = (git.status(git.checkout_of(tree) or tree) or {}) if written else {}
    return any(not _was_committed(tree, *each, situation) for each in written if f"{tree}/{each[0]}" in changed)


def _was_committed(tree: str, name: str, written_at: float, reflog_size: int, situation: Situation) -> bool:
    """Then the file's present change is someone else's."""
    if git.reflog_size(tree) == reflog_size:
        return False
    return bool(situation.git(tree, "log", "-1", f"--max-age={int(written_at)}", "--", f":(literal){name}"))


def _stashes(call: Call) -> bool:
    """Naming paths leaves the others' files alone."""
    action, *paths = call.options.operands or [Word("push")]
    return (action == "save" or (action == "push" and not paths)) and _disturbs_others(call)


def _rebases(call: Call) -> bool:
    is_rebase = call.command.args[0] == "rebase" or call.options.has("-r", "--rebase")
    return is_rebase and not call.options.has(*_UNDER_WAY) and _disturbs_others(call)


def _switches(call: Call) -> bool:
    """A new branch at the present commit changes no file."""
    options = call.options
    names_files = options.after_dashes or any(
        os.path.lexists(f"{call.command.cwd}/{each}") for each in options.operands
    )
    return len(options.operands) == 1 and not names_files and _disturbs_others(call)


_WHY = "Another agent has uncommitted work in this tree."

CATEGORY = "cohort-discipline"
RULES = (
    Rule(
        id="builtin-cohort-git-stash",
        action=Action.BLOCK,
        severity="high",
        when=(command("git stash", test=_stashes, valued="-m --message"),),
        reason=f"{_WHY} A stash would take it away.",
        instead="Stash only your own files: `git stash push -- src/app.py`.",
        ignores=("git stash",),
    ),
    Rule(
        id="builtin-cohort-git-rebase",
        action=Action.BLOCK,
        severity="high",
        when=(command("git rebase", "git pull", test=_rebases),),
        reason=f"{_WHY} A rebase would change its files under it.",
        instead="Wait until it has committed. `git fetch` is safe meanwhile.",
        ignores=("git rebase main",),
    ),
    Rule(
        id="builtin-cohort-git-switch-branch",
        action=Action.BLOCK,
        severity="high",
        when=(command("git checkout", "git switch", test=_switches, valued="-b -B -c -C"),),
        reason=f"{_WHY} It would go on, and commit, on the wrong branch.",
        instead="Look at the other branch without leaving this one: `git show release:README.md`.",
        ignores=("git switch release",),
    ),
)
