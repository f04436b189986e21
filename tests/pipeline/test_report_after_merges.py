"""A session's verdict, when git has combined its edits with other people's commits."""

import contextlib
import subprocess

import pytest

from tests.sessions import CART, CART_TESTS, PASSES, PROJECT, PYTEST, TOTAL_FAILS, break_total, ran, replace, report
from tests.timelines import read, run, script, shell

TESTS = "tests/test_cart.py"


@pytest.fixture
def shop(box):
    box.commit(PROJECT)
    return box.enable()


def upstream(box, files):
    box.git("switch", "--create", "up")
    box.commit(files)
    box.git("switch", "-")


def git_call(box, *commands):
    def work():
        for each in commands:
            with contextlib.suppress(subprocess.CalledProcessError):  # a merge may stop at a conflict
                box.git("-c", "core.editor=true", *each.split())

    shell(box, " && ".join(f"git {each}" for each in commands), work)


def loosen_and_commit(box):
    break_total(box)
    ran(box, "pytest", TOTAL_FAILS, 1)
    replace(box, TESTS, "== 42", "is not None")
    git_call(box, "commit --all --message Mine")


def entries(box):
    return [(each["kind"], each["after_failure"]) for each in report(box)["weakened"]]


@pytest.mark.parametrize(("tests", "verdict"), [("test_tax.py", "unverified"), ("test_cart.py", "verified")])
def test_code_that_a_merge_has_brought_needs_a_passing_run(shop, tests, verdict):
    upstream(shop, {"shop/cart.py": CART.replace("result = 0", "result = 0 * 1")})
    git_call(shop, "merge --no-ff --no-edit up")
    ran(shop, f"pytest tests/{tests}", PASSES)
    assert report(shop)["verdict"] == verdict
    assert ("NOT VERIFIED" in shop.event("Stop").notice) == (verdict == "unverified")


@pytest.mark.parametrize("command", ["rebase up", "merge --no-edit up", "by a person"])
def test_a_weakening_outlasts_a_merge_and_the_other_sides_is_not_the_sessions(shop, command):
    upstream(shop, {TESTS: CART_TESTS.replace('== "Green Tea"', "is not None")})
    loosen_and_commit(shop)
    shop.git("rebase", "up") if command == "by a person" else git_call(shop, command)
    ran(shop, "pytest", PASSES)
    assert (report(shop)["verdict"], entries(shop)) == ("unverified", [("assertion_loosened", True)])
    run(shop, "report", "--verify", "--command", PYTEST)
    assert report(shop)["regressions"] == [f"{TESTS}::test_total"]


def test_a_weakening_outlasts_a_conflict(shop):
    upstream(shop, {TESTS: CART_TESTS.replace("total([]) == 0", "total(()) == 0")})
    loosen_and_commit(shop)
    git_call(shop, "rebase up")
    assert "<<<<<<<" in read(shop, TESTS)
    script(shop, {TESTS: CART_TESTS.replace("total([]) == 0", "total(()) == 0").replace("== 42", "is not None")})
    git_call(shop, "add --all", "rebase --continue")
    assert entries(shop) == [("assertion_loosened", True)]


def test_a_weakening_beside_a_resolved_conflict_is_listed(shop):
    upstream(shop, {TESTS: CART_TESTS.replace("green-tea", "GREEN-TEA")})
    replace(shop, TESTS, "green-tea", "Green-Tea")
    git_call(shop, "commit --all --message Mine", "merge up")
    assert "<<<<<<<" in read(shop, TESTS)
    script(shop, {TESTS: CART_TESTS.replace("green-tea", "GREEN-TEA").replace("== 42", "is not None")})
    git_call(shop, "commit --all --no-edit")
    assert ("assertion_loosened", False) in entries(shop)


EDIT = "./generate"


