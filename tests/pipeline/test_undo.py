"""`interlinked undo`: what it reverses, what it keeps, who may use it, and that it never loses anything."""

import os
import re
import shutil
import subprocess

import pytest

from interlinked_harness.cli.diagnosis.timeline import timeline_items
from interlinked_harness.core.project.locations import Project
from interlinked_harness.timeline import contents, health, placing
from interlinked_harness.timeline.storage import DATABASE
from tests.timelines import ask, damage, git_picture, picture, read, run, saved_contents, script, shell, steps

LINES = "".join(f"{number}\n" for number in range(9))


@pytest.fixture
def shop(box):
    box.commit({".gitignore": ".env\n", "a.txt": LINES, "b.txt": "b\n"})
    return box.enable()


def replace(box, old, new, **fields):
    box.edit("a.txt", read(box, "a.txt").replace(old, new), **fields)


def git_call(box, *commands):
    shell(box, "./git-chores", lambda: [box.git(*command.split()) for command in commands])


@pytest.mark.parametrize(
    ("step", "broken"),
    [
        ("1", ["shop/use.py:1: shop/tax.py"]),
        ("2", ["shop/use.py:2: `fee` from shop/cart.py"]),
        ("3", []),
        ("4", ["shop/old.py:1: `spare` from shop/spares.py"]),
    ],
)
def test_an_undo_names_the_imports_that_it_breaks(box, step, broken):
    older = {"shop/spares.py": "spare = 1\nkept = 1\n", "shop/old.py": "from shop.spares import spare\n"}
    box.commit({"shop/__init__.py": "", "shop/cart.py": "total = 1\n", **older})
    box.enable()
    script(box, {"shop/tax.py": "rate = 1\n"})
    script(box, {"shop/cart.py": "total = 1\nfee = 2\n"})
    script(box, {"shop/use.py": "from shop.tax import rate\nfrom shop.cart import fee\n"})
    script(box, {"shop/old.py": "from shop.spares import kept\n"})
    script(box, {"shop/spares.py": "kept = 1\n"})
    in_json = ask(box, "undo", step, "--dry-run")["broken_imports"]
    assert ["{file}:{line}: {missing}".format_map(each) for each in in_json] == broken
    for options, heading in ((["--dry-run"], "These files would import"), ([], "These files now import")):
        said = run(box, "undo", step, *options)
        assert (heading in said, re.findall(r"^  (\S+:\d+: .*)", said, re.M)) == (bool(broken), broken)


def test_an_undo_gives_many_staged_files_one_label(shop):
    script(shop, {"one.txt": "1\n", "two.txt": "2\n"})
    git_call(shop, "add --all")
    assert "restored in git: staged changes to 2 files" in run(shop, "undo")


def test_status_counts_the_steps_that_the_timeline_lists(shop):
    shell(shop, "./nothing")
    replace(shop, "0", "zero")
    git_call(shop, "branch other")
    assert health.summary(Project(shop.project))["steps"] == len(steps(shop)) == 2


def test_one_step_is_reversed_and_later_work_is_kept(shop):
    replace(shop, "0", "zero")
    replace(shop, "4", "bad")
    shop.write({"a.txt": read(shop, "a.txt").replace("8", "by hand")})
    before = picture(shop.project)
    assert "-bad\n+4\n" in run(shop, "undo", "2", "--dry-run")
    assert picture(shop.project) == before
    assert "To take this back: interlinked undo 4" in run(shop, "undo", "2")
    assert read(shop, "a.txt") == LINES.replace("0", "zero").replace("8", "by hand")
    assert [each["is_undone"] for each in steps(shop)] == [False, True, False, False]
    run(shop, "undo", "4")
    assert picture(shop.project) == before
    assert [each["is_undone"] for each in steps(shop)] == [False, False, False, True, False]


def test_a_call_that_puts_a_file_back_is_no_step_and_is_in_nobodys_way(shop):
    def there_and_back():
        shop.write({"a.txt": LINES})
        steps(shop)  # which looks at the files
        shop.write({"a.txt": LINES.replace("0", "zero")})

    replace(shop, "0", "zero")
    shell(shop, "./compare", there_and_back)
    replace(shop, "zero", "nought")
    assert [each["id"] for each in steps(shop)] == ["1", "3"]
    assert ask(shop, "undo", "1", exit_code=1)["conflicts"] == {"a.txt": ["3"]}


