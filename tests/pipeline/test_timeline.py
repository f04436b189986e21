"""What the timeline records, and what it shows."""

import os
import shutil
import sqlite3
import time

import pytest

from interlinked_harness.core.config.schema import TimelineSettings
from interlinked_harness.core.project.locations import Project
from interlinked_harness.timeline import calls, contents, following, pruning
from tests.helpers import TOKEN
from tests.timelines import approved, ask, files_of, read, run, saved_contents, script, shell, steps, storage_of

IGNORED = ".env\n*.db*\nmedia/\nnode_modules/\ndist/\n*.log\n__pycache__/\n*.bin\n"
MB = 1 << 20


@pytest.fixture
def shop(box):
    box.commit({".gitignore": IGNORED, "a.txt": "one\n", "tools/build/run.sh": "run\n"})
    return box.enable()


def test_each_call_is_a_step_and_so_is_what_changed_between_calls(shop, either_runner):
    shop.write({"a.txt": "uncommitted\n"})
    shop.edit("a.txt", "first\n")
    shell(shop, "git status")
    shop.write({"a.txt": "a person's\n"})
    script(shop, {"a.txt": None, "new/b.txt": "b\n"}, session_id="two")
    assert [(each["tool"], each["session"], files_of(each)) for each in steps(shop)] == [
        ("Write", "one", {"a.txt": "modified"}),
        (None, None, {"a.txt": "modified"}),
        ("Bash", "two", {"a.txt": "deleted", "new/b.txt": "added"}),
    ]
    assert {b"uncommitted\n", b"first\n", b"a person's\n", b"b\n"} <= saved_contents(shop)


def test_ignored_work_is_followed_but_not_dependencies_output_caches_or_logs(shop):
    work = (".env", "app.db", "media/photo.jpg", "tools/build/run.sh")
    rest = ("node_modules/a/index.js", "dist/a.js", "run.log", "src/__pycache__/a.pyc")
    script(shop, dict.fromkeys((*work, *rest), "new"))
    assert files_of(steps(shop)[0]).keys() == set(work)


def test_without_enable_nothing_ignored_is_saved(box):
    box.commit({".gitignore": IGNORED})
    box.write({".env": "private", "draft.txt": "draft"})
    script(box, {".env": "changed", "draft.txt": None})
    assert [files_of(each) for each in steps(box)] == [{"draft.txt": "deleted"}]
    assert b"private" not in saved_contents(box)


def test_an_excluded_path_is_never_saved_and_only_a_personal_file_can_exclude(shop):
    shop.write({".env": "private", "b.txt": "b", ".interlinked/guard-rules.json": '{"timeline": {"exclude": ["*"]}}'})
    shop.configure(timeline={"exclude": [".env"]})
    script(shop, {".env": "changed", "b.txt": "c"})
    shell(shop, "echo A=1 >> .env", lambda: shop.write({".env": "again"}))
    assert [files_of(each) for each in steps(shop)] == [{"b.txt": "modified"}]
    assert {b"private", b"changed", b"again"}.isdisjoint(saved_contents(shop))


def test_nested_repositories_linked_projects_and_an_agents_notes_are_followed(shop):
    shop.git("init", "lib")
    shop.write({"lib/code.c": "old", "../other/x.txt": "old", "../.claude/plans/p.md": "old"})
    shop.configure(linked_projects=["../other"])
    script(shop, {"lib/code.c": "new", "../other/x.txt": "new"})
    shop.edit("../.claude/plans/p.md", "new")
    run(shop, "undo", "--session")
    assert [read(shop, name) for name in ("lib/code.c", "../other/x.txt", "../.claude/plans/p.md")] == ["old"] * 3


def test_a_write_that_was_declined_does_not_claim_the_persons_edit(shop):
    shell(shop, "./nothing")
    shop.event("PreToolUse", tool_name="Write", tool_input={"file_path": "a.txt", "content": "x"}, tool_use_id="no")
    shop.write({"a.txt": "by hand\n"})
    shop.event("UserPromptSubmit", prompt="No.")
    assert [each["tool"] for each in steps(shop)] == [None]


