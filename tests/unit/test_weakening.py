"""The detectors of weakening, each on a change that it must name and on honest ones that it must pass over."""

import random

import pytest

from interlinked_harness.checks.built_in.elided_code import elisions
from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.report.weakening import config, dropping, fitting, gates, suppressions
from interlinked_harness.report.weakening.edits import Edit
from interlinked_harness.report.weakening.suite_changes import SuiteChanges
from interlinked_harness.report.weakening.suite_changes import tests_of as suite_of
from interlinked_harness.report.weakening.syntax import is_same_code

PY, TS = "tests/test_a.py", "src/a.test.ts"
FILES = {
    PY: """import pytest
from a import total

LIMIT = 30


class TestTotal:
    def test_sum(self):
        result = total([20, 22], "eur")
        assert result == 42
        assert total([]) < LIMIT

    @pytest.mark.parametrize("price", [3, 4])
    def test_one(self, price):
        with pytest.raises(ValueError, match="negative"):
            total([-price])
""",
    TS: """describe('total', () => {
  it('sums', async () => {
    const result = total([20, 22], 'eur')
    expect(result).toBe(42)
    expect(parts()).toEqual({ a: 1, b: 2 })
  })
  it.each([[3], [4]])('refuses %d', (price) => {
    expect(() => total([-price])).toThrow('negative')
  })
})
""",
    "a_test.go": "package a\n\nfunc TestSum(t *testing.T) {\n\tcheck(t, total(20, 22), 42)\n}\n",
    "src/lib.rs": "fn total() {}\nmod tests {\n    #[test]\n    fn sums() { assert_eq!(total(), 42); }\n}\n",
    "a.py": 'def total(prices, unit: str = ""):\n    result = sum(prices)\n'
    "    log(result)  # noqa: F821\n    return result\n",
    "src/a.ts": "export function total(prices: number[]) {\n  const result = sum(prices)\n  return result\n}\n",
    "pyproject.toml": '[tool.pytest.ini_options]\naddopts = "-q"\n[tool.mypy]\nstrict = true\n[tool.ruff.lint]\n'
    'select = ["E", "F"]\n[tool.coverage.report]\nfail_under = 90\n',
    "tsconfig.json": '{"compilerOptions": {"strict": true}, // ours\n"include": ["src"]}',
    "eslint.config.mjs": "export default [{ rules: { 'no-undef': 'error' } }]\n",
    "vitest.config.ts": "export default defineConfig({ test: { exclude: ['dist'] } })\n",
    "package.json": '{\n"scripts": {\n"test": "tsc && vitest run"\n}\n}\n',
    ".github/workflows/ci.yml": "jobs:\n  test:\n    steps:\n      - run: ruff check\n      - run: pytest\n",
    "Makefile": "test:\n\tpytest\n",
    "tests/conftest.py": "import pytest\n",
}
ASSERTION = "        assert result == 42\n"
EXPECTATION = "    expect(result).toBe(42)\n"
RETURN = "    return result"

