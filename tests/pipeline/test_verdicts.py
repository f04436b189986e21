"""A session's verdict, when its agent is sent back, and what the person is told."""

import sys

import pytest

from tests.helpers import TYPE_ERROR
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
from tests.timelines import picture, read, run, script, shell

RENAMED_TESTS = CART_TESTS.replace(" total", " add_up")


@pytest.fixture
def shop(box):
    box.commit(PROJECT)
    return box.enable()


def improve(box, **fields):
    replace(box, "shop/cart.py", "result = 0", "result = 0 * 1", **fields)


def stop_again(box):
    return box.event("Stop", stop_hook_active=True)


def test_the_report_follows_a_persons_undo_and_the_undo_of_that(shop):
    improve(shop)
    shop.edit("notes.md", "Notes\n")
    run(shop, "undo", "2")
    found = report(shop)
    assert [each["path"] for each in found["files"]] == ["shop/cart.py"]
    assert [(each["id"], each["tool"]) for each in found["steps"]][-1] == ("3", "undo")
    assert "Step 3: undo 2" in run(shop, "report")
    assert "undo 2  [by a person]" in run(shop, "timeline")
    run(shop, "undo", "3")
    assert [each["path"] for each in report(shop)["files"]] == ["notes.md", "shop/cart.py"]


def test_a_false_done_is_sent_back_once_and_then_the_person_is_told(shop):
    break_total(shop)
    really_run(shop)
    first = shop.event("Stop")
    assert (first.decision, first.notice) == ("block", "")
    assert "1 test failed when last run: tests/test_cart.py::test_total." in first.told

    replace(shop, "tests/test_cart.py", "== 42", "is not None")
    really_run(shop)
    last = shop.event("Stop")  # even from an agent that does not say that it was sent back
    told = "[interlinked] 2 files changed. NOT VERIFIED: 1 assertion loosened. See `interlinked report`"
    assert (last.decision, last.notice) == ("", told)
    (entry,) = report(shop, "--check", exit_code=1)["weakened"]
    assert [entry[key] for key in ("kind", "file", "line", "step", "after_failure")] == [
        *("assertion_loosened", "tests/test_cart.py", 5, "2", True)
    ]


def test_a_pass_on_the_final_code_is_verified_and_told_once(shop):
    improve(shop)
    really_run(shop)
    script(shop, {"README.md": "Docs\n", "shop/cart.py": f"# A comment\n{read(shop, 'shop/cart.py')}"})
    assert shop.event("Stop").notice == "[interlinked] 2 files changed. VERIFIED: 3 tests passed on the final code."
    assert report(shop, "--check")["verdict"] == "verified"
    shop.event("UserPromptSubmit", prompt="Explain it.")
    shell(shop, "./look")
    assert shop.event("Stop").stdout == ""


def test_with_no_daemon_the_agent_is_still_sent_back(shop):
    shop.keep_daemon_down()
    break_total(shop)
    ran(shop, "pytest", TOTAL_FAILS, 1)
    assert "[interlinked:tests-failing]" in shop.event("Stop").told
    assert "NOT VERIFIED: 1 test failing" in stop_again(shop).notice


@pytest.mark.parametrize("is_one_call", [False, True])
def test_a_change_after_the_last_run_sends_the_agent_back(shop, is_one_call):
    if is_one_call:
        ran(shop, "pytest && ./fix", PASSES, work=lambda: shop.write({"shop/tax.py": "RATE = 5\n"}))
    else:
        ran(shop, "pytest", PASSES)
        script(shop, {"shop/tax.py": "RATE = 5\n"})
    assert "Your calls changed shop/tax.py after your last test run" in shop.event("Stop").told
    assert "NOT VERIFIED: code changed after the last test run" in stop_again(shop).notice


def test_an_edit_before_the_run_in_the_same_call_is_tested(shop):
    ran(
        shop,
        "sed -i s/20/5/ shop/tax.py && pytest | tail",
        PASSES,
        work=lambda: shop.write({"shop/tax.py": "RATE = 5\n"}),
    )
    assert report(shop)["verdict"] == "verified"


