"""The bridges under Node, with a stand-in for Pi where its own program would need a terminal or a fault."""

import json
import os
import shutil
import signal
import subprocess

import pytest

from tests.helpers import eventually, require

HOST = """
import bridge from "./bridge.mjs";
const handlers = {}, asked = [];
bridge({ on: (name, handler) => (handlers[name] = handler) });
const results = [];
for (const [name, event, saysYes] of JSON.parse(process.argv[2])) {
  const ui = { confirm: async (title, text) => asked.push(text) && saysYes, notify() {} };
  const ctx = { cwd: process.cwd(), hasUI: true, ui, sessionManager: { getSessionId: () => "one" } };
  results.push((await handlers[name](event, ctx)) ?? null);
}
console.log(JSON.stringify({ results, asked }));
"""


@pytest.fixture
def pi(box):
    require(shutil.which("node"), "node")
    box.commit({"notes.txt": "committed\n"})
    box.write({"notes.txt": "not committed\n", "../host.mjs": HOST})
    box.run("enable", "--clients", "pi").check_returncode()
    shutil.copy(box.project / ".pi/extensions/interlinked.js", box.home / "bridge.mjs")

    def fire(*events):
        command = ["node", box.home / "host.mjs", json.dumps(events)]
        return json.loads(subprocess.run(command, cwd=box.project, env=box.env, capture_output=True, check=True).stdout)

    return fire


def bash(command, says_yes=False):
    return ["tool_call", {"toolName": "bash", "toolCallId": "a", "input": {"command": command}}, says_yes]


def test_the_person_is_asked_and_their_own_commands_are_guarded(pi, box):
    (box.home / ".local/share/interlinked/hook").unlink()  # so that only the socket can have answered
    commands = ("git reset --hard", "interlinked allow 0123abcd", "git worktree add ../mine")
    typed = [["user_bash", {"command": each}] for each in commands]
    told = pi(bash("git restore notes.txt", True), bash("git restore notes.txt"), bash("echo é"), *typed)
    yes, no, harmless, reset, allow, worktree = told["results"]
    assert (len(told["asked"]), yes, no["block"], harmless, allow, worktree) == (2, None, True, None, None, None)
    assert ("builtin-git-reset-hard" in reset["result"]["output"], reset["result"]["exitCode"]) == (True, 1)


def test_the_socket_is_found_in_the_state_folder_too(pi, box):
    box.configure(socket_in_project=False)
    eventually(lambda: not (box.project / ".interlinked/harness.sock").exists() and box.status()["running"])
    (box.home / ".local/share/interlinked/hook").chmod(0o600)  # so that only the socket can have answered
    assert "builtin-git-reset-hard" in pi(bash("git reset --hard"))["results"][0]["reason"]


def test_a_frozen_daemon_leaves_the_hook_and_with_neither_nothing_passes(pi, box):
    pid = box.status()["pid"]
    os.kill(pid, signal.SIGSTOP)
    try:
        assert "builtin-git-reset-hard" in pi(bash("git reset --hard"))["results"][0]["reason"]
    finally:
        os.kill(pid, signal.SIGCONT)
    box.run("harness", "stop")
    (box.home / ".local/share/interlinked/hook").unlink()
    refusal, result = pi(bash("ls"), ["tool_result", bash("ls")[1] | {"content": []}])["results"]
    assert (refusal["block"], "interlinked doctor" in refusal["reason"]) == (True, True)
    assert "NOT CHECKED" in result["content"][0]["text"]