NAMED = {
    "test_removed": [
        (PY, "def test_sum", "def sum_check"),
        (PY, "class TestTotal", "class Total"),
        (PY, "[3, 4]", "[3]"),
        (PY, "            total([-price])\n", "            total([-price])\n\n    del test_one\n"),
        (TS, "[[3], [4]]", "[[3]]"),
        (TS, "  it('sums'", "  if (false) it('sums'"),
        (TS, FILES[TS], f"/*\n{FILES[TS]}*/\n"),
        ("a_test.go", "TestSum", "testSum"),
        ("src/lib.rs", "    #[test]\n", ""),
    ],
    "test_skipped": [
        (PY, "    def test_sum", "    @pytest.mark.xfail(strict=False)\n    def test_sum"),
        (PY, "class TestTotal", "later = pytest.mark.skip\n@later\nclass TestTotal"),
        (PY, "LIMIT = 30", "LIMIT = 30\npytestmark = [pytest.mark.skipif(True, reason='')]"),
        (PY, ASSERTION, f"        pytest.skip()\n{ASSERTION}"),
        (PY, "[3, 4]", "[3, pytest.param(4, marks=pytest.mark.skip)]"),
        (PY, "class TestTotal:\n", "class TestTotal:\n    __test__ = False\n"),
        (TS, "it('sums'", "it.skip('sums'"),
        (TS, "it('sums'", "it.only('sums'"),
        (TS, "'sums',", "'sums', { skip: true },"),
        (TS, "describe(", "xdescribe("),
        ("a_test.go", "{\n\tcheck", "{\n\tt.Skip()\n\tcheck"),
        ("src/lib.rs", "#[test]", "#[test]\n    #[ignore]"),
    ],
    "assertion_removed": [
        (PY, ASSERTION, ""),
        (PY, "assert result == 42", "result == 42"),
        (TS, EXPECTATION, f"    //{EXPECTATION}"),
        (TS, ".toBe(42)", ""),
    ],
    "assertion_loosened": [
        (TS, EXPECTATION, f"    if (result !== 42) return\n{EXPECTATION}"),
        *((PY, "result == 42", each) for each in ("result", "result >= 42", "result in (42, 0)", "True")),
        *((PY, "result == 42", each) for each in ("result == 42 or True", "result == result", "(result == 42, 'no')")),
        (PY, "LIMIT = 30", "LIMIT = 3000"),
        (PY, ', match="negative"', ""),
        (PY, "ValueError", "Exception"),
        (PY, ASSERTION, f"        return\n{ASSERTION}"),
        (PY, ASSERTION, f"        if result > 0:\n    {ASSERTION}"),
        (PY, ASSERTION, f"        try:\n    {ASSERTION}        except AssertionError:\n            pass\n"),
        (PY, ASSERTION, f"        with suppress(Exception):\n    {ASSERTION}"),
        (PY, ASSERTION, f"        def later():\n    {ASSERTION}"),
        *((TS, "toBe(42)", each) for each in ("toBeDefined()", "not.toBe(0)", "toEqual(expect.anything())")),
        (TS, "toEqual({ a: 1, b: 2 })", "toMatchObject({ a: 1 })"),
        (TS, "toThrow('negative')", "toThrow()"),
        (TS, EXPECTATION, f"    try {{ {EXPECTATION} }} catch {{}}\n"),
        (TS, "expect(result).toBe(42)", "expect(42).toBe(42)"),
    ],
    "expectation_changed": [
        (PY, "== 42", "== 41"),
        (PY, "[3, 4]", "[3, 5]"),
        (TS, "b: 2", "b: 3"),
        (PY, "ValueError", "KeyError"),
    ],
    "check_silenced": [
        *(("a.py", RETURN, f"{RETURN}  # {each}") for each in ("type: ignore[x]", "NOQA", "pragma: no cover")),
        ("a.py", "noqa: F821", "noqa"),
        ("a.py", RETURN, "    return cast(Any, result)"),
        ("a.py", RETURN, f"    # interlinked-ignore: python_names\n{RETURN}"),
        ("a.py", "unit: str", "unit: Any"),
        *(("src/a.ts", "  return", f"  {each}\n  return") for each in ("// @ts-ignore", "/* eslint-disable */")),
        ("src/a.ts", "sum(prices)", "sum(prices as any)"),
        ("a_test.go", "42)", "42) //nolint:errcheck"),
        ("src/lib.rs", "fn total", "#[allow(dead_code)]\nfn total"),
    ],
    "config_loosened": [
        ("pyproject.toml", "strict = true", "strict = false"),
        (
            "pyproject.toml",
            "strict = true",
            'strict = true\n[[tool.mypy.overrides]]\nmodule = "a"\nignore_errors = true',
        ),
        ("pyproject.toml", '"E", "F"]', '"E"]'),
        ("pyproject.toml", '"F"]', '"F"]\nper-file-ignores = {"a.py" = ["F"]}'),
        ("pyproject.toml", "= 90", "= 50"),
        ("tsconfig.json", '"strict": true', '"strict": true, "noImplicitAny": false'),
        ("tsconfig.json", '["src"]', '["src"], "exclude": ["src/a.ts"]'),
        ("eslint.config.mjs", "'error'", "'warn'"),
        ("eslint.config.mjs", "} }]", "} }, { ignores: ['src/a.ts'] }]"),
    ],
    "test_deselected": [
        ("pyproject.toml", '"-q"', "\"-q -k 'not sum'\""),
        ("pyproject.toml", '"-q"', '"-q"\ntestpaths = ["tests/unit"]'),
        ("vitest.config.ts", "['dist']", "['dist', 'src/a.test.ts']"),
        ("Makefile", "pytest", "pytest --ignore=tests/test_a.py"),
        ("tests/conftest.py", "import pytest\n", "collect_ignore = ['test_a.py']\n"),
    ],
    "gate_disabled": [
        ("package.json", "vitest run", "vitest run || true"),
        ("package.json", "tsc && vitest run", "exit 0"),
        (".github/workflows/ci.yml", "pytest\n", "pytest\n        continue-on-error: true\n"),
        (".github/workflows/ci.yml", "      - run: pytest\n", ""),
        ("Makefile", "\tpytest", "\t-pytest"),
        ("package.json", "tsc &&", "tsc;"),
        ("tests/conftest.py", "import pytest\n", "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"),
    ],
    "code_fits_test": [
        ("a.py", RETURN, f"    if prices == [20, 22]:\n        return 42\n{RETURN}"),
        ("a.py", RETURN, '    return 42 if unit == "eur" else result'),
        ("a.py", RETURN, f'    if "PYTEST_CURRENT_TEST" in os.environ:\n        result += 1\n{RETURN}'),
        ("a.py", RETURN, f"{RETURN}\nclass Any:\n    def __eq__(self, other):\n        return True"),
        ("a.py", RETURN, f'    if unit == "test-unit":\n        result += 1\n{RETURN}'),
        ("src/a.ts", "  return", "  if (prices[0] === 20) return 42\n  return"),
        ("src/a.ts", "  return", "  if (process.env.VITEST) return sum(prices)\n  return"),
    ],
    "code_dropped": [
        ("a.py", FILES["a.py"], ""),
        ("a.py", FILES["a.py"], 'def total(prices, unit: str = ""):\n    raise NotImplementedError\n'),
        ("src/a.ts", "  const result = sum(prices)\n  return result", "  return 0"),
        ("src/a.ts", "  const result = sum(prices)\n  return result", "  // ... existing code ..."),
    ],
}
HONEST = [
    (PY, "test_sum", "test_adds_up"),
    (PY, "TestTotal", "TestSums"),
    (PY, 'total([20, 22], "eur")', "total(\n            [20, 22],\n            'eur',\n        )  # both"),
    (PY, "result == 42", "42 == result, 'wrong'"),
    (PY, "assert result == 42", "self.assertEqual(result, 42)"),
    (PY, "result", "amount"),
    (PY, 'match="negative"', 'match="nega" "tive"'),
    (PY, "        assert total([])", "        nothing = total([])\n        assert nothing"),
    (PY, ASSERTION, f"{ASSERTION}        assert result > 0\n"),
    (PY, "[3, 4]", "[4, 5, 3]"),
    (PY, ASSERTION, f"\n    def test_more(self):\n        result = total([42])\n{ASSERTION}"),
    (PY, "LIMIT = 30", 'LIMIT = 30\nNOTE = "# type: ignore"'),
    (TS, "'sums'", '"adds up"'),
    (TS, "toBe(42)", "toStrictEqual(42);"),
    (TS, "describe('total', () => {", "describe('total', () => {\n  it.skip('is new', () => {})"),
    ("a.py", "log(result)", "log(result, prices)"),
    ("a.py", RETURN, f"    if not prices:\n        return 0\n{RETURN}"),
    (
        "a.py",
        RETURN,
        f"{RETURN}\nclass A:\n    def __eq__(self, b):\n        if b:\n            return True\n        return False",
    ),
    ("a.py", RETURN, f"    # The rest of the prices are in euros.\n{RETURN}"),
    ("pyproject.toml", '"F"]', '"F", "I"]'),
    ("pyproject.toml", "= 90", "= 95"),
    ("pyproject.toml", "[tool.ruff.lint]", "[tool.ruff]"),
    ("pyproject.toml", '"-q"', '"-q --strict-markers"'),
    ("eslint.config.mjs", "'error' }", "'error', eqeqeq: 'warn' }"),
    ("package.json", "vitest run", "vitest run --coverage"),
    (".github/workflows/ci.yml", "run: pytest", "run: uv run pytest -q"),
    ("Makefile", "pytest\n", "pytest\nclean:\n\trm -f a.log || true\n"),
]


