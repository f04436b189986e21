"""An edit waits only for the checks that are expected to end in time. The others follow, and Stop waits for them."""

import os

import pytest

from interlinked_harness.checks.warm import dmypy, keeper
from tests.helpers import GOOD, TYPE_ERROR, eventually
from tests.in_process import TextCheck


def jobs_of(box, kind):
    return [job for job in box.runner.jobs if job.kind == kind]


def seconds_waited_for(box, name, text):
    before = box.clock.seconds_waited
    return box.edit(name, text).told, pytest.approx(box.clock.seconds_waited - before, abs=0.01)


@pytest.fixture
def slow(plain):
    """A check that has once taken 27 s, and does not end until the test lets it."""
    check = TextCheck(plain)
    plain.runner.seconds["gate"] = 27
    plain.edit("first.txt", "fine\n")
    check.hold()
    return check


@pytest.fixture
def with_dmypy(box):
    box.add_python_project()
    return box.enable()


def test_a_slow_check_is_named_once_and_its_findings_follow(slow, plain):
    plain.restart()  # its history is in the store
    slow.hold()
    first, second = plain.edit("a.txt", "BAD\n").told, plain.edit("b.txt", "BAD\n").told
    assert (first.startswith("[interlinked] Too slow to wait for after each edit: gate."), second) == (True, "")
    last = jobs_of(plain, "gate")[-1]
    assert (last.pool.name, len(last.request.files)) == ("background", 2)
    slow.release()
    assert "2 new errors" in plain.propose("ls").told


def test_stop_waits_for_a_slow_check(slow, plain):
    plain.edit("a.txt", "BAD\n")
    assert "NOT CHECKED: gate: it is still running" in plain.event("Stop").notice
    slow.release()
    assert "a.txt:1" in plain.event("Stop").told


def test_a_slow_check_is_not_checked_at_once_with_no_daemon(slow, plain):
    plain.keep_daemon_down()
    assert "NOT CHECKED: gate: the daemon is not answering" in plain.edit("a.txt", "BAD\n").told


def test_a_check_with_no_history_is_waited_for_only_once(plain):
    TextCheck(plain).hold()
    told, waited = seconds_waited_for(plain, "a.txt", "BAD\n")
    assert ("NOT CHECKED: gate: it is still running" in told, waited) == (True, 3)
    plain.clock.skipped += 1
    told, waited = seconds_waited_for(plain, "b.txt", "BAD\n")
    assert ("NOT CHECKED: gate" in told, waited) == (True, 0)


def test_a_formatter_that_is_not_worth_the_wait_follows_without_a_word(plain):
    plain.write({".prettierrc": "{}"})
    plain.runner.seconds["prettier_format"] = 0.5
    plain.edit("a.md", "One\n")
    plain.runner.held.add("prettier_format")
    assert plain.edit("a.md", "Two\n").told == ""
    assert jobs_of(plain, "prettier_format")[-1].pool.name == "background"


def test_a_check_that_has_become_quick_is_waited_for_again(slow, plain):
    slow.release()
    plain.runner.seconds["gate"] = 0.2
    plain.edit("a.txt", "fine\n")
    plain.edit("b.txt", "fine\n")
    assert jobs_of(plain, "gate")[-1].pool.name == "quality"


@pytest.mark.parametrize(("later_edit", "runs"), [(False, 1), (True, 3)])
def test_stop_runs_a_check_again_only_if_something_has_changed_since(later_edit, runs, plain):
    TextCheck(plain)
    plain.event("SessionStart")
    plain.edit("a.txt", "BAD\n")
    if later_edit:
        plain.edit("b.txt", "fine\n")
    assert "a.txt:1" in plain.event("Stop").told
    assert len(jobs_of(plain, "gate")) == runs


def test_an_edit_does_not_wait_out_a_checkers_start(enabled):
    enabled.runner.held.add("python_typecheck")
    told, waited = seconds_waited_for(enabled, "shop/cart.py", GOOD + TYPE_ERROR)
    starting = "[interlinked] NOT CHECKED: python_typecheck: its checker is still starting; any error will follow"
    assert (told, waited) == (f"{starting} (shop/cart.py)", 1)
    assert seconds_waited_for(enabled, "shop/tax.py", GOOD)[1] == 0
    enabled.runner.held.clear()
    enabled.runner.run_tasks()
    assert "shop/cart.py:3" in enabled.propose("ls").told


def test_a_checker_that_was_stopped_is_started_as_a_start(with_dmypy):
    with_dmypy.edit("shop/cart.py", f"{GOOD}\n")
    keeper.stop_all()
    assert "shop/cart.py:3" in with_dmypy.edit("shop/cart.py", GOOD + TYPE_ERROR).told
    assert [job.request.tuning.may_start for job in jobs_of(with_dmypy, "python_typecheck")] == [True, False, True]


def test_a_sessions_start_does_not_write_gits_index(box):
    """The lock for that would make a person's own git command fail."""
    box.commit({"tsconfig.json": "{}", "x.ts": ""})
    os.utime(box.project / "x.ts", (1e9, 1e9))
    before = (box.project / ".git/index").read_bytes()
    box.enable().event("SessionStart")
    assert jobs_of(box, "warm-up")
    assert (box.project / ".git/index").read_bytes() == before


