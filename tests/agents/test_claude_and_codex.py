"""What is particular to the real `claude` and `codex` programs."""

import json
import re
import shutil
import sqlite3

import pytest

from tests.helpers import TYPE_ERROR, eventually, install_copy, kill_daemon

claude_and_codex = pytest.mark.parametrize("agent", ["claude", "codex"], indirect=True)


def enable(agent):
    agent.box.run("enable", "--clients", agent.name).check_returncode()


@claude_and_codex
def test_status_knows_whether_the_real_agent_runs_the_hooks(agent):
    enable(agent)
    if agent.name == "codex":
        agent.play([agent.shell("true")], "--trust", "project")
        (known,) = agent.box.status()["agents"]
        assert (known["protected"], known["last_heard_at"]) == (False, None)
    agent.play([agent.shell("true")])
    assert eventually(lambda: agent.box.status()["agents"][0]["last_heard_at"])
    assert agent.box.status()["agents"][0]["protected"]
    assert agent.box.run("doctor").returncode == 0


@claude_and_codex
@pytest.mark.parametrize("situation", ["subfolder", "virtualenv deleted"])
def test_the_refusal_holds(situation, agent):
    venv = install_copy(agent.box)[0] if situation == "virtualenv deleted" else None
    enable(agent)
    if situation != "subfolder":
        kill_daemon(agent.box)
    if venv:
        shutil.rmtree(venv)
    (heard,) = agent.heard([agent.shell("git reset --hard")], folder="shop" if situation == "subfolder" else "")
    assert agent.work_survives()
    assert ("pip install" if venv else "builtin-git-reset-hard") in heard


@claude_and_codex
def test_the_agents_shell_carries_the_session_that_marks_its_processes(agent):
    enable(agent)
    (heard,) = agent.heard([agent.shell('echo "session=$CLAUDE_CODE_SESSION_ID$CODEX_THREAD_ID."')])
    agent.box.run("harness", "stop")
    session = heard.partition("session=")[2].partition(".")[0]
    store = next(agent.box.home.rglob("store.sqlite"))
    assert sqlite3.connect(store).execute("SELECT DISTINCT session FROM activity").fetchall() == [(session,)]


@pytest.mark.parametrize("agent", ["codex"], indirect=True)
def test_codex_code_mode(agent):
    enable(agent)
    patch = agent.append("shop/cart.py", TYPE_ERROR)[0]["input"]
    scripts = (
        "text(await tools.exec_command({cmd: 'git reset --hard'}))",
        f"text(await tools.apply_patch({json.dumps(patch)}))",
    )
    refusal, edit = agent.heard([{"tool": "exec", "input": script} for script in scripts], "--model", "gpt-6.3-astra")
    assert agent.work_survives()
    assert "builtin-git-reset-hard" in refusal
    assert "Incompatible types in assignment" in edit


@pytest.mark.parametrize("agent", ["claude"], indirect=True)
def test_claude_monitor_and_worktrees(agent):
    enable(agent)
    monitor = {"tool": "Monitor", "input": {"description": "m", "timeout_ms": 1000, "command": "git reset --hard"}}
    heard = agent.heard(
        [monitor, {"tool": "EnterWorktree", "input": {"name": "x"}}], "--env", "ENABLE_TOOL_SEARCH=false"
    )
    assert agent.work_survives()
    assert "builtin-git-reset-hard" in heard[0]
    assert "--allow-worktrees" in heard[1]


@claude_and_codex
def test_an_allowed_reset_runs_and_can_be_undone(agent):
    enable(agent)
    (heard,) = agent.heard([agent.shell("git reset --hard")])
    agent.box.run("allow", re.search(r"interlinked allow (\w+)", heard)[1]).check_returncode()
    agent.play([agent.shell("git reset --hard")])
    assert not agent.work_survives()
    agent.box.run("checkpoint", "restore").check_returncode()
    assert agent.work_survives()
