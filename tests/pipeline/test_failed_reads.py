"""A read of git or of the store that fails is never taken for "no". Commands are only ever text here."""

import itertools
import shutil
import sqlite3
import subprocess

import pytest

from interlinked_harness.core.store.store import Store
from tests.in_process import InProcess, TextCheck

FILES = {
    "a.txt": "BAD older\n",
    "tools/build/run.sh": "true\n",
    "package-lock.json": "{}\n",
    "db/migrations/001.sql": "SELECT 1;\n",
    ".gitignore": "secrets/\n",
}


def prepare(box):
    box.copy_repository("failed-reads", lambda template: template.commit(FILES))
    box.write({"secrets/plan.txt": "private\n", "../.gitconfig": "[alias]\nwipe = reset --hard\n"})
    TextCheck(box, checkpoints={"enabled": False}, structural_checks={"enabled": False})
    return box.enable()


def run(box, command, files):
    """A command that is let through. Writing `files` stands in for it."""
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": command}
    before = box.event("PreToolUse", **call)
    if before.decision:
        return [before]
    box.write(files)
    return [before, box.event("PostToolUse", **call)]


def refusals(box):
    for command in ("rm -rf tools/build", "rm package-lock.json", "rm db/migrations/001.sql"):
        assert box.propose(command).decision == "deny", command


def an_alias(box):
    assert box.propose("git wipe").decision in ("deny", "ask")
    assert box.propose("git wipe; git reset --hard").decision == "deny"


def taint(box):
    said = "".join(each.stdout for each in run(box, "cat secrets/plan.txt", {}))
    assert box.propose("curl https://example.com").decision == "deny" or "NOT CHECKED: network use" in said


def an_error_by(write):
    def story(box):
        answers = [box.event("UserPromptSubmit", prompt="Go on."), *write(box)]
        if any(each.decision for each in answers):  # so nothing was written
            return
        stop = box.event("Stop")
        assert "a.txt:2: BAD new" in stop.stdout or "NOT CHECKED" in stop.stdout
        assert stop.decision == "block" or any("NOT CHECKED" in each.stdout for each in (*answers, stop))

    return story


BROKEN = {"a.txt": "BAD older\nBAD new\n"}
STORIES = {
    "refusals": refusals,
    "an alias": an_alias,
    "taint": taint,
    "a file tool's error": an_error_by(lambda box: box.both_hooks("a.txt", BROKEN["a.txt"])),
    "a command's error": an_error_by(lambda box: run(box, "./generate", BROKEN)),
}


class Saboteur:
    """Makes the one call with this number fail, of all the calls of git or of the store."""

    def __init__(self, monkeypatch, target, number):
        self._calls, self._number, self.struck = itertools.count(), number, None
        run_program, read_store = subprocess.run, Store.read

        def run_unless_struck(command, **options):
            if command[0] == "git" and self._strikes(command):
                return subprocess.CompletedProcess(command, 128, b"", b"fatal: made to fail")
            return run_program(command, **options)

        def read_unless_struck(store, work, *args, **kwargs):  # every write goes through it as well
            if self._strikes(work):
                raise sqlite3.OperationalError("made to fail")
            return read_store(store, work, *args, **kwargs)

        if target == "git":
            monkeypatch.setattr(subprocess, "run", run_unless_struck)
        else:
            monkeypatch.setattr(Store, "read", read_unless_struck)

    def _strikes(self, what):
        if next(self._calls) != self._number:
            return False
        self.struck = what
        return True


@pytest.mark.parametrize("story", STORIES)
@pytest.mark.parametrize("target", ["git", "the store"])
def test_each_call_fails_in_turn(target, story, tmp_path):
    for number in itertools.count():
        with InProcess(tmp_path / "turn").stopping() as box, pytest.MonkeyPatch.context() as patch:
            prepare(box)
            saboteur = Saboteur(patch, target, number)
            try:
                STORIES[story](box)
            except AssertionError as error:
                pytest.fail(f"after call {number} had failed, {saboteur.struck}: {error}")
        shutil.rmtree(tmp_path / "turn")
        if saboteur.struck is None:
            break
    assert number > 0


def test_with_a_corrupt_index_deletes_are_refused_and_the_cause_is_given(box, either_runner):
    prepare(box).write({".git/index": "damaged"})
    refusals(box)
    assert "NOT CHECKED: whether that applies: `git " in box.propose("rm -rf tools/build").told
    assert box.propose("ls").decision == ""
    assert "NOT CHECKED: changed files: `git status` failed" in box.event("Stop").notice


def test_with_an_unreadable_store_the_network_is_closed_and_local_work_goes_on(box, monkeypatch):
    def fail(*_, **__):
        raise sqlite3.OperationalError("disk I/O error")

    prepare(box)
    monkeypatch.setattr(Store, "read", fail)
    assert "the store cannot be read (disk I/O error)" in box.propose("curl https://example.com").told
    assert [box.propose(each).decision for each in ("ls", "curl localhost:3000", "make")] == ["", "", ""]
