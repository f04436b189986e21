"""`interlinked checkpoint`, in a project that is not enabled, and so has no ignored files in its timeline."""

import contextlib
import json
import os
import shutil
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
from click.testing import CliRunner

from interlinked_harness.cli.main import main
from interlinked_harness.core.config.schema import TimelineSettings
from interlinked_harness.core.config.source import ConfigSource
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.timeline import checkpoints, copying, opening, pruning, saving
from interlinked_harness.timeline.storage import Storage
from interlinked_harness.timeline.values import TimelineError
from tests.timelines import damage, picture, shell, storage_of


@pytest.fixture
def shop(box):
    box.commit({".gitignore": "*.log\n.env\ncache/\n", "src/app.py": "one\n", "README.md": "read\n"})
    box.write({"src/draft.py": "draft\n", ".env": "private\n"})
    with contextlib.chdir(box.project):
        yield box


def save(box, reason="test", tree=None):
    project, tree = Project(box.project), str(tree or box.project)
    config = ConfigSource(project).load()
    with opening.opened(project, config, tree) as timeline:
        marked = checkpoints.mark(timeline.storage, tree, excerpt(reason))
    with contextlib.closing(Storage(project)) as storage:
        while saving.save_waiting(storage, config.settings.timeline, time.monotonic() + 600):
            pass
    return marked.id


