import json

import pytest

from scripts.structural_samples import FAULTS, PY, TS

FILES = FAULTS[0].project | FAULTS[1].project | {"tests/test_pay.py": "import shop.pay\n", "shop/other.py": "x = 1\n"}
RENAMED = PY.replace("total", "add")
PAY = FILES["shop/pay.py"]


@pytest.fixture
def untyped(box):
    box.commit(FILES)
    box.enable()
    return box


def before_edit(box, name, **fields):
    arguments = {"file_path": str(box.project / name), "content": "x = 2\n"}
    return box.event("PreToolUse", tool_name="Write", tool_input=arguments, **fields).told


def test_a_removed_export_is_followed_up_until_it_is_done(untyped):
    untyped.configure(advice="all")
    untyped.write({"shop/also.py": PAY})
    told = untyped.edit("shop/cart.py", RENAMED).told
    assert "[interlinked:export_surface] [proven] 2 new errors:\n  shop/also.py:1: it uses `total`" in told
    assert "tests to run: tests/test_pay.py" in told
    assert "has yet to reach shop/also.py, shop/pay.py" in before_edit(untyped, "shop/other.py")
    assert untyped.edit("shop/also.py", PAY.replace("total", "add")).told == ""
    reminders = ["Still to be updated: shop/pay.py." in untyped.propose("ls").told for _ in range(12)]
    assert reminders == [False] * 9 + [True, False, False]
    untyped.restart()
    stop = untyped.event("Stop")
    assert (stop.decision, "shop/pay.py:1" in stop.told, "also" in stop.told) == ("block", True, False), stop.told
    assert untyped.edit("shop/pay.py", PAY.replace("total", "add")).told == ""
    stop = untyped.event("Stop")
    assert (stop.told, stop.notice) == (
        "",
        "[interlinked] 3 files changed. NOT VERIFIED: no tests were run. See `interlinked report`",
    )


@pytest.mark.parametrize("ending", ["left", "moved", "updated", "undone"])
def test_a_changed_signature_is_raised_at_stop(ending, untyped):
    told = untyped.edit("shop/cart.ts", TS.replace("prices)", "prices, tax)")).told
    assert "Medium impact: `total` changed" in told
    assert "may need updating: shop/pay.ts" in told
    if ending == "moved":
        call = {"tool_name": "Bash", "tool_input": {"command": "mv shop/pay.ts shop/bill.ts"}, "tool_use_id": "move"}
        untyped.event("PreToolUse", **call)
        (untyped.project / "shop/pay.ts").rename(untyped.project / "shop/bill.ts")
        untyped.event("PostToolUse", **call)
    elif ending != "left":
        name = "shop/pay.ts" if ending == "updated" else "shop/cart.ts"
        untyped.edit(name, FILES[name].replace("[1]", "[1], 0"))
    stop = untyped.event("Stop")
    assert (stop.decision, "[interlinked:completion_tracking]" in stop.notice) == ("", ending in ("left", "moved"))


def test_a_half_written_file_is_compared_once_it_is_whole(untyped):
    told = untyped.edit("shop/cart.py", "def add(prices").told
    assert ("[proven]" in told, "NOT CHECKED" in told, "pay.py" in told) == (True, False, False)
    assert "shop/pay.py:1: it uses `total`" in untyped.edit("shop/cart.py", RENAMED).told


def test_a_half_written_file_is_not_checked_where_nothing_reports_its_syntax(untyped):
    untyped.configure(quality_checks={"python_names": {"enabled": False}, "syntax": {"enabled": False}})
    assert "NOT CHECKED: export_surface" in untyped.edit("shop/cart.py", "def add(prices").told


def test_what_the_type_checker_says_is_not_repeated(enabled):
    enabled.commit({"shop/pay.py": PAY})
    told = enabled.edit("shop/cart.py", f"import os\n{RENAMED}").told + enabled.event("Stop").told
    assert told.count("shop/pay.py:1") == 2, "once after the edit, and once at Stop"
    assert "export_surface" not in told
    assert "dead_imports" not in told