def test_a_write_that_was_declined_does_not_claim_the_next_commands_edit(shop):
    shop.event("PreToolUse", tool_name="Write", tool_input={"file_path": "a.txt", "content": "x"}, tool_use_id="no")
    script(shop, {"a.txt": "generated\n"})
    shop.event("Stop")
    assert [each["subject"] for each in steps(shop)] == ["./generate"]


def test_a_command_that_was_cut_off_keeps_its_step(shop):
    shop.propose("./generate")
    shop.write({"a.txt": "halfway\n"})
    shop.event("Stop")
    assert [(each["tool"], each["is_certain"]) for each in steps(shop)] == [("Bash", False)]


def test_the_call_of_an_agent_that_was_killed_is_forgotten_after_a_day(shop):
    shop.propose("./generate", session_id="killed")
    shop.write({"a.txt": "halfway\n"})
    shop.event("Stop")
    with storage_of(shop) as storage:
        (call,) = calls.load(storage)
        calls.drop_old(storage, [call], call.at + 80_000, is_between_turns_of=None)
        assert calls.load(storage) == [call]
        calls.drop_old(storage, [call], call.at + 90_000, is_between_turns_of=None)
        assert calls.load(storage) == []
    assert [each["tool"] for each in steps(shop)] == ["Bash"]


def test_the_list_is_grouped_and_can_be_narrowed(shop):
    for prompt, name in (("First.", "a.txt"), ("Second.", "src/b.txt")):
        shop.event("UserPromptSubmit", prompt=prompt)
        shop.edit(name, prompt)
    shop.edit("c.txt", "c", session_id="two")
    listing = run(shop, "timeline")
    assert [line for line in listing.splitlines() if line.startswith("Claude")] == [
        f"Claude Code, session {each}" for each in ("one, turn 1", "one, turn 2", "two, turn 1")
    ]
    assert "Write src/b.txt\n         A src/b.txt" in listing
    narrowed = [("--session",), ("--session", "on"), ("src",), ("--since", "1h"), ("--since", "2999-01-01")]
    assert ["".join(each["id"] for each in steps(shop, *words)) for words in narrowed] == ["3", "12", "2", "123", ""]


def test_diffs_of_a_step_a_range_and_a_session(shop):
    for text in ("two\n", "three\n", "four"):
        shop.edit("a.txt", text)

    def changed(*arguments):
        return run(shop, "diff", *arguments).partition("@@\n")[2].splitlines()

    assert changed("2") == ["-two", "+three"]
    assert changed("..2") == ["-one", "+three"]
    assert changed("1..3") == ["-two", "+four", "\\ No newline at end of file"]
    assert changed("--session")[:2] == ["-one", "+four"]
    assert changed("2", "--", "tools") == []
    for wrong, cause in (("9", "no step 9"), ("3..1", "comes after"), ("a.txt", "not the number of a step")):
        assert cause in run(shop, "diff", wrong, exit_code=1)


def test_names_commands_and_contents_cannot_drive_the_terminal(shop):
    odd = "a\x1b[2J\nTo take this back: b"
    shell(shop, "./deploy '\x1b]0;x\x07' --password hunter2-secret", lambda: shop.write({odd: "\x1b[31m"}))
    for output in (run(shop, "timeline"), run(shop, "diff"), run(shop, "undo", "--dry-run"), run(shop, "undo")):
        assert not any(text in output for text in ("\x1b", "\x07", "\nTo take this back: b", "hunter2"))


def test_credentials_are_masked_in_a_pipe_and_withheld_from_an_agent(shop, monkeypatch):
    script(shop, {".env": "PORT=3000\nDSN=hd83kfs0dk3nf8s\n", "a.txt": f"token {TOKEN}\n", "media/plan": "our plan"})
    piped = run(shop, "diff")
    assert ("PORT=3000" in piped, "DSN=" in piped, "hd83" in piped, TOKEN in piped) == (True, True, False, False)
    assert TOKEN in run(shop, "diff", "--show-secrets")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "one")
    for arguments in (("diff",), ("diff", "--show-secrets"), ("undo", "--dry-run")):
        shown = run(shop, *arguments)
        assert "token" in shown
        assert not any(text in shown for text in ("3000", "hd83", TOKEN, "our plan"))


