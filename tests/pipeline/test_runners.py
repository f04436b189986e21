"""Recognising test runs, on the output of each runner's real program."""

import os
import random

import pytest

from interlinked_harness.report.runs import outputs
from tests.helpers import CONDA_BIN, require
from tests.runner_samples import SAMPLES
from tests.sandbox import shared
from tests.sessions import PROJECT, PYTEST, TOTAL_FAILS, ran, really_run, report, run_unseen
from tests.timelines import script


@pytest.fixture
def shop(box):
    box.commit(PROJECT)
    box.configure(skip_paths=["**"])
    return box.enable()


def latest_run(box):
    return report(box)["tests"]["runs"][-1]


@pytest.mark.parametrize("name", SAMPLES)
def test_a_real_runners_failure_and_pass(box, name):
    sample = SAMPLES[name]
    require(os.path.exists(sample.program), f"{name}, which `make test` installs")
    box.commit({".gitignore": "target/\n.tox/\nnode_modules/\ntest-results/\nCargo.lock\n"})
    box.configure(skip_paths=["**"])
    box.enable()
    variables = {"PATH": f"{CONDA_BIN}:{box.env['PATH']}", "GOCACHE": str(shared.folder("go-cache"))}
    for expected, outcome, counts in (("5", "failed", (1, 1, 1)), ("1", "passed", (2, 0, 1))):
        script(box, {file: text.replace("EXPECTED", expected) for file, text in sample.files.items()})
        done = run_unseen(box, sample.command, **variables)
        ran(box, sample.command, done.stdout, done.returncode)
        if name not in ("mocha", "playwright"):  # whose failures are read from their summaries
            named = outputs.failures_without_a_summary(outputs.plain(done.stdout))
            names = [test.name for each in named for test in each.failing]
            assert names == ([sample.failing[1]] if outcome == "failed" else [])
        found = report(box)
        run = found["tests"]["runs"][-1]
        assert (run["outcome"], (run["passed"], run["failed"], run["skipped"])) == (outcome, counts)
        failing = [(each["file"], each["name"], each["is_new_test"]) for each in found["tests"]["failing"]]
        assert failing == [(*sample.failing, True) for _ in range(counts[1])]
    assert found["verdict"] == "verified"


@pytest.mark.parametrize("command", ["make check", "sh run.sh", f"{PYTEST} 2>&1 | tail -1", f"{PYTEST} > out.log 2>&1"])
def test_a_failure_is_seen_through_whatever_hides_the_exit_code(shop, command):
    shop.write({"Makefile": f"check:\n\t-@{PYTEST}\n", "run.sh": f"{PYTEST} || true\n", "shop/tax.py": "RATE = 0\n"})
    really_run(shop, command, provider="codex")
    assert (latest_run(shop)["outcome"], latest_run(shop)["failed"]) == ("failed", 1)


@pytest.mark.parametrize(
    ("command", "output", "exit_code"),
    [
        ("pytest", "", 0),
        ("python -m pytest -k cart tests/test_cart.py::test_total $MORE", "", 0),
        ("coverage run -m unittest tests.test_cart missing", "", 0),
        ("pytest | head -3", "collected 3 items", 0),
        ("pytest -k nothing", "3 deselected in 0.01s", 5),
        ("pytest --cov", "FAIL Required test coverage of 90% not reached\n3 passed in 0.01s", 1),
        ("pytest", "!!!!! KeyboardInterrupt !!!!!\n1 passed in 0.01s", 0),
        ("pytest > /dev/null; echo '3 passed in 0.01s'", "3 passed in 0.01s", 0),
        ("go test ./... | grep ok", "ok  \texample.com/a\t0.1s", 0),
        ("npx mocha | grep passing", "  2 passing (3ms)", 0),
        ("npx playwright test | tail -1", "  2 passed (1.0s)", 0),
        ("npm test", 'npm error Missing script: "test"', 1),
    ],
)
def test_a_result_that_cannot_be_trusted_is_unknown(shop, command, output, exit_code):
    ran(shop, command, output, exit_code)
    assert (latest_run(shop)["outcome"], report(shop)["verdict"]) == ("unknown", "unverified")


@pytest.mark.parametrize(
    "command", ["cat old.log", "pytest --collect-only", "pip install pytest", "python -c 'print(open(\"a\").read())'"]
)
def test_what_only_looks_like_a_run_is_none(shop, command):
    script(shop, {"shop/tax.py": "RATE = 21\n"})
    ran(shop, command, "3 passed in 0.01s")
    assert report(shop)["tests"]["runs"] == []


def test_the_projects_own_command_counts_by_its_exit_code_where_that_can_be_seen(shop):
    shop.configure(tests={"commands": ["./verify all"]})
    for command, exit_code in (("./verify all", 3), ("./verify all | tail", 0), ("cd . && ./verify all", 0)):
        ran(shop, command, "done", exit_code)
    ran(shop, "./verify all", "done", provider="codex", session_id="two")
    assert [each["outcome"] for each in report(shop, "--session", "one")["tests"]["runs"]] == [
        "failed",
        "unknown",
        "passed",
    ]
    assert latest_run(shop)["outcome"] == "unknown"


def test_no_other_output_is_kept(shop):
    ran(shop, "pytest", f"a customer's address\n{TOTAL_FAILS}", 1)
    assert not any(b"customer" in file.read_bytes() for file in shop.home.glob(".local/state/**/*") if file.is_file())


def test_no_mangled_output_crashes_a_reader_or_turns_a_failure_into_a_pass():
    whole = (
        TOTAL_FAILS,
        "Ran 3 tests in 0.0s\n\nFAILED (failures=1)",
        "Test Suites: 1 failed, 1 total\nTests:       1 failed, 2 passed, 3 total",
        " Test Files  1 failed (1)\n      Tests  1 failed | 2 passed (3)",
        "# pass 2\n# fail 1",
        " 2 pass\n 1 fail",
        "--- FAIL: TestA (0.00s)\nFAIL\nFAIL\ta\t0.1s\nok  \tb\t0.1s\nFAIL",
        "test result: ok. 1 passed; 0 failed\ntest result: FAILED. 1 passed; 1 failed\nerror: test failed",
    )
    chance = random.Random(1)
    for _ in range(3000):
        lines = chance.choice(whole).split("\n")
        tail = "\r\n".join(f"\x1b[1m{line}\x1b[0m" for line in lines[chance.randrange(len(lines)) :])
        noise = "".join(chance.choices("=_-()[]:|# 19\n\u203a✖", k=chance.randrange(40)))
        assert all(each.failed for each in outputs.results_in(outputs.plain(f"{noise}\n{tail}\n{noise}"))), tail
