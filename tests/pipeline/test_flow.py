"""What holds for the flow itself, whichever runner it is given."""

import contextlib
import importlib
import itertools
import sqlite3
import typing

import pytest

from interlinked_harness.checks.stage import CheckStage
from interlinked_harness.core.changes import baselines, open_calls
from interlinked_harness.core.events import Agent
from interlinked_harness.core.jobs import QUEUE_FULL
from interlinked_harness.core.project.locations import Project
from interlinked_harness.gates.stage import GateStage
from interlinked_harness.pipeline import assessing
from interlinked_harness.pipeline.stages import POOLS, STAGES, preload
from tests.gated import CLEAN, DRAFT, INVENTED, add_gate
from tests.helpers import GOOD, TYPE_ERROR
from tests.in_process import TextCheck
from tests.scenarios import RULES, assert_outcomes, steps_of

_numbers = itertools.count()


class ScriptedAgent:
    """Calls the hooks as Claude Code would. It can run only `touch`, and says no when it is asked."""

    def __init__(self, box):
        self.box = box

    def shell(self, command):
        return "Bash", {"command": command}

    def write(self, path, content):
        return "Write", {"file_path": path, "content": content}

    def append(self, path, line):
        return [("Append", (path, line))]

    def call(self, tool, arguments):
        if tool == "Append":
            tool, arguments = self.write(arguments[0], (self.box.project / arguments[0]).read_text() + arguments[1])
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"call-{next(_numbers)}"}
        before = self.box.event("PreToolUse", **call)
        if before.decision:
            return before.told
        call["tool_input"] = before.body.get("hookSpecificOutput", {}).get("updatedInput", arguments)
        if tool == "Write":
            self.box.write({arguments["file_path"]: arguments["content"]})
        else:
            self.box.write({call["tool_input"]["command"].removeprefix("touch "): ""})
        return before.told + self.box.event("PostToolUse", **call).told


def rows(box, query):
    with contextlib.closing(sqlite3.connect(Project(box.project).store_file)) as db:
        return db.execute(query).fetchall()


def test_the_scenarios(enabled, either_runner):
    enabled.commit({"notes.txt": "committed\n"})
    enabled.write({"notes.txt": "not committed\n"})
    enabled.configure(rules=RULES)
    agent = ScriptedAgent(enabled)
    heard = {name: agent.call(*calls[-1]) for name, calls in steps_of(agent).items()}
    assert_outcomes(enabled, heard, has_daemon=enabled.has_daemon)
    stop = enabled.event("Stop")
    assert ("before you stop" in stop.told, "NOT CHECKED" in stop.notice) == (
        enabled.has_daemon,
        not enabled.has_daemon,
    )


@pytest.mark.parametrize("has_daemon", [True, False])
def test_a_late_result_is_told_once_before_the_next_call(has_daemon, plain):
    check = TextCheck(plain)
    check.hold()
    plain.edit("a.txt", "BAD late\n")
    check.release()
    if not has_daemon:
        plain.keep_daemon_down()
    assert ["a.txt:1: BAD late" in plain.propose("ls").told for _ in range(2)] == [True, False]


def test_the_person_is_told_once_of_a_damaged_store(plain, either_runner):
    plain.propose("ls")
    plain.store.close()
    store = Project(plain.project).store_file
    with contextlib.closing(sqlite3.connect(store)) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    store.write_bytes(b"not a database" * 20_000)
    assert plain.propose("git push --force").decision == "deny"
    assert ["NOT CHECKED: edits before" in plain.event("Stop").notice for _ in range(2)] == [True, False]


def test_a_stage_that_fails_is_not_checked_and_the_others_still_speak(box, either_runner, monkeypatch):
    async def fail(self, exchange):
        raise RuntimeError("a fault of ours")

    add_gate(box)
    box.enable()
    monkeypatch.setattr(CheckStage, "after_call", fail)
    told = box.edit(DRAFT, INVENTED).told
    assert ("@knuth1985" in told, "NOT CHECKED: this call's edits: the harness failed" in told) == (True, True)
    monkeypatch.setattr(GateStage, "before_call", fail)
    assert "harness-internal-error" in box.edit(DRAFT, CLEAN).told