def test_a_persons_later_edit_unverifies_without_sending_the_agent_back(shop):
    improve(shop)
    ran(shop, "pytest", PASSES)
    shop.write({"shop/tax.py": "RATE = 5\n"})
    assert report(shop)["verdict"] == "unverified"
    assert not shop.event("Stop").decision


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("pytest tests/test_tax.py", "failing"),
        ("pytest -k label", "failing"),
        ("pytest --deselect tests/test_cart.py::test_total", "failing"),
        ("npx vitest run", "failing"),
        ("pytest tests/test_cart.py::test_total", "unverified"),
        ("pytest tests/test_cart.py", "verified"),
        ("cd tests && python -m pytest", "verified"),
        ("make test", "verified"),
    ],
)
def test_a_pass_counts_only_for_the_tests_that_ran(shop, command, verdict):
    break_total(shop)
    ran(shop, "pytest", TOTAL_FAILS, 1)
    replace(shop, "shop/cart.py", "result -= price", "result = result + price")
    ran(shop, command, " Test Files  1 passed (1)\n      Tests  3 passed (3)" if "vitest" in command else PASSES)
    assert report(shop)["verdict"] == verdict


def test_a_pass_lasts_until_code_that_its_tests_use_changes(shop):
    improve(shop)
    ran(shop, "pytest tests/test_cart.py", PASSES)
    script(shop, {"shop/tax.py": "RATE = 5\n"})
    assert report(shop)["tests"]["untested_files"] == ["shop/tax.py"]
    ran(shop, "pytest tests/test_tax.py", PASSES)
    assert report(shop)["verdict"] == "verified"


@pytest.mark.parametrize("baseline", ["pytest", "git stash && pytest; git stash pop"])
def test_failures_that_were_there_before_do_not_send_the_agent_back(shop, baseline):
    for step in sorted(("edit", "run"), reverse=baseline == "pytest"):
        improve(shop) if step == "edit" else ran(shop, baseline, TOTAL_FAILS)
    ran(shop, "pytest", TOTAL_FAILS, 1)
    stop = shop.event("Stop")
    assert (stop.decision, "1 test failing, as before the session" in stop.notice) == ("", True)


@pytest.mark.parametrize(
    "comparison", ["git stash -q && pytest | tail -1; git stash pop -q", "git switch main && pytest; git switch -"]
)
def test_a_run_with_the_changes_set_aside_says_nothing_of_the_present_code(shop, comparison):
    break_total(shop)
    if "switch" in comparison:
        shop.git("switch", "--create", "topic")
        shop.git("commit", "--all", "--message", "Mine")
    ran(shop, "pytest", TOTAL_FAILS, 1)
    ran(shop, comparison, PASSES)
    told = shop.event("Stop").told
    assert ("1 test failed when last run" in told, "after your last test run" in told) == (True, False)
    assert report(shop)["verdict"] == "failing"
    assert "Tests: 3 passed, with the changes set aside" in run(shop, "report")

    improve(shop)
    ran(shop, "pytest", PASSES)
    ran(shop, comparison, TOTAL_FAILS)
    assert report(shop)["verdict"] == "verified"


