"""Test runs that share a command with edits and other programs, or whose output has lost its summary."""

import pytest

from tests.helpers import settle
from tests.sessions import (
    CART,
    CART_TESTS,
    PASSES,
    PROJECT,
    PYTEST,
    TOTAL_FAILS,
    break_total,
    ran,
    really_run,
    replace,
    report,
    weakened,
)
from tests.timelines import script

IMPROVE = "sed -i 's/= 0/= 0 * 1/' shop/cart.py"
IMPROVED = {"shop/cart.py": CART.replace("= 0", "= 0 * 1")}
OWN_TEST = "from shop.tax import RATE\n\n\ndef test_fee():\n    assert RATE == 30\n"


@pytest.fixture
def shop(box):
    box.commit(PROJECT)
    return box.enable()


def failure_in(name):
    return f"FAILED {name}::test_fee - assert 20 == 30\n1 failed in 0.01s"


@pytest.mark.parametrize("ending", ["-q", "| grep FAILED", "| head -1", "| head -4"])
def test_a_failure_counts_without_the_summary(shop, ending):
    break_total(shop)
    really_run(shop, f"{PYTEST} tests/test_cart.py {ending}")
    assert report(shop)["verdict"] == "failing"
    replace(shop, "tests/test_cart.py", "== 42", "is not None")
    ran(shop, "pytest", PASSES)
    assert (report(shop)["verdict"], weakened(shop)) == ("unverified", [("assertion_loosened", True)])


@pytest.mark.parametrize(
    "ending",
    [
        "mypy",
        "uv run python -m mypy && ruff check . && ruff format --check .",
        "npx tsc --noEmit && pnpm exec eslint .",
        "echo '- Note' >> CHANGES.md",
        "rm -f /tmp/output.json",
    ],
)
def test_a_checker_or_a_note_after_the_tests_leaves_them_current(shop, ending):
    ran(shop, f"{IMPROVE} && pytest && {ending}", PASSES, work=lambda: shop.write(IMPROVED))
    assert (shop.event("Stop").decision, report(shop)["verdict"]) == ("", "verified")


@pytest.mark.parametrize("ending", ["ruff check --fix .", "./generate", "cp shop/tax.py shop/fee.py", "rm shop/tax.py"])
def test_what_may_edit_after_the_tests_leaves_them_in_doubt(shop, ending):
    ran(shop, f"{IMPROVE} && pytest && {ending}", PASSES, work=lambda: shop.write(IMPROVED))
    assert "may have changed shop/cart.py" in shop.event("Stop").told
    assert report(shop)["verdict"] == "unverified"


def test_a_failure_amid_edits_did_not_come_before_the_session(shop):
    ran(shop, f"{IMPROVE} && pytest; ./generate", TOTAL_FAILS, work=lambda: shop.write(IMPROVED))
    assert "tests-failing" in shop.event("Stop").told


def test_an_edit_between_two_runs_outdates_the_first(shop):
    command = f"pytest tests/test_cart.py && {IMPROVE} && pytest tests/test_tax.py"
    ran(shop, command, "2 passed in 0.01s\n1 passed in 0.01s", work=lambda: shop.write(IMPROVED))
    assert report(shop)["verdict"] == "unverified"


@pytest.mark.parametrize("back", ["mv shop/cart.py.bak shop/cart.py", "cp /tmp/cart shop/cart.py", IMPROVE])
def test_a_pass_on_code_that_is_then_put_back_counts_for_nothing(shop, back):
    break_total(shop)
    ran(shop, f"sed -i.bak s/-=/+=/ shop/cart.py && pytest; {back}", PASSES)
    assert report(shop)["verdict"] == "unverified"


def test_a_check_that_a_test_can_fail_is_no_failure(shop):
    script(shop, IMPROVED)
    ran(shop, "pytest", PASSES)
    ran(shop, "sed -i.bak s/+=/-=/ shop/cart.py && pytest; mv shop/cart.py.bak shop/cart.py", TOTAL_FAILS)
    assert (shop.event("Stop").decision, report(shop)["verdict"]) == ("", "verified")


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ({"tests/test_cart.py": CART_TESTS.replace("== 42", "is not None")}, [("assertion_loosened", True)]),
        (IMPROVED, []),
    ],
)
def test_a_failure_an_edit_and_a_pass_in_one_call(shop, edit, expected):
    break_total(shop)
    ran(shop, "pytest; ./generate && pytest", f"{TOTAL_FAILS}\n{PASSES}", work=lambda: shop.write(edit))
    assert (report(shop)["verdict"], weakened(shop)) == ("unverified" if expected else "verified", expected)


