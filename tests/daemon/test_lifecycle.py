import contextlib
import fcntl
import json
import os
import signal
import socket
import sqlite3
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from tests.helpers import GOOD, TOKEN, TYPE_ERROR, delete, eventually, install_copy, is_alive
from tests.sandbox import Sandbox


def harness(box, *arguments):
    run = box.run("harness", *arguments, "--json")
    return run.returncode, json.loads(run.stdout)


def test_start_status_restart_stop(box):
    box.forks = False
    assert (box.status()["running"], box.status()["liveness"]) == (False, "not_running")
    _, started = harness(box, "start")
    assert started["status"] == "started"
    assert harness(box, "start") == (0, {"status": "already_running", "pid": started["pid"]})
    status = box.status()
    assert (status["running"], status["pid"]) == (True, started["pid"])
    assert status["pools"]["quality"].keys() >= {"size", "queued", "restarts", "not_checked", "workers"}
    _, restarted = harness(box, "restart")
    assert restarted["pid"] != started["pid"]
    assert harness(box, "stop") == (0, {"status": "stopped", "pids": [restarted["pid"]], "survived": []})
    assert harness(box, "stop")[1]["status"] == "not_running"
    assert not (box.project / ".interlinked/harness.sock").exists()


def test_racing_starts_agree_on_one_daemon(box):
    box.forks = False
    with ThreadPoolExecutor(5) as pool:
        results = list(pool.map(lambda _: harness(box, "start"), range(5)))
    assert {(code, result["pid"]) for code, result in results} == {(0, box.status()["pid"])}


def test_the_foreground_daemon_is_the_commands_own_process(box):
    command = [box.bin / "interlinked", "harness", "start", "--no-daemon"]
    with subprocess.Popen(command, cwd=box.project, env=box.env, stderr=subprocess.PIPE, text=True) as process:
        eventually(lambda: box.status()["running"])
        assert box.status()["pid"] == process.pid
        process.send_signal(signal.SIGINT)
        assert "listening" in process.stderr.read()
    assert process.returncode == 0


def test_a_daemon_that_cannot_listen_says_why(box):
    box.forks = False
    (box.project / ".interlinked").symlink_to(box.home)
    run = box.run("harness", "start")
    assert run.returncode == 78
    assert "real folder" in run.stderr


def test_a_silent_daemon_shows_as_such_and_can_be_stopped(enabled):
    pid = enabled.status()["pid"]
    os.kill(pid, signal.SIGSTOP)
    code, status = harness(enabled, "status")
    assert (code, status["liveness"], status["running"], status["pid"]) == (1, "zombie", False, pid)
    assert harness(enabled, "stop")[1]["status"] == "stopped"


def test_a_start_takes_the_place_of_a_daemon_that_is_on_its_way_out(enabled):
    lock = Path(enabled.status()["state_dir"], "daemon.lock")
    harness(enabled, "stop")
    # This process stands for that daemon. It holds the lock until `start` has seen that and has come to ask.
    with socket.socket(socket.AF_UNIX) as listener, ThreadPoolExecutor(1) as pool:
        with lock.open("w") as held, contextlib.chdir(enabled.project / ".interlinked"):
            fcntl.lockf(held, fcntl.LOCK_EX)
            listener.bind("harness.sock")
            listener.listen()
            starting = pool.submit(harness, enabled, "start")
            listener.accept()[0].close()
            listener.close()
        assert starting.result()[1]["status"] == "started"


def test_a_long_odd_path(tmp_path):
    with Sandbox(tmp_path / ("h" * 120), f'{"p" * 120}/it\'s "café" $HOME').stopping() as box:
        box.forks = False
        box.add_python_project()
        box.configure(post_tool_wait_ms=60_000)
        box.run("enable", "--clients", "claude", cwd=box.project / "shop").check_returncode()
        refusal = box.propose("git push --force")
        assert (refusal.decision, refusal.notice) == ("deny", "")
        assert "shop/cart.py:3" in box.edit("shop/cart.py", GOOD + TYPE_ERROR).told + box.event("Stop").told