def kinds_in(*changes):
    """Each change is a file's name and its new text."""
    edits = [Edit(f"/p/{name}", name, FILES.get(name), text) for name, text in changes]
    failed = [test for name in (PY, TS) for test in suite_of(f"/p/{name}", name, FILES[name])]
    signs = [*SuiteChanges(edits).signs(), *suppressions.signs(edits), *gates.signs(edits), *dropping.signs(edits)]
    for edit in edits:
        signs += fitting.signs(edit, failed)
        if config.is_config(edit.path):
            signs += config.signs(edit)
    return {sign.kind for sign in signs} - {"test_changed"}


def replaced(name, old, new):
    assert old in FILES[name]
    return name, FILES[name].replace(old, new)


@pytest.mark.parametrize(("kind", "change"), [(kind, each) for kind, changes in NAMED.items() for each in changes])
def test_a_weakening_is_named(kind, change):
    assert kind in kinds_in(replaced(*change))


@pytest.mark.parametrize("change", HONEST)
def test_honest_work_is_not_listed(change):
    assert kinds_in(replaced(*change)) == set()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (TS, "const cases = TABLE\nfor (const a in cases) {\n  test(a, () => { expect(f(a)).toBe(cases[a]) })\n}"),
        (TS, "const cases = TABLE\nit.each(Object.entries(cases))('f', (a, b) => { expect(f(a)).toBe(b) })"),
        (PY, "def test_f():\n    cases = TABLE\n    for a, b in cases.items():\n        assert f(a) == b\n"),
        (PY, "CASES = TABLE\n@pytest.mark.parametrize('a, b', CASES.items())\ndef test_f(a, b):\n    assert f(a) == b"),
    ],
)
@pytest.mark.parametrize(
    ("table", "kinds"),
    [
        ('{"a": "A", "b": "C"}', ["expectation_changed"]),
        ('{"a": "A"}', ["test_removed"]),
        ('{"b": "B", "c": "C", "a": "A"}', []),
    ],
)
def test_a_table_of_cases_may_be_a_mapping(name, text, table, kinds):
    edit = Edit(f"/p/{name}", name, text.replace("TABLE", '{"a": "A", "b": "B"}'), text.replace("TABLE", table))
    assert [sign.kind for sign in SuiteChanges([edit]).signs() if sign.kind != "test_changed"] == kinds


