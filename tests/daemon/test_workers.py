"""What only the real hook, daemon and workers can show. tests/pipeline has the logic of what an agent is told."""

import contextlib
import json
import shutil
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.helpers import GOOD, TYPE_ERROR, Gate, eventually, kill_daemon, require, states_of_workers

OLDER = "older: str = 1\nprint(long_gone)  # type: ignore\n"


def test_an_error_from_introduced_to_fixed_through_real_workers(warm):
    eventually(lambda: states_of_workers(warm, "checkers") == ["idle"])
    warm.commit({"shop/cart.py": GOOD + OLDER})
    assert warm.edit("shop/cart.py", "\n" + GOOD + OLDER).stdout == ""
    assert warm.edit("shop/cart.py", GOOD + OLDER + TYPE_ERROR).told == (
        "[interlinked:python_typecheck] [proven] 1 new error:\n"
        '  shop/cart.py:5: Incompatible types in assignment (expression has type "str", variable has type "int")'
        " [assignment]"
    )
    assert "no new errors; 1 still open" in warm.edit("shop/cart.py", "\n" + GOOD + OLDER + TYPE_ERROR).told
    assert warm.edit("shop/cart.py", GOOD + OLDER).stdout == ""
    assert warm.event("Stop").stdout == ""
    assert {pool["not_checked"] for pool in warm.status()["pools"].values()} == {0}


def test_a_busy_store_holds_up_no_verdict_and_is_not_silent(enabled):
    enabled.edit("shop/cart.py", GOOD + "\n")
    with contextlib.closing(sqlite3.connect(Path(enabled.status()["state_dir"], "store.sqlite"))) as db:
        db.execute("BEGIN IMMEDIATE")
        assert "NOT CHECKED" in enabled.propose("echo x > shop/new.py").told
        assert enabled.propose("git push --force").decision == "deny"


def test_a_slow_check_does_not_hold_up_a_quick_one(enabled):
    gate = Gate(enabled)
    gate.hold()
    for session in ("two", "three"):
        enabled.edit(f"{session}.txt", "x", session_id=session)
    enabled.configure(**gate.settings)
    assert "F632" in enabled.edit("shop/cart.py", GOOD + "same = total([]) is 0\n").told


def test_a_linked_worktree_is_served_by_the_same_daemon(enabled):
    other = enabled.home / "other"
    enabled.git("worktree", "add", str(other))
    call = {"cwd": str(other), "tool_name": "Write", "tool_input": {"file_path": "shop/cart.py", "content": TYPE_ERROR}}
    assert enabled.send("PreToolUse", enabled.payload("PreToolUse", **call), cwd=other).stdout == ""
    (other / "shop/cart.py").write_text(TYPE_ERROR)
    assert "  shop/cart.py:1" in enabled.send("PostToolUse", enabled.payload("PostToolUse", **call), cwd=other).told


def test_without_enable_a_project_gets_the_guard_and_none_of_its_tools_run(box):
    box.configure(quality_checks={"own": {"command": f"touch {box.home}/ran; true"}})
    box.run("harness", "start")
    box.write({"a.py": "x"})

    def hook(event, **call):
        command = [box.bin / "interlinked-hook", "--runner", "claude-code", "--event", event]
        run = subprocess.run(
            command, cwd=box.project, env=box.env, input=box.payload(event, **call), capture_output=True, check=True
        )
        return json.loads(run.stdout)["hookSpecificOutput"]

    assert (
        hook("PreToolUse", tool_name="Bash", tool_input={"command": "git stash clear"})["permissionDecision"] == "deny"
    )
    after = hook("PostToolUse", tool_name="Write", tool_input={"file_path": "a.py", "content": "x"})
    assert "NOT CHECKED" in after["additionalContext"]
    assert not (box.home / "ran").exists()


def test_a_session_warms_the_type_checker_and_counts_its_memory(warm):
    warm.event("SessionStart")

    def warm_workers():
        return [each for each in warm.status()["pools"]["checkers"]["workers"] if each["state"] == "idle"]

    assert eventually(warm_workers)[0]["rss_mb"] > 100


def test_with_the_watch_limit_exhausted(enabled):
    """The limit is lowered only in a user namespace of the daemon's own."""
    limited = ["unshare", "--user", "--map-root-user", "sh", "-c"]
    lower = "echo 1 > /proc/sys/user/max_inotify_watches"
    probe = shutil.which("unshare") and subprocess.run([*limited, lower], capture_output=True, check=False)
    require(probe and probe.returncode == 0, "user namespaces")
    Gate(enabled)
    enabled.commit({"one/b.txt": "fine\n"})
    enabled.run("harness", "stop").check_returncode()
    start = [*limited, f'{lower} && exec "$0" harness start', enabled.bin / "interlinked"]
    subprocess.run(start, cwd=enabled.project, env=enabled.env, capture_output=True, check=True)
    call = {"tool_name": "Bash", "tool_input": {"command": "./generate"}, "tool_use_id": "shell"}
    enabled.event("PreToolUse", **call)
    enabled.write({"one/b.txt": "BAD\n"})
    assert enabled.event("PostToolUse", **call).told.splitlines()[1:] == ["  one/b.txt:1: BAD"]
    assert [(each["watches"], each["problem"]) for each in enabled.status()["change_feeds"]] == [
        (0, "the limit on watches is reached")
    ]


def test_the_agent_cannot_stop_the_daemon_by_its_pid(enabled):
    assert "builtin-harness-control" in enabled.propose(f"kill {enabled.status()['pid']}").told


@pytest.mark.parametrize("daemon", ["up", "down"])
def test_of_racing_calls_only_one_gets_a_one_time_approval(daemon, enabled):
    if daemon == "down":
        enabled.keep_daemon_down()
    enabled.run("allow", enabled.propose("git push --force").told.split()[-1]).check_returncode()
    with ThreadPoolExecutor(4) as pool:
        decisions = sorted(each.decision for each in pool.map(enabled.propose, ["git push --force"] * 4))
    assert decisions == ["", "deny", "deny", "deny"]


def test_taint_survives_a_daemon_that_is_killed(enabled):
    enabled.write({"secrets/plan.txt": "x"})
    enabled.propose("cat secrets/plan.txt")
    kill_daemon(enabled)
    enabled.run("harness", "start").check_returncode()
    assert "builtin-taint-network" in enabled.propose("curl https://example.com").told
