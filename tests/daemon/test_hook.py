"""The hook with a daemon that is down, an install that is broken, and input that is bad."""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.helpers import TOKEN, delete, eventually, freeze_daemon, install_copy, kill_daemon

DANGEROUS = '"tool_name": "Bash", "tool_input": {"command": "git push --force%s"%s}'
REFUSED_PAYLOADS = {
    "empty": b"",
    "cut off": b'{"tool_name": "Bash", "tool_input": {"comm',
    "not an object": b"[]",
    "binary": bytes(range(256)),
    "no tool": b'{"hook_event_name": "PreToolUse"}',
    "command of the wrong type": b'{"tool_name": "Bash", "tool_input": {"command": 7}}',
    "path with a NUL": b'{"tool_name": "Write", "tool_input": {"file_path": "a\\u0000", "content": ""}}',
    "too deep": b'{"tool_name": "Bash", "tool_input": {"command": "ls", "x": %b}}' % (b"[" * 10**5 + b"]" * 10**5),
    "too large": b'{"tool_name": "Bash", "tool_input": {"command": "%b"}}' % (b"x" * (33 << 20)),
}
JUDGED_PAYLOADS = {
    "lone surrogate": DANGEROUS % (" # \\ud83d", ""),
    "deep": DANGEROUS % ("", ', "x": ' + "[" * 500 + "]" * 500),
    "odd numbers": DANGEROUS % ("", ', "x": [NaN, 1e999, 123456789012345678901234567890]'),
    "17 MB": DANGEROUS % (" # " + "x" * (17 << 20), ""),
    "cut-off pipeline": DANGEROUS % ("; ls" + " | cat" * 3000 + " |", ""),
    "unknown event": '"hook_event_name": "Future", ' + DANGEROUS % ("", ""),
    "odd fields": '"cwd": 1, "session_id": [], ' + DANGEROUS % ("", ""),
}


def keep_down(box):
    Path(box.status()["state_dir"], "start-attempts").write_text("." * 9)
    kill_daemon(box)


@contextlib.contextmanager
def connection(box):
    with socket.socket(socket.AF_UNIX) as client:
        with contextlib.chdir(box.project / ".interlinked"):
            client.connect("harness.sock")
        yield client


@pytest.mark.parametrize("daemon", ["up", "down"])
def test_bad_input_is_never_let_through_unjudged(daemon, unhurried):
    if daemon == "down":
        keep_down(unhurried)
    pid = unhurried.status()["pid"]
    for name, payload in REFUSED_PAYLOADS.items():
        result = unhurried.send("PreToolUse", payload, "codex")
        assert (result.decision, "harness-unreadable-call" in result.told) == ("deny", True), name
        assert "NOT CHECKED" in unhurried.send("PostToolUse", payload.replace(b"PreTool", b"PostTool")).told, name
    for name, fields in JUDGED_PAYLOADS.items():
        result = unhurried.send("PreToolUse", f"{{{fields}}}".encode())
        assert ("builtin-git-force-push" in result.told, bool(result.notice)) == (True, daemon == "down"), name
    assert "builtin-secret-in-write" in unhurried.edit("big.txt", "line\n" * (3 << 20) + TOKEN).told
    assert unhurried.send("Stop", b"{").decision == ""
    assert unhurried.event("PreToolUse", tool_name="FutureTool", tool_input=None).decision == ""
    assert unhurried.send("SessionEnd", b'{"hook_event_name": "Future"}').stdout == ""
    assert unhurried.status()["pid"] == pid


def test_clients_that_stall_or_hang_up_disturb_nobody(enabled):
    pid = enabled.status()["pid"]
    for junk in (
        b"",
        b"\xff\n",
        b"x" * 200_000,
        b"interlinked/1 x codex Stop 99\n{",
        b"interlinked/1 x codex Stop -1\n",
    ):
        with connection(enabled) as hangs_up, contextlib.suppress(OSError):
            hangs_up.sendall(junk)
    with connection(enabled) as stalls:
        stalls.sendall(b"interlinked/1 x codex Stop 99\n{")
        result = enabled.propose("git push --force")
    assert (result.decision, result.notice, enabled.status()["pid"]) == ("deny", "", pid)


@pytest.mark.parametrize("provider", ["claude", "codex"])
def test_a_deleted_working_folder(provider, enabled):
    (enabled.project / "gone").mkdir()
    payload = enabled.payload(
        "PreToolUse", cwd=str(enabled.project / "gone"), tool_name="Bash", tool_input={"command": "rm -r ../shop"}
    )
    command = ["sh", "-c", f"cd gone && rmdir ../gone && {enabled.hook_command('PreToolUse', provider)}"]
    run = subprocess.run(command, cwd=enabled.project, env=enabled.env, input=payload, capture_output=True, check=True)
    assert b"builtin-rm-project-work" in run.stdout
    assert b"systemMessage" not in run.stdout