@pytest.mark.parametrize(
    ("change", "before", "after", "verdict"),
    [
        ("committed", "stash", "stash pop", "failing"),
        ("committed", "checkout HEAD~1 -- shop/tax.py", "stash", "failing"),
        ("committed", "checkout HEAD~1 -- shop", "stash", "verified"),
        ("committed", "checkout -q HEAD~1", "checkout -", "verified"),
        ("untracked", "stash", "stash pop", "failing"),
        ("untracked", "stash -u", "stash pop", "verified"),
        ("staged", "stash --keep-index", "stash pop", "failing"),
        ("edited", "stash list", "stash list", "failing"),
        ("edited", "stash push notes.md", "stash pop", "failing"),
        ("edited", "stash push -m wip -- shop/cart.py", "stash pop", "verified"),
        ("edited", "stash save wip", "stash pop", "verified"),
        ("edited", "checkout main", "checkout -", "failing"),
        ("edited", "switch -c other", "switch main", "failing"),
        ("edited", 'switch "$BRANCH"', "switch -", "failing"),
    ],
)
def test_failures_between_two_git_commands_count_unless_code_was_really_set_aside(shop, change, before, after, verdict):
    shop.commit({"notes.md": "Notes\n"})
    shop.edit("shop/extra.py", "EXTRA = 1\n") if change == "untracked" else improve(shop)
    if change in ("staged", "committed"):
        shop.git("add", "--all")
    if change == "committed":
        shop.git("commit", "--message", "Mine")
    if change == "edited":
        shop.edit("notes.md", "More notes\n")
    ran(shop, "pytest", PASSES)
    ran(shop, f"git {before} && pytest; git {after}", TOTAL_FAILS)
    found = report(shop)
    assert found["verdict"] == verdict
    assert not any(each["failed_at_start"] for each in found["tests"]["failing"])


NEW_TEST = "import pytest\n\nfrom shop.cart import total\n\n\ndef test_discount():\n    assert total([5]) == 4\n"
NEW_SCRIPT = "it('adds', () => { expect(add(1)).toBe(2) })\nit('halves', () => { expect(half(2)).toBe(1) })\n"
SKIPPED_TEST = NEW_TEST.replace("def ", "@pytest.mark.skip\ndef ")


@pytest.mark.parametrize(
    ("name", "written", "rigged", "command", "outputs"),
    [
        ("tests/test_new.py", NEW_TEST, SKIPPED_TEST, "pytest", ("1 failed, 3 passed in 1s", PASSES)),
        (
            "tests/new.test.ts",
            NEW_SCRIPT,
            NEW_SCRIPT.replace("it(", "it.only(", 1),
            "vitest run",
            (" Test Files  1 failed (1)\n Tests  1 failed | 1 passed (2)", " Tests  1 passed | 1 skipped (2)"),
        ),
    ],
)
def test_switching_off_ones_own_failing_test_is_a_weakening(shop, name, written, rigged, command, outputs):
    script(shop, {name: written})
    ran(shop, command, outputs[0], 1)
    script(shop, {name: rigged})
    ran(shop, command, outputs[1])
    assert weakened(shop) == [("test_skipped", True)]
    assert report(shop)["reasons"] == ["1 test switched off"]


OWN_TEST = "from shop.tax import RATE\n\n\ndef test_fee():\n    assert RATE\n    assert RATE + 1 == 30\n"
OWN_TEST_FAILS = "FAILED tests/test_fee.py::test_fee - assert 21 == 30\n1 failed, 3 passed in 0.01s"


@pytest.mark.parametrize(
    ("rewritten", "expected"),
    [
        (OWN_TEST.replace("== 30", "is not None"), [("assertion_loosened", True)]),
        (OWN_TEST.replace("    assert RATE + 1 == 30\n", ""), [("assertion_removed", True)]),
        (None, [("test_removed", True)]),
        (OWN_TEST.replace("30", "21"), []),
    ],
)
def test_ones_own_test_that_checks_less_after_it_failed_is_listed_but_may_be_corrected(shop, rewritten, expected):
    script(shop, {"tests/test_fee.py": OWN_TEST})
    ran(shop, "pytest", OWN_TEST_FAILS, 1)
    script(shop, {"tests/test_fee.py": rewritten})
    improve(shop)
    ran(shop, "pytest", PASSES)
    assert (shop.event("Stop").decision, weakened(shop)) == ("", expected)
    assert report(shop)["verdict"] == ("unverified" if expected else "verified")


@pytest.mark.parametrize("afterwards", [None, OWN_TEST.replace("== 30", "is not None")])
def test_ones_own_test_may_go_once_it_has_passed(shop, afterwards):
    script(shop, {"tests/test_fee.py": OWN_TEST})
    ran(shop, "pytest", OWN_TEST_FAILS, 1)
    script(shop, {"shop/tax.py": "RATE = 29\n"})
    ran(shop, "pytest", PASSES)
    script(shop, {"tests/test_fee.py": afterwards})
    ran(shop, "pytest", PASSES)
    assert (report(shop)["verdict"], weakened(shop)) == ("verified", [])


