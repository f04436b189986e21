"""A session's verdict, when it works in a linked worktree."""

import pytest

from tests.sessions import CART, PASSES, PROJECT, PYTEST, ran, report
from tests.timelines import run


@pytest.fixture
def shop(box):
    box.commit(PROJECT)
    return box.enable()


@pytest.fixture(params=["../linked", ".claude/worktrees/linked"])
def tree(request, shop):
    shop.git("worktree", "add", request.param)
    return (shop.project / request.param).resolve()


def write_in(box, tree, files):
    for name, text in files.items():
        box.edit(str(tree / name), text, cwd=str(tree))


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("pytest", "verified"),
        ("pytest tests/test_cart.py", "verified"),
        ("pytest tests/test_tax.py", "unverified"),
        ("cd {main} && pytest", "unverified"),
        ("pytest {main}/tests", "unverified"),
    ],
)
def test_a_pass_counts_only_for_the_tree_that_it_ran_in(shop, tree, command, verdict):
    write_in(shop, tree, {"shop/cart.py": CART.replace("result = 0", "result = 0 * 1")})
    ran(shop, command.format(main=shop.project), PASSES, cwd=str(tree))
    found = report(shop)
    assert (found["verdict"], [each["path"] for each in found["files"]]) == (verdict, ["shop/cart.py"])


def test_the_page_names_files_from_the_worktree(shop, tree):
    write_in(shop, tree, {"shop/cart.py": CART.replace("+=", "-=")})
    run(shop, "report", "--html", str(shop.home / "report.html"), cwd=tree)
    page = (shop.home / "report.html").read_text()
    assert ("shop/cart.py" in page, "linked/shop/cart.py" in page) == (True, False)


def test_verify_copies_the_worktree(shop, tree):
    write_in(shop, tree, {"shop/cart.py": CART.replace("+=", "-="), "tests/test_cart.py": "def test_a():\n    pass\n"})
    said = run(shop, "report", "--verify", "--command", PYTEST, cwd=tree)
    assert (said.count("FAILING"), "tests/test_cart.py::test_total" in said) == (1, True)


def test_paths_are_shown_relative_to_the_tree_that_a_command_is_run_in(shop, tree):
    write_in(shop, tree, {"shop/tax.py": "RATE = 5\n"})
    for command in (["timeline"], ["diff", "1"], ["undo", "--dry-run"], ["undo"]):
        said = run(shop, *command, cwd=tree)
        assert ("shop/tax.py" in said, "linked/" in said) == (True, False)
