"""Rules against git commands that would change the working tree while another agent has uncommitted work in it."""

import contextlib
import re
from collections.abc import Sequence

from interlinked_harness.core.answers import Action
from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.core.effects import Word
from interlinked_harness.core.project import git
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.rule import Call, Rule, command
from interlinked_harness.team import cohort, members

_NEW_BRANCH = "-b -B -c -C --create --force-create"
_UNDER_WAY = ("--continue", "--abort", "--skip", "--quit", "--edit-todo", "--show-current-patch")


def _disturbs_others(call: Call, pathspecs: Sequence[str] = ()) -> bool:
    """Whether another live agent has written files in this tree that are still uncommitted."""
    situation = call.situation
    tree = None if call.command.remote else situation.tree_of(situation.real(call.command.cwd))
    if tree is None:
        return False
    situation.pace.will_wait()
    others = situation.read(cohort.live_others, situation.agent, situation.now)
    written = [each for agent in others for each in situation.read(members.writes_of, agent, tree)]
    checkout = git.checkout_of(tree)
    changed = set(git.status(checkout)) if written and checkout else set()
    if changed and pathspecs:
        with contextlib.suppress(CannotRead):  # if git cannot say what they cover, it may be anything
            named = git.paths(call.command.cwd, "ls-files", "-zco", "--exclude-standard", "--", *pathspecs)
            changed &= {situation.real(f"{call.command.cwd}/{name}") for name in named}
    return any(not _was_committed(tree, *each, situation) for each in written if f"{tree}/{each[0]}" in changed)


def _was_committed(tree: str, name: str, written_at: float, head_stamp: int, situation: Situation) -> bool:
    """Whether an agent's write has been committed since. Then the file's present change is someone else's."""
    if git.head_stamp(tree) == head_stamp:
        return False
    return bool(situation.git(tree, "log", "-1", f"--max-age={int(written_at)}", "--", f":(literal){name}"))


def _stashes(call: Call) -> bool:
    operands, named = call.options.operands, call.options.after_dashes
    action, *paths = operands if len(operands) > len(named or ()) else [Word("push"), *operands]
    return action in ("save", "push") and _disturbs_others(call, paths if action == "push" else ())


def _rebases(call: Call) -> bool:
    """Whether it rebases under another agent. A pull may do so by git's config, and one that stashes is as bad."""
    options = call.options
    if options.has(*_UNDER_WAY) or not _disturbs_others(call):
        return False
    if call.command.args[0] == "rebase" or options.has("--autostash"):
        return True
    if options.has("-r", "--rebase", "--no-rebase", "--ff-only"):
        return options.has("-r", "--rebase") and options.value("--rebase") != "false"
    inline = re.search(r"pull\.rebase=(\w+)", call.command.text)
    setting = inline[1].encode() if inline else call.situation.git_beside(call.command, "config", "pull.rebase")
    return (setting or b"false").strip() != b"false"


def _switches(call: Call) -> bool:
    """Whether it changes the branch under another agent. A new branch at the present commit changes no file."""

    def ask(*arguments: str) -> bytes | None:
        return call.situation.git_beside(call.command, "rev-parse", "--verify", "--quiet", *arguments)

    options = call.options
    if len(options.operands) != 1 or options.after_dashes or not _disturbs_others(call):
        return False
    target = "@{-1}" if options.operands[0] == "-" else options.operands[0]
    if not (commit := ask(f"{target}^{{commit}}")):  # a file, or a branch that only a remote has
        return call.command.args[0] == "switch" or not call.situation.git_beside(call.command, "ls-files", "--", target)
    if options.has(*_NEW_BRANCH.split()):
        return commit != ask("HEAD")
    return ask("--symbolic-full-name", target) != ask("--symbolic-full-name", "HEAD")


_WHY = "Another agent has uncommitted work in this tree."

CATEGORY = "cohort-discipline"
RULES = (
    Rule(
        id="builtin-cohort-git-stash",
        action=Action.BLOCK,
        severity="high",
        when=(command("git stash", test=_stashes, valued="-m --message"),),
        reason=f"{_WHY} A stash would remove that work.",
        instead="Stash only your own files: `git stash push -- src/app.py`.",
        ignores=("git stash",),
    ),
    Rule(
        id="builtin-cohort-git-rebase",
        action=Action.BLOCK,
        severity="high",
        when=(command("git rebase", "git pull", test=_rebases),),
        reason=f"{_WHY} A rebase would change files that it is working on.",
        instead="Wait until that agent has committed. `git fetch` is safe meanwhile.",
        ignores=("git rebase main",),
    ),
    Rule(
        id="builtin-cohort-git-switch-branch",
        action=Action.BLOCK,
        severity="high",
        when=(command("git checkout", "git switch", test=_switches, valued=_NEW_BRANCH),),
        reason=f"{_WHY} After a switch, it would keep working and commit on the wrong branch.",
        instead="Look at the other branch without leaving this one: `git show release:README.md`.",
        ignores=("git switch release",),
    ),
)