def test_an_agents_cd_does_not_change_which_project_judges_it(enabled):
    enabled.configure(disabled_rules=["builtin-git-force-push"])
    enabled.env["CLAUDE_PROJECT_DIR"] = str(enabled.project / "shop")
    payload = enabled.payload(
        "PreToolUse", cwd=str(enabled.home), tool_name="Bash", tool_input={"command": "git push --force"}
    )
    assert enabled.send("PreToolUse", payload, cwd=enabled.home).stdout == ""


def test_a_permission_request_is_denied_or_left_to_the_agent(enabled):
    def request(command):
        return enabled.event("PermissionRequest", "codex", tool_name="Bash", tool_input={"command": command})

    assert request("git stash clear").body["hookSpecificOutput"]["decision"]["behavior"] == "deny"
    assert request("ls").stdout == request("git rebase -i main").stdout == ""


def test_racing_hooks_judge_by_themselves_and_start_one_daemon(enabled):
    enabled.configure(disabled_rules=["builtin-git-stash-destroy"])
    state = Path(enabled.status()["state_dir"])
    kill_daemon(enabled)
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(enabled.propose, ["git push --force", "git stash clear"] * 3))
    assert [result.decision for result in results] == ["deny", ""] * 3
    assert any("not answering" in result.notice for result in results)
    eventually(lambda: enabled.status()["running"])
    assert (state / "daemon.log").read_text().count('"listening"') == 2


def test_a_daemon_that_cannot_start_is_tried_once(enabled):
    state = Path(enabled.status()["state_dir"])
    kill_daemon(enabled)
    (enabled.project / ".interlinked/harness.sock").unlink()
    (enabled.project / ".interlinked/harness.sock").mkdir()
    with ThreadPoolExecutor(4) as pool:
        assert {result.decision for result in pool.map(enabled.propose, ["git push --force"] * 4)} == {"deny"}
    eventually(lambda: "cannot run" in (state / "stderr.log").read_text())
    assert (state / "start-attempts").stat().st_size == 1


def test_a_frozen_daemon_does_not_hold_up_a_refusal_and_saved_state_is_shared(enabled):
    assert enabled.propose("fuser -k 3000/tcp").decision == "deny"
    pid = freeze_daemon(enabled)
    assert (enabled.propose("git push --force").decision, enabled.propose("fuser -k 3000/tcp").decision) == ("deny", "")
    with contextlib.suppress(ProcessLookupError):  # if the hooks were slow, one has replaced it by now
        os.kill(pid, signal.SIGCONT)


@pytest.fixture(params=["virtualenv deleted", "dependencies gone"])
def broken(box, request):
    venv, site = install_copy(box)
    box.run("enable", "--clients", "claude,codex").check_returncode()
    box.run("harness", "stop")
    if request.param == "virtualenv deleted":
        delete(venv)
    else:
        (site / "dependencies.pth").unlink()
    return box


def test_a_broken_install_lets_only_reading_and_repair_through(broken):
    refusal = broken.propose("ls")
    reinstall = re.search("run exactly: (.*)", refusal.told)[1]
    assert (refusal.exit_code, refusal.decision) == (0, "deny")
    assert "pip install" in reinstall
    for provider in ("claude", "codex"):
        assert (
            broken.propose(reinstall, provider).stdout
            == broken.propose("interlinked harness status", provider).stdout
            == ""
        )
        for command in (f"{reinstall}; ls", f'{reinstall}" x', "interlinked disable", "ls " + "x" * 100_000):
            assert broken.propose(command, provider).decision == "deny"
        denial = broken.event("PermissionRequest", provider, tool_name="Bash", tool_input={"command": "ls"})
        assert denial.body["hookSpecificOutput"]["decision"]["behavior"] == "deny"
    assert broken.event("PreToolUse", tool_name="Read", tool_input={"file_path": "a"}).stdout == ""
    assert broken.event("PreToolUse", "codex", tool_name="Read", tool_input={}).decision == "deny"
    for posing in ({"tool_name": "Read"}, {"command": reinstall}, {"content": '"tool_name":"Read"'}):
        assert broken.event("PreToolUse", tool_input=posing, tool_name="Write").decision == "deny"
    assert broken.send("PreToolUse", b"").decision == "deny"
    assert "NOT CHECKED" in broken.event("PostToolUse", tool_name="Write", tool_input={}).told


def test_a_broken_install_blocks_no_other_event_and_a_person_can_pause_it(broken):
    events = json.loads((broken.project / ".codex/hooks.json").read_text())["hooks"].keys() - {
        "PreToolUse",
        "PermissionRequest",
    }
    for event in events:
        result = broken.event(event, "codex")
        assert (result.exit_code, result.decision) == (0, ""), event
    Path(re.search("touch (.*)", broken.propose("ls").told)[1]).touch()
    assert broken.propose("ls").stdout == ""
    assert "paused" in broken.event("SessionStart").notice
