"""What git has brought is told from what the agent wrote, however git stores its refs and whatever it remembers."""

import itertools
import os
import shutil
import subprocess
import time

import msgspec
import pytest

from interlinked_harness.core.changes.values import SavedBaseline
from interlinked_harness.core.project import git
from tests.helpers import CONDA_BIN, require, settle
from tests.in_process import TextCheck
from tests.merging import diverge, diverge_with_errors, places, run_git, run_script

KINDS = ["files", "reftable", "no reflog", "reftable, no reflog", "expired", "worktree", "reftable, worktree"]


def use_reftable(box):
    path = f"{CONDA_BIN.parent}/libexec/git-core:{box.env['PATH']}"
    box.env["PATH"] = os.environ["PATH"] = path  # the sandbox puts the environment back
    usage = subprocess.run(["git", "init", "-h"], capture_output=True, text=True, check=False)
    require("ref-format" in usage.stdout + usage.stderr, "git 2.45 or later, which `make test` installs")
    shutil.rmtree(box.project / ".git")
    box.git("init", "--ref-format=reftable", "-b", "main")


@pytest.fixture(params=KINDS)
def repository(request, box, monkeypatch):
    """Its history is from an hour ago, and whatever follows a session's start is from now."""
    if "reftable" in request.param:
        use_reftable(box)
    if "no reflog" in request.param:
        box.git("config", "core.logAllRefUpdates", "false")
    commit, event, seconds = box.commit, box.event, itertools.count(int(time.time()) - 3_600)

    def commit_earlier(files):
        with monkeypatch.context() as patch:
            for name in ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"):
                patch.setitem(box.env, name, f"{next(seconds)} +0000")
            commit(files)

    def expire_first(name, *provider, **fields):
        if name == "PostToolUse":
            box.git("reflog", "expire", "--expire=all", "--all")
        return event(name, *provider, **fields)

    box.commit = commit_earlier
    box.commit({"README.md": "Hello\n", "a.txt": "fine\n"})
    box.enable()
    box.check = TextCheck(box)
    if request.param == "expired":
        box.event = expire_first
    if "worktree" in request.param:
        box.git("checkout", "--detach")
        box.git("worktree", "add", "../linked", "main")
        monkeypatch.setattr(box, "send", lambda *sent, **how: send_as_the_project(box, *sent, **how))
        box.main, box.project = box.project, box.home / "linked"
    return box


def send_as_the_project(box, *sent, **how):
    linked, box.project = box.project, box.main
    try:
        return type(box).send(box, *sent, **how)
    finally:
        box.project = linked


@pytest.mark.parametrize("arguments", ["merge", "rebase", "cherry-pick", "merge --squash"])
def test_a_script_hears_only_of_what_its_merge_has_broken(repository, arguments):
    diverge_with_errors(repository)
    assert places(run_git(repository, *arguments.split(), "topic")) == ["shop/use.py:1"]


def test_a_rebase_that_has_stopped_is_checked(repository):
    diverge_with_errors(repository, conflicts=True)
    assert run_git(repository, "rebase", "topic") == ""
    assert places(run_script(repository, {"README.md": "Both\n"}, ("add", "README.md"))) == ["shop/use.py:1"]


def test_a_script_answers_for_what_it_commits_after_a_checkout(repository):
    diverge(repository, {"ours.txt": "fine\n"}, {"a.txt": "BAD theirs\n", "b.txt": "BAD theirs\n"})
    written = {"a.txt": "BAD theirs\nBAD mine\n"}
    told = run_script(repository, written, ("checkout", "topic"), ("commit", "--all", "--message", "Mine"))
    assert places(told) == ["a.txt:2"]


def test_a_script_answers_for_what_it_amends(repository):
    diverge(repository, {"ours.txt": "fine\n"}, {"b.txt": "fine\n"})
    told = run_script(repository, {"a.txt": "BAD\n"}, ("commit", "--all", "--amend", "--no-edit"))
    assert places(told) == ["a.txt:1"]


def test_a_checkout_outdates_a_baseline(repository):
    diverge(repository, {"ours.txt": "fine\n"}, {"a.txt": "BAD theirs\n"})
    repository.check.hold()
    repository.edit("a.txt", "still fine\n")
    repository.git("checkout", "--force", "topic")
    repository.check.release()
    assert repository.event("Stop").stdout == ""


def test_a_commit_does_not_outdate_a_baseline_taken_just_after_a_checkout(repository):
    diverge(repository, {"ours.txt": "fine\n"}, {"a.txt": "theirs\n"})
    repository.check.hold()
    repository.git("checkout", "topic")
    repository.edit("a.txt", "theirs\nBAD\n")
    repository.git("commit", "--all", "--message", "Mine")
    repository.check.release()
    assert "a.txt:2" in places(repository.event("Stop").told)


def test_an_edit_that_is_committed_and_merged_at_once_is_still_checked(repository):
    repository.git("checkout", "-b", "topic")
    repository.check.hold()
    repository.edit("a.txt", "BAD\n")
    for arguments in ("commit --all --message Mine", "checkout main", "merge topic"):
        repository.git(*arguments.split())
    repository.check.release()
    assert "a.txt:1" in places(repository.event("Stop").told)


def test_a_command_in_a_quiet_tree_starts_no_process(repository, monkeypatch):
    run_git(repository, "commit", "--allow-empty", "--message", "Mine")
    settle(repository.home)
    repository.propose("./generate")  # git's files were too new to be trusted when the commit ended
    repository.event("Stop")
    started = []
    monkeypatch.setattr(git, "find", lambda *question, **how: started.append(question))
    assert (repository.propose("./generate").told, started) == ("", [])


def test_what_the_first_release_stored_still_serves(plain):
    def store_as_released(db):
        head = {"commit": git.commit_of(str(plain.project)), "reflog_size": 150}
        db.execute("UPDATE trees SET base = ?", (msgspec.msgpack.encode(head),))

    TextCheck(plain)
    plain.event("SessionStart")
    plain.store.write(store_as_released)
    plain.restart()
    assert places(run_script(plain, {"a.txt": "BAD\n"}, ("add", "--all"))) == ["a.txt:1"]
    assert msgspec.convert({"reflog_size": 150}, SavedBaseline).head_stamp == 150


def test_tracked_files_are_counted_in_a_split_index(box):
    box.commit({"a.txt": "", "b.txt": ""})
    box.git("update-index", "--split-index")
    box.commit({"c.txt": ""})
    assert git.count_of_tracked(str(box.project)) == 3