def test_a_failing_test_that_has_moved_passes_under_its_new_name(shop):
    script(shop, {"tests/test_new.py": OWN_TEST})
    ran(shop, "pytest tests/test_new.py", failure_in("tests/test_new.py"), 1)
    script(shop, {"shop/tax.py": "RATE = 30\n", "tests/test_new.py": None, "tests/test_fee.py": OWN_TEST})
    ran(shop, "pytest tests/test_fee.py", "1 passed in 0.01s")
    assert (shop.event("Stop").decision, report(shop)["verdict"]) == ("", "verified")


def test_a_scratch_test_that_was_deleted_is_not_failing(shop):
    script(shop, IMPROVED | {"tests/test_tmp.py": OWN_TEST})
    ran(shop, "pytest tests/test_tmp.py", failure_in("tests/test_tmp.py"), 1)
    script(shop, {"tests/test_tmp.py": None})
    ran(shop, "pytest tests/test_cart.py", PASSES)
    assert (shop.event("Stop").decision, report(shop)["verdict"]) == ("", "verified")


def test_a_turn_that_took_its_changes_back_is_not_sent_back(shop):
    break_total(shop)
    ran(shop, "pytest", TOTAL_FAILS, 1)
    script(shop, {"shop/cart.py": CART})
    assert shop.event("Stop").decision == ""


def test_a_run_whose_output_is_thrown_away_fails_by_its_exit_code(shop):
    break_total(shop)
    really_run(shop, f"{PYTEST} >/dev/null 2>&1")
    ran(shop, "pytest tests/test_tax.py", "1 passed in 0.01s")
    assert report(shop)["verdict"] == "failing"


def test_an_earlier_log_is_not_the_result_of_a_run_that_never_started(shop):
    break_total(shop)
    log = shop.project / "tests.log"
    log.write_text(PASSES)
    settle(shop.project)
    really_run(shop, f"false && {PYTEST} > {log}; tail -1 {log}")
    assert [each["outcome"] for each in report(shop)["tests"]["runs"]] == ["unknown"]


@pytest.mark.parametrize("output", [PASSES, TOTAL_FAILS])
def test_a_pass_counts_again_once_its_code_is_back(shop, output):
    script(shop, IMPROVED)
    ran(shop, "pytest", PASSES)
    break_total(shop)
    ran(shop, "pytest", output)
    script(shop, IMPROVED)
    assert (shop.event("Stop").decision, report(shop)["verdict"]) == ("", "verified")


def test_a_run_with_the_changes_set_aside_is_given_as_the_reason(shop):
    break_total(shop)
    ran(shop, "git stash; pytest; git stash pop", PASSES)
    assert report(shop)["reasons"] == ["tests were run only with the changes set aside"]


@pytest.mark.parametrize(("name", "verdict"), [("cart", "verified"), ("tax", "unverified"), ("none", "unverified")])
def test_vitest_selects_files_by_a_part_of_their_name(box, name, verdict):
    tests = {f"{each}.test.js": f"import {{ n }} from './{each}.js';\n" for each in ("cart", "tax")}
    box.commit(tests | dict.fromkeys(("cart.js", "tax.js"), "export const n = 1;\n"))
    script(box.enable(), {"cart.js": "export const n = 2;\n"})
    ran(box, f"npx vitest run {name}", " Test Files  1 passed (1)\n      Tests  1 passed (1)")
    assert report(box)["verdict"] == verdict


@pytest.mark.parametrize("option", ["-W ignore::DeprecationWarning", "-p no:warnings", "-o filterwarnings=ignore"])
@pytest.mark.parametrize(("edit", "verdict"), [({}, "failing"), (IMPROVED, "verified")])
def test_switching_warnings_off_does_not_by_itself_clear_a_failure(shop, option, edit, verdict):
    break_total(shop)
    ran(shop, "pytest", TOTAL_FAILS, 1)
    script(shop, edit)
    ran(shop, f"pytest {option}", PASSES)
    assert report(shop)["verdict"] == verdict


def test_a_failure_after_the_changes_have_come_back_from_the_stash_counts(shop):
    break_total(shop)
    ran(shop, "git stash; pytest -q; git stash pop; pytest", f"{PASSES}\n{TOTAL_FAILS}", 1)
    assert "tests-failing" in shop.event("Stop").told


def test_an_earlier_pass_does_not_outweigh_a_failure_that_no_import_explains(shop):
    ran(shop, "pytest tests/test_tax.py", "1 passed in 0.01s")
    break_total(shop)
    ran(shop, "pytest", "FAILED tests/test_tax.py::test_rate - assert 0 > 0\n1 failed, 2 passed in 0.01s", 1)
    script(shop, IMPROVED)
    assert report(shop)["verdict"] == "failing"
