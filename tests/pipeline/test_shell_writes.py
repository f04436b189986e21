"""Files that a command changes without naming them. No command is run: each test makes the change itself."""

import itertools
import shutil
import subprocess

import pytest

from tests.helpers import GOOD, TYPE_ERROR
from tests.in_process import TextCheck

SCRIPT = "./generate"
_numbers = itertools.count()


@pytest.fixture
def gated(box):
    box.commit({"a.txt": "BAD committed\n", ".gitignore": "ignored/\nnode_modules\nsecret.txt\n"})
    TextCheck(box)
    box.enable()
    return box


def begin(box, command=SCRIPT, **fields):
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": f"sh{next(_numbers)}", **fields}
    before = box.event("PreToolUse", **call)
    assert before.decision == ""
    return lambda event="PostToolUse": "\n".join(filter(None, (before.told, box.event(event, **call).told)))


def changing(box, files, command=SCRIPT):
    end = begin(box, command)
    box.write(files)
    return end()


def places(told):
    return [line.split(": ")[0].strip() for line in told.splitlines() if line.startswith("  ") and ": " in line]


def test_only_what_the_command_introduced_is_the_agents(gated):
    gated.write({"a.txt": "BAD committed\nBAD uncommitted\n"})
    end = begin(gated)
    gated.write({"a.txt": "BAD committed\nBAD uncommitted\nBAD new\n", "new/deep/b.txt": "BAD\n"})
    gated.write({"ignored/c.txt": "BAD\n", "secret.txt": "BAD\n", "node_modules/d.txt": "BAD\n"})
    gated.git("commit", "--all", "--message", "Also committed")
    assert sorted(places(end("PostToolUseFailure"))) == ["a.txt:3", "new/deep/b.txt:1"]
    assert places(changing(gated, {"new/deep/b.txt": "BAD\nBAD too\n", "secret.txt": "BAD too\n"})) == [
        "new/deep/b.txt:2"
    ]
    assert gated.event("Stop").decision == "block"


def test_a_file_tools_edit_is_not_found_a_second_time(gated):
    assert changing(gated, {}) == ""
    assert places(gated.edit("b.txt", "BAD\n").told) == ["b.txt:1"]
    assert changing(gated, {}) == ""


def test_a_command_that_only_reads_is_not_followed_up(gated):
    assert changing(gated, {"b.txt": "BAD\n"}, "git status && cat a.txt | grep -c x; sed -n 1,3p a.txt") == ""
    assert gated.upkeep.status()["change_feeds"] == []


def test_a_change_between_calls_is_told_once_and_never_holds_up_stop(gated):
    changing(gated, {})
    gated.write({"b.txt": "BAD by a person\n"})
    told = changing(gated, {})
    assert ("changed meanwhile" in told, places(told)) == (True, ["b.txt:1"])
    assert (changing(gated, {}), gated.event("Stop").stdout) == ("", "")


def test_with_two_commands_in_flight_neither_agent_is_blamed(gated):
    first, second = begin(gated), begin(gated, "echo x > named.txt", session_id="two")
    gated.write({"b.txt": "BAD\n", "named.txt": "BAD\n"})
    told = first()
    assert ("changed meanwhile" in told, places(told)) == (True, ["b.txt:1"])
    assert sorted(places(second())) == ["b.txt:1", "named.txt:1"]
    assert gated.event("Stop").stdout == ""
    assert places(gated.event("Stop", session_id="two").told) == ["named.txt:1"]


def test_another_agents_hook_does_not_take_a_change_from_the_only_command_in_flight(gated):
    end = begin(gated)
    gated.write({"b.txt": "BAD\n"})
    assert changing_as_two(gated) == ""
    assert places(end() + "\n" + gated.event("Stop").told)[-1:] == ["b.txt:1"]
    assert gated.event("Stop", session_id="two").stdout == ""


def changing_as_two(box):
    return begin(box, session_id="two")()


def test_a_call_with_no_after_event_expires(gated):
    begin(gated, "echo x > named.txt", session_id="two")
    gated.write({"named.txt": "BAD\n"})
    assert places(gated.event("Stop", session_id="two").told) == ["named.txt:1"]
    told = changing(gated, {"b.txt": "BAD\n"})
    assert ("meanwhile" in told, places(told)) == (False, ["b.txt:1"])


