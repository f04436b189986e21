"""The valid samples that the fuzzer starts from. Most are taken from the tests, so they grow with them."""

import ast
import json
import re
from pathlib import Path

from scripts import corpus

_TESTS = Path(__file__).parents[2] / "tests"

PATCHES = (
    "*** Begin Patch\n*** Update File: src/app.py\n@@\n-uncommitted\n+new\n*** End of File\n*** End Patch\n",
    "*** Begin Patch\n*** Add File: a\n+one\n+two\n+\n+three\n*** Update File: a\n@@ one\n two\n \n-three\n+3\n",
)
JSONC = (
    '\ufeff{\r\n  // why\r\n  "list": [1, 2.5e3, null,], /* "x" */ "object": {"a": "\\" // \\u00e9",},\r\n}\r\n',
    '{"hooks": {"Stop": [{"command": "a"}]}, "list": [], "empty": {}}',
    '{\n\t"a": true // last\n}',
)
TEST_OUTPUTS = (
    "__ test_a __\nFAILED a.py::T::test_a[x - y] - assert 1\n\x1b[31m== 1 failed, 2 passed in 0.1s (0:00:01) ==\n",
    "FAIL: test_a (m.T.test_a)\nRan 3 tests in 0.001s\n\nFAILED (failures=1, expected failures=1)\n",
    "FAIL web a.test.js\n  ● sums \u203a adds\nTest Suites: 1 failed, 1 total\nTests:  1 failed, 1 passed, 2 total\n",
    " FAIL  |web| a.test.ts > adds\n Test Files  1 failed (1)\n  Tests  1 failed | 1 passed (2)\n  Errors  1 error\n",
    "  1 passing (3ms)\n  1 pending\n  1 failing\n\n  1) sums\n       adds:\n     Error\n",
    "not ok 1 - adds\n  type: test\ntest at a.js:1:2\n✖ adds (1.5ms)\n# pass 1\n# fail 1\n",
    "a.test.ts:\n(fail) adds [0.1ms]\n 1 pass\n 1 fail\n",
    "Running\n  1 failed\n    [web] \u203a a.spec.ts:1:2 \u203a adds ──\n  1 passed (1.0s)\n",
    "--- FAIL: TestAdds (0.00s)\nFAIL\nFAIL\tshop\t0.1s\nok  \tshop/cart\t(cached)\n",
    "test adds ... FAILED\n---- adds stdout ----\ntest result: FAILED. 1 passed; 1 failed; 0 ignored\n",
    "web:test:   FAIL [ 0.1s] shop adds\napp-1  |   Summary [ 0.1s] 2/3 tests run: 1 passed, 1 failed\n",
)


def commands() -> list[str]:
    """Return the corpus's commands. They are only ever text."""
    files = sorted(corpus.FOLDER.glob("*.jsonl"))
    return [json.loads(row)["command"] for file in files for row in file.read_text(encoding="utf-8").splitlines()]


def strings_in(test: str, pattern: str = r"\S\W+\S") -> list[str]:
    """Return the string literals of a unit test's file in which `pattern` is found."""
    tree = ast.parse((_TESTS / "unit" / f"test_{test}.py").read_bytes())
    values = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return sorted({value for value in values if isinstance(value, str) and re.search(pattern, value)})