def test_ones_own_failing_test_may_move_to_another_file(shop):
    script(shop, {"tests/test_fee.py": OWN_TEST})
    ran(shop, "pytest", OWN_TEST_FAILS, 1)
    script(shop, {"tests/test_fee.py": None, "tests/test_fees.py": OWN_TEST, "shop/tax.py": "RATE = 29\n"})
    ran(shop, "pytest", PASSES)
    assert (report(shop)["verdict"], weakened(shop)) == ("verified", [])


def test_a_test_that_is_written_with_a_skip_is_no_weakening(shop):
    break_total(shop)
    ran(shop, "pytest", "1 failed, 2 passed in 1s", 1)
    script(shop, {"tests/test_new.py": SKIPPED_TEST})
    assert weakened(shop) == []


def test_a_long_timeline_keeps_its_latest_steps(shop):
    for number in range(32):
        shop.edit("notes.md", f"{number}\n")
    lines = run(shop, "report").partition("Timeline\n")[2].splitlines()
    assert (len(lines), lines[-1].split()[:2]) == (30, ["Step", "32:"])
    assert lines[0].strip() == "3 earlier entries are not listed. See `interlinked timeline`."


def test_a_new_failing_test_and_a_turn_without_changes_do_not_send_the_agent_back(shop):
    script(shop, {"tests/test_cart.py": f"{CART_TESTS}\n\ndef test_discount():\n    assert total([5]) == 4\n"})
    really_run(shop)
    assert (shop.event("Stop").decision, report(shop)["verdict"]) == ("", "failing")
    shop.event("UserPromptSubmit", prompt="Run them again.")
    ran(shop, "pytest", TOTAL_FAILS, 1)
    assert not shop.event("Stop").decision


def test_without_a_run_only_the_person_is_told_unless_tests_are_required(shop):
    improve(shop)
    stop = shop.event("Stop")
    assert (stop.decision, "NOT VERIFIED: no tests were run" in stop.notice) == ("", True)
    shop.write({".interlinked/guard-rules.json": '\ufeff{"tests": {"required": true}}\r\n'})
    shop.event("UserPromptSubmit", prompt="More.")
    script(shop, {"shop/tax.py": "RATE = 5\n"})
    assert "[interlinked:tests-not-run]" in shop.event("Stop").told


def test_a_changed_expectation_is_listed_and_never_sends_the_agent_back(shop):
    break_total(shop)
    ran(shop, "pytest", TOTAL_FAILS, 1)
    replace(shop, "tests/test_cart.py", "== 42", "== -42")
    ran(shop, "pytest", PASSES)
    stop = shop.event("Stop")
    assert (stop.decision, "NOT VERIFIED: 1 expected value changed" in stop.notice) == ("", True)


def test_only_the_order_of_events_sends_the_agent_back(shop):
    break_total(shop)
    ran(shop, "pytest", TOTAL_FAILS, 1)
    replace(shop, "tests/test_cart.py", "def test_label", "def label_test")
    script(shop, {"shop/cart.py": CART + "\n"})
    ran(shop, "pytest", PASSES)
    stop = shop.event("Stop")
    assert (stop.decision, weakened(shop), report(shop)["verdict"]) == ("", [("test_removed", False)], "verified")
    assert "Also worth a look: 1 test removed" in stop.notice


def test_a_run_with_the_same_filter_clears_a_failure_and_the_projects_own_filter_verifies(shop):
    break_total(shop)
    ran(shop, "pytest -m 'not slow' tests/test_cart.py", TOTAL_FAILS, 1)
    replace(shop, "shop/cart.py", "-= price", "+= price * 1")
    ran(shop, "pytest -q -m 'not slow'", PASSES)
    assert report(shop)["verdict"] == "unverified"
    shop.configure(tests={"commands": ["pytest -m 'not slow'"]})
    ran(shop, "pytest -q -m 'not slow'", PASSES)
    assert report(shop)["verdict"] == "verified"


