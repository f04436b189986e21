"""Faults of the machine, as against those of a worker."""

import sqlite3
import subprocess
from pathlib import Path

import pytest

from scripts.soak import soak
from tests.helpers import GOOD, TYPE_ERROR, Gate, eventually, freeze_daemon, is_alive, require

BROKEN = GOOD + TYPE_ERROR


def is_guarded(box):
    return (box.propose("git push --force").decision, box.propose("make build").decision) == ("deny", "")


def test_a_hung_front_is_replaced_and_the_error_arrives_by_stop(unhurried):
    pid = freeze_daemon(unhurried)
    assert "NOT CHECKED" in unhurried.edit("shop/cart.py", BROKEN).told
    assert "Incompatible types" in unhurried.event("Stop").told
    assert not is_alive(pid)
    assert "had hung" in unhurried.propose("ls").notice


@pytest.mark.parametrize("daemon", ["running", "down"])
def test_a_damaged_store_is_set_aside(daemon, enabled):
    enabled.edit("shop/cart.py", BROKEN)
    store = Path(enabled.status()["state_dir"], "store.sqlite")
    enabled.run("harness", "restart" if daemon == "running" else "stop")
    sqlite3.connect(store).execute("PRAGMA wal_checkpoint(TRUNCATE)").close()
    with store.open("r+b") as file:  # in place, since a daemon that found the file empty would make a new store
        file.write(b"not a database" * 20_000)
    assert is_guarded(enabled)
    (kept,) = eventually(lambda: enabled.propose("ls") and list(store.parent.glob("store.sqlite.damaged-*[0-9]")))
    assert b"not a database" * 1_000 in kept.read_bytes()
    eventually(lambda: enabled.status()["running"])
    assert "NOT CHECKED: edits before" in enabled.event("Stop").notice
    assert enabled.event("Stop").notice == ""
    assert "Incompatible types" in enabled.edit("shop/new.py", BROKEN).told
    assert kept.name in enabled.status()["problems"][0]


def test_a_locked_store(enabled):
    with sqlite3.connect(Path(enabled.status()["state_dir"], "store.sqlite"), isolation_level=None) as other:
        other.execute("BEGIN IMMEDIATE")
        assert is_guarded(enabled)
        assert "NOT CHECKED" in enabled.edit("shop/cart.py", BROKEN).told
        assert "database is locked" in enabled.status()["problems"][0]
    assert "Incompatible types" in enabled.edit("shop/new.py", BROKEN).told
    assert enabled.status()["problems"] == []


def test_a_full_disk(box):
    disk = box.home / ".local/state"
    disk.mkdir(parents=True)
    mount = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", disk], capture_output=True, check=False)
    require(mount.returncode == 0, "the right to mount a small file system")
    try:
        gate = Gate(box)
        box.run("enable", "--clients", "claude").check_returncode()
        with pytest.raises(OSError, match="No space"):
            (disk / "filler").write_bytes(bytes(40 << 20))
        assert is_guarded(box)
        before, after = gate.box.both_hooks("a.txt", "BAD\n")
        assert "NOT CHECKED" in after.told
        assert "disk is full" in " ".join(box.status()["problems"])
        assert "FAIL  store" in box.run("doctor").stdout
        box.run("harness", "stop")
        assert is_guarded(box)
        (disk / "filler").unlink()
        box.run("harness", "start").check_returncode()
        assert "b.txt:1" in box.edit("b.txt", "BAD\n").told
        assert not before.decision
    finally:
        box.run("disable")
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_git_clean_takes_the_hooks_and_the_personal_rules_and_both_come_back(enabled):
    enabled.configure(rule_actions={"builtin-git-force-push": "warn"})
    assert enabled.propose("git push --force").decision == ""
    enabled.git("clean", "-fdx")
    eventually((enabled.project / ".codex/hooks.json").exists)
    eventually((enabled.project / ".interlinked/.gitignore").exists)
    answer = enabled.propose("git push --force")
    assert (answer.decision, "files were deleted" in answer.notice) == ("", True)
    assert enabled.propose("git stash clear").decision == "deny"
    assert (enabled.git("status", "--porcelain"), enabled.status()["problems"]) == ("", [])
    (enabled.project / ".interlinked/guard-rules.local.json").unlink()
    assert enabled.propose("git push --force").decision == "deny"


def test_a_short_soak(box):
    assert soak(box, agents=4, events=1_500, faults=14, seed=1) == []
