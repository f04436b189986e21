"""The fuzzer, and the inputs on which it has found a parser to fail. No command in this file is ever run."""

import re
import shutil
import subprocess
import sys

import pytest

from interlinked_harness.core.pace import Outsized, Pace, Place
from interlinked_harness.core.syntax import jsonc
from interlinked_harness.core.syntax.json_text import JsonText
from interlinked_harness.guard.programs.sql import Harm, harms
from interlinked_harness.shell.interpreter import shell_effects
from scripts.fuzz.running import Target, fuzz
from tests.helpers import ROOT, require


def test_a_short_run_finds_no_failure():
    require(shutil.which("cc"), "a C compiler")
    command = [sys.executable, "-m", "scripts.fuzz", "--scale", "0.01", "--cap-s", "60"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout.count(" 0 failures")) == (0, 13), done.stdout + done.stderr


@pytest.mark.parametrize(
    ("read", "kinds"),
    [
        (int, []),
        (lambda text: text[10**6], ["IndexError"]),
        (lambda text: re.fullmatch("(a+)+b", "a" * 99), ["OutOfTime"]),
    ],
)
def test_errors_and_endless_work_are_failures_but_refusals_are_not(read, kinds):
    outcome = fuzz(Target(["not a number"], read, (ValueError,)), "1", 1, 0.2 if kinds == ["OutOfTime"] else 60)
    assert [each.split()[0] for each in outcome.failures] == kinds


def test_the_same_seed_gives_the_same_inputs():
    first, again, other = [], [], []
    for seed, tried in (("1", first), ("1", again), ("2", other)):
        fuzz(Target(["a b", "c (d)"], tried.append), seed, 50, 60)
    assert first == again != other


@pytest.mark.parametrize("text", ["); DROP TABLE a", "DROP TABLE a; ))"])
def test_a_sql_statement_of_only_closing_parentheses_is_passed_over(text):
    assert harms(text, Pace(Place.KILLABLE)) == {Harm.DROP}


@pytest.mark.parametrize("read", [jsonc.loads, JsonText])
def test_json_that_nests_too_deeply_is_refused_like_any_bad_json(read):
    with pytest.raises(ValueError, match="nests too deeply"):
        read("[" * 200_000)


@pytest.mark.parametrize("text", ["{\n\t,}", '{"a": [/* none */,]}'])
def test_a_comma_that_follows_no_member_is_no_trailing_comma(text):
    with pytest.raises(ValueError, match="Expecting"):
        JsonText(text, allows_comments=True, allows_trailing_commas=True)


def test_a_very_long_run_of_short_options_leaves_the_event_loop():
    with pytest.raises(Outsized):
        shell_effects(f"aws -{'a' * 10_000} ec2 describe-instances", "/p", Pace(Place.EVENT_LOOP), {})