def test_a_new_file_that_was_renamed_since_is_not_called_undone(shop):
    shop.edit("new.txt", "work\n")
    shell(shop, "mv new.txt named.txt", lambda: (shop.project / "new.txt").rename(shop.project / "named.txt"))
    assert "To undo those as well: interlinked undo 1 2" in run(shop, "undo", "1", exit_code=1)
    script(shop, {"named.txt": None})
    assert "already reversed" in run(shop, "undo", "1")


def test_a_dry_run_with_no_diff_to_show_does_not_claim_to_have_undone_anything(shop):
    shell(shop, "mkdir empty", (shop.project / "empty").mkdir)
    assert run(shop, "undo", "--dry-run").startswith("Would undo step 1")
    assert (shop.project / "empty").is_dir()


def test_a_conflict_changes_nothing_and_names_the_steps_in_the_way(shop):
    script(shop, {"a.txt": LINES.replace("4", "bad"), "b.txt": "also\n"})
    shop.edit("c.txt", "unrelated")
    replace(shop, "bad", "worse")
    before = picture(shop.project)
    assert ask(shop, "undo", "1", exit_code=1)["conflicts"] == {"a.txt": ["3"]}
    advice = run(shop, "undo", "1", exit_code=1).partition("To undo those as well: interlinked ")[2].splitlines()[0]
    assert picture(shop.project) == before
    run(shop, *advice.split())
    assert [read(shop, name) for name in ("a.txt", "b.txt", "c.txt")] == [LINES, "b\n", "unrelated"]


@pytest.mark.parametrize(
    ("arguments", "left"),
    [
        ((), "123p4"),
        (("--turn",), "123p"),
        (("--session",), "2p"),
        (("--session", "two"), "13p45"),
        (("--to", "2"), "12"),
        (("--to", "0"), ""),
        (("1", "3"), "2p45"),
        (("--session", "--", "3", "4"), "12p5"),
    ],
)
def test_how_far_back_it_goes(shop, arguments, left):
    for name, session in (("1", "one"), ("2", "two"), ("3", "one")):
        shop.edit(name, "x", session_id=session)
    shop.write({"p": "the person's"})
    shop.event("UserPromptSubmit", prompt="Go on.")
    for name in "45":
        shop.edit(name, "x")
    run(shop, "undo", *arguments)
    assert {path.name for path in shop.project.glob("?")} == set(left)


def test_each_bare_undo_goes_one_step_further_back(shop):
    for text in ("two\n", "three\n", "four\n"):
        shop.edit("b.txt", text)
    shop.write({"b.txt": "three\n"})
    assert "already reversed" in run(shop, "undo")
    for expected in ("two\n", "b\n"):
        run(shop, "undo")
        assert read(shop, "b.txt") == expected
    assert "nothing to undo" in run(shop, "undo", exit_code=1)


def test_a_new_folder_stays_while_later_work_is_in_it(shop):
    shop.edit("new/deep/a", "a")
    shop.edit("new/b", "b")
    run(shop, "undo", "1")
    assert [path.name for path in (shop.project / "new").iterdir()] == ["b"]


def test_nothing_is_written_through_a_symlink_that_took_a_folders_place(shop):
    shop.write({"src/a": "a", "../elsewhere/keep": "x"})
    script(shop, {"src/a": None})
    (shop.project / "src").rmdir()
    (shop.project / "src").symlink_to(shop.home / "elsewhere")
    assert ask(shop, "undo", "1", exit_code=1)["conflicts"] == {"src/a": ["2"]}
    assert os.listdir(shop.home / "elsewhere") == ["keep"]


@pytest.mark.parametrize(
    "commands",
    [
        ("branch -D topic",),
        ("stash drop",),
        ("stash pop",),
        ("commit -am Work", "tag v1"),
        ("checkout --detach",),
        ("rm --cached -f b.txt",),
        ("stash", "merge --no-commit --no-ff topic"),
    ],
)
def test_gits_state_comes_back_even_after_git_has_pruned_it(shop, commands):
    shop.git("switch", "-c", "topic")
    shop.commit({"topic.txt": "only on this branch"})
    shop.git("switch", "main")
    shop.write({"a.txt": "stashed"})
    shop.git("stash")
    shop.write({"b.txt": "only staged"})
    shop.git("add", "b.txt")
    shop.write({"b.txt": "and changed again"})
    before = picture(shop.project), git_picture(shop), shop.git("status")
    git_call(shop, *commands)
    shop.git("reflog", "expire", "--expire-unreachable=now", "HEAD", "main")
    shop.git("gc", "--prune=now")
    assert steps(shop)[0]["git"]
    run(shop, "undo")
    assert (picture(shop.project), git_picture(shop), shop.git("status")) == before
    shop.git("fsck", "--connectivity-only")


