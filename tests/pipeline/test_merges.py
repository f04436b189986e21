"""What a merge, rebase or cherry-pick breaks is reported, and what either side had is not."""

import pytest

from interlinked_harness.core.changes import merges
from tests.helpers import GOOD, TYPE_ERROR
from tests.merging import CALLER, RENAMED, diverge, diverge_with_errors, places, run_git, run_script

BREAK = 'shop/use.py:1: Module "shop.cart" has no attribute "total"'
SPACING = "\n" * 6  # so that git merges changes at both ends of a file by itself


@pytest.mark.parametrize("command", ["merge", "rebase", "cherry-pick"])
def test_a_rename_on_one_side_and_a_new_caller_on_the_other(enabled, command):
    ours = {"shop/cart.py": GOOD.replace("total", "amount"), "shop/ours.py": TYPE_ERROR}
    diverge(enabled, ours, {"shop/use.py": CALLER, "shop/theirs.py": TYPE_ERROR})
    run_git(enabled, command, "topic")
    stop = enabled.event("Stop")
    assert (stop.decision, 'shop/use.py:1: Module "shop.cart" has no attribute "total"' in stop.told) == ("block", True)
    assert ("ours.py" in stop.told, "theirs.py" in stop.told) == (False, False)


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


def test_a_picked_commit_is_told_from_another_with_the_same_subject(enabled):
    enabled.git("checkout", "-b", "other")
    enabled.commit({"shop/cart.py": RENAMED, "shop/use.py": CALLER})
    enabled.git("checkout", "main")
    diverge(enabled, {"shop/cart.py": RENAMED}, {"shop/use.py": CALLER})
    assert BREAK in run_git(enabled, "cherry-pick", "topic")


UNCOMMITTED = [("merge", "--no-commit"), ("merge", "--squash"), ("cherry-pick", "--no-commit")]


@pytest.mark.parametrize("by_script", [True, False])
@pytest.mark.parametrize("arguments", UNCOMMITTED, ids=" ".join)
def test_an_uncommitted_merge_is_checked_and_not_again_when_it_is_committed(plain, arguments, by_script):
    diverge_with_errors(plain)
    told = run_git(plain, *arguments, "topic", command="./combine" if by_script else f"git {arguments[0]} topic")
    assert places(told) == ["shop/use.py:1"]
    stop = plain.event("Stop")
    assert (stop.decision, places(stop.told)) == ("block", ["shop/use.py:1"])
    plain.event("Stop")
    assert run_git(plain, "commit", "--no-edit") == ""
    stop = plain.event("Stop")
    assert (stop.decision, stop.told, places(stop.notice)) == ("", "", [])


def test_a_type_checker_compares_an_uncommitted_merge_with_its_sides(enabled):
    ours = {"shop/cart.py": GOOD.replace("prices:", "tax: int, prices:"), "shop/ours.py": TYPE_ERROR}
    diverge(enabled, ours, {"shop/use.py": CALLER, "shop/theirs.py": TYPE_ERROR})
    run_git(enabled, "merge", "--squash", "topic")
    assert set(places(enabled.event("Stop").told)) == {"shop/use.py:3"}


@pytest.mark.parametrize("arguments", [("merge",), ("merge", "--squash"), ("cherry-pick",), ("rebase",)], ids=" ".join)
@pytest.mark.parametrize("commits_at_once", [False, True])
def test_a_merge_is_checked_once_its_conflicts_are_resolved(plain, arguments, commits_at_once):
    diverge_with_errors(plain, conflicts=True)
    assert run_git(plain, *arguments, "topic") == ""
    plain.edit("README.md", "Both\n")
    plain.git("add", "README.md") if commits_at_once else plain.event("Stop")
    finish = ("rebase", "--continue") if arguments == ("rebase",) else ("commit", "--no-edit")
    if commits_at_once:
        plain.git("-c", "core.editor=true", *finish)
    else:
        plain.git("add", "README.md")  # the feed does not see this
    stop = plain.event("Stop")
    assert places(stop.told + stop.notice) == ["shop/use.py:1"]
    if not commits_at_once:
        plain.event("UserPromptSubmit")
        assert (run_git(plain, *finish), plain.event("Stop").stdout) == ("", "")


def test_a_merge_that_is_given_up_leaves_nothing(plain):
    diverge_with_errors(plain)
    run_git(plain, "merge", "--no-commit", "topic")
    assert (run_git(plain, "merge", "--abort"), plain.event("Stop").stdout) == ("", "")


def test_what_a_script_stages_during_a_merge_is_its_own(plain):
    diverge(plain, {"ours.py": "one = 1\n"}, {"theirs.py": "two = 2\n"})
    run_git(plain, "merge", "--no-commit", "topic")
    assert places(run_script(plain, {"theirs.py": "two = nothing\n"}, ("add", "--all"))) == ["theirs.py:1"]


def test_a_broken_import_stays_open_until_it_is_mended(plain):
    diverge_with_errors(plain)
    assert "shop/use.py:1: shop/cart.py does not export `total`" in run_git(plain, "merge", "topic")
    plain.edit("shop/use.py", CALLER.replace("total", "amount"))
    assert plain.event("Stop").stdout == ""