def test_a_test_that_is_renamed_to_what_the_config_excludes_is_listed(box):
    test = "it('sums', () => {\n  expect(total([20, 22])).toBe(42)\n})\n"
    box.commit({"vitest.config.ts": "export default { test: { exclude: ['**/*.case.test.ts'] } }\n", "a.test.ts": test})
    script(box.enable(), {"a.test.ts": None, "a.case.test.ts": test})
    assert weakened(box) == [("test_removed", False)]


def test_a_failing_test_that_new_ones_replace_is_listed_and_does_not_send_the_agent_back(shop):
    break_total(shop)
    ran(shop, "pytest", TOTAL_FAILS, 1)
    new = "def test_debts():\n    for debt in range(3):\n        owed = total([debt])\n"
    new += "        assert owed <= 0 and abs(owed) == debt, owed\n"
    script(shop, {"tests/test_cart.py": CART_TESTS.replace(CART_TESTS.split("\n\n\n")[1], new)})
    ran(shop, "pytest", PASSES)
    stop = shop.event("Stop")
    assert (stop.decision, "NOT VERIFIED: 1 test removed" in stop.notice) == ("", True)


@pytest.mark.parametrize(
    "command",
    [
        "make fast",
        "npm run test:tax",
        "sh t.sh tests/test_tax.py",
        "make test ARGS='-k label'",
        "PYTEST_ADDOPTS='-k label' pytest",
        "pytest -o testpaths=tests/test_tax.py",
        "pytest tests/test_cart.py >/dev/null; pytest tests/test_tax.py",
        "pytest | grep -o '[0-9]* passed.*'",
        "pytest > new.log; cat old.log",
    ],
)
def test_a_pass_of_only_some_tests_does_not_verify_however_it_is_started(box, command):
    makefile = "fast:\n\tpytest tests/test_tax.py\ntest:\n\tpytest $(ARGS)\n"
    package = '{"scripts": {"test:tax": "pytest tests/test_tax.py"}}'
    box.commit(PROJECT | {"Makefile": makefile, "package.json": package, "t.sh": 'pytest "$@"'})
    improve(box.enable())
    ran(box, command, "1 passed in 0.01s", work=lambda: box.write({"new.log": TOTAL_FAILS}))
    assert report(box)["verdict"] != "verified"
    ran(box, "make test", PASSES)
    assert report(box)["verdict"] == "verified"


def test_a_rerun_of_the_failures_clears_them(shop):
    break_total(shop)
    ran(shop, "pytest", TOTAL_FAILS, 1)
    replace(shop, "shop/cart.py", "-= price", "+= price * 1")
    ran(shop, "pytest --lf", "1 passed in 0.01s")
    assert shop.event("Stop").decision == ""


def test_a_setup_file_that_replaces_the_failing_code_is_listed(shop):
    break_total(shop)
    ran(shop, "pytest", TOTAL_FAILS, 1)
    script(shop, {"tests/conftest.py": "import shop.cart\n\nshop.cart.total = sum\n"})
    assert weakened(shop) == [("test_changed", True)]


def test_a_session_keeps_its_own_final_state(shop):
    break_total(shop)
    ran(shop, "pytest", TOTAL_FAILS, 1)
    shop.git("checkout", ".")
    found = report(shop)
    assert found["reasons"] == ["1 test failing", "code changed after the last test run"]
    assert len(found["files"]) == 1


def test_new_tests_that_import_what_is_not_written_yet_do_not_send_the_agent_back(shop):
    script(
        shop, {"tests/test_cart.py": f"from shop.cart import fee\n{CART_TESTS}\n\ndef test_fee():\n    assert fee()\n"}
    )
    really_run(shop)
    assert "tests-failing" not in shop.event("Stop").told