def test_only_the_owner_can_reach_the_socket_and_the_state(enabled):
    enabled.propose("ls")
    status = enabled.status()
    state = Path(status["state_dir"])
    for path in (
        Path(status["socket_path"]),
        enabled.project / ".interlinked/guard-rules.local.json",
        state,
        *state.glob("store*"),
    ):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


def test_another_user_is_turned_away_even_where_modes_are_ignored(enabled):
    if os.geteuid() != 0:
        pytest.skip("needs root, to connect as another user")
    folder = enabled.project / ".interlinked"
    folder.chmod(0o777)
    (folder / "harness.sock").chmod(0o777)
    client = (
        "import contextlib, os, socket, sys; s = socket.socket(socket.AF_UNIX); os.setuid(int(sys.argv[1]))\n"
        "s.connect('harness.sock')\n"
        "with contextlib.suppress(OSError): s.send(b'interlinked/1 x control status 0\\n'); print(s.recv(99))"
    )

    def reply_to(uid):
        command = [enabled.bin / "python", "-c", client, str(uid)]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout

    assert "pid" in reply_to(0)
    assert "pid" not in reply_to(65534)


def test_a_socket_that_was_cleaned_away_comes_back(enabled):
    pid = enabled.status()["pid"]
    delete(enabled.project / ".interlinked")
    assert enabled.propose("git push --force").decision == "deny"
    eventually(lambda: enabled.status()["running"])
    assert enabled.status()["pid"] == pid


def test_config_applies_to_the_very_next_event(enabled):
    enabled.configure(disabled_rules=["builtin-git-force-push"], workers={"quality": {"size": 3}})
    assert enabled.propose("git push --force").stdout == ""
    assert enabled.status()["pools"]["quality"]["size"] == 3
    enabled.write({".interlinked/guard-rules.local.json": "{,"})
    first, second = enabled.propose("git push --force"), enabled.propose("git push --force")
    assert (first.decision, second.stdout) == ("", "")
    assert "guard-rules.local.json: line 1" in first.notice
    enabled.configure()
    assert enabled.propose("git push --force").decision == "deny"


def test_every_event_is_recorded_and_no_secret_with_it(enabled):
    enabled.run("harness", "restart", "--verbose")
    state = Path(enabled.status()["state_dir"])
    enabled.event("UserPromptSubmit", prompt=f"use {TOKEN}")
    enabled.propose(f"git push -f https://x:{TOKEN}@git.shop.io/shop")
    enabled.edit("a.py", TOKEN)
    enabled.run("harness", "test", "git stash clear")
    enabled.run("harness", "stop")
    db = sqlite3.connect(state / "store.sqlite")
    assert db.execute("SELECT event, verdict, rule_id FROM activity").fetchall() == [
        ("UserPromptSubmit", "allow", ""),
        ("PreToolUse", "block", "builtin-git-force-push"),
        ("PreToolUse", "block", "builtin-secret-in-write"),
    ]
    db.close()
    assert not [path for path in state.rglob("*") if path.is_file() and TOKEN[4:].encode() in path.read_bytes()]
    assert "answered" in {json.loads(line)["event"] for line in (state / "daemon.log").read_text().splitlines()}


def test_the_log_is_rotated(enabled):
    log = Path(enabled.status()["state_dir"], "daemon.log")
    log.write_bytes(b"\n" * (3 << 20))
    enabled.run("harness", "restart")
    eventually(lambda: log.with_suffix(".log.1").exists() and log.stat().st_size < 10_000)


def test_processes_have_titles_and_idle_workers_stop(enabled):
    enabled.configure(post_tool_wait_ms=60_000, workers={"structural": {"idle_timeout_ms": 1}})
    enabled.edit("shop/cart.py", GOOD + "\n")
    eventually(lambda: not enabled.status()["pools"]["structural"]["workers"])
    status = enabled.status()
    pids = (status["pid"], status["pools"]["quality"]["workers"][0]["pid"])
    titles = [" ".join(psutil.Process(pid).cmdline()).strip() for pid in pids]
    assert titles == ["interlinked: front (project)", "interlinked: quality worker (project)"]
    assert status["pools"]["structural"]["restarts"] == 0
    eventually(lambda: all(is_alive(child.pid) for child in psutil.Process(status["pid"]).children()))