def test_a_file_that_one_side_has_moved_and_the_other_imports(plain):
    plain.commit({"src/cart.ts": "export const total = 1;\n"})
    plain.git("checkout", "-b", "topic")
    plain.commit({"src/use.ts": 'import { total } from "./cart";\nconsole.log(total);\n'})
    plain.git("checkout", "main")
    plain.git("mv", "src/cart.ts", "src/basket.ts")
    plain.commit({})
    plain.event("SessionStart")
    assert "src/use.ts:1: the import of ./cart resolves to no file" in run_git(plain, "merge", "topic")


@pytest.mark.parametrize(("limit", "left_out", "found"), [(3, 4, ["shop/use.py:1"]), (0, 5, [])])
def test_past_the_limit_the_nearer_side_is_checked_and_the_rest_is_named(plain, monkeypatch, limit, left_out, found):
    monkeypatch.setattr(merges, "MOST_FILES", limit)
    plain.commit({"shop/__init__.py": "", "shop/cart.py": GOOD})
    diverge(plain, {"shop/use.py": CALLER}, {"shop/cart.py": RENAMED} | {f"shop/{name}.py": "" for name in "abc"})
    told = run_git(plain, "merge", "topic")
    assert (f"NOT CHECKED: {left_out} files of a merge" in told, places(told)) == (True, found)


@pytest.mark.parametrize(
    "script",
    [
        "checkout topic; rebase main; checkout main; merge --ff-only topic",
        "checkout topic; merge main; checkout main; merge --ff-only topic",
        "merge topic; checkout -b other",
        "merge topic; reset",
    ],
)
def test_a_merge_counts_when_head_comes_back_to_it(enabled, script):
    diverge(
        enabled,
        {"shop/cart.py": RENAMED, "shop/ours.py": TYPE_ERROR},
        {"shop/use.py": CALLER, "shop/theirs.py": TYPE_ERROR},
    )
    run_script(enabled, {}, *(tuple(each.split()) for each in script.split("; ")))
    told = enabled.event("Stop").told
    assert (BREAK in told, "ours.py" in told, "theirs.py" in told) == (True, False, False)


def test_a_stricter_config_from_one_side_meets_the_code_of_the_other(enabled):
    stricter = '[tool.mypy]\ndisallow_untyped_defs = true\n\n[tool.ruff.lint]\nselect = ["F", "E711"]\n'
    loose = "def same(x):\n    return x == None\n"
    diverge(enabled, {"shop/ours.py": loose}, {"pyproject.toml": stricter, "shop/theirs.py": loose})
    told = run_git(enabled, "merge", "topic") + enabled.event("Stop").told
    assert ("ours.py:1: Function is missing" in told, "[E711]" in told, "theirs.py" in told) == (True, True, False), (
        told
    )


@pytest.mark.parametrize(
    "command", ["revert --no-edit HEAD~1", "checkout HEAD~2 -- shop/cart.py", "restore --source HEAD~2 shop/cart.py"]
)
def test_taking_back_a_part_of_history_is_an_edit(enabled, command):
    enabled.commit({"shop/cart.py": GOOD + "LIMIT = 1\n"})
    enabled.commit({"shop/use.py": "from shop.cart import LIMIT\n\nprint(LIMIT)\n"})
    enabled.event("SessionStart")
    run_git(enabled, *command.split(), command=f"git {command}")
    assert 'shop/use.py:1: Module "shop.cart" has no attribute "LIMIT"' in enabled.event("Stop").told


def test_an_open_error_survives_a_commit_a_checkout_and_a_merge(enabled):
    enabled.event("SessionStart")
    enabled.edit("shop/cart.py", GOOD + TYPE_ERROR)
    run_git(enabled, "checkout", "-b", "work")
    run_script(enabled, {}, ("commit", "--all", "--message", "Mine"), ("checkout", "main"))
    run_git(enabled, "merge", "work")
    assert "shop/cart.py:3" in enabled.event("Stop").told


def test_an_unchecked_edit_survives_a_commit_and_a_rebase(enabled):
    enabled.commit({"shop/cart.py": f"print(1)\n{SPACING}{GOOD}"})
    diverge(enabled, {"shop/ours.py": ""}, {"shop/cart.py": f"theirs: int = ''\n{SPACING}{GOOD}"})
    working = enabled.project / ".venv/bin/mypy"
    program = working.resolve()
    working.unlink()
    enabled.write({".venv/bin/mypy": "#!/bin/sh\nexit 3\n"})
    working.chmod(0o755)
    assert "NOT CHECKED" in enabled.edit("shop/cart.py", f"print(1)\n{SPACING}{GOOD}{TYPE_ERROR}").told
    run_script(enabled, {}, ("commit", "--all", "--message", "Mine"), ("rebase", "topic"))
    working.unlink()
    working.symlink_to(program)
    told = enabled.event("Stop").told
    assert ("shop/cart.py:10" in told, "shop/cart.py:1:" in told) == (True, False)