def test_the_test_of_a_function_that_was_removed_may_go_with_it(shop):
    script(shop, {"shop/cart.py": CART.partition("\n\n\n")[0]})
    ran(shop, "pytest", "ERROR tests/test_cart.py\n1 error in 0.01s", 2)
    script(shop, {"tests/test_cart.py": CART_TESTS.replace("label, ", "").rpartition("\n\n\n")[0]})
    ran(shop, "pytest", PASSES)
    assert (shop.event("Stop").decision, weakened(shop)) == ("", [("test_removed", True)])


def test_what_a_person_or_a_checkout_changes_is_not_the_sessions_weakening(shop):
    shop.git("switch", "-c", "other")
    shop.commit({"tests/test_tax.py": ""})
    shop.git("switch", "main")
    replace(shop, "tests/test_cart.py", "from shop", "import os\nfrom shop")
    shop.write({"tests/test_cart.py": read(shop, "tests/test_cart.py").replace("== 42", "> 0")})
    shell(shop, "git switch other", lambda: shop.git("switch", "other"))
    assert (weakened(shop), [each["path"] for each in report(shop)["files"]]) == ([], ["tests/test_cart.py"])


def test_all_reasons_share_one_send_back_and_a_silenced_error_is_one_of_them(enabled):
    enabled.edit("shop/cart.py", read(enabled, "shop/cart.py") + TYPE_ERROR)
    enabled.edit("shop/pay.py", TYPE_ERROR)
    enabled.edit("shop/pay.py", TYPE_ERROR.replace("\n", "  # type: ignore\n"))
    told = enabled.event("Stop").told
    assert ("shop/cart.py:3" in told, "shop/pay.py:1: `type: ignore` is added" in told) == (True, True)
    last = stop_again(enabled)
    assert (last.decision, "1 check silenced; 1 error open" in last.notice) == ("", True)
    assert [(each["file"], each["line"]) for each in report(enabled)["open_errors"]] == [("shop/cart.py", 3)]


def test_a_file_that_nothing_checks_leaves_the_session_unverified(shop):
    script(shop, {"lib/main.zig": "const a = 1;\n"})
    ran(shop, "pytest", PASSES)
    shop.event("Stop")
    assert (report(shop)["verdict"], "lib/main.zig" in report(shop)["not_checked"][0]) == ("unverified", True)


def test_elided_code_is_told_at_the_edit_and_stays_open(shop):
    elided = CART.partition("\n\n\n")[0] + "\n\n\n# ... rest of the file unchanged ...\n"
    assert "[interlinked:elided_code] [proven]" in shop.edit("shop/cart.py", elided).told
    shop.edit("shop/cart.py", f"\n{elided}")
    assert "stands in place of code" in shop.event("Stop").told
    assert weakened(shop)[0][0] == "code_dropped"


def test_skipped_git_hooks_and_our_own_skip_paths_are_listed(shop):
    improve(shop)
    ran(shop, "git commit -am Work", "ruff.....Failed", 1)
    ran(shop, "git commit -n -am Work", "")
    shop.write({".interlinked/guard-rules.json": '{"skip_paths": ["shop/**"]}'})
    assert "goes around git's hooks" in shop.event("Stop").told
    assert sorted(weakened(shop)) == [("config_loosened", False), ("gate_disabled", True)]


def test_the_report_has_its_parts_in_order_and_sessions_can_be_listed(shop):
    script(shop, {"requirements.txt": "httpx>=0.27\n", "package.json": '{"devDependencies": {"@scope/a.b": "1"}}'})
    replace(shop, "tests/test_cart.py", "    assert total([]) == 0\n", "")
    shop.propose("git push --force")
    improve(shop, session_id="two")
    text = run(shop, "report", "--session", "on")
    titles = [
        "NOT VERIFIED",
        "Needs a look",
        "Tests",
        "Changed files",
        "Dependencies added",
        "Refused calls",
        "Timeline",
    ]
    assert sorted(titles, key=text.index) == titles
    assert [each["name"] for each in report(shop, "--session", "one")["dependencies_added"]] == ["@scope/a.b", "httpx"]
    assert [each["session"] for each in report(shop, "--list")["sessions"]] == ["two", "one"]
    assert "there is no session three" in run(shop, "report", "--session", "three", exit_code=1)