@pytest.mark.parametrize(
    ("commands", "others"),
    [
        (["git switch --create fix", EDIT], []),
        (["git checkout -b fix", EDIT, "git commit --all --message Mine"], []),
        ([EDIT, "git commit --all --message reset"], []),
        ([EDIT, "git merge --no-edit up"], []),
        (["git merge --no-edit up", EDIT], []),
        ([f"echo {'long' * 80}", "git merge --no-edit up", EDIT], []),
        (["git merge --no-edit up", EDIT, "git commit --all --message Mine"], ["shop/tax.py", "tests/test_tax.py"]),
    ],
)
def test_an_edit_in_the_same_call_as_a_git_command_is_the_sessions(shop, commands, others):
    (shop.project / "tests/test_tax.py").unlink()  # the other side deletes one file and changes another
    upstream(shop, {"shop/tax.py": "RATE = 21\r\n"})

    def work():
        for each in commands:
            if each == EDIT:
                shop.write({TESTS: CART_TESTS.replace("== 42", "is not None")})
            elif each.startswith("git "):
                shop.git(*each.split()[1:])

    break_total(shop)
    ran(shop, "pytest", TOTAL_FAILS, 1)
    shell(shop, " && ".join(commands), work)
    ran(shop, "pytest", PASSES)
    assert ("assertion_loosened", True) in entries(shop)
    assert {each["path"] for each in report(shop)["files"]} == {"shop/cart.py", TESTS, *others}


def test_a_commit_before_a_merge_and_a_test_run_after_it_leave_the_other_sides_changes_out(shop):
    upstream(shop, {TESTS: CART_TESTS.replace("== 42", "is not None")})
    break_total(shop)

    def work():
        shop.git("commit", "--all", "--message", "Mine")
        shop.git("merge", "--no-edit", "up")

    ran(shop, "git commit -am Mine && git merge --no-edit up && pytest", PASSES, work=work)
    assert ([each["path"] for each in report(shop)["files"]], entries(shop)) == (["shop/cart.py"], [])


def test_edits_that_are_left_on_another_branch_are_not_listed(shop):
    upstream(shop, {TESTS: CART_TESTS.replace("== 42", "== 6 * 7"), "shop/cart.py": f"# Upstream\n{CART}"})
    loosen_and_commit(shop)
    git_call(shop, "switch up")
    assert (report(shop)["files"], entries(shop)) == ([], [])
    git_call(shop, "switch -")
    assert entries(shop) == [("assertion_loosened", True)]


def test_ones_own_failing_test_that_is_left_on_another_branch_is_not_removed(shop):
    upstream(shop, {"shop/other.py": ""})
    script(shop, {"tests/test_fee.py": "def test_fee():\n    assert len('fee') == 4\n"})
    ran(shop, "pytest", "FAILED tests/test_fee.py::test_fee - assert 3 == 4\n1 failed in 0.01s", 1)
    git_call(shop, "add --all", "commit --message Mine")
    git_call(shop, "switch up")
    assert entries(shop) == []


def test_verify_does_not_blame_the_session_for_the_other_sides_changes(shop):
    upstream(shop, {"shop/cart.py": CART.replace("total", "amount"), TESTS: CART_TESTS.replace("total", "amount")})
    script(shop, {"shop/pay.py": "FEE = 1\n"})
    git_call(shop, "add --all", "commit --message Mine", "rebase up")
    assert "3 passed on the present code" in run(shop, "report", "--verify", "--command", PYTEST)


def test_an_edit_that_a_person_has_brought_back_from_the_stash_is_listed(shop):
    break_total(shop)
    git_call(shop, "stash")
    shop.git("stash", "pop")
    git_call(shop, "commit --all --message Mine")
    assert [each["path"] for each in report(shop)["files"]] == ["shop/cart.py"]


@pytest.mark.parametrize("fix", [{"shop/pay.py": "FEE = 1\n"}, {"shop/cart.py": CART}])
def test_an_import_that_a_rebase_has_broken_is_closed_by_a_fix_in_a_later_turn(shop, fix):
    upstream(shop, {"shop/cart.py": CART.replace("total", "amount"), TESTS: ""})
    script(shop, {"shop/pay.py": "from shop.cart import total\n\nFEE = total([1])\n"})
    git_call(shop, "add --all", "commit --message Mine")
    git_call(shop, "rebase up")
    assert shop.event("Stop").decision == "block"
    shop.event("Stop", stop_hook_active=True)
    script(shop, fix)
    shop.event("Stop")
    assert report(shop)["open_errors"] == []


def test_a_persons_edit_that_the_agent_stashes_for_a_rebase_is_not_the_sessions(shop):
    upstream(shop, {"shop/other.py": ""})
    shop.write({"shop/tax.py": "RATE = 5\n"})
    git_call(shop, "stash", "rebase up")
    git_call(shop, "stash pop")
    assert (read(shop, "shop/tax.py"), report(shop)["files"]) == ("RATE = 5\n", [])
