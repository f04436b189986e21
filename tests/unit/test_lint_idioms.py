import pytest

from scripts import lint_idioms
from scripts.lint_idioms import CONDITIONAL_ITERABLE, MULTIPLIED_BY_CONDITION, MULTIPLIED_BY_UNKNOWN, find_problems


@pytest.mark.parametrize(
    "source",
    [
        "[x] * bool(y)",
        "(x,) * (a > b)",
        "'text' * is_shown",
        "f'{x}' * self._is_shown",
        "[x] * self.has_y",
        "[x] * options.has('-i')",
        "[x for x in xs] * any(ys)",
        "xs * (not y)",
        "(not y) * xs",
        "is_shown * [x]",
        "xs * (is_exported or everything)",
        "xs * path.endswith('.go')",
        "xs * isinstance(x, str)",
        "xs *= a == b",
    ],
)
def test_multiplying_by_a_condition_is_refused(source):
    assert find_problems(source) == [(1, MULTIPLIED_BY_CONDITION)]


@pytest.mark.parametrize(
    "source", ["['-n'] * grep.numbers", "dry_run * 'would '", "b'x' * ready()", "[x] * (a and b)", "[x] * (a & b)"]
)
def test_a_literal_may_only_be_multiplied_by_an_evident_count(source):
    assert find_problems(source) == [(1, MULTIPLIED_BY_UNKNOWN)]


@pytest.mark.parametrize(
    "source",
    [
        "for x in xs if wanted else (): pass",
        "for x in (first, *(xs if wanted else ())): pass",
        "for x in range(most if wanted else 0): pass",
        "async def f():\n async for x in xs if wanted else ys: pass",
        "[x for x in (xs if wanted else ())]",
        "{x: y for x in xs for y in (x if wanted else ())}",
        "def f(): yield from xs if wanted else ()",
    ],
)
def test_iterating_over_a_conditional_expression_is_refused(source):
    assert [problem.message for problem in find_problems(source)] == [CONDITIONAL_ITERABLE]


@pytest.mark.parametrize(
    "source",
    [
        "'-' * width",
        "[0] * 5",
        "5 * [0]",
        "'?' * len(xs)",
        "' ' * (end - start)",
        "' ' * (self.column_width or 1)",
        "'*' * name.count('*')",
        "[x] * _ROUNDS",
        "price * issues",
        "price * (rate or 1)",
        "[x if wanted else y for x in xs if x]",
        "for x in xs or (): pass",
    ],
)
def test_repetition_arithmetic_and_plain_loops_are_allowed(source):
    assert find_problems(source) == []


def test_the_report_names_the_file_and_line_and_skips_installed_tools(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(lint_idioms, "_THIRD_PARTY_TOOLS", tmp_path.resolve() / "tools")
    (tmp_path / "tools").mkdir()
    (tmp_path / "tools/theirs.py").write_text("xs = [1] * is_on\n")
    assert lint_idioms.main(["."]) == 0

    (tmp_path / "ours.py").write_text("\nxs = [1] * is_on\n")
    assert lint_idioms.main(["."]) == 1
    assert capsys.readouterr().out == f"ours.py:2: {MULTIPLIED_BY_CONDITION}\n"


def test_a_missing_path_fails(tmp_path, capsys):
    assert lint_idioms.main([str(tmp_path / "missing")]) == 1
    assert "no such file or folder" in capsys.readouterr().out