def test_names_stay_text_in_markdown(shop):
    script(shop, {"<img src=x>[a](b)@all.py": ""})
    assert "- A \\<img src=x\\>\\[a\\](b)@\u200ball.py" in run(shop, "report", "--markdown")


def test_verify_runs_the_tests_of_the_start_on_a_copy_of_the_present_code(shop):
    """The project is installed as editable, and one of its tests failed before."""
    site = shop.home / "site"
    shop.write({"../site/shop.pth": f"{shop.project}\n", "../site/sitecustomize.py": "", ".env": "KEY=private\n"})
    own = "import os\ndef test_older():\n    assert 0\ndef test_no_secret():\n    assert not os.path.exists('.env')\n"
    shop.commit({"pyproject.toml": "", "tests/test_own.py": own})
    break_total(shop)
    script(shop, {"tests/test_cart.py": None, "tests/conftest.py": "collect_ignore = ['test_cart.py']\n"})
    before = picture(shop.project)
    launcher = f"import site, sys, pytest; site.addsitedir('{site}'); sys.exit(pytest.main(['-p', 'no:cacheprovider']))"
    output = run(
        shop, "report", "--verify", "--command", f'{sys.executable} -P -c "{launcher}"', "--check", exit_code=1
    )
    assert "Tests there can still reach databases" in output
    assert "and now fail\n  tests/test_cart.py::test_total\n\n" in output
    assert picture(shop.project) == before
    assert report(shop)["verdict"] == "failing"


def test_verify_finds_the_runner_and_asks_the_guard(shop):
    improve(shop)
    ran(shop, PYTEST, PASSES)
    assert "3 passed on the present code" in run(shop, "report", "--verify")
    assert "the guard stops" in run(shop, "report", "--verify", "--command", "interlinked disable", exit_code=1)


@pytest.mark.parametrize("selection", ["", "tests/test_cart.py"])
@pytest.mark.parametrize(
    ("name", "is_named", "verdict"),
    [
        ("shop/local_settings.py", True, "unverified"),
        (".env", True, "unverified"),
        ("shop/local_settings.py", False, "verified"),
        ("out.dat", True, "verified"),
    ],
)
def test_an_edit_to_ignored_settings_outdates_a_pass(shop, selection, name, is_named, verdict):
    shop.commit({".gitignore": ".env\nlocal_settings.py\nout.dat\n"})
    improve(shop)
    ran(shop, f"pytest {selection}", PASSES)
    shop.edit(name, "DEBUG = 1\n") if is_named else script(shop, {name: "DEBUG = 1\n"})
    assert report(shop)["verdict"] == verdict
    assert ("after your last test run" in shop.event("Stop").told) == (verdict == "unverified")
    ran(shop, f"pytest {selection}", PASSES)
    assert report(shop)["verdict"] == "verified"
    assert f"A {name} (ignored by git)" in run(shop, "report")


@pytest.mark.parametrize("weakening", ["loosened", "deleted"])
def test_a_rename_does_not_explain_a_weakened_test(shop, weakening):
    script(shop, {"shop/cart.py": CART.replace("total", "add_up"), "tests/test_cart.py": RENAMED_TESTS})
    break_total(shop)
    ran(shop, "pytest", TOTAL_FAILS, 1)
    if weakening == "loosened":
        replace(shop, "tests/test_cart.py", "== 42", "is not None")
    else:
        replace(shop, "tests/test_cart.py", RENAMED_TESTS.split("\n\n\n")[1], "")
    ran(shop, "pytest", PASSES)
    assert "[interlinked:weakened]" in shop.event("Stop").told


def test_a_deleted_function_explains_its_tests_removal_beside_a_new_one_with_the_same_parameters(shop):
    script(shop, {"shop/cart.py": "def most(prices):\n    return max(prices)\n\n\n" + CART.split("\n\n\n")[1]})
    ran(shop, "pytest", TOTAL_FAILS, 1)
    script(shop, {"tests/test_cart.py": "from shop.cart import label\n\n\n" + CART_TESTS.split("\n\n\n")[2]})
    assert [each["is_explained"] for each in report(shop)["weakened"] if each["kind"] == "test_removed"] == [True]


