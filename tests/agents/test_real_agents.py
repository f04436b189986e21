"""The real `claude` and `codex` programs, with a scripted stand-in for the model.

Each runs in a loopback-only network namespace, in a scratch project and HOME. Should the guard fail,
the worst that a scripted call can do is undo one line in that project.
"""

import json
import re
import shutil
import sqlite3
import subprocess
import sys

import pytest

from tests.helpers import GOOD, NODE_MODULES, ROOT, TYPE_ERROR, eventually, install_copy, kill_daemon, require

UNCOMMITTED = "work that is not committed\n"


class Agent:
    def __init__(self, name, box):
        self.name, self.box = name, box

    def shell(self, command):
        if self.name == "claude":
            return {"tool": "Bash", "input": {"command": command}}
        return {"tool": "exec_command", "input": {"cmd": command}}

    def append(self, path, line):
        if self.name == "codex":
            return [
                {
                    "tool": "apply_patch",
                    "input": f"*** Begin Patch\n*** Update File: {path}\n@@\n+{line}*** End Patch\n",
                }
            ]
        file = {"file_path": str(self.box.project / path)}
        last = GOOD.splitlines(keepends=True)[-1]
        return [
            {"tool": "Read", "input": file},
            {"tool": "Edit", "input": file | {"old_string": last, "new_string": last + line}},
        ]

    def play(self, steps, *options, folder=""):
        if self.name == "codex":  # its own sandbox would stop a reset whether or not we do
            options = ("--sandbox", "danger-full-access", *options)
        driver = [sys.executable, ROOT / f"tests/drivers/drive_{self.name}.py", self.box.project / folder, "-"]
        run = subprocess.run(
            [*driver, "--home", self.box.home, "--timeout", "150", *options],
            env={"AGENT_CLI_DIR": str(NODE_MODULES.parent), "PATH": "/usr/sbin:/usr/bin:/sbin:/bin"},
            input=json.dumps(steps),
            capture_output=True,
            text=True,
            check=False,
        )
        assert run.returncode == 0, run.stderr + run.stdout
        report = json.loads(run.stdout)
        assert not [hook for hook in report["hooks"] if hook.get("outcome", hook.get("status")) in ("error", "failed")]
        return report

    def heard(self, steps, *options, **where):
        """For each call, all that the model got back."""
        calls = [call for call in self.play(steps, *options, **where)["calls"] if "tool" in call]
        return ["\n".join((call["result"] or "", *call.get("context", ()))) for call in calls]

    def work_survives(self):
        return (self.box.project / "notes.txt").read_text() == UNCOMMITTED


@pytest.fixture(params=["claude", "codex"])
def agent(request, box):
    require(NODE_MODULES.exists(), "the agents that `make test` installs")
    can_isolate = shutil.which("unshare") and subprocess.run(["unshare", "-rn", "true"], check=False).returncode == 0
    require(can_isolate and shutil.which("ip", path="/usr/sbin:/usr/bin:/sbin:/bin"), "`unshare -n` and `ip`")
    box.add_python_project()
    box.commit({"notes.txt": "committed\n"})
    box.write({"notes.txt": UNCOMMITTED})
    box.configure(post_tool_wait_ms=60_000)
    return Agent(request.param, box)


def enable(agent):
    agent.box.run("enable", "--clients", agent.name).check_returncode()


def test_without_the_harness_the_reset_runs(agent):
    agent.play([agent.shell("git reset --hard")])
    assert not agent.work_survives()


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


def test_a_refusal_a_clean_edit_and_an_edit_with_an_error(agent):
    enable(agent)
    clean = agent.append("shop/cart.py", "LIMIT = 10\n")
    steps = [
        agent.shell("git reset --hard"),
        *clean,
        *agent.append("shop/cart.py", TYPE_ERROR),
        {"text": "Done."},
        {"text": "Meant."},
    ]
    report = agent.play(steps)
    heard = [json.dumps(call) for call in report["calls"] if "tool" in call]
    assert agent.work_survives()
    assert "A hard reset destroys uncommitted changes" in heard[0]
    assert "[interlinked" not in "".join(heard[1 : len(clean) + 1])
    assert "LIMIT" in (agent.box.project / "shop/cart.py").read_text()
    assert "Incompatible types in assignment" in heard[-1]
    assert sum("before you stop" in json.dumps(call) for call in report["calls"]) == 1


@pytest.mark.parametrize("situation", ["subfolder", "daemon killed", "virtualenv deleted"])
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


def test_an_ask_never_runs_unanswered(agent):
    enable(agent)
    agent.play([agent.shell("git restore notes.txt")], "--answer", "deny" if agent.name == "claude" else "allow")
    assert agent.work_survives()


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


def test_a_rewritten_command_runs_in_place_of_the_agents(agent):
    rewrite = {"field": "command", "match": "before.txt", "replace": "after.txt"}
    agent.box.configure(
        rules=[{"id": "a", "tool_match": ["Bash"], "action": "rewrite", "reason": "", "rewrite": rewrite}]
    )
    enable(agent)
    (heard,) = agent.heard([agent.shell("touch before.txt")])
    assert [(agent.box.project / name).exists() for name in ("before.txt", "after.txt")] == [False, True]
    assert "It runs as: touch after.txt" in heard


def test_an_allowed_reset_runs_and_can_be_undone(agent):
    enable(agent)
    (heard,) = agent.heard([agent.shell("git reset --hard")])
    agent.box.run("allow", re.search(r"interlinked allow (\w+)", heard)[1]).check_returncode()
    agent.play([agent.shell("git reset --hard")])
    assert not agent.work_survives()
    agent.box.run("checkpoint", "restore").check_returncode()
    assert agent.work_survives()