def test_a_large_file_that_a_call_deletes_is_kept_by_a_link(shop, either_runner):
    shop.configure(timeline={"max_file_mb": 1, "max_mb": 4})
    data, weights = os.urandom(3 * MB), shop.project / "weights.bin"
    weights.write_bytes(data)
    assert not shell(shop, "rm weights.bin", weights.unlink).decision
    run(shop, "undo")
    assert weights.read_bytes() == data


def test_what_is_too_large_to_save_is_listed_asked_about_and_marked(shop):
    shop.configure(timeline={"max_file_mb": 1, "max_mb": 8})
    (shop.project / "weights.bin").write_bytes(os.urandom(3 * MB))
    question = shop.propose("cp a.txt weights.bin")
    assert (question.decision, "weights.bin is not saved, because one call gets" in question.told) == ("ask", True)
    assert "interlinked allow" in shop.propose("cp a.txt weights.bin", "codex").told
    shop.event("UserPromptSubmit", prompt="No.")
    assert [each["path"] for each in ask(shop, "status")["timeline"]["unsaved"]] == ["weights.bin"]
    assert "weights.bin is not saved" in run(shop, "status")

    script(shop, {"weights.bin": "gone", "a.txt": "two\n"})
    assert "M weights.bin  (cannot be undone" in run(shop, "timeline")
    assert "weights.bin: it is not saved" in run(shop, "undo", exit_code=1)
    run(shop, "undo", "--", "a.txt")
    assert read(shop, "a.txt") == "one\n"


def test_a_named_file_beyond_the_usual_limit_is_still_copied(shop):
    shop.configure(timeline={"max_file_mb": 1})
    data = os.urandom(2 * MB)
    (shop.project / "weights.bin").write_bytes(data)
    assert not shell(shop, "cp a.txt weights.bin", lambda: shop.write({"weights.bin": "one\n"})).decision
    run(shop, "undo")
    assert (shop.project / "weights.bin").read_bytes() == data


def test_if_the_storage_fails_only_what_git_lacks_is_asked_about(shop, either_runner):
    Project(shop.project).timeline.write_text("in the way")
    committed = shop.propose("rm a.txt")
    assert (committed.decision, "NO CHECKPOINT" in committed.notice) == ("", True)
    shop.write({"a.txt": "uncommitted\n"})
    (question,) = shop.both_hooks("a.txt", "over it")
    assert (question.decision, "a.txt is not saved" in question.told) == ("ask", True)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Write", {"file_path": ".env", "content": "PORT=1\n"}),
        ("Write", {"file_path": "terraform.tfstate", "content": "{}"}),
        ("Edit", {"file_path": ".env", "old_string": "s3cr3t-value", "new_string": "changeme"}),
        ("apply_patch", {"command": "*** Begin Patch\n*** Update File: .env\n@@\n-PORT=1\n+A=2\n*** End Patch\n"}),
        ("apply_patch", {"command": "*** Begin Patch\n*** Add File: .env\n+A=2\n*** End Patch\n"}),
        ("mcp__files__write_file", {"path": "app.db", "content": "x"}),
        ("Bash", {"command": "sed -i /KEY/d .env"}),
        ("Bash", {"command": "sed -i '' -e 's/^API_KEY=.*/API_KEY=x/' .env"}),
        ("Bash", {"command": "rm media/*"}),
    ],
)
def test_every_tool_meets_the_same_rules_on_ignored_data(shop, tool, arguments):
    shop.write(dict.fromkeys(("app.db", "terraform.tfstate", "media/a.jpg", "media/b.jpg"), "data"))
    shop.write({".env": "\ufeffPORT=1\r\nAPI_KEY=s3cr3t-value\r\n"})
    assert shop.event("PreToolUse", tool_name=tool, tool_input=arguments).decision in ("ask", "deny")
    adding = {"file_path": ".env", "content": "PORT=1\nAPI_KEY=s3cr3t-value\nDEBUG=1\n"}
    assert not shop.event("PreToolUse", tool_name="Write", tool_input=adding).decision


