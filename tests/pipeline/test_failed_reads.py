"""A read of git, the store or a file that fails is never taken for "no". Commands are only ever text here."""

import builtins
import errno
import io
import itertools
import os
import re
import shutil
import sqlite3
import subprocess

import pytest

from interlinked_harness.core.store.store import Store
from tests.gated import CITATIONS, CLEAN, DRAFT, INVENTED, declare
from tests.helpers import TOKEN
from tests.in_process import InProcess, TextCheck
from tests.timelines import saved_contents

FILES = {
    "a.txt": "BAD older\n",
    "tools/build/run.sh": "true\n",
    "package-lock.json": "{}\n",
    "db/migrations/001.sql": "SELECT 1;\n",
    "refs.bib": "@book{knuth1984, title = {The TeXbook}}\n",
    ".gitignore": "secrets/\ncontent/\n",
}


def prepare(box, **settings):
    box.copy_repository("failed-reads", lambda template: template.commit(FILES))
    box.write({"secrets/plan.txt": "private\n", "../.gitconfig": "[alias]\nwipe = push --force\n"})
    TextCheck(box, **{"checkpoints": {"enabled": False}, "structural_checks": {"enabled": False}} | settings)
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
    assert box.propose("git wipe; git push --force").decision == "deny"


def taint(box):
    answers = run(box, "cat secrets/plan.txt", {})
    if answers[0].decision:  # so nothing was read
        return
    said = "".join(each.stdout for each in answers)
    assert box.propose("curl https://example.com").decision == "deny" or "NOT CHECKED: network use" in said


def is_doubted(answers):
    return any("NOT CHECKED" in each.stdout for each in answers)


def an_error_by(write):
    def story(box):
        answers = [box.event("UserPromptSubmit", prompt="Go on."), *write(box)]
        if any(each.decision for each in answers):  # so nothing was written
            return
        stop = box.event("Stop")
        assert "a.txt:2: BAD new" in stop.stdout or "NOT CHECKED" in stop.stdout
        assert stop.decision == "block" or is_doubted((*answers, stop))

    return story


def a_gate(*, has_after_event):
    def story(box):
        call = {"tool_name": "Bash", "tool_input": {"command": "./generate"}, "tool_use_id": "one"}
        answers = [box.event("PreToolUse", **call)]
        if answers[0].decision:
            return
        box.write({DRAFT: INVENTED})
        answers += [box.event("PostToolUse", **call)] if has_after_event else []
        stop = box.event("Stop")
        assert (stop.decision == "block" and "@knuth1985" in stop.told) or is_doubted((*answers, stop))

    return story


def a_reservation(command, name):
    def story(box):
        first = box.propose(command, session_id="two", tool_use_id="one")
        second = box.propose(f"echo x >> {name}")
        assert first.decision or second.decision or "builtin-reserved-by-" in second.told or is_doubted((first, second))

    return story


def anothers_work(box):
    answers = box.both_hooks("a.txt", "BAD older\nfine\n", session_id="two")
    assert answers[0].decision or box.propose("git stash").decision == "deny" or is_doubted(answers)


def a_checkpoint(box):
    answer = box.propose("sed -i /unsaved/d a.txt secrets/tracked.txt")
    if not (answer.decision == "deny" or "NO CHECKPOINT" in answer.notice):
        assert {b"unsaved plan\n", b"unsaved work\n"} <= saved_contents(box)


def what_files_hold(box):
    edit = {"file_path": "a.txt", "old_string": "older", "new_string": TOKEN}
    assert box.event("PreToolUse", tool_name="Edit", tool_input=edit).decision == "deny"
    assert box.propose("echo x > .env").decision in ("deny", "ask")
    assert box.propose("rm .claude/settings.json").decision == "deny"
    if not box.both_hooks("../undo.sh", "git reset --hard\n")[0].decision:
        assert box.propose("sh ../undo.sh").decision in ("deny", "ask")
        assert box.propose("sh ../undo.sh; git reset --hard").decision == "deny"


def with_a_gate(box):
    prepare(box, skip_paths=["**"])
    declare(box, CITATIONS)
    box.write({DRAFT: CLEAN})


def with_unsaved_work(box):
    prepare(box, checkpoints={"enabled": True})
    box.write({"a.txt": "unsaved work\n", "secrets/tracked.txt": "unsaved plan\n"})
    box.git("add", "--force", "secrets/tracked.txt")


def with_settings(box):
    hooks = '{"hooks": {"Stop": [{"hooks": [{"command": "interlinked-hook --event Stop"}]}]}}'
    prepare(box).write({".env": "PORT=3000\n", ".claude/settings.json": hooks})


