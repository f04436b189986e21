"""What a merge, rebase or cherry-pick breaks is reported, and what either side had is not."""

import subprocess

import pytest

from tests.helpers import GOOD, TYPE_ERROR

CALLER = "from shop.cart import total\n\ntotal([1])\n"
SPACING = "\n" * 6  # so that git merges changes at both ends of a file by itself


def run_git(box, *arguments, command="./combine"):
    """Git runs in the scratch project, between the two events of a script."""
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": " ".join(arguments)}
    box.event("PreToolUse", **call)
    try:
        box.git("-c", "core.editor=true", *arguments)
    except subprocess.CalledProcessError as error:
        assert "CONFLICT" in error.stdout  # noqa: PT017
    return box.event("PostToolUse", **call).told


def diverge(box, ours, theirs):
    box.git("checkout", "-b", "topic")
    box.commit(theirs)
    box.git("checkout", "main")
    box.commit(ours)
    box.event("SessionStart")


@pytest.mark.parametrize("command", ["merge", "rebase", "cherry-pick"])
def test_a_rename_on_one_side_and_a_new_caller_on_the_other(enabled, command):
    ours = {"shop/cart.py": GOOD.replace("total", "amount"), "shop/ours.py": TYPE_ERROR}
    diverge(enabled, ours, {"shop/use.py": CALLER, "shop/theirs.py": TYPE_ERROR})
    run_git(enabled, command, "topic")
    stop = enabled.event("Stop")
    assert (stop.decision, 'shop/use.py:1: Module "shop.cart" has no attribute "total"' in stop.told) == ("block", True)
    assert ("ours.py" in stop.told, "theirs.py" in stop.told) == (False, command == "cherry-pick")


def test_a_linter_finds_the_same_within_one_file(enabled):
    enabled.configure(quality_checks={"python_typecheck": {"enabled": False}})
    enabled.commit({"shop/cart.py": f"{GOOD}{SPACING}print(1)\n"})
    ours = {"shop/cart.py": f"{GOOD.replace('total', 'amount')}print(ours){SPACING}print(1)\n"}
    diverge(enabled, ours, {"shop/cart.py": f"{GOOD}{SPACING}print(1)\nprint(theirs)\ntotal([1])\n"})
    told = run_git(enabled, "merge", "topic")
    assert ("`total`" in told, "`ours`" in told, "`theirs`" in told) == (True, False, False)


@pytest.mark.parametrize("arguments", [("merge", "--no-ff", "topic"), ("merge", "topic"), ("rebase", "topic")])
def test_a_branchs_own_errors_are_nobodys(enabled, arguments):
    enabled.git("checkout", "-b", "topic")
    enabled.commit({"shop/theirs.py": TYPE_ERROR})
    enabled.git("checkout", "main")
    enabled.event("SessionStart")
    assert (run_git(enabled, *arguments), enabled.event("Stop").stdout) == ("", "")


def test_a_conflict_is_not_checked_and_its_markers_are_an_error_once_committed(enabled):
    diverge(enabled, {"shop/cart.py": GOOD + "ours = 1\n"}, {"shop/cart.py": GOOD + "theirs = 1\n"})
    assert run_git(enabled, "merge", "topic", command="git merge topic") == ""
    assert "NOT CHECKED: 1 file: git has left a conflict there (shop/cart.py)" in enabled.event("Stop").notice
    run_git(enabled, "commit", "--all", "--no-edit")
    stop = enabled.event("Stop")
    assert (stop.decision, "shop/cart.py:3" in stop.told) == ("block", True)


def test_a_merged_file_that_the_tool_leaves_out_does_not_excuse_the_others(enabled):
    enabled.commit({"pyproject.toml": '[tool.mypy]\nexclude = ["^docs/"]\n'})
    diverge(enabled, {"shop/cart.py": GOOD.replace("total", "amount")}, {"docs/conf.py": "", "shop/use.py": CALLER})
    run_git(enabled, "merge", "topic")
    assert 'shop/use.py:1: Module "shop.cart" has no attribute "total"' in enabled.event("Stop").told