def test_a_database_is_saved_with_its_log_and_never_replaced_while_open(shop):
    path = shop.project / "app.db"
    program = sqlite3.connect(path, isolation_level=None)
    program.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (a); INSERT INTO t VALUES ('only in the log')")
    shell(shop, "./migrate", lambda: program.execute("DELETE FROM t"))
    assert files_of(steps(shop)[0]) == {"app.db": "modified"}
    assert f"(pid {os.getpid()}) has this database open" in run(shop, "undo", exit_code=1)
    program.close()
    run(shop, "undo")
    program = sqlite3.connect(path)
    assert program.execute("SELECT a FROM t").fetchall() == [("only in the log",)]
    program.close()


def test_forgetting_erases_every_copy(shop):
    first, second = os.urandom(16).hex(), os.urandom(16).hex()
    shop.write({".env": f"A={first}\n"})
    text = f"A={first}\nB={second}\n"
    approved(shop, "Write", {"file_path": ".env", "content": text}, lambda: shop.write({".env": text}))
    script(shop, {"a.txt": "two\n", "copy.txt": text})
    assert ask(shop, "timeline", "forget", ".env") == {"erased": 1, "also_saved_as": ["copy.txt"]}
    run(shop, "timeline", "forget", "copy.txt")
    script(shop, {"a.txt": "three\n"})
    assert not any(first.encode() in each for each in saved_contents(shop))
    packed = contents.prepare(text.encode()).source
    state = [file.read_bytes() for file in Project(shop.project).state.rglob("*") if file.is_file()]
    assert not any(packed in each for each in state)
    assert read(shop, ".env") == text
    run(shop, "undo", "--to", "0")
    assert (read(shop, "a.txt"), read(shop, ".env")) == ("one\n", text)


def test_old_steps_are_pruned(shop):
    shop.edit("a.txt", "two\n")
    shop.edit("a.txt", "three\n")
    with storage_of(shop) as storage:
        storage.db.execute("UPDATE steps SET at = at - 15 * 86400 WHERE id = 1")
        pruning.prune(storage, TimelineSettings(), time.time())
    assert [each["id"] for each in steps(shop)] == ["2"]
    assert b"one\n" not in saved_contents(shop)
    run(shop, "undo")
    assert read(shop, "a.txt") == "two\n"