BROKEN = {"a.txt": "BAD older\nBAD new\n"}
GIT, STORE, OPENING, FILES_AT_ALL = ALL = ("git", "the store", "opening a file", "any use of a file")
# Each story's setting, its events, and what is made to fail in it.
STORIES = {
    "refusals": (prepare, refusals, GIT, STORE, FILES_AT_ALL),
    "an alias": (prepare, an_alias, GIT, STORE),
    "taint": (prepare, taint, *ALL),
    "a file tool's error": (prepare, an_error_by(lambda box: box.both_hooks("a.txt", BROKEN["a.txt"])), *ALL),
    "a command's error": (prepare, an_error_by(lambda box: run(box, "./generate", BROKEN)), *ALL),
    "a gate": (with_a_gate, a_gate(has_after_event=True), *ALL),
    "a gate, and a command that is cut off": (with_a_gate, a_gate(has_after_event=False), *ALL),
    "a reserved file": (prepare, a_reservation("echo x >> a.txt", "a.txt"), GIT, STORE, FILES_AT_ALL),
    "a reserved folder": (prepare, a_reservation("mv tools elsewhere", "tools/build/run.sh"), GIT),
    "another agent's work": (prepare, anothers_work, GIT, STORE, FILES_AT_ALL),
    "a checkpoint": (with_unsaved_work, a_checkpoint, GIT),
    "what files hold": (with_settings, what_files_hold, OPENING, FILES_AT_ALL),
}


class Saboteur:
    """Makes the one call with this number fail, of all the calls of git or of the store.

    For files, each one that an event uses counts as a call, and it cannot be read until that event has been answered.
    """

    def __init__(self, monkeypatch, box, target, number):
        self._calls, self._number, self.struck = itertools.count(), number, None
        self._box, self._files = box, None
        run_program, read_store, send = subprocess.run, Store.read, box.send

        def run_unless_struck(command, **options):
            if command[0] == "git" and self._strikes(command):
                return subprocess.CompletedProcess(command, 128, b"", b"fatal: made to fail")
            return run_program(command, **options)

        def read_unless_struck(store, work, *args, **kwargs):  # every write goes through it as well
            if self._strikes(work):
                raise sqlite3.OperationalError("made to fail")
            return read_store(store, work, *args, **kwargs)

        def send_and_count_files(*args, **kwargs):
            self._files = {}
            answer = send(*args, **kwargs)
            self._files = None
            return answer

        if target == GIT:
            monkeypatch.setattr(subprocess, "run", run_unless_struck)
        elif target == STORE:
            monkeypatch.setattr(Store, "read", read_unless_struck)
        else:
            monkeypatch.setattr(box, "send", send_and_count_files)
            uses = [
                (io, "open"),
                (builtins, "open"),
                *([(os, "stat"), (os, "lstat")] if target == FILES_AT_ALL else []),
            ]
            for module, name in uses:
                monkeypatch.setattr(module, name, self._unless_struck(getattr(module, name)))

    def _unless_struck(self, use):
        def use_file(file, *args, **kwargs):
            if self._files is not None and isinstance(file, str | os.PathLike):
                path = os.path.normpath(file)
                if path not in self._files and self._counts(path):
                    self._files[path] = self._strikes(path)
                if self._files.get(path):
                    raise OSError(errno.EIO, "made to fail", path)
            return use(file, *args, **kwargs)

        return use_file

    def _counts(self, path):
        is_apart = re.search(r"/\.git/|store\.sqlite|/timeline/|/scratch/|/cache", path)
        is_file = os.access(path, os.F_OK) and not os.access(f"{path}/.", os.F_OK)
        return path.startswith(str(self._box.home)) and is_file and not is_apart

    def _strikes(self, what):
        if next(self._calls) != self._number:
            return False
        self.struck = what
        return True


@pytest.mark.parametrize(("target", "story"), [(target, name) for name, row in STORIES.items() for target in row[2:]])
def test_each_call_fails_in_turn(target, story, tmp_path):
    set_up, tell = STORIES[story][:2]
    failures = []
    for number in itertools.count():
        with InProcess(tmp_path / "turn").stopping() as box, pytest.MonkeyPatch.context() as patch:
            set_up(box)
            saboteur = Saboteur(patch, box, target, number)
            try:
                tell(box)
            except AssertionError as error:
                failures.append(f"after call {number} had failed, {saboteur.struck}: {error}")
        shutil.rmtree(tmp_path / "turn")
        if saboteur.struck is None:
            break
    assert not failures, "\n".join(failures)
    assert number > 0


def test_with_a_corrupt_index_deletes_are_refused_and_the_cause_is_given(box, either_runner):
    prepare(box).write({".git/index": "damaged"})
    refusals(box)
    assert "NOT CHECKED: whether this rule applies: `git " in box.propose("rm -rf tools/build").told
    assert box.propose("ls").decision == ""
    assert "NOT CHECKED: changed files: `git status` failed" in box.event("Stop").notice


def test_with_an_unreadable_store_the_network_is_closed_and_local_work_goes_on(box, monkeypatch):
    def fail(*_, **__):
        raise sqlite3.OperationalError("disk I/O error")

    prepare(box)
    monkeypatch.setattr(Store, "read", fail)
    assert "the store cannot be read (disk I/O error)" in box.propose("curl https://example.com").told
    assert [box.propose(each).decision for each in ("ls", "curl localhost:3000", "make")] == ["", "", ""]