def run(*arguments, exit_code=0):
    result = CliRunner().invoke(main, ["checkpoint", *arguments], catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.output


def ask(*arguments, exit_code=0):
    return json.loads(run(*arguments, "--json", exit_code=exit_code))


def listed():
    return [each["id"] for each in ask("list")["checkpoints"]]


def test_an_unchanged_tree_gives_the_newest_checkpoint_again(shop):
    first = save(shop)
    shop.write({"run.log": "ignored"})
    assert save(shop) == first
    (shop.project / "README.md").chmod(0o600)
    second = save(shop)
    assert listed() == [second, first]


def test_a_rewrite_with_the_same_size_and_mtime_is_seen(shop):
    for text in ("two\n", "six\n", "ten\n"):
        shop.write({"src/app.py": text})
        os.utime(shop.project / "src/app.py", (1e9, 1e9))
        save(shop)
    assert len(listed()) == 3


def test_bytes_modes_links_and_odd_names_come_back_after_the_whole_project_is_lost(shop):
    names = ["a b", "-rf", "new\nline", "tab\t", ":(glob)*", '"q"', "back\\slash", "git~1", "é/ü", "deep/er/est"]
    shop.write({name: f"{name}\r\n$Id: x $\n\0" for name in names} | {"run.sh": "", "key": "k"})
    shop.write({".gitattributes": "* text=auto eol=lf ident working-tree-encoding=UTF-16\n"})
    for name, mode in {"run.sh": 0o750, "key": 0o400, "deep/er": 0o700}.items():
        (shop.project / name).chmod(mode)
    (shop.project / "dangling").symlink_to("nowhere")
    (shop.project / "to-src").symlink_to("src")
    (shop.project / ".env").unlink()
    before = picture(shop.project)
    save(shop)
    for path in shop.project.iterdir():
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    run("restore")
    assert picture(shop.project) == before


def test_names_and_reasons_cannot_drive_the_terminal(shop):
    odd = shop.project / "a\x1b[2J\nTo undo: b"
    odd.write_text("x")
    save(shop, "deploy \x1b]0;x\x07 --password hunter2-secret")
    odd.unlink()
    for output in (run("list"), run("show"), run("restore")):
        assert not any(text in output for text in ("\x1b", "\x07", "\nTo undo: b", "hunter2"))
        assert "gnored files are not included" in output
    assert "\x1b" not in shop.run("checkpoint", "restore", "no\x1bsuch").stderr


def test_a_name_that_is_not_utf8(shop):
    odd = shop.project / os.fsdecode(b"caf\xe9")
    try:
        odd.write_text("x")
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    odd.chmod(0o600)
    save(shop)
    odd.unlink()
    assert "caf" in run("show")
    assert ask("restore", odd.name)["restored"] == [odd.name]


def test_the_users_repository_config_and_variables_play_no_part(shop, monkeypatch):
    program = shop.home / "hooks/post-index-change"
    program.parent.mkdir()
    program.write_text(f"#!/bin/sh\ntouch {shop.home}/ran\n")
    program.chmod(0o755)
    settings = {"filter.lfs.clean": program, "core.fsmonitor": program, "core.hooksPath": program.parent}
    for scope in ("--global", "--local"):
        for key, value in (settings | {"core.autocrlf": "true"}).items():
            shop.git("config", scope, key, str(value))
    for name in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_WORK_TREE"):
        monkeypatch.setenv(name, str(shop.home / "ran"))
    shop.write({".gitattributes": "* filter=lfs\n", "dos.txt": "a\r\n"})
    before = picture(shop.project / ".git")
    save(shop)
    (shop.project / "dos.txt").unlink()
    run("restore")
    assert (shop.project / "dos.txt").read_bytes() == b"a\r\n"
    assert picture(shop.project / ".git") == before
    assert not (shop.home / "ran").exists()
    assert stat.S_IMODE(Project(shop.project).timeline.stat().st_mode) == 0o700


@pytest.mark.parametrize("rules", [".config/git/ignore", "my-ignores", "project/.git/info/exclude"])
def test_every_source_of_ignore_rules_counts_but_not_for_tracked_files(shop, rules):
    shop.commit({"tracked.tmp": "x"})
    (shop.home / rules).parent.mkdir(parents=True, exist_ok=True)
    (shop.home / rules).write_text("*.tmp\n")
    if rules == "my-ignores":
        shop.git("config", "--global", "core.excludesFile", "~/my-ignores")
    shop.write({"loose.tmp": "x"})
    save(shop)
    for name in ("tracked.tmp", "loose.tmp", ".env"):
        (shop.project / name).unlink()
    assert ask("restore")["restored"] == ["tracked.tmp"]


def test_what_is_left_out_is_named(shop):
    shop.git("init", "vendor/lib")
    shop.write({"vendor/lib/code.c": "x", "big": ""})
    shop.configure(timeline={"max_file_mb": 1})
    os.truncate(shop.project / "big", 2**20 + 1)
    os.mkfifo(shop.project / "pipe")
    with mock.patch.object(copying, "clone", return_value=False):
        save(shop)
    assert ask("show")["left_out"].keys() == {"big"}
    assert "big: it is larger than 1 MB" in run("show")
    shop.write({"big": "", "vendor/lib/code.c": "y"})
    report = ask("restore", exit_code=1)
    assert (report["restored"], report["not_restored"]) == (["vendor/lib/code.c"], {"big": "it was not saved"})


@pytest.mark.parametrize("harm", [shutil.rmtree, lambda git: (git / "index").write_text("junk")])
def test_a_project_without_a_working_repository(shop, harm):
    harm(shop.project / ".git")
    save(shop)
    shutil.rmtree(shop.project / "src")
    assert ask("restore")["restored"] == ["src/app.py", "src/draft.py"]


def test_our_own_state_is_not_saved_when_the_project_holds_it(shop, monkeypatch):
    monkeypatch.setenv("INTERLINKED_STATE_DIR", str(shop.project / "state"))
    assert save(shop) == save(shop)


def test_a_restore_keeps_new_files_and_its_undoing_is_exact(shop):
    shop.write({"lib/a/b.py": "b", "hollow/c.py": "c"})
    first = save(shop)
    shutil.rmtree(shop.project / "lib")
    (shop.project / "hollow/c.py").unlink()
    shop.write({"src/app.py": "two\n", "new.py": "new", ".env": "changed", "hollow/x.log": ""})
    before = picture(shop.project)
    shown = ask("show")
    assert (shown["changed"], shown["missing"]) == (["src/app.py"], ["hollow/c.py", "lib/a/b.py"])
    assert "(1 changed, 2 missing, 1 new)" in run("list")
    undo = run("restore", first).splitlines()[-1].removeprefix("To undo: interlinked checkpoint ")
    assert [(shop.project / name).read_text() for name in ("src/app.py", "new.py", ".env")] == [
        "one\n",
        "new",
        "changed",
    ]
    shop.write({"later/work.py": "later"})
    after = picture(shop.project)
    run(*undo.split())
    assert picture(shop.project) == before
    run("restore")
    assert picture(shop.project) == after


def test_undoing_is_exact_when_the_restore_changed_the_ignore_rules(shop):
    shop.write({"forced.log": "x", "hollow/file": "x"})
    shop.git("add", "--force", "forced.log")
    save(shop)
    shop.git("rm", "--force", "forced.log")
    (shop.project / "hollow/file").unlink()
    shop.write({".gitignore": "*.db\ndata/\n", "src/only.db": "precious", "data/a/b": "too", "notes.log": "n"})
    before = picture(shop.project)
    run("restore")
    assert ask("restore")["removed"] == ["forced.log", "hollow/file"]
    assert picture(shop.project) == before


def test_undoing_clears_the_way_where_a_file_and_a_folder_changed_places(shop):
    save(shop)
    shop.write({"src/app.py": "two\n"})
    before = picture(shop.project)
    run("restore")
    shutil.rmtree(shop.project / "src")
    (shop.project / "README.md").unlink()
    shop.write({"src": "file", "README.md/inner/file": "x"})
    run("restore")
    assert picture(shop.project) == before


def test_a_restore_leaves_alone_what_it_cannot_reach_and_saves_what_is_now_ignored(shop):
    shop.write({"notes": "old", "tool": "file", "link": "plain"})
    save(shop)
    outside = shop.home / "outside"
    (shop.project / "src").rename(outside)
    (outside / "draft.py").unlink()
    (outside / "app.py").write_text("theirs")
    (shop.project / "src").symlink_to(outside)
    for name in ("tool", "link"):
        (shop.project / name).unlink()
    (shop.project / "link").symlink_to(outside / "app.py")
    shop.write({".git/info/exclude": "notes\n", "notes": "now ignored", "tool/new": "x"})
    before = picture(outside)
    report = ask("restore", exit_code=1)
    assert report["restored"] == ["link", "notes"]
    assert report["not_restored"].keys() == {"src/app.py", "src/draft.py", "tool"}
    assert picture(outside) == before
    run("restore")
    assert (shop.project / "notes").read_text() == "now ignored"


def test_paths_are_taken_from_the_current_folder(shop):
    first = save(shop)
    shop.write(dict.fromkeys(("src/app.py", "src/draft.py", "README.md"), "changed"))
    (shop.home / "alias").symlink_to(shop.project)
    os.chdir(shop.project / "src")
    assert ask("restore", "app.py")["restored"] == ["src/app.py"]
    assert ask("restore", first, ".")["restored"] == ["src/draft.py"]
    assert ask("restore", first, ".")["undo_id"] is None
    assert "is outside" in run("restore", "../..", exit_code=1)
    assert "is not in checkpoint" in run("restore", "../.env", exit_code=1)
    assert "no checkpoint 00000000" in run("restore", "00000000", exit_code=1)
    assert ask("restore", first, str(shop.home / "alias/README.md"))["restored"] == ["README.md"]


def test_without_checkpoints(shop):
    assert "No checkpoints" in run("list")
    assert "no checkpoint of" in run("restore", exit_code=1)


def test_a_worktree_has_its_own_checkpoints_which_outlast_it(shop):
    side = shop.home / "side"
    shop.git("worktree", "add", str(side))
    shop.write({".git/info/exclude": "*.tmp\n"})
    for name in ("work.py", "junk.tmp"):
        (side / name).write_text("work")
    theirs, ours = save(shop, tree=side), save(shop)
    os.chdir(side)
    assert listed() == [theirs]
    os.chdir(shop.project)
    assert listed() == [ours]
    shutil.rmtree(side)
    assert theirs in run("list", "--all-trees")
    assert ask("restore", theirs)["restored"] == [".gitignore", "README.md", "src/app.py", "work.py"]
    assert (side / "work.py").read_text() == "work"


def test_callers_at_once_share_one_checkpoint(shop):
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: save(shop), range(4)))) == 1