@pytest.mark.parametrize("size", [MB // 2, 3 * MB // 2])
def test_the_storage_stays_within_its_limit(shop, size):
    shop.configure(timeline={"max_mb": 8})
    shop.edit("a.txt", "two\n")
    for _ in range(10 * MB // size):
        earlier = picture_of(shop)
        shell(shop, "./train", lambda: (shop.project / "weights.bin").write_bytes(os.urandom(size)))
        assert ask(shop, "status")["timeline"]["disk_mb"] <= 8
    assert (b"one\n" in saved_contents(shop)) == (size > MB)  # large files give way before any step does
    run(shop, "undo")
    assert picture_of(shop) == earlier


def picture_of(shop):
    return [file.read_bytes() for file in shop.project.glob("*.bin")]


def test_the_history_follows_a_moved_project_but_not_a_copy(shop):
    shop.edit("a.txt", "two\n")
    copy, renamed = shop.home / "copy", shop.home / "renamed"
    shutil.copytree(shop.project, copy)
    assert ask(shop, "timeline", cwd=copy) == {"steps": []}
    shop.project.rename(renamed)
    run(shop, "undo", cwd=renamed)
    assert (renamed / "a.txt").read_text() == "one\n"
    renamed.rename(shop.project)


def test_uninstalling_keeps_the_history_unless_it_is_purged(shop):
    shop.edit("a.txt", "two\n")
    folder = Project(shop.project).timeline
    assert f"is kept in {folder}" in run(shop, "disable", "--uninstall")
    run(shop, "undo")
    assert read(shop, "a.txt") == "one\n"
    run(shop, "disable", "--uninstall", "--purge")
    assert not folder.parent.exists()


def test_data_is_followed_even_in_a_folder_that_is_named_like_output(shop):
    shop.write({".git/info/exclude": "tmp/\n"})
    work = ("media/out/a.png", "media/target/deep/b.csv", "tmp/notes.md")
    script(shop, dict.fromkeys((*work, "media/cache/a.png", "media/out/run.log", "src/dist/a.js"), "new"))
    assert files_of(steps(shop)[0]).keys() == set(work)


def test_a_file_that_is_moved_out_of_build_output_is_moved_back(shop, either_runner):
    shop.write({"dist/notes.md": "notes"})
    shell(shop, "mv dist/notes.md .", lambda: (shop.project / "dist/notes.md").rename(shop.project / "notes.md"))
    run(shop, "undo")
    assert (read(shop, "dist/notes.md"), (shop.project / "notes.md").exists()) == ("notes", False)


def test_a_large_file_that_a_script_renamed_is_moved_back(shop):
    shop.configure(timeline={"max_file_mb": 1})
    (shop.project / "a.bin").write_bytes(data := os.urandom(2 * MB))
    shell(shop, "./rename", lambda: (shop.project / "a.bin").rename(shop.project / "b.bin"))
    run(shop, "undo")
    assert [(each.name, each.read_bytes()) for each in shop.project.glob("*.bin")] == [("a.bin", data)]


def test_a_call_that_is_still_open_does_not_take_a_later_calls_change(shop):
    shop.write({"media/app.db": "data"})
    assert shop.propose("cp a.txt media/app.db").decision == "ask"
    shell(shop, "mv media old", lambda: (shop.project / "media").rename(shop.project / "old"))
    assert [each["subject"] for each in steps(shop)] == ["mv media old"]


def test_a_command_that_was_declined_at_the_agents_own_prompt_has_no_step(shop):
    call = {"tool_name": "Bash", "tool_input": {"command": "make build"}}
    shop.event("PreToolUse", **call, tool_use_id="declined")
    shop.event("PermissionRequest", **call)
    shop.write({"a.txt": "by hand\n"})
    shop.event("UserPromptSubmit", prompt="No.")
    assert [each["tool"] for each in steps(shop)] == [None]


def test_an_edit_that_is_made_while_a_prompt_waits_is_kept(shop, monkeypatch):
    monkeypatch.setattr(following, "_HOOK_DELAY_S", 0)
    shop.write({".env": "A=1\n"})
    shop.tick()

    def edit_and_approve():
        shop.write({".env": "A=1\nB=2\n"})
        shop.tick()
        shop.runner.run_tasks()
        shop.write({".env": "one\n"})

    assert shell(shop, "cp a.txt .env", edit_and_approve, duration_ms=0).decision == "ask"
    run(shop, "undo")
    assert read(shop, ".env") == "A=1\nB=2\n"


def test_a_script_that_deletes_a_repository_cannot_be_undone_in_full(shop):
    shop.git("clone", ".", "nested")
    shell(shop, "./clean", lambda: shutil.rmtree(shop.project / "nested"))
    assert "D nested/.git  (cannot be undone" in run(shop, "timeline")
    assert "add --partial" in run(shop, "undo", exit_code=1)
    assert "NOT UNDONE: nested/.git" in run(shop, "undo", "--partial")
    assert read(shop, "nested/a.txt") == "one\n"


def test_an_agent_gets_no_credential_from_a_copy_or_from_a_command_line(shop, monkeypatch):
    shell(shop, "echo STRIPE=plainvalue >> .env", lambda: shop.write({".env": "STRIPE=plainvalue\n"}))
    shop.write({"copy.txt": read(shop, ".env")})
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "one")
    assert "plainvalue" not in run(shop, "timeline") + run(shop, "diff", "0..")
