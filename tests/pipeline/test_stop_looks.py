"""Stop finds what no event has reported, and a slow or failed look neither hides a change nor blames the wrong one."""

import sqlite3
import time

import pytest

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.changes import attribution, tracker
from interlinked_harness.core.events import Agent
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.store import queued_messages
from interlinked_harness.core.store.retention import DAY_S
from interlinked_harness.core.store.store import Store
from interlinked_harness.gates import stage as gate_stage
from interlinked_harness.pipeline import assessing
from interlinked_harness.pipeline.flow import HookRequest
from interlinked_harness.shell.nodes import TooComplex
from tests.gated import DRAFT, INVENTED, add_gate
from tests.helpers import eventually
from tests.in_process import Pause, TextCheck

CALL = {"tool_name": "Bash", "tool_input": {"command": "./generate"}, "tool_use_id": "script"}


@pytest.fixture
def check(box):
    box.commit({"a.txt": "fine\n", "b.txt": "fine\n"})
    check = TextCheck(box)
    box.enable().event("UserPromptSubmit", prompt="Go on.")
    return check


class Brake:
    """Holds up a method of the change tracker, as a large tree would."""

    def __init__(self, monkeypatch, name):
        self.is_on, method = True, getattr(tracker.ChangeTracker, name)

        async def held(*arguments):
            while self.is_on:
                await Pause()
            return await method(*arguments)

        monkeypatch.setattr(tracker.ChangeTracker, name, held)


def write_earlier(box, files):
    """Writes, and waits until the files' times show that this came before whatever is next."""
    box.write(files)
    written = time.time()
    eventually(lambda: time.time() > written + 2 * attribution._CLOCK_TICK_S)


def test_an_interrupted_command_is_held_to_its_error(box, check):
    box.event("PreToolUse", **CALL)
    box.write({"a.txt": "BAD\n"})
    stop = box.event("Stop")
    assert (stop.decision, "a.txt:1: BAD" in stop.told) == ("block", True)


@pytest.mark.parametrize("cause", ["a background job", "a file tool with no after-event", "another agent's command"])
def test_a_change_that_may_be_anyones_is_told_to_the_person_and_once_to_the_agent(box, check, cause):
    if cause == "a file tool with no after-event":
        box.event("PreToolUse", tool_name="Write", tool_input={"file_path": "a.txt", "content": "BAD\n"})
    elif cause == "another agent's command":
        box.event("PreToolUse", **CALL, session_id="two")
        box.event("PreToolUse", **CALL)
    box.write({"a.txt": "BAD\n"})
    stop = box.event("Stop")
    assert (stop.decision, "changed meanwhile" in stop.notice, "a.txt:1: BAD" in stop.notice) == ("", True, True)
    assert "a.txt:1: BAD" in box.event("UserPromptSubmit", prompt="Go on.").told
    assert box.event("Stop").stdout == ""


def test_an_error_that_was_said_to_follow_does(box, check):
    box.event("PreToolUse", **CALL, session_id="two")
    box.event("PreToolUse", **CALL)
    box.write({"a.txt": "BAD\n"})
    check.hold()
    assert "any error will follow" in box.event("PostToolUse", **CALL).told
    assert "NOT CHECKED: gate" in box.event("Stop").notice
    check.release()
    assert "a.txt:1: BAD" in box.event("Stop").notice


def test_what_a_subagent_leaves_unclear_passes_to_its_parent(box, check):
    box.write({"a.txt": "BAD\n"})
    box.event("SubagentStop", agent_id="helper")
    assert "a.txt:1: BAD" in box.event("Stop").notice


def test_a_call_that_could_not_be_judged_is_followed_up_if_a_person_lets_it_run(box, check, monkeypatch):
    def too_complex(*_):
        raise TooComplex

    monkeypatch.setattr(assessing, "effects_of", too_complex)
    assert box.event("PreToolUse", **CALL).decision == "ask"
    box.write({"a.txt": "BAD\n"})
    assert "1 new error:\n  a.txt:1: BAD" in box.event("PostToolUse", **CALL).told