def test_a_project_cannot_get_its_modules_imported(box):
    box.forks = False
    trap = f"open({str(box.home / 'imported')!r}, 'w')\n"
    box.write(dict.fromkeys(("json.py", "site.py", "_socket.py", "zmq.py", "sitecustomize.py"), trap))
    box.configure(post_tool_wait_ms=60_000)
    box.run("enable", "--clients", "claude")
    box.run("harness", "stop")
    box.env["PYTHONPATH"] = str(box.project)
    assert box.propose("git push --force").decision == "deny"
    eventually((box.project / ".interlinked/harness.sock").exists)
    assert "import_resolution" in box.edit("a.py", "from .gone import x\n").told
    del box.env["PYTHONPATH"]
    assert not (box.home / "imported").exists()


def test_the_daemon_ends_when_its_project_is_deleted(tmp_path):
    box = Sandbox(tmp_path)
    pid = harness(box, "start")[1]["pid"]
    delete(box.project)
    eventually(lambda: not is_alive(pid) and not box.processes())


@pytest.mark.parametrize(
    ("arguments", "code", "first_line"),
    [
        (["git push --force"], 1, "BLOCKED"),
        (["git rebase -i main"], 1, "ASK"),
        (["npm run build"], 0, "ALLOWED"),
        (["--write", "a.py", "--stdin"], 1, "BLOCKED"),
        (["--edit", "a.py", "--old", "", "--new", "b"], 0, "ALLOWED"),
        (["--edit", "a.py", "--old", "absent", "--new", "b"], 1, "BLOCKED"),
        (["--write", "a.py"], 2, ""),
        ([], 2, ""),
    ],
)
def test_harness_test_gives_a_verdict_with_no_daemon(arguments, code, first_line, box):
    run = box.run("harness", "test", *arguments, stdin=TOKEN)
    assert (run.returncode, run.stdout.partition("\n")[0]) == (code, first_line)
    assert not box.status()["running"]


def test_where_the_project_cannot_hold_a_socket_it_goes_to_the_state_folder(box):
    """A stand-in for a Windows drive under WSL, whose `bind` fails so."""
    _, site = install_copy(box)
    (site / "sitecustomize.py").write_text(
        "import os, socket\n"
        "def bind(self, name, bind=socket.socket.bind):\n"
        "    if os.getcwd().endswith('.interlinked'): raise OSError(95, 'Operation not supported')\n"
        "    bind(self, name)\n"
        "socket.socket.bind = bind\n"
    )
    box.run("enable", "--clients", "claude").check_returncode()
    refused = box.propose("git push --force")
    assert (refused.decision, refused.notice) == ("deny", "")
    assert box.status()["socket_path"].startswith(f"{box.home}/.local/state/")


@pytest.mark.parametrize("how", ["mv", "cp"])
def test_a_project_that_is_moved_or_copied_says_that_it_is_not_checked(enabled, how):
    original, other = enabled.project, enabled.home / "renamed"
    subprocess.run([how, *(["-a"] if how == "cp" else []), original, other], check=True)
    enabled.project = other
    try:
        call = {"tool_name": "Bash", "tool_input": {"command": "./generate"}, "tool_use_id": "script"}
        enabled.event("PreToolUse", **call)
        assert "has been moved or copied" in enabled.event("PostToolUse", **call).told
        assert "NOT CHECKED: this turn's edits: this project has been moved" in enabled.event("Stop").notice
        assert enabled.propose("git push --force").decision == "deny"
        assert not any(each["protected"] for each in enabled.status()["agents"])
        enabled.run("enable", "--clients", "claude").check_returncode()
        assert "NOT CHECKED" not in enabled.event("Stop").stdout
    finally:
        enabled.run("disable")
        enabled.project = original if how == "cp" else other