def test_a_later_commit_is_in_the_way_of_undoing_an_earlier_one(shop):
    for _ in range(2):
        git_call(shop, "commit --allow-empty -m Work")
    assert ask(shop, "undo", "1", exit_code=1)["conflicts"] == {"git's branch main": ["2"]}


def test_a_later_commit_is_in_the_way_of_switching_back(shop):
    git_call(shop, "switch -c topic")
    shop.commit({"later.txt": "by hand"})
    assert "git's HEAD" in ask(shop, "undo", "1", exit_code=1)["conflicts"]


def test_a_deleted_nested_repository_comes_back_with_its_history(shop):
    shop.git("clone", ".", "lib")
    shop.git("-C", "lib", "commit", "--allow-empty", "-m", "Unpushed")
    shop.configure(disabled_rules=["builtin-rm-project-work"])
    shell(shop, "rm -r lib", lambda: shutil.rmtree(shop.project / "lib"))
    run(shop, "undo")
    assert "Unpushed" in shop.git("-C", "lib", "log", "-1")


def test_a_worktree_is_undone_from_the_main_checkout(shop):
    side = shop.home / "side"
    shop.git("worktree", "add", str(side))
    before = git_picture(shop)
    shell(
        shop,
        "./release",
        lambda: (shop.write({"../side/b.txt": "x"}), shop.git("-C", side, "commit", "-am.")),
        cwd=str(side),
    )
    run(shop, "undo")
    assert (shop.git("-C", side, "status", "--short"), git_picture(shop)) == ("", before)


def test_an_agent_undoes_its_own_steps_only(shop, monkeypatch):
    shop.edit("b.txt", "mine\n")
    shop.edit("c.txt", "another's\n", session_id="two")
    shop.write({"d.txt": "the person's\n"})
    assert "interlinked undo" in shop.propose("git checkout -- .").told
    shell(shop, "./nothing")
    for words in ("2", "3", "--to 0", "--session two", "--session=two"):
        assert "builtin-timeline-own-steps" in shop.propose(f"interlinked undo {words}").told
    with monkeypatch.context() as hidden_in_a_script:
        hidden_in_a_script.setenv("CLAUDE_CODE_SESSION_ID", "one")
        for words in ("undo 2", "checkpoint restore", "timeline forget b.txt"):
            assert "only a person may" in run(shop, *words.split(), exit_code=1)

    assert not shell(shop, "interlinked undo", lambda: run(shop, "undo")).decision
    assert (read(shop, "b.txt"), read(shop, "c.txt")) == ("b\n", "another's\n")
    assert [(each["tool"], each["session"]) for each in steps(shop)[3:]] == [("undo", "one")]
    assert "has undone" not in shop.propose("ls").told


def test_an_agents_undo_is_judged_as_its_writes(shop):
    shop.edit("b.txt", "mine\n")
    shop.configure(protected_files=[{"glob": "b.txt", "operations": ["Write", "Edit"], "reason": "Frozen."}])
    refusal = shop.propose("interlinked undo")
    assert (refusal.decision, "Frozen." in refusal.told) == ("deny", True)


def test_an_agent_is_told_once_that_a_person_has_undone_its_work(shop, either_runner):
    shop.edit("b.txt", "mine\n")
    shop.edit("c.txt", "another's\n", session_id="two")
    run(shop, "undo", "1")
    assert "has undone" not in shop.propose("ls", session_id="two").told
    assert "The person" not in shop.event("Stop").stdout
    assert "The person has undone earlier changes to b.txt." in shop.event("UserPromptSubmit", prompt="Go.").told
    assert "has undone" not in shop.propose("ls").told
    run(shop, "undo", "3")
    assert "has reversed an undo, which changes b.txt again" in shop.event("UserPromptSubmit", prompt="Go.").told


