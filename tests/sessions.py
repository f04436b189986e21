"""A small project with tests, and the calls of an agent that works on it."""

import itertools
import shlex
import subprocess
import sys

from tests.timelines import ask, read, script

PYTEST = f"{sys.executable} -m pytest -q -p no:cacheprovider"
CART = """def total(prices):
    result = 0
    for price in prices:
        result += price
    return result


def label(name):
    words = name.split("-")
    return " ".join(words).title()
"""
CART_TESTS = """from shop.cart import label, total


def test_total():
    assert total([20, 22]) == 42
    assert total([]) == 0


def test_label():
    assert label("green-tea") == "Green Tea"
"""
PROJECT = {
    ".gitignore": "__pycache__/\n.env\n",
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n',
    "shop/__init__.py": "",
    "shop/cart.py": CART,
    "shop/tax.py": "RATE = 20\n",
    "tests/test_cart.py": CART_TESTS,
    "tests/test_tax.py": "from shop.tax import RATE\n\n\ndef test_rate():\n    assert RATE > 0\n",
}
PASSES = "3 passed in 0.01s"
TOTAL_FAILS = "FAILED tests/test_cart.py::test_total - assert 0 == 42\n1 failed, 2 passed in 0.01s"

_numbers = itertools.count(1)


def replace(box, name, old, new, **fields):
    text = read(box, name)
    assert old in text
    script(box, {name: text.replace(old, new)}, **fields)


def break_total(box):
    replace(box, "shop/cart.py", "result += price", "result -= price")


def ran(box, command, output, exit_code=0, work=lambda: None, provider="claude", **fields):
    """Shows the hooks a command with this output. Nothing is run."""
    call = _begin(box, command, provider, **fields)
    work()
    return _end(box, call, output, exit_code, provider)


def _begin(box, command, provider, **fields):
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": f"run-{next(_numbers)}", **fields}
    assert box.event("PreToolUse", provider, **call).decision != "deny"
    return call


def _end(box, call, output, exit_code, provider):
    if provider == "codex":
        return box.event("PostToolUse", provider, tool_response=output, **call)
    if exit_code:
        return box.event("PostToolUseFailure", error=f"Exit code {exit_code}\n{output}", **call)
    return box.event("PostToolUse", tool_response={"stdout": output, "interrupted": False}, **call)


def really_run(box, command=PYTEST, provider="claude", **variables):
    call = _begin(box, command, provider)
    done = run_unseen(box, command, **variables)
    return _end(box, call, done.stdout, done.returncode, provider)


def run_unseen(box, command, **variables):
    environment = box.env | {"PYTHONDONTWRITEBYTECODE": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"} | variables
    argv = ["sh", "-c", f"sh -c {shlex.quote(command)} 2>&1"]
    return subprocess.run(argv, cwd=box.project, env=environment, capture_output=True, text=True, check=False)


def report(box, *arguments, **options):
    return ask(box, "report", *arguments, **options)


def weakened(box):
    return [(each["kind"], each["after_failure"]) for each in report(box)["weakened"]]