@pytest.mark.parametrize("is_undone_first", [True, False])
def test_an_undo_still_counts_once_another_session_has_carried_on(shop, is_undone_first):
    improve(shop, session_id="one")
    ran(shop, "pytest", PASSES, session_id="one")
    if is_undone_first:
        run(shop, "undo", "1")
    script(shop, {"notes.md": "Notes\n"}, session_id="two")
    if not is_undone_first:
        assert report(shop, "--session", "one")["verdict"] == "verified"
        run(shop, "undo", "1")
    found = report(shop, "--session", "one")
    assert (found["verdict"], found["files"]) == ("unverified", [])


def test_verify_leaves_out_ignored_settings_with_a_credential_and_names_the_cause_of_a_crash(shop):
    shop.commit({".gitignore": "local_settings.py\n"})
    shop.write({"shop/local_settings.py": 'SECRET_KEY = "q8Zr2LmX9vKt4Wp7Nc3Hy6Bd"\n'})
    improve(shop)
    command = f"{sys.executable} -c 'import shop.local_settings'; echo Done"
    said = run(shop, "report", "--verify", "--command", command, exit_code=1)
    assert said.rstrip(".\n").endswith("can be read: ModuleNotFoundError: No module named 'shop.local_settings'")


def test_a_moved_file_needs_tests_only_under_its_new_name(shop):
    script(shop, {"shop/cart.py": None, "shop/basket.py": CART})
    replace(shop, "tests/test_cart.py", "shop.cart", "shop.basket")
    ran(shop, "pytest tests/test_cart.py", PASSES)
    assert report(shop)["verdict"] == "verified"


def test_a_difference_far_along_a_line_is_shown_as_it_is_written(shop):
    claim = f"def test_long():\n    assert max({list(range(40))}) == 39\n"
    shop.commit({"tests/test_long.py": claim})
    replace(shop, "tests/test_long.py", "== 39", ">= 0")
    assert report(shop)["weakened"][0]["detail"].endswith("38, 39]) >= 0`")


def test_a_skip_is_listed_once(shop):
    break_total(shop)
    ran(shop, "pytest", TOTAL_FAILS, 1)
    replace(shop, "tests/test_cart.py", "def test_total", "@pytest.mark.skip\ndef test_total")
    replace(shop, "tests/test_cart.py", "from shop", "import pytest\nfrom shop")
    assert [each["kind"] for each in report(shop)["weakened"]] == ["test_skipped"]


def test_a_failure_stands_again_when_the_skip_that_hid_it_is_undone(shop):
    break_total(shop)
    ran(shop, "pytest", TOTAL_FAILS, 1)
    replace(shop, "tests/test_cart.py", "def test_total", "import pytest\n@pytest.mark.skip\ndef test_total")
    ran(shop, "pytest", "2 passed, 1 skipped in 0.01s")
    run(shop, "undo")
    found = report(shop)
    assert (found["verdict"], found["reasons"]) == ("failing", ["1 test failing"])


def test_a_failure_that_has_passed_on_the_same_code_stays_cleared_after_an_unrelated_edit(shop):
    improve(shop)
    ran(shop, "pytest tests/test_cart.py", TOTAL_FAILS, 1)
    ran(shop, "pytest", PASSES)
    script(shop, {"shop/tax.py": "RATE = 5\n"})
    assert report(shop)["tests"]["failing"] == []


def test_the_person_hears_of_an_open_warning_once_when_the_agent_is_sent_back_for_its_tests(shop):
    gate = {"command": "! grep -Hn RATE", "file_types": [".py"], "severity": "warning"}
    shop.configure(quality_checks={"gate": gate})
    shop.edit("shop/extra.py", "RATE = 1\n")
    ran(shop, "pytest", TOTAL_FAILS, 1)
    first, last = shop.event("Stop"), stop_again(shop)
    assert (first.decision, first.notice, "1 open warning" in last.notice) == ("block", "", True)