@pytest.mark.parametrize("command", ["git checkout other", "./switch"])
def test_a_checkout_is_not_blamed_but_what_follows_it_is(command, gated):
    gated.git("checkout", "-b", "other")
    gated.commit({"a.txt": "BAD theirs\n", "b.txt": "BAD theirs\n"})
    gated.git("checkout", "main")
    end = begin(gated, command)
    gated.git("checkout", "other")
    gated.write({"c.txt": "BAD mine\n"})
    assert places(end()) == ["c.txt:1"]
    assert places(changing(gated, {"b.txt": "BAD theirs\nBAD mine\n"})) == ["b.txt:2"]


def test_a_file_in_conflict_waits(gated):
    gated.git("checkout", "-b", "other")
    gated.commit({"a.txt": "BAD committed\ntheirs\n", "b.txt": "BAD theirs\n"})
    gated.git("checkout", "main")
    gated.commit({"a.txt": "BAD committed\nours\n"})
    end = begin(gated, "git merge other")
    with pytest.raises(subprocess.CalledProcessError):
        gated.git("merge", "other")
    assert end() == ""
    half_done = (gated.project / "a.txt").read_text() + "BAD new\n"
    assert "NOT CHECKED: gate: a file is still in conflict" in gated.edit("a.txt", half_done).told
    assert places(gated.edit("a.txt", "BAD committed\nboth\nBAD new\n").told) == ["a.txt:3"]


def test_a_folder_that_is_moved_keeps_its_past(gated):
    gated.commit({"old/b.txt": "BAD older\n", "old/c.txt": "fine\nBAD older\n"})
    end = begin(gated)
    shutil.move(gated.project / "old", gated.project / "new")
    gated.write({"new/c.txt": "fine\nBAD older\nBAD new\n"})
    assert places(end()) == ["new/c.txt:3"]


def test_a_formatter_run_gets_one_summary(enabled):
    names = [f"shop/m{number}.py" for number in range(300)]
    enabled.commit(dict.fromkeys(names, GOOD + "print(older)  # type: ignore\n"))
    files = dict.fromkeys(names, "\n" + GOOD + "print( older )  # type: ignore\n")
    told = changing(enabled, files | {names[7]: files[names[7]] + TYPE_ERROR})
    assert told.splitlines()[0] == "[interlinked] 300 files have changed, and are checked together."
    assert (len(told.splitlines()), places(told)) == (3, ["shop/m7.py:5"])


@pytest.mark.parametrize("outage", ["restart", "down"])
def test_a_change_is_found_across_a_gap_in_the_feed(outage, gated):
    gated.write({"a.txt": "BAD committed\nBAD uncommitted\n"})
    if outage == "down":
        gated.keep_daemon_down()
    end = begin(gated)
    gated.write({"a.txt": "BAD committed\nBAD uncommitted\nBAD new\n"})
    if outage == "down":
        assert "NOT CHECKED: gate: the daemon is not answering" in end()
        gated.restart()
    else:
        gated.restart()
        assert places(end()) == ["a.txt:3"]
    assert places(gated.event("Stop").told) == ["a.txt:3"]


def test_a_project_without_git(box):
    shutil.rmtree(box.project / ".git")
    box.write({"a.txt": "BAD older\n"})
    TextCheck(box)
    box.enable()
    assert places(changing(box, {"a.txt": "BAD older\nBAD new\n"})) == ["a.txt:2"]


def test_what_is_staged_after_a_switch_is_still_the_agents(gated):
    end = begin(gated, f"git switch -c topic && {SCRIPT} && git add -A")
    gated.git("switch", "-c", "topic")
    gated.write({"b.txt": "BAD\n"})
    gated.git("add", "--all")
    assert places(end()) == ["b.txt:1"]


def test_what_only_git_wrote_is_not(gated):
    assert changing(gated, {"a.txt": "BAD theirs\n"}, "git pull --ff-only && git status") == ""


def test_a_single_file_that_is_taken_from_another_commit_is_an_edit(gated):
    gated.commit({"b.txt": "so that there is an earlier commit\n"})
    assert places(changing(gated, {"a.txt": "BAD theirs\n"}, "git restore --source HEAD~1 a.txt")) == ["a.txt:1"]


@pytest.mark.parametrize("command", [SCRIPT, "mv a.txt b.txt && echo more >> b.txt"])
def test_a_file_that_is_renamed_and_edited_keeps_its_past(command, gated):
    end = begin(gated, command)
    (gated.project / "a.txt").unlink()
    gated.write({"b.txt": "BAD committed\nBAD new\n"})
    assert places(end()) == ["b.txt:2"]
