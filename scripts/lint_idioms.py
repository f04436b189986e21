"""Refuse two idioms that hide an `if` from the reader. `make lint` runs this, since Ruff has no rule for either.

The first is multiplying by a condition, as in `[warning] * is_stale`. The second is looping over a conditional
expression, as in `for tree in trees if has_checkout else ()`.

Only the syntax is read, so the type of a multiplier is judged by its shape and its name. Nothing may be multiplied by
what looks like a condition, and a list, tuple or string that is written out may only be multiplied by what looks like
a count.

Usage: python -m scripts.lint_idioms [FILE_OR_FOLDER ...]
"""

import ast
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
_CHECKED_FOLDERS = ("interlinked_harness", "workers", "scripts", "tests")
_THIRD_PARTY_TOOLS = ROOT / "tests/tools"

_CONDITION_NAME = re.compile(r"_*(is|are|was|has|have|can|should|does|needs)(_|$)")
_CONDITION_FUNCTION = re.compile(
    r"bool|any|all|callable|hasattr|exists|startswith|endswith"
    r"|is(instance|subclass|disjoint|alnum|alpha|ascii|digit|identifier|lower|upper|space|dir|file|abs)"
)
_COUNT_NAME = re.compile(r"(.*_)?(count|depth|indent|len|length|number|padding|rounds|size|times|width)", re.IGNORECASE)
_COUNT_FUNCTION = re.compile(r"len|count|int|max|min|sum|round|randint|randrange")

MULTIPLIED_BY_CONDITION = "multiplied by a condition: write a plain `if` instead"
MULTIPLIED_BY_UNKNOWN = (
    "multiplied by something that is not evidently a count: if it is a condition, write a plain `if` instead; "
    "if it is a count, end its name with a word such as count, size or width"
)
CONDITIONAL_ITERABLE = "iterates over a conditional expression: write a plain `if` before the loop instead"


class Problem(NamedTuple):
    line: int
    message: str


def _name_of(node: ast.expr) -> str:
    """Return the last part of a name such as `self.width`, or "" for any other kind of expression."""
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Attribute):
        return node.attr
    return ""


def _is_condition(node: ast.expr) -> bool:
    match node:
        case ast.Compare() | ast.UnaryOp(op=ast.Not()) | ast.Constant(value=bool()):
            return True
        case ast.BoolOp(values=operands):
            # `width or 1` is a number, so `and` and `or` prove nothing by themselves.
            return any(_is_condition(operand) for operand in operands)
        case ast.NamedExpr(value=value):
            return _is_condition(value)
        case ast.Call(func=function):
            return bool(_CONDITION_FUNCTION.fullmatch(_name_of(function))) or _is_condition(function)
        case _:
            return bool(_CONDITION_NAME.match(_name_of(node)))


def _is_count(node: ast.expr) -> bool:
    match node:
        case ast.Constant(value=int()):
            return True
        case ast.BinOp(op=operator):
            # Arithmetic always gives a number, but `&`, `|` and `^` of two conditions give a condition.
            return not isinstance(operator, ast.BitAnd | ast.BitOr | ast.BitXor)
        case ast.BoolOp(values=operands):
            return all(_is_count(operand) for operand in operands)
        case ast.Call(func=function):
            return bool(_COUNT_FUNCTION.fullmatch(_name_of(function)))
        case _:
            return bool(_COUNT_NAME.fullmatch(_name_of(node)))


def _is_literal_sequence(node: ast.expr) -> bool:
    if isinstance(node, ast.Constant):
        return isinstance(node.value, str | bytes)
    return isinstance(node, ast.List | ast.Tuple | ast.JoinedStr | ast.ListComp)


def _check_product(left: ast.expr, right: ast.expr) -> Iterator[Problem]:
    for repeated, multiplier in ((left, right), (right, left)):
        if _is_condition(multiplier):
            yield Problem(multiplier.lineno, MULTIPLIED_BY_CONDITION)
            return
        if _is_literal_sequence(repeated) and not _is_count(multiplier):
            yield Problem(multiplier.lineno, MULTIPLIED_BY_UNKNOWN)
            return


def _hides_a_condition(items: ast.expr) -> bool:
    """Return True for a conditional expression that is looped over directly, unpacked into the items, or in a range."""
    match items:
        case ast.Starred(value):
            return _hides_a_condition(value)
        case ast.Call(func=ast.Name("range"), args=parts):
            return any(map(_hides_a_condition, parts))
        case ast.Tuple(parts) | ast.List(parts) | ast.Set(parts):
            return any(isinstance(part, ast.Starred) and _hides_a_condition(part) for part in parts)
        case _:
            return isinstance(items, ast.IfExp)


def find_problems(source: str) -> list[Problem]:
    """Find every use of the refused idioms in one file's Python source, in line order."""
    problems: list[Problem] = []
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.BinOp(left, ast.Mult(), right) | ast.AugAssign(left, ast.Mult(), right):
                problems.extend(_check_product(left, right))
            case ast.For(iter=items) | ast.AsyncFor(iter=items) | ast.comprehension(iter=items) | ast.YieldFrom(items):
                if _hides_a_condition(items):
                    problems.append(Problem(items.lineno, CONDITIONAL_ITERABLE))
            case _:
                pass
    return sorted(problems)


def python_files(paths: Iterable[Path]) -> Iterator[Path]:
    """List the Python files at or below these paths, leaving out the third-party tools that the tests install."""
    for path in paths:
        if path.is_file():
            yield path
        for folder, subfolders, names in os.walk(path):
            subfolders[:] = sorted(name for name in subfolders if Path(folder, name).resolve() != _THIRD_PARTY_TOOLS)
            yield from (Path(folder, name) for name in sorted(names) if name.endswith(".py"))


def main(arguments: list[str]) -> int:
    """Print each problem as `file:line: message`, and return the exit status: 1 if there were any."""
    paths = [Path(argument) for argument in arguments] or [ROOT / folder for folder in _CHECKED_FOLDERS]
    status = 0
    for path in paths:
        if not path.exists():
            print(f"{path}: no such file or folder")
            status = 1
    for file in python_files(paths):
        for problem in find_problems(file.read_text(encoding="utf-8")):
            print(f"{os.path.relpath(file)}:{problem.line}: {problem.message}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
