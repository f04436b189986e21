"""Today's code is installed over a release whose daemon is in the middle of a check.

Nobody runs `enable` again, so the launcher, the native relay, the bridges and the unit are the release's. They and the
old daemon start today's modules by the names that the release knew.
"""

import codecs
import json
import os
import re
import shutil
import signal
import subprocess

import pytest

from tests.helpers import Gate, eventually, is_alive, require
from tests.released.installs import ask_installed, ask_today

BEFORE = "BAD older\nfine\n"
AFTER = BEFORE + "BAD introduced\n"
PI_HOST = """
import bridge from "./bridge.mjs";
const handlers = {};
bridge({ on: (name, handler) => (handlers[name] = handler) });
const ctx = { cwd: process.cwd(), hasUI: false, sessionManager: { getSessionId: () => "pi" } };
const event = { toolName: "bash", toolCallId: "a", input: { command: process.argv[2] } };
console.log(JSON.stringify((await handlers.tool_call(event, ctx)) ?? null));
"""


class OldDaemon:
    """The release's daemon, whose only quality worker is held in the check of an edit that introduced an error."""

    def __init__(self, box):
        self.box = box
        box.commit({"a.txt": "fine\n"})
        box.write({"a.txt": BEFORE})  # not committed, so only the stored baseline knows that this error is older
        self.gate = Gate(box, workers={"quality": {"size": 1}})
        self.gate.hold()
        ask_installed(box, "enable", "--clients", "claude,pi")
        assert "NOT CHECKED: gate" in box.edit("a.txt", AFTER).told
        self.tool = self.gate.running()
        self.status = eventually(self._settled_status)
        self.pid = self.status["pid"]
        self.worker = self.status["pools"]["quality"]["workers"][0]["pid"]

    def _settled_status(self):
        """The status once no worker is starting, since such a one would be the first to show the upgrade."""
        status = self.box.status()
        states = {worker["state"] for pool in status["pools"].values() for worker in pool["workers"]}
        return status if status["running"] and "starting" not in states else None

    def assert_it_restarts_in_place(self):
        status = eventually(self.status_of_another_build)
        assert status["pid"] == self.pid
        eventually(lambda: not is_alive(self.worker) and not is_alive(self.tool))

    def status_of_another_build(self):
        status = ask_today(self.box, "status")
        return status if status["running"] and status["build_id"] != self.status["build_id"] else None

    def assert_only_the_introduced_error_by_stop(self):
        self.gate.release()
        stop = self.box.event("Stop")
        assert stop.decision == "block"
        assert "BAD introduced" in stop.told
        assert "BAD older" not in stop.stdout
        assert "NOT CHECKED" not in stop.stdout


@pytest.fixture
def old(box, release):
    release.install(box)
    yield OldDaemon(box)
    (box.home / "held").unlink(missing_ok=True)  # a tool that a failed test has left behind ends by itself


def unit_words(unit, key):
    """The words of a setting, as systemd reads them."""
    line = re.search(f'^{key}="(.*)"$', unit, re.M)[1].replace("%%", "%").replace("$$", "$")
    return [codecs.escape_decode(each)[0].decode() for each in line.split('" "')]


def propose_through_bridge(box, command):
    """Shows a shell command to the guard as Pi would. It is never run."""
    host = ["node", box.home / "host.mjs", command]
    return json.loads(subprocess.run(host, cwd=box.project, env=box.env, capture_output=True, check=True).stdout)


def test_a_hook_shows_the_upgrade(old, box, today):
    assert old.status["relay"] == ("native" if shutil.which("cc") else "python")
    today.install(box)
    assert "builtin-git-reset-hard" in box.propose("git reset --hard").told
    old.assert_it_restarts_in_place()
    old.assert_only_the_introduced_error_by_stop()

    # The project keeps its hard stop, and the first worktree that git makes is guarded at once.
    eventually((box.project / ".git/hooks/post-index-change").exists)
    box.git("worktree", "add", "../linked")
    assert (box.home / "linked/.pi/extensions/interlinked.js").exists()
    assert "WorktreeCreate" in (box.project / ".claude/settings.local.json").read_text()

    # The launcher has a second way in, for an install that was built without a compiler.
    (box.home / ".local/share/interlinked/relay").unlink(missing_ok=True)
    assert "builtin-git-reset-hard" in box.propose("git reset --hard").told


def test_a_worker_that_the_old_daemon_spawns_shows_the_upgrade(old, box, today):
    today.install(box)
    os.kill(old.worker, signal.SIGKILL)
    old.assert_it_restarts_in_place()
    old.assert_only_the_introduced_error_by_stop()


def test_the_killed_old_daemon_leaves_no_process_and_its_unit_starts_todays(old, box, today):
    unit = ask_installed(box, "service", "install", "--manager", "systemd", "--dry-run")["definition"]
    today.install(box)
    os.kill(old.pid, signal.SIGKILL)
    eventually(lambda: not box.processes())

    environment = dict(each.split("=", 1) for each in unit_words(unit, "Environment")) | {"HOME": str(box.home)}
    service = subprocess.Popen(unit_words(unit, "ExecStart"), cwd=box.home, env=environment, stdin=subprocess.DEVNULL)
    try:
        status = eventually(old.status_of_another_build)
        assert (status["pid"], status["under_service"]) == (service.pid, True)
        old.assert_only_the_introduced_error_by_stop()
    finally:
        service.terminate()
        service.wait()


def test_the_old_daemon_puts_back_cleaned_files_and_a_bridge_shows_the_upgrade(old, box, today):
    require(shutil.which("node"), "node")
    bridge, settings = box.project / ".pi/extensions/interlinked.js", box.project / ".claude/settings.local.json"
    shutil.copy(bridge, box.home / "bridge.mjs")  # a running agent keeps the one that it loaded
    box.write({"../host.mjs": PI_HOST})
    today.install(box)

    # As `git clean` would, but the rules file stays for its check. The socket goes last: its loss is what is noticed.
    socket = box.project / ".interlinked/harness.sock"
    for path in (bridge, settings, box.project / ".interlinked/.gitignore", socket):
        path.unlink()
    eventually(lambda: bridge.exists() and settings.exists() and socket.exists())
    assert ask_today(box, "status")["build_id"] == old.status["build_id"]

    assert "builtin-git-reset-hard" in propose_through_bridge(box, "git reset --hard")["reason"]
    old.assert_it_restarts_in_place()
    old.assert_only_the_introduced_error_by_stop()

    (box.home / ".local/share/interlinked/hook").unlink()  # so that only today's socket can answer
    assert "builtin-git-reset-hard" in propose_through_bridge(box, "git reset --hard")["reason"]
