"""The real agents in linked worktrees."""

import pytest

from tests.agents.conftest import UNCOMMITTED
from tests.agents.test_every_agent import only, play_the_table
from tests.sandbox import seed_mypy
from tests.scenarios import RULES, assert_outcomes


def move_into(box, tree):
    """From here on the sandbox's calls and commands are made in the worktree."""
    seed_mypy(box, folder=tree)
    box.project = tree
    box.write({"notes.txt": UNCOMMITTED})


def test_the_scenarios_in_a_worktree_that_was_made_with_the_daemon_down(agent):
    box = agent.box
    box.configure(post_tool_wait_ms=60_000, rules=RULES)
    box.run("enable", "--clients", agent.name).check_returncode()
    box.run("harness", "stop").check_returncode()
    box.git("worktree", "add", "../linked")
    move_into(box, box.home / "linked")
    assert box.git("status", "--porcelain") == " M notes.txt\n"
    assert box.status()["agents"][0]["installed"]
    box.run("harness", "start").check_returncode()
    heard, sent_back = play_the_table(agent)
    assert_outcomes(box, heard, has_daemon=True)
    if agent.program != "opencode":  # its `run` ends without waiting for plugins
        assert sent_back == 1
    if agent.name in ("claude", "codex", "opencode"):  # the others' drivers save no trust
        assert box.status()["agents"][0]["protected"]


@only("claude")
def test_claudes_own_worktree_works_and_is_guarded(agent):
    box = agent.box
    box.run("enable", "--clients", "claude").check_returncode()
    subagent = {"description": "A task.", "prompt": "Go.", "isolation": "worktree"}
    steps = [
        agent.shell("echo changed > notes.txt"),
        agent.shell("git reset --hard"),
        agent.shell("git worktree add ../second"),
        {"tool": "Agent", "input": subagent},
    ]
    _, reset, *attempts = agent.heard(steps, "--cli-arg=--worktree=mine")
    assert "builtin-git-reset-hard" in reset
    assert ["builtin-git-worktree-add" in each for each in attempts] == [True, True]
    assert (box.project / ".claude/worktrees/mine/notes.txt").read_text() == "changed\n"
    assert agent.work_survives()


@only("claude")
def test_blocking_worktrees_stops_claudes_own_too(agent):
    agent.box.run("enable", "--clients", "claude", "--block-worktrees").check_returncode()
    with pytest.raises(AssertionError, match="builtin-git-worktree-add"):
        agent.play([agent.shell("true")], "--cli-arg=--worktree=mine")
    assert not (agent.box.project / ".claude/worktrees/mine").exists()