@pytest.mark.parametrize("persons_files", [1, 6])
@pytest.mark.parametrize("ends", ["during the call", "after the call"])
def test_a_slow_look_tells_the_persons_changes_from_the_commands(box, check, monkeypatch, persons_files, ends):
    monkeypatch.setattr(attribution, "MOST_FILES", 5)
    write_earlier(box, {f"persons{number}.txt": "BAD by the person\n" for number in range(persons_files)})
    brake = Brake(monkeypatch, "_look")
    box.event("PreToolUse", **CALL)
    box.write({"a.txt": "BAD by the script\n"})
    brake.is_on = ends == "after the call"
    told = box.event("PostToolUse", **CALL).told
    brake.is_on = False
    stop = box.event("Stop")
    assert stop.decision == "block"
    own = stop.told.partition("changed meanwhile")[0]
    assert ("a.txt:1: BAD by the script" in own, "by the person" in own) == (True, False)
    assert ("NOT CHECKED: 6 changed files" if persons_files > 5 else "changed meanwhile") in told + stop.told


def test_too_many_files_are_not_checked_for_their_own_agent_whoever_finds_them(box, check, monkeypatch):
    monkeypatch.setattr(attribution, "MOST_FILES", 1)
    box.event("PreToolUse", **CALL)
    box.write({"a.txt": "BAD\n", "b.txt": "BAD\n"})
    assert box.event("PreToolUse", **CALL, session_id="two").told == ""
    box.restart()
    assert "NOT CHECKED: 2 changed files" in box.event("Stop").notice
    assert box.event("Stop").stdout == ""


def test_a_stored_not_checked_stays_until_a_hook_has_had_it(box, check):
    texts = [f"NOT CHECKED: {number}: {'x' * 4_000}" for number in range(3)]
    box.store.write(queued_messages.add, Agent("claude", "one"), texts, box.clock.now())
    box.clock.skipped = 6 * DAY_S
    box.tick()
    cut_off = HookRequest(PROVIDERS["claude"], "claude-code", "Stop", box.payload("Stop"), 0, str(box.project))
    assert texts[0].encode() in box.runner.complete(box.pipeline.handle(cut_off)).output.stdout
    # A reply has room for only two of them.
    assert [box.event("Stop").notice for _ in range(3)] == ["\n".join(texts[:2]), texts[2], ""]


def test_stop_says_so_if_it_cannot_read_what_is_stored_for_it(box, check):
    box.store.write(lambda db: db.execute("ALTER TABLE queued_messages RENAME TO lost"))
    assert "NOT CHECKED: whether any messages are still waiting" in box.event("Stop").notice


def test_a_slow_first_look_at_the_gated_files_absorbs_no_write(box, monkeypatch):
    add_gate(box)
    box.enable()
    write_earlier(box, {"content/drafts/older.md": "The person's @other\n"})
    brake = Brake(monkeypatch, "log_changes")
    monkeypatch.setattr(gate_stage, "_BEFORE_WRITE_S", 0)
    box.event("PreToolUse", **CALL)
    began = time.time_ns()
    eventually(lambda: (box.project / DRAFT).write_text(INVENTED) and (box.project / DRAFT).stat().st_ctime_ns > began)
    brake.is_on = False
    told = box.event("PostToolUse", **CALL).told
    assert ("@knuth1985" in told, "@other" in told) == (True, False)


def test_a_commit_that_git_has_pruned_does_not_end_the_looking(box, check):
    box.git("commit", "--amend", "--message", "Amended")
    box.git("reflog", "expire", "--expire=now", "--all")
    box.git("prune")
    box.write({"a.txt": "BAD\n"})
    assert "a.txt:1: BAD" in box.event("Stop").notice


@pytest.mark.parametrize("command", ["./generate", "rm data/*"])
def test_large_files_do_not_fill_the_store_nor_cost_a_small_one_its_baseline(box, command):
    def stored_mb(db: sqlite3.Connection):
        return db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0] >> 20

    box.commit({"a.txt": "fine\n"})
    box.configure(checkpoints={"enabled": False})
    box.enable()
    names = [f"data/{number}.json" for number in range(40)]
    box.write({name: f'"{name}{" " * 1_000_000}"' for name in names} | {"b.py": "x = 1\n"})
    box.event("SessionStart")
    box.propose(command.replace("data/*", " ".join(names)), tool_use_id="script")
    store = Store(Project(box.project))
    assert store.read(stored_mb) <= 25
    seen = store.read(tracker.last_seen.files, str(box.project), [f"{box.project}/b.py"])
    store.close()
    assert [each.content for each in seen.values()] == [b"x = 1\n"]
