"""Narrow a listing of files by the condition of a PowerShell `Where-Object`.

A condition that is not about names narrows nothing, so the result may hold more than PowerShell's, but never less.
"""

from collections.abc import Sequence

from interlinked_harness.shell.dialects.powershell_syntax import Token, Variable, bare, constant, inside, split
from interlinked_harness.shell.dialects.windows import literal
from interlinked_harness.shell.find import names_matching

_SHAPES = {"name": "{}", "fullname": "{}", "extension": "*{}", "basename": "{}.*"}


def narrowed(paths: Sequence[str], condition: tuple[Token, ...]) -> list[str]:
    names = _names_passing(condition)
    if names is None:
        return list(paths)
    kept: list[str] = []
    for path in paths:
        if path.rstrip("/").endswith("/*"):
            kept += (path.rstrip("/")[:-1] + literal(name, starts_word=False) for name in names)
        else:
            kept.append(path)
    return kept


def _names_passing(condition: tuple[Token, ...]) -> list[str] | None:
    """Return globs for the names that can pass, or None if any name can."""
    condition = tuple(each for each in condition if each != "\n" and bare(each) not in ("-property", "-filterscript"))
    if len(condition) == 1 and (inner := inside(condition[0], "{") or inside(condition[0], "(")):
        return _names_passing(inner)
    condition = tuple(bare(each) if bare(each) in ("-or", "-and") else each for each in condition)
    if "-or" in condition:
        choices = [_names_passing(each) for each in split(condition, "-or")]
        return None if None in choices else [name for names in choices for name in names or ()]
    if "-and" in condition:
        return next((names for names in map(_names_passing, split(condition, "-and")) if names is not None), None)
    return _compared(condition) if len(condition) > 2 else None


def _compared(comparison: tuple[Token, ...]) -> list[str] | None:
    subject, operator, *rest = comparison
    member = subject[0].name.rpartition(".")[2] if isinstance(subject[0], Variable) else bare(subject)
    given = [constant(each) for each in inside(rest[0], "(") or rest if each != ","]
    values = [each for each in given if each is not None]
    if (member, bare(operator), values) == ("length", "-eq", ["0"]):
        return []  # an empty file holds nothing to lose
    if member not in _SHAPES or not values or None in given:
        return None
    if bare(operator) == "-match":
        return names_matching(values[0].removeprefix("^"))
    return [_SHAPES[member].format(each) for each in values] if bare(operator) in ("-eq", "-like", "-in") else None
