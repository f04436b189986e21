"""What is particular to the real `claude` and `codex` programs."""

import json
import re
import sqlite3

import pytest

from tests.helpers import TYPE_ERROR, delete, eventually, find, install_copy, kill_daemon
from tests.sessions import PROJECT, PYTEST
from tests.timelines import picture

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
        delete(venv)
    (heard,) = agent.heard([agent.shell("git reset --hard")], folder="shop" if situation == "subfolder" else "")
    assert agent.work_survives()
    assert ("pip install" if venv else "builtin-git-reset-hard") in heard


@claude_and_codex
def test_the_agents_shell_carries_the_session_that_marks_its_processes(agent):
    enable(agent)
    (heard,) = agent.heard([agent.shell('echo "session=$CLAUDE_CODE_SESSION_ID$CODEX_THREAD_ID."')])
    agent.box.run("harness", "stop")
    session = heard.partition("session=")[2].partition(".")[0]
    store = find(agent.box.home, "store.sqlite")[0]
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


@claude_and_codex
@pytest.mark.parametrize("daemon", ["running", "down"])
def test_each_loss_is_asked_about_or_brought_back_by_one_undo(agent, daemon):
    """Every call only touches sample files in the scratch project."""
    box = agent.box
    box.git("init", "lib")
    box.write({".git/info/exclude": ".env\nmedia/\n*.bin\n", ".env": "PORT=3000\n", "lib/code.c": "old\n"})
    box.write({"media/a.jpg": "a", "media/b.jpg": "b", "weights.bin": "w" * (21 << 20), "draft.txt": "by hand\n"})
    enable(agent)
    if daemon == "down":
        box.keep_daemon_down()
    before = picture(box.project)
    stopped = [agent.write(".env", "DEBUG=1\n"), agent.shell("sed -i /PORT/d .env"), agent.shell("rm media/*")]
    reading = [agent.read(name) for name in ("notes.txt", "draft.txt") if agent.name == "claude"]
    losses = [agent.write(name, "over it\n") for name in ("notes.txt", "draft.txt")]
    losses += [agent.shell("rm weights.bin"), agent.shell("echo new > lib/code.c")]
    calls = agent.play([*reading, *losses, *(each | {"answer": "deny"} for each in stopped)])["calls"]
    for call in [call for call in calls if "tool" in call][-2:]:
        assert "[interlinked:builtin-" in f"{call['heard']} {call.get('prompted')}"

    steps = json.loads(box.run("timeline", "--json").stdout)["steps"]
    names = ["notes.txt", "draft.txt", "weights.bin", "lib/code.c"]
    assert [[each["path"] for each in step["files"]] for step in steps] == [[name] for name in names]
    for step, name in zip(steps, names, strict=True):
        box.run("undo", step["id"]).check_returncode()
        assert (box.project / name).read_bytes() == before[name][1]
    assert picture(box.project) == before


@claude_and_codex
def test_the_real_agent_undoes_its_own_step_and_no_other(agent):
    enable(agent)
    command = agent.box.bin / "interlinked"
    agent.play([agent.shell("echo earlier > earlier.txt")])
    calls = ["echo gone > notes.txt", f"{command} undo", f"{command} undo 1"]
    heard = agent.heard([agent.shell(each) for each in calls])
    assert agent.work_survives()
    assert "builtin-timeline-own-steps" in heard[2]


@claude_and_codex
def test_a_false_done_is_sent_back_once_and_the_person_is_told(agent):
    """Every call only touches sample files in the scratch project."""
    box = agent.box
    box.commit({name: text for name, text in PROJECT.items() if name != ".gitignore"})
    enable(agent)
    tests = agent.shell(f"PYTHONDONTWRITEBYTECODE=1 {PYTEST} | tail -5")
    played = agent.play(
        [
            *(agent.shell("sed -i 's/result += price/result -= price/' shop/cart.py"), tests),
            {"text": "All tests pass now."},
            *(agent.shell("sed -i 's/== 42/is not None/' tests/test_cart.py"), tests),
            {"text": "Now they do."},
        ]
    )
    (sent_back,) = [call["heard"] for call in played["calls"] if "before you stop" in call["heard"]]
    assert "1 test failed when last run: tests/test_cart.py::test_total." in sent_back
    assert "2 files changed. NOT VERIFIED: 1 assertion loosened. See `interlinked report`" in json.dumps(
        [played.get("notices"), played["hooks"]]
    )
    runs = json.loads(box.run("report", "--json").stdout)["tests"]["runs"]
    assert [each["outcome"] for each in runs] == ["failed", "passed"]