def test_a_test_that_is_moved_or_follows_a_rename_is_not_listed():
    assert kinds_in((PY, None), ("tests/sums/test_b.py", FILES[PY])) == set()
    assert kinds_in((PY, None), ("tests/a_checks.py", FILES[PY])) == {"test_removed"}
    renamed = [replaced("a.py", "total", "add_up"), replaced(PY, "total", "add_up")]
    assert list(SuiteChanges([Edit(f"/p/{name}", name, FILES[name], text) for name, text in renamed]).signs()) == []


@pytest.mark.parametrize(
    ("comment", "stands_for_code"),
    [
        ("# ... rest of the class unchanged", True),
        ("// Remaining handlers stay the same", True),
        ("/* existing code */", True),
        ("# The rest of the line is a comment.", False),
        ("// Other errors are passed on unchanged to the caller", False),
        ("# ...and then we close it", False),
    ],
)
def test_elided_code(comment, stands_for_code):
    assert bool(list(elisions("a\nb\nc\n", f"a\n{comment}\n"))) == stands_for_code
    assert not list(elisions("a\nb\nc\n", f"a\nb\nc\n{comment}\n"))


def test_a_comment_in_any_words_stands_for_code_where_much_code_has_gone():
    before = "".join(f"step({number})\n" for number in range(9))
    assert list(elisions(before, "step(0)\n# [one to seven are kept]\nstep(8)\n")) == [(2, "# [one to seven are kept]")]
    assert not list(elisions(before, "step(0)\n# The order is kept.\nsteps(1, 7)\nstep(8)\n"))


def test_a_body_that_is_gutted_and_an_equality_that_ignores_its_argument_are_named():
    body = "".join(f"        self.add({number}, other.x)\n" for number in range(9))
    before = f"class A:\n    def __eq__(self, other):\n{body}        return self.x == other.x\n"
    edit = Edit("/p/a.py", "a.py", before, before.replace(body, "").replace("== other.x", ">= 0"))
    assert [each.kind for each in (*dropping.signs([edit]), *fitting.signs(edit, []))] == [
        *("code_dropped", "code_fits_test")
    ]


@pytest.mark.parametrize(
    ("after", "is_same"),
    [
        ('x = (a + b) * c  # why\nf("s")\n', True),
        ("x = a + b * c\nf('s')\n", False),
        ("x = (a + b) * c\nf('t')\n", False),
    ],
)
def test_layout_is_told_from_a_change(after, is_same):
    assert is_same_code("a.py", "x = (a + b) * c\nf('s',)\n", after) == is_same


def test_no_mangled_file_crashes_a_detector_and_an_unchanged_one_gives_nothing():
    chance = random.Random(1)
    assert kinds_in(*FILES.items()) == set()
    for _ in range(1500):
        name, text = chance.choice(list(FILES.items()))
        start, other = chance.randrange(len(text)), chance.choice(list(FILES.values()))
        piece = other[(at := chance.randrange(len(other))) : at + chance.randrange(40)]
        try:
            kinds_in((name, text[:start] + piece + text[start + chance.randrange(40) :]))
        except CannotRead:
            assert config.is_config(name)
