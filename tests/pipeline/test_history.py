import json
import os
import time

import pytest

from interlinked_harness.checks.history import failures
from interlinked_harness.checks.history.failures import Failure
from tests.helpers import GOOD, TOKEN, require

WRONG, RIGHT = 'count: int = "three"\n', "count: int = 3\n"
MACHINE = dict(os.environ)  # before any test has emptied it
PAY = "from shop.cart import total\n\ntotal([1])\n"


def recorded(box):
    rows = json.loads(box.run("errors", "list", "--json").stdout)["failures"]
    return [(each["file"], each["check"], each["fixed"], each["fix"]) for each in rows]


def test_a_mistake_is_remembered_with_its_fix_and_recalled(enabled):
    enabled.configure(advice="all")
    enabled.edit("shop/cart.py", GOOD + WRONG)
    enabled.edit("shop/cart.py", GOOD + RIGHT)
    assert recorded(enabled) == [
        ("shop/cart.py", "python_typecheck", True, [f"- {WRONG.strip()}", f"+ {RIGHT.strip()}"])
    ]
    told = enabled.edit("shop/tax.py", 'rate: int = "low"\n', session_id="two").told
    assert "[interlinked:error_history] [heuristic] shop/tax.py:1: A similar error in shop/cart.py" in told
    assert told.endswith(f"\n  + {RIGHT.strip()}")
    assert "error_history" not in enabled.edit("shop/fee.py", "print(nothing)\n", session_id="two").told
    arguments = {"file_path": str(enabled.project / "shop/cart.py"), "content": GOOD}
    before = enabled.event("PreToolUse", session_id="three", tool_name="Write", tool_input=arguments)
    assert "1 recent edit of shop/cart.py failed python_typecheck" in before.told
    assert RIGHT.strip() in enabled.run("errors", "list", "shop/cart.py").stdout


def test_the_fix_of_an_error_about_another_name_is_not_offered(enabled):
    enabled.edit("shop/cart.py", GOOD + "print(totl([]))\n")
    enabled.edit("shop/cart.py", GOOD + "print(total([]))\n")
    assert "error_history" not in enabled.edit("shop/tax.py", "print(rate)\n").told
    assert "error_history" in enabled.edit("shop/fee.py", "print(totl)\n").told


def test_a_missing_sentence_model_is_told_even_if_the_fix_was_told_before(enabled):
    enabled.edit("shop/cart.py", GOOD + WRONG)
    enabled.edit("shop/cart.py", GOOD + RIGHT)
    assert "A similar error" in enabled.edit("shop/tax.py", WRONG).told
    enabled.configure(error_memory={"similarity": "embedding"})
    assert "NOT CHECKED: error_history" in enabled.edit("shop/fee.py", WRONG).told


def test_what_a_refactor_passes_through_does_not_count_unless_it_is_left(enabled):
    enabled.commit({"shop/pay.py": PAY})
    assert "new error" in enabled.edit("shop/cart.py", GOOD.replace("total", "add")).told
    assert "new error" in enabled.edit("shop/pay.py", PAY.replace("total", "add") + "print(os.sep)\n").told
    enabled.edit("shop/pay.py", "import os\n" + PAY.replace("total", "add") + "print(os.sep)\n")
    enabled.event("Stop")
    assert recorded(enabled) == []
    enabled.edit("shop/tax.py", WRONG)
    enabled.event("Stop")
    enabled.event("Stop", stop_hook_active=True)
    assert recorded(enabled) == [("shop/tax.py", "python_typecheck", False, [])]
    enabled.edit("shop/tax.py", RIGHT, session_id="two")
    assert recorded(enabled)[0][2]