def test_a_hint_is_given_once_and_half_done_work_waits_for_stop(untyped):
    assert (
        "[interlinked:hallucinated_imports] [heuristic]"
        in untyped.edit("shop/other.py", "import unreal\nunreal\n").told
    )
    untyped.edit("shop/other.py", "x = 1\n")
    assert untyped.edit("shop/other.py", "import unreal, os, sys\nunreal\n").told == ""
    untyped.edit("shop/other.py", "import os, sys\nprint(sys)\n")
    told = untyped.event("Stop").notice
    assert ("`os` is imported" in told, "sys" in told) == (True, False)


def test_an_undeclared_npm_package_is_told_once(untyped):
    told = untyped.edit("shop/cart.ts", f"import 'cart-math'\n{TS}").told
    assert [line.partition("]")[0] for line in told.splitlines()] == ["[interlinked:hallucinated_imports"]


def test_another_agent_has_read_an_importer(untyped):
    untyped.configure(structural_checks={"co_dependency_staleness": True})
    untyped.event(
        "PreToolUse", session_id="two", tool_name="Read", tool_input={"file_path": f"{untyped.project}/shop/pay.py"}
    )
    assert "Another agent has just read shop/pay.py" in untyped.edit("shop/cart.py", PY + "\n").told


def test_advice_needs_neither_a_worker_nor_the_daemon(untyped):
    untyped.commit({f"shop/u{number}.py": PAY for number in range(4)})
    untyped.run("graph").check_returncode()
    assert "shop/cart.py has 5 importers" in before_edit(untyped, "shop/cart.py")
    assert untyped.runner.jobs == []
    untyped.keep_daemon_down()
    assert "shop/cart.py has 5 importers" in before_edit(untyped, "shop/cart.py", session_id="two")


def test_all_26_are_listed_and_can_be_switched_off(untyped):
    untyped.configure(advice="all")
    counts = json.loads(untyped.run("harness", "checks", "--json").stdout)["counts"]["structural"]
    assert counts == {"on": 25, "total": 26}
    untyped.configure(structural_checks={"enabled": False})
    assert json.loads(untyped.run("harness", "checks", "--json").stdout)["counts"]["structural"]["on"] == 0
    assert before_edit(untyped, "shop/new.py") + untyped.edit("shop/cart.py", RENAMED).told == ""


def test_impact_and_graph_for_a_person(box):
    odd = 'shop/a "b" <c>.ts'
    box.write(
        FILES | {"shop/cart.py": f"import shop.pay\n{PY}", odd: "import './cart'", "CLAUDE.md": "Mind shop/cart.py."}
    )
    report = json.loads(box.run("impact", "cart.py", "--json", cwd=box.project / "shop").stdout)
    assert (report["role"], report["exports"]["total"], report["tests"]) == (
        "internal",
        ["shop/pay.py"],
        ["tests/test_pay.py"],
    )
    assert (report["dependents"], report["documents"]) == (["shop/pay.py", "tests/test_pay.py"], ["CLAUDE.md"])
    assert "total: shop/pay.py" in box.run("impact", "shop/cart.py").stdout
    assert [box.run("impact", each).returncode for each in ("CLAUDE.md", "gone.py", "/etc/passwd")] == [2, 2, 2]
    assert "2 files: shop/cart.py → shop/pay.py → shop/cart.py" in box.run("graph").stdout
    assert json.loads(box.run("graph", "--cycles", "--json").stdout)["files"] == ["shop/cart.py", "shop/pay.py"]
    dot = box.run("graph", "shop", "--format", "DOT").stdout
    assert '"shop/a \\"b\\" <c>.ts" -> "shop/cart.ts";' in dot
    assert ('"shop/pay.py" -> "shop/cart.py" [color=red];' in dot, "tests" in dot) == (True, False)
    assert '["shop/a #34;b#34; #60;c#62;.ts"]' in box.run("graph", "--format", "mermaid").stdout