def test_a_calls_effects_are_worked_out_once(box, monkeypatch):
    """Though the verdict has to start again on a thread, and gates and reservations need the same effects."""
    add_gate(box)
    box.enable()
    preload()  # or a module that is first imported now would keep the counting function for good
    real, worked_out = assessing.effects_of, []
    for module in (assessing, importlib.import_module("interlinked_harness.effects.calls")):
        monkeypatch.setattr(module, "effects_of", lambda call, *rest: worked_out.append(call) or real(call, *rest))
    call = {
        "tool_name": "Bash",
        "tool_input": {"command": f"git commit --amend; echo x >> {DRAFT}"},
        "tool_use_id": "1",
    }
    box.event("PreToolUse", **call)
    box.write({DRAFT: INVENTED})
    assert "@knuth1985" in box.event("PostToolUse", **call).told
    assert len(worked_out) == 1


def test_a_baseline_is_stored_once_and_no_longer_than_it_is_needed(enabled):
    enabled.keep_daemon_down()
    enabled.edit("shop/cart.py", GOOD + TYPE_ERROR)
    assert len(rows(enabled, "SELECT * FROM pending_checks")) > 5
    assert rows(enabled, "SELECT content FROM baselines") == [(GOOD.encode(),)]
    assert [each for (each,) in rows(enabled, "SELECT pending FROM pending_checks") if b"sum(prices)" in each] == []
    enabled.restart()
    assert "Incompatible types" in enabled.event("Stop").told
    assert rows(enabled, "SELECT * FROM baselines") == []


def test_the_baseline_of_a_call_that_never_ended_expires(plain):
    plain.event("PreToolUse", tool_name="Write", tool_input={"file_path": "README.md", "content": "x"})
    assert rows(plain, "SELECT digest FROM baselines") == [(baselines.digest_of(b"Hello\n"),)]
    plain.clock.skipped = 2 * 86_400
    plain.tick()
    assert rows(plain, "SELECT * FROM baselines") + rows(plain, "SELECT * FROM calls") == []


def test_every_call_is_in_flight_until_it_ends_or_the_turn_does(plain, either_runner):
    def in_flight():
        return plain.store.read(open_calls.count_in_flight, Agent("claude", "one"))

    calls = [{"tool_name": "Bash", "tool_input": {"command": each}, "tool_use_id": each} for each in ("ls", "make")]
    for call in calls:
        plain.event("PreToolUse", **call)
    plain.propose("git push --force")
    assert in_flight() == 2
    for call in calls:
        plain.event("PostToolUse", **call)
    assert in_flight() == 0
    for call in calls:
        plain.event("PreToolUse", **call)
    plain.event("UserPromptSubmit")
    assert in_flight() == 0


def test_a_check_that_a_full_queue_turned_away_runs_at_the_next_upkeep(plain, monkeypatch):
    async def turn_away(job):
        return QUEUE_FULL

    TextCheck(plain)
    with monkeypatch.context() as patched:
        patched.setattr(plain.runner, "run", turn_away)
        assert "NOT CHECKED: gate: the queue is full" in plain.edit("a.txt", "BAD\n").told
    plain.tick()
    assert "a.txt:1: BAD" in plain.propose("ls").told


@pytest.mark.parametrize("pool", POOLS, ids=lambda pool: pool.name)
def test_a_pools_handler_gives_the_type_that_its_declaration_expects(pool):
    returned = typing.get_type_hints(importlib.import_module(pool.module).handle)["return"]
    assert returned == (pool.result_type or type(None))


def test_every_table_that_a_stage_lets_expire_exists(plain):
    plain.tick()
    tables = {name for (name,) in rows(plain, "SELECT name FROM sqlite_master")}
    assert {name for stage in STAGES for name in stage.days_kept} <= tables
    assert plain.upkeep.status()["store_problem"] is None


def test_an_undefined_name_is_told_once_though_ruff_and_mypy_both_find_it(enabled):
    told = enabled.edit("shop/new.py", "print(f'plain')\nprint(absent)\n").told
    assert (told.count("absent"), "name-defined" in told, "F541" in told) == (1, True, True)