def test_a_session_starts_the_checkers_of_the_roots_that_were_last_worked_in(box):
    box.commit({f"{root}/tsconfig.json": "{}" for root in "abc"} | {f"{root}/x.ts": "" for root in "abc"})
    for _ in range(5):
        box.commit({"b/x.ts": (box.project / "b/x.ts").read_text() + "\n"})
    box.enable()

    def warmed():
        box.restart()
        box.event("SessionStart")
        return [job.request.folder[-1] for job in jobs_of(box, "warm-up") if job.request.check == "typescript"]

    assert warmed() == ["b"]
    box.edit("a/x.ts", "\n")
    box.edit("c/x.ts", "\n")
    assert warmed() == ["c", "a"]


def test_mypy_confirms_what_its_daemon_has_said_of_a_new_definition(with_dmypy, monkeypatch):
    with_dmypy.edit("shop/cart.py", f"{GOOD}\n")
    with monkeypatch.context() as patched:
        patched.setattr(dmypy.WarmMypy, "_ask", lambda *_: [])  # it misses the error
        assert with_dmypy.edit("shop/cart.py", GOOD + TYPE_ERROR).told == ""
        with_dmypy.clock.skipped += 5
        with_dmypy.tick()
        assert "shop/cart.py:3" in eventually(lambda: with_dmypy.propose("ls").told)


@pytest.mark.parametrize("is_gone", [True, False])
def test_stop_goes_by_mypy_and_not_by_its_daemon(is_gone, with_dmypy, monkeypatch):
    assert "shop/cart.py:3" in with_dmypy.edit("shop/cart.py", GOOD + TYPE_ERROR).told
    monkeypatch.setattr(dmypy.WarmMypy, "_ask", lambda *_: [])
    assert with_dmypy.edit("shop/cart.py", GOOD + ("" if is_gone else TYPE_ERROR) + "rate = 1\n").told == ""
    assert ("shop/cart.py:3" in with_dmypy.event("Stop").told) is not is_gone


def test_the_daemon_alone_answers_for_a_new_definition(with_dmypy, monkeypatch):
    with_dmypy.edit("shop/cart.py", f"{GOOD}\n")
    monkeypatch.setattr(dmypy.mypy, "run", None)
    assert "shop/tax.py:1" in with_dmypy.edit("shop/tax.py", TYPE_ERROR).told


def test_an_edit_that_is_taken_back_needs_no_confirming(with_dmypy, monkeypatch):
    with_dmypy.edit("shop/cart.py", f"{GOOD}\n")
    monkeypatch.setattr(dmypy.mypy, "run", None)
    with_dmypy.edit("shop/cart.py", f"{GOOD}rate = 1\n")
    with_dmypy.edit("shop/cart.py", f"{GOOD}\n")
    assert with_dmypy.event("Stop").stdout == ""


def test_a_fix_is_learned_from_its_own_edit_while_verdicts_are_provisional(with_dmypy):
    with_dmypy.edit("shop/cart.py", f"{GOOD}\n")
    for last_line in ("rate = 1", 'count: int = "three"', "count: int = 3"):
        with_dmypy.edit("shop/cart.py", f"{GOOD}fee = 2\n{last_line}\n")
    told = with_dmypy.edit("shop/tax.py", TYPE_ERROR, session_id="two").told
    assert told.endswith('fixed like this:\n  - count: int = "three"\n  + count: int = 3')


def test_a_slow_check_runs_on_no_file_that_is_settled(slow, plain):
    script, log = plain.home / "gate.sh", plain.home / "runs"
    script.write_text(f'echo "$1" >> "{log}"\n{script.read_text()}')
    plain.event("SessionStart")
    plain.commit({"a.txt": "", "b.txt": ""})
    plain.edit("a.txt", "fine\n")
    plain.edit("b.txt", "BAD\n")
    slow.release()
    log.write_text("")
    plain.edit("b.txt", "BAD\nagain\n")
    plain.edit("README.md", "Hello again\n")
    assert "b.txt:1" in plain.event("Stop").told
    assert log.read_text().split() == ["./b.txt", "./b.txt"], "now, and as it was before"


def test_a_late_type_checker_does_not_repeat_the_graph(enabled):
    enabled.commit({"shop/pay.py": "from shop.cart import total\n\ntotal([1])\n"})
    enabled.runner.held.add("python_typecheck")
    assert "shop/pay.py:1" in enabled.edit("shop/cart.py", GOOD.replace("total", "add")).told
    enabled.runner.held.clear()
    enabled.runner.run_tasks()
    assert enabled.propose("ls").told == ""


def test_stop_is_not_silent_on_a_verdict_that_nothing_can_confirm(with_dmypy):
    with_dmypy.edit("shop/cart.py", f"{GOOD}\n")
    assert with_dmypy.edit("shop/cart.py", f"{GOOD}rate = 1\n").told == ""
    with_dmypy.keep_daemon_down()
    assert "NOT CHECKED: python_typecheck: the daemon is not answering" in with_dmypy.event("Stop").notice


def test_a_check_that_was_called_slow_draws_no_more_lines_when_it_is_waited_for_in_vain(slow, plain):
    assert "Too slow" in plain.edit("a.txt", "fine\n").told
    plain.runner.seconds["gate"] = 0.1
    slow.release()
    for number in range(3):
        plain.edit("a.txt", f"fine {number}\n")
    slow.hold()
    assert (plain.edit("b.txt", "BAD\n").told, jobs_of(plain, "gate")[-1].pool.name) == ("", "quality")
    slow.release()
    assert "1 new error" in plain.propose("ls").told