def test_the_wait_for_the_lock_has_an_end(shop):
    with (
        storage_of(shop),
        pytest.raises(TimelineError, match="still busy"),
        Storage(Project(shop.project)).locked(0.05),
    ):
        pass


def test_a_damaged_copy_stops_a_restore_before_it_writes(shop):
    save(shop)
    damage(shop, b"draft\n")
    shutil.rmtree(shop.project / "src")
    assert "src/draft.py cannot be restored, as its saved copy is damaged" in run("restore", exit_code=1)
    assert not (shop.project / "src").exists()


def test_show_prints_a_diff(shop):
    save(shop)
    shop.write({"src/app.py": "two\n"})
    assert "+++ b/src/app.py\n@@ -1 +1 @@\n-one\n+two\n" in run("show")


def test_files_can_be_restored_one_after_another(shop):
    save(shop)
    shutil.rmtree(shop.project / "src")
    for name in ("src/app.py", "src/draft.py"):
        assert ask("restore", name)["restored"] == [name]


def test_once_enabled_ignored_files_come_back_too(shop):
    shop.enable()
    shop.write({"run.log": "not work"})
    shell(shop, "rm src/draft.py", lambda: [(shop.project / name).unlink() for name in (".env", "run.log")])
    report = ask("restore")
    assert (report["restored"], report["ignored_files_included"]) == ([".env"], True)


def test_old_checkpoints_are_pruned_unless_lately_relied_on(shop):
    old = save(shop)
    shop.write({"src/app.py": "two\n"})
    relied_on = save(shop)
    with storage_of(shop) as storage:
        storage.db.execute("UPDATE checkpoints SET used_at = used_at - 15 * 86400")
    assert save(shop) == relied_on
    shop.write({"src/app.py": "three\n"})
    newest = save(shop)
    assert listed() == [newest, relied_on, old]
    with storage_of(shop) as storage:
        pruning.prune(storage, TimelineSettings(), time.time())
    assert listed() == [newest, relied_on]
    run("restore", relied_on)
    assert (shop.project / "src/app.py").read_text() == "two\n"


@pytest.mark.parametrize("command", ["list", "show", "restore"])
def test_help_has_an_example(command):
    assert f"Example: interlinked checkpoint {command}" in run(command, "--help")