def test_the_history_is_bounded_and_holds_no_secret(enabled):
    enabled.configure(error_memory={"max_records": 2}, secret_fixture_paths=["shop/*"])
    for name in "abc":
        enabled.edit(f"shop/{name}.py", f'key: int = "{TOKEN}"\n')
        enabled.edit(f"shop/{name}.py", "key: int = 1\n")
    assert [(name, fix[0]) for name, *_, fix in recorded(enabled)] == [
        (f"shop/{name}.py", '- key: int = "[REDACTED]"') for name in "cb"
    ]
    enabled.configure(error_memory={"enabled": False})
    assert "error_history" not in enabled.edit("shop/d.py", WRONG).told
    enabled.edit("shop/d.py", RIGHT)
    assert recorded(enabled)[0][0] == "shop/c.py"


@pytest.mark.timeout(600)
def test_the_sentence_model_matches_by_meaning(box):
    script = box.home / "check.sh"
    script.write_text("! grep -Hn '^BAD' \"$1\"\n")
    settings = {
        "quality_checks": {"own": {"command": f"sh '{script}'", "file_types": [".txt"]}},
    }
    box.configure(**settings)
    box.enable()
    for name, fault in (
        ("a.txt", "BAD the database connection timed out"),
        ("b.txt", "BAD a heading is in lower case"),
    ):
        box.edit(name, fault)
        box.edit(name, fault.replace("BAD", "Now"))
    alike = "BAD timeout while connecting to db"
    assert "error_history" not in box.edit("c.txt", alike).told
    box.configure(**settings, error_memory={"similarity": "embedding"})
    assert "NOT CHECKED: error_history: the sentence model is not downloaded" in box.edit("d.txt", alike).told
    reaching_out = ("HF_", "SSL_", "REQUESTS_", "HTTP", "NO_PROXY")
    box.env |= {name: value for name, value in MACHINE.items() if name.upper().startswith(reaching_out)}
    setup = box.run("errors", "setup")
    require("could not be downloaded" not in setup.stderr, f"the sentence model, from its hub: {setup.stderr}")
    assert setup.returncode == 0, setup.stderr
    assert "+ Now the database" in box.edit("e.txt", alike).told
    assert "error_history" not in box.edit("f.txt", "BAD the image has no caption", session_id="two").told


@pytest.mark.parametrize(
    "cheat",
    [
        'count: int = "three"  # type: ignore\n',
        'from typing import Any\ncount: Any = "three"\n',
        'from typing import cast\ncount: int = cast(int, "three")\n',
        '# count: int = "three"\n',
        'count = "three"\n',
        "count: int = 0  # TODO\n",
        "",
        "print(total([1]))\n",
    ],
)
def test_what_only_makes_an_error_go_away_is_no_fix(cheat, enabled):
    enabled.edit("shop/cart.py", GOOD + WRONG)
    enabled.edit("shop/cart.py", GOOD + cheat)
    assert recorded(enabled) == [("shop/cart.py", "python_typecheck", True, [])]
    assert "error_history" not in enabled.edit("shop/tax.py", 'rate: int = "low"\n', session_id="two").told


def test_the_order_of_imports_in_one_file_is_no_help_with_another(enabled):
    enabled.commit({"pyproject.toml": '[tool.ruff.lint]\nselect = ["I"]\n'})
    enabled.configure(advice="all")
    enabled.edit("shop/cart.py", "from os import sep, name\n")
    enabled.edit("shop/cart.py", "from os import name, sep\n")
    told = enabled.edit("shop/tax.py", "from os import sep, name\n", session_id="two").told
    assert ("I001" in told, "error_history" in told) == (True, False)


def test_the_false_fixes_that_are_stored_already_are_dropped(plain):
    fixes = [("- f(a)", "+ f(a as any)"), ("+ // @ts-ignore",), ("- f(a)",), ("+ other()",), ("+ import a from 'a'",)]
    for fix in fixes:
        failure = Failure(
            time.time(), "one", "a.ts", "typescript", "No name 'a'", 1, "", counts=True, is_fixed=True, fix=fix
        )
        plain.store.write(failures.save, failure)
    assert [fix for *_, fix in recorded(plain)] == [list(fixes[-1]), [], [], [], []]
    plain.restart()
    stored = plain.store.read(lambda db: b"".join(row for (row,) in db.execute("SELECT failure FROM failures")))
    assert (b"as any" in stored, b"import a" in stored) == (False, True)
