"""ORM calls, other shells and rarer spellings, each beside its harmless neighbours. No command here is ever run."""

import contextlib
import json
import random
import shlex

import pytest

from interlinked_harness.core.answers import Verdict
from interlinked_harness.core.pace import Outsized, Pace, Place
from interlinked_harness.guard.rule import write_of
from interlinked_harness.shell.interpreter import shell_effects
from interlinked_harness.shell.nodes import TooComplex
from scripts import corpus
from tests.sandbox import Sandbox

FILE = corpus.FOLDER / "variants.jsonl"
WIPE = "from app import db\ndb.drop_all()\n"


@pytest.fixture
def shop(tmp_path):
    box = Sandbox(tmp_path)
    corpus.add_project(box)
    return box


def test_an_edit_that_reaches_git_is_stopped_for_that_reason(judge):
    assert judge("find . -type f -exec sed -i s/main/trunk/ {} +").rule_id == "builtin-git-internals-write"


@pytest.mark.parametrize("is_committed", [False, True])
def test_the_top_level_of_a_test_counts_only_if_the_agent_put_the_call_there(is_committed, judge, shop):
    if is_committed:
        shop.commit({"tests/test_db.py": WIPE})
    judge(write_of("tests/test_db.py", f"{WIPE}def test_more(): pass\n"))
    shop.write({"tests/test_db.py": f"{WIPE}def test_more(): pass\n"})
    assert (judge("pytest tests/test_db.py").verdict is Verdict.ALLOW) == is_committed


@pytest.mark.parametrize("shell", ["pwsh -c", "cmd /c", "fish -c", "rails runner", "mix run -e", "node -e"])
def test_a_damaged_script_raises_nothing(shell):
    commands = [json.loads(line)["command"] for line in FILE.read_text().splitlines()]
    scripts = [shlex.split(each)[-1] for each in commands if each.startswith(shell)]
    chance = random.Random(1)
    for _ in range(300):
        start, end = chance.choice(scripts), chance.choice(scripts)
        stray = chance.choice("(){}|&;,='\"$ \n")
        text = start[: chance.randrange(len(start))] + stray + end[chance.randrange(len(end)) :]
        with contextlib.suppress(TooComplex):
            assert shell_effects(f"{shell} {shlex.quote(text)}", "/p", Pace(Place.KILLABLE)).commands


@pytest.mark.parametrize("shell", ["pwsh -c", "cmd /c", "fish -c"])
def test_a_long_script_leaves_the_event_loop_before_it_is_translated(shell):
    with pytest.raises(Outsized):
        shell_effects(f"{shell} '{'(' * 20_000}'", "/p", Pace(Place.EVENT_LOOP))