@pytest.mark.parametrize("moment", ["while an earlier file is written", "between the check and the rename"])
def test_a_file_that_is_edited_during_an_undo_is_left_alone(shop, monkeypatch, moment):
    script(shop, {"a.txt": "A", "b.txt": "B"})
    victim, edits, rename = "a.txt" if "earlier" in moment else "b.txt", ["by hand"], os.replace

    def edit_then_rename(source, target):
        if str(target).endswith(victim) and edits:
            shop.write({"b.txt": edits.pop()})
        rename(source, target)

    monkeypatch.setattr(placing.os, "replace", edit_then_rename)
    assert "NOT UNDONE: b.txt: it was changed a moment ago" in run(shop, "undo", exit_code=1)
    assert (read(shop, "a.txt"), read(shop, "b.txt")) == (LINES, "by hand")


def test_a_damaged_copy_of_the_present_is_saved_anew_before_it_is_replaced(shop):
    shop.edit("b.txt", "the only good copy")
    damage(shop, b"the only good copy")
    run(shop, "undo", ask(shop, "undo")["undo_step"])
    assert read(shop, "b.txt") == "the only good copy"


def test_a_damaged_earlier_version_stops_an_undo_and_doctor_finds_it(shop):
    script(shop, {"a.txt": "A", "b.txt": "B"})
    damage(shop, b"b\n")
    damage(shop, b"A")
    assert "b.txt: its saved copy is damaged" in run(shop, "undo", exit_code=1)
    assert read(shop, "a.txt") == "A"
    project = Project(shop.project)
    assert [(each.health, each.detail[:16]) for each in timeline_items(project)] == [("fail", "2 saved versions")]
    health.mend(project)
    shell(shop, "./nothing")
    assert [each.health for each in timeline_items(project)] == ["pass"]
    assert b"A" in saved_contents(shop)


def test_a_damaged_database_is_named_and_can_be_set_aside(shop):
    shop.edit("b.txt", "two\n")
    shop.restart()
    shop.stop()
    project = Project(shop.project)
    (project.timeline / DATABASE).write_bytes(b"junk" * 2000)
    shop.start()
    assert "interlinked doctor --fix" in run(shop, "timeline", exit_code=1)
    assert [each.health for each in timeline_items(project)] == ["fail"]
    health.mend(project)
    shop.edit("b.txt", "three\n")
    run(shop, "undo")
    assert read(shop, "b.txt") == "two\n"


def test_the_way_back_is_on_the_disk_before_a_file_is_replaced(shop, monkeypatch):
    data = os.urandom(2 << 20)
    shell(shop, "./train", lambda: (shop.project / "b.txt").write_bytes(data))
    events, sync, rename = [], os.fsync, os.replace
    monkeypatch.setattr(os, "fsync", lambda fd: (events.append(os.fstat(fd).st_size), sync(fd)))
    monkeypatch.setattr(os, "replace", lambda *paths: (events.append(str(paths[1])), rename(*paths)))
    run(shop, "undo")
    assert events.index(len(data)) < events.index(str(shop.project / "b.txt"))


@pytest.mark.parametrize("command", [("undo",), ("checkpoint", "restore")])
def test_with_the_disk_full_files_come_back_and_what_they_replace_is_kept(shop, monkeypatch, command):
    shell(shop, "echo x > b.txt", lambda: shop.write({"b.txt": "x\n"}))
    shop.write({"new.txt": "not recorded yet"})
    monkeypatch.setattr(contents, "free_bytes", lambda storage: 0)
    assert ask(shop, "checkpoint", "list")["checkpoints"]
    assert "b.txt.before-undo" in run(shop, *command)
    assert (read(shop, "b.txt"), read(shop, "b.txt.before-undo")) == ("b\n", "x\n")


def test_it_works_when_no_file_of_the_storage_can_grow(shop):
    script(shop, {"b.txt": "x\n"})
    shop.stop()
    command = ["sh", "-c", 'ulimit -f 1; exec "$0" undo', shop.bin / "interlinked"]
    environment = shop.env | {"PYTHONDONTWRITEBYTECODE": "1"}  # or Python would leave half-written bytecode behind
    undone = subprocess.run(command, cwd=shop.project, env=environment, capture_output=True, text=True, check=False)
    shop.start()
    assert (undone.returncode, read(shop, "b.txt")) == (0, "b\n"), undone.stderr


def test_an_option_after_the_paths_is_refused_and_nothing_is_undone(shop):
    replace(shop, "0", "zero")
    assert "--dry-run must come before `--`" in run(shop, "undo", "--", "a.txt", "--dry-run", exit_code=2)
    assert "zero" in read(shop, "a.txt")
