"""Git commands that pull the working tree from under another agent."""

import os
import time

from interlinked_harness.guard.rule import Call, Rule, command
from interlinked_harness.guard.situation import Situation
from interlinked_harness.model.decisions import Action
from interlinked_harness.model.effects import Word
from interlinked_harness.model.events import Agent
from interlinked_harness.project.files import is_within
from interlinked_harness.store import activity, facts

_SILENCE_S = 300
_CLOCK_TICK_S = 0.02  # a file's time lags the clock by up to this
_MOST_FILES = 200
_UNDER_WAY = ("--continue", "--abort", "--skip", "--quit", "--edit-todo", "--show-current-patch")


def _others_at_work(situation: Situation) -> list[Agent]:
    situation.pace.will_wait()
    latest = situation.store.recall(activity.latest_events, time.time() - _SILENCE_S) or {}
    return [
        agent
        for agent, event in latest.items()
        if agent != situation.agent and event != "SubagentStop" and latest.get(agent.parent) != "SessionEnd"
    ]


def _was_written(path: str, since: float) -> bool:
    try:
        return os.lstat(path).st_ctime >= since - _CLOCK_TICK_S
    except OSError:
        return False


def _disturbs_others(call: Call) -> bool:
    """Another live agent has written files in this tree that are still uncommitted."""
    situation = call.situation
    tree = None if call.command.remote else situation.tree_of(situation.real(call.command.cwd))
    if tree is None:
        return False
    written = [
        f":(literal){path}"
        for agent in _others_at_work(situation)
        for path, at in (situation.store.recall(facts.starting_with, agent, "wrote ") or {}).items()
        if is_within(path, tree) and _was_written(path, at) and situation.tree_of(path) == tree
    ]
    return bool(written and situation.git(tree, "status", "--porcelain", "--", *written[-_MOST_FILES:]))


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
