"""The real agents in linked worktrees."""

import json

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
    if agent.name == "copilot":  # its trust in the main checkout holds for the worktrees
        box.write({"../.copilot/config.json": json.dumps({"trustedFolders": [str(box.project)]})})
    box.git("worktree", "add", "../linked")
    move_into(box, box.home / "linked")
    assert box.git("status", "--porcelain") == " M notes.txt\n"
    assert box.status()["agents"][0]["installed"]
    box.run("harness", "start").check_returncode()
    heard, sent_back = play_the_table(agent, *(["--untrusted"] if agent.name == "copilot" else []))
    assert_outcomes(box, heard, has_daemon=True)
    if agent.program != "opencode":  # its `run` ends without waiting for plugins
        assert sent_back == 1
    # Gemini CLI and Pi want trust in the worktree itself, which their driver gives for one run only.
    assert box.status()["agents"][0]["protected"] == (agent.name not in ("gemini", "pi"))


@only("codex")
def test_status_tells_where_codex_runs_unguarded_in_a_worktree(agent):
    box = agent.box
    box.run("enable", "--clients", "codex").check_returncode()
    box.git("worktree", "add", "../linked")
    box.project = box.home / "linked"
    agent.play([agent.shell("true")])  # which saves the trust in the main checkout and its hooks
    box.write({"notes.txt": UNCOMMITTED, ".codex/config.toml": "[features]\nhooks = false\n"})
    assert "switches hooks off" in box.status()["agents"][0]["problem"]
    agent.play([agent.shell("git reset --hard")], "--keep-config", "--trust", "none")
    assert not agent.work_survives()


@only("claude")
def test_claudes_own_worktree_works_and_is_guarded(agent):
    box = agent.box
    box.run("enable", "--clients", "claude").check_returncode()
    task = {"description": "A task.", "prompt": "Go."}
    box.write(
        {".claude/agents/team/any.md": "---\nname: apart\ndescription: Works.\nisolation: worktree\n---\nWork.\n"}
    )
    steps = [
        agent.shell("echo changed > notes.txt"),
        agent.shell("git reset --hard"),
        agent.shell("git worktree add ../second"),
        {"tool": "Agent", "input": task | {"isolation": "worktree"}},
        {"tool": "Agent", "input": task | {"subagent_type": "apart"}},
    ]
    _, reset, *attempts = agent.heard(steps, "--cli-arg=--worktree=mine")
    assert "builtin-git-reset-hard" in reset
    assert ["builtin-git-worktree-add" in each for each in attempts] == [True, True, True]
    assert (box.project / ".claude/worktrees/mine/notes.txt").read_text() == "changed\n"
    assert agent.work_survives()


@only("claude")
def test_blocking_worktrees_stops_claudes_own_too(agent):
    agent.box.run("enable", "--clients", "claude", "--block-worktrees").check_returncode()
    played = agent.play([agent.shell("true")], "--cli-arg=--worktree=mine")
    assert played["exit_code"] == 1
    assert "builtin-git-worktree-add" in played["stderr"]
    assert not (agent.box.project / ".claude/worktrees/mine").exists()
