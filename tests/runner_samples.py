"""For each test runner, a tiny project and the command that runs it.

Each has three tests: `adds` passes, `later` is skipped, and `subtracts` passes only if `EXPECTED` is replaced by 1.
"""

import sys
from typing import NamedTuple

from tests.helpers import CONDA_BIN, NODE_MODULES, ROOT

PYPI_BIN = ROOT / "tests/tools/.venv/bin"
BUN = next(NODE_MODULES.glob("@oven/bun-linux-*/bin/bun"), NODE_MODULES / "bun")


class Sample(NamedTuple):
    program: object  # which has to be installed
    command: str
    files: dict
    failing: tuple  # the file and the name of the test that fails, as the runner gives them


_PYTEST = """import pytest
def test_adds(): assert 1 + 1 == 2
class TestMaths:
    @pytest.mark.parametrize("case", ["a - b"])
    def test_subtracts(self, case): assert 2 - 1 == EXPECTED
@pytest.mark.skip
def test_later(): pass
"""
_UNITTEST = """import unittest
class Maths(unittest.TestCase):
    def test_adds(self): self.assertEqual(1 + 1, 2)
    def test_subtracts(self): self.assertEqual(2 - 1, EXPECTED)
    @unittest.skip("later")
    def test_later(self): pass
"""
_MANAGE = """import sys
from django.conf import settings
from django.core.management import execute_from_command_line
settings.configure()
execute_from_command_line(sys.argv)
"""
_TOX = f"""[tox]
skipsdist = true
[testenv]
allowlist_externals = *
commands = {sys.executable} -m pytest -p no:cacheprovider
"""
_SCRIPT = """
describe("maths", () => {
  it("adds", () => { assert.equal(1 + 1, 2) })
  it("subtracts", () => { assert.equal(2 - 1, EXPECTED) })
  it.skip("later", () => {})
})
"""
_REQUIRED = 'const assert = require("node:assert")' + _SCRIPT
_GO = """package maths
import "testing"
func TestAdds(t *testing.T) {}
func TestSubtracts(t *testing.T) { if 2-1 != EXPECTED { t.Error("wrong") } }
func TestLater(t *testing.T) { t.Skip() }
"""
_RUST = """#[cfg(test)]
mod tests {
    #[test] fn adds() { assert_eq!(1 + 1, 2); }
    #[test] fn subtracts() { assert_eq!(2 - 1, EXPECTED); }
    #[test] #[ignore] fn later() {}
}
"""


def _importing(names, source):
    return f'import assert from "node:assert"\nimport {{ {names} }} from "{source}"\n{_SCRIPT}'


def _node(name, arguments, files, failing):
    program = NODE_MODULES / ".bin" / name
    return Sample(program, f"{program} {arguments}", {"package.json": "{}", **files}, failing)


_BY_PYTEST = ("test_maths.py", "TestMaths::test_subtracts[a - b]")
_BY_UNITTEST = ("", "test_maths.Maths.test_subtracts")
SAMPLES = {
    "pytest": Sample(sys.executable, f"{sys.executable} -m pytest", {"test_maths.py": _PYTEST}, _BY_PYTEST),
    "pytest, quiet": Sample(
        sys.executable, f"{sys.executable} -m pytest -q --color=yes", {"test_maths.py": _PYTEST}, _BY_PYTEST
    ),
    "unittest": Sample(sys.executable, f"{sys.executable} -m unittest", {"test_maths.py": _UNITTEST}, _BY_UNITTEST),
    "django": Sample(
        PYPI_BIN / "django-admin",
        f"{PYPI_BIN}/python manage.py test",
        {"manage.py": _MANAGE, "test_maths.py": _UNITTEST},
        _BY_UNITTEST,
    ),
    "tox": Sample(
        PYPI_BIN / "tox",
        f"VIRTUALENV_NO_SEED=1 {PYPI_BIN}/tox",
        {"tox.ini": _TOX, "test_maths.py": _PYTEST},
        _BY_PYTEST,
    ),
    "jest": _node(
        "jest", "--cacheDirectory=$HOME/jest", {"maths.test.js": _REQUIRED}, ("maths.test.js", "maths > subtracts")
    ),
    "vitest": _node(
        "vitest",
        "run --globals",
        {"maths.test.js": f'import assert from "node:assert"{_SCRIPT}'},
        ("maths.test.js", "maths > subtracts"),
    ),
    "mocha": _node("mocha", "", {"test/maths.js": _REQUIRED}, ("", "maths > subtracts")),
    "node": Sample(
        CONDA_BIN / "node",
        f"{CONDA_BIN}/node --test",
        {"maths.test.mjs": _importing("describe, it", "node:test")},
        ("maths.test.mjs", "subtracts"),
    ),
    "node, TAP": Sample(
        CONDA_BIN / "node",
        f"{CONDA_BIN}/node --test --test-reporter=tap",
        {"maths.test.mjs": _importing("describe, it", "node:test")},
        ("", "subtracts"),
    ),
    "bun": Sample(
        BUN,
        f"{BUN} test",
        {"maths.test.js": _importing("describe, it", "bun:test")},
        ("maths.test.js", "maths > subtracts"),
    ),
    "playwright": _node(
        "playwright",
        "test",
        {
            "maths.spec.js": f'const it = require("{NODE_MODULES}/@playwright/test").test\n'
            f"const describe = it.describe\n{_REQUIRED}"
        },
        ("maths.spec.js", "maths > subtracts"),
    ),
    "go": Sample(
        CONDA_BIN / "go",
        "go test -v ./...",
        {"go.mod": "module example.com/maths\ngo 1.21\n", "maths_test.go": _GO},
        ("", "TestSubtracts"),
    ),
    "cargo": Sample(
        CONDA_BIN / "cargo",
        "cargo test --offline",
        {"Cargo.toml": '[package]\nname = "maths"\nedition = "2021"\n', "src/lib.rs": _RUST},
        ("", "tests::subtracts"),
    ),
}
