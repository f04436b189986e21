"""Model what operators and member access do to values."""

import glob
import os
import re
from collections.abc import Sequence
from dataclasses import replace

from interlinked_harness.core.effects import UNKNOWN, Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.shell.inline.process import Process
from interlinked_harness.shell.inline.values import (
    ENVIRONMENT,
    OPAQUE,
    Items,
    NameTest,
    Table,
    Thing,
    Value,
    concatenated,
    elements,
    flattened,
    held_by,
    joined_path,
    matching,
    text_of,
)

ENVIRONMENTS = {"os.environ", "process.env", "Bun.env", "Deno.env", "ENV", "$ENV", "$_ENV", "$_SERVER", "ENVIRON"}
_PLACEHOLDER = lazy_regex(r"%[sd]")
_LONGEST_NAME = 200
_MOST_PARENTS = 8


def named(name: str, process: Process) -> Value:
    """Look up a name that the program has not set itself, such as a module or a predefined variable."""
    if name in ENVIRONMENTS:
        return Thing(name, holds=frozenset((ENVIRONMENT,)))
    return process.predefined.get(name, Thing(name[-_LONGEST_NAME:]))


def parent_of(path: Word) -> Word:
    if path.rpartition("/")[2] in (UNKNOWN, "**"):
        return Word(UNKNOWN)
    return Word.of(os.path.dirname(path.rstrip("/")) or ".", path.pattern and os.path.dirname(path.pattern))


def member_of(value: Value, key: str, process: Process) -> Value:
    match value:
        case Table(entries):
            return entries.get(key, OPAQUE)
        case Items(values) if key.isdecimal() and len(key) < 9:
            if any(isinstance(each, Word) and each.pattern for each in values):
                return OPAQUE
            return values[int(key)] if int(key) < len(values) else OPAQUE
        case Thing(name) if name in ENVIRONMENTS:
            return process.variable(key)
        case Thing(name, given, holds):
            inner = value if key == "default" else named(f"{name}.{key}", process)
            return replace(inner, given=given, holds=holds | inner.holds) if isinstance(inner, Thing) else inner
        case Word():
            return _part_of_path(value, key)
        case _:
            return OPAQUE


def _part_of_path(path: Word, key: str) -> Value:
    if key == "parent":
        return parent_of(path)
    if key == "parents":
        parents = [parent_of(path)]
        while len(parents) < _MOST_PARENTS:
            parents.append(parent_of(parents[-1]))
        return Items(tuple(parents))
    if key == "suffix" and path.pattern:
        return Thing("<suffix>", (path,))
    if key == "name":
        return Word.of(os.path.basename(path), path.pattern and os.path.basename(path.pattern))
    return path if key == "path" else OPAQUE


def filled(template: str, placeholder: re.Pattern[str], values: Sequence[Word]) -> Word:
    remaining = iter(values)
    first, *rest = placeholder.split(template)
    return concatenated([first, *(part for text in rest for part in (next(remaining, UNKNOWN), text))])


def name_test(subject: Value, choices: Value, shape: str) -> Value:
    """Build the condition that a globbed path's name matches one of `choices`.

    `shape` is a glob with `{}` in place of the text that is compared.
    """
    if isinstance(subject, Thing) and subject.name == "<suffix>":
        subject, shape = subject.given[0], "*{}"
    texts = flattened([choices])
    if not isinstance(subject, Word) or not subject.pattern or any(UNKNOWN in text for text in texts):
        return OPAQUE
    return NameTest(subject.pattern, tuple(shape.format(glob.escape(text)) for text in texts))


def narrowed(value: Value, test: NameTest, name: str) -> Value:
    if not isinstance(value, Word) or not value.pattern or not value.pattern.endswith(test.subject):
        return value
    if value.pattern.endswith("**"):
        return matching(f"{value.pattern}/{name}") if value.pattern == test.subject else value
    folder, slash, last = value.pattern.rpartition("/")
    return matching(f"{folder}{slash}{name}") if last in ("*", "*.*") else value


def operate(operator: str, operands: list[Value]) -> Value:
    match operator, operands:
        case "list", _:
            return Items(tuple(operands))
        case "+", [Items(), *_]:
            return Items(tuple(each for operand in operands for each in elements(operand)))
        case "+", _ if ENVIRONMENT not in held_by(operands):
            return concatenated(map(text_of, operands))
        case "/", [left, right] if isinstance(left, Word) or isinstance(right, Word):
            return joined_path((text_of(left), text_of(right)))
        case "%", [Word() as template, values]:
            return filled(template, _PLACEHOLDER, flattened([values]))
        case "ending", [Word() as ending]:
            return Thing("<ending>", (ending,))
        case (("==" | "!=" | "in" | "not in" | "!" | "&&" | "||"), _):
            return _condition(operator, operands)
        case _:
            return Thing(holds=held_by(operands))


def _condition(operator: str, operands: list[Value]) -> Value:
    tests = [each for each in operands if isinstance(each, NameTest) and not each.is_negated]
    match operator, operands:
        case "!", [NameTest() as test]:
            return replace(test, is_negated=not test.is_negated)
        case (("!=" | "not in"), _):
            return _condition("!", [_condition("==" if operator == "!=" else "in", operands)])
        case "in", [Word(pattern=None) as part, Word() as subject]:
            return name_test(subject, part, "*{}*")
        case (("==" | "in"), [subject, choices]):
            return name_test(subject, choices, "{}")
        case "&&", _ if tests:
            return tests[0]
        case "||", _ if len(tests) == len(operands):
            return NameTest(tests[0].subject, tuple(name for test in tests for name in test.globs))
        case "||", _:
            return next((each for each in operands if isinstance(each, Word) and each), OPAQUE)
        case _:
            return OPAQUE
