"""Python that does not do what it seems to."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from interlinked_harness.checks.inline.pattern import Pattern, Scope, SourceFile, When, each
from interlinked_harness.checks.inline.shapes import (
    FUNCTIONS,
    ancestors,
    field,
    field_text,
    kind_of,
    parts_of,
    unexcused,
)
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.profiles import PYTHON
from interlinked_harness.core.syntax.source import descendants, text_of

_MUTATORS = frozenset(
    ("append", "appendleft", "extend", "insert", "add", "update", "setdefault", "pop", "remove", "clear", "sort")
)
_MUTABLE_CALL = lazy_regex(r"(?:list|dict|set|(?:collections\.)?(?:defaultdict|deque|OrderedDict|Counter))\(")
_MEANT_TO_LAST = lazy_regex(r"^_|cache|memo", re.I)
_HANDS_THE_ERROR_ON = lazy_regex(r"\braise\b|Failure\(|exc_info\(\)|errback\(|reraise|set_exception")
_GROUPING = ("parenthesized_expression", "boolean_operator")
_TRUTH_TESTS = ("if_statement", "elif_clause", "while_statement", "not_operator", "if_clause", "assert_statement")


def _asserts_a_tuple(statement: Node, file: SourceFile) -> bool:
    tested = statement.named_children[0]
    return tested.type == "tuple" and any(child.type != "list_splat" for child in parts_of(tested))


def _swallows_everything(clause: Node, file: SourceFile) -> bool:
    return len(parts_of(clause)) == 1 and not _HANDS_THE_ERROR_ON.search(text_of(parts_of(clause)[0]))


def _mutable_defaults(function: Node) -> dict[str, Node]:
    return {
        field_text(parameter, "name"): parameter
        for parameter in parts_of(field(function, "parameters"))
        if (value := field(parameter, "value"))
        and (value.type in ("list", "dictionary", "set") or _MUTABLE_CALL.match(text_of(value)))
    }


def _changed_or_kept(node: Node) -> str:
    """Return the name whose object this node mutates, or hands to something that outlives the call."""
    match node.type:
        case "call" if field_text(method := field(node, "function"), "attribute") in _MUTATORS:
            return field_text(method, "object")
        case "assignment" | "augmented_assignment" if kind_of(target := field(node, "left")) == "subscript":
            return field_text(target, "value")
        case "augmented_assignment":
            return field_text(node, "left")
        case "assignment" if kind_of(field(node, "left")) == "attribute":
            return field_text(node, "right")
        case "return_statement" if node.named_child_count:
            return text_of(node.named_child(0))
    return ""


def _shared_defaults(file: SourceFile) -> Iterator[Node]:
    for function in file.nodes("function_definition"):
        defaults = _mutable_defaults(function)
        if not defaults:
            continue
        for node in descendants(function, stop_at=FUNCTIONS):
            if node.type == "assignment":  # from here on the name is a copy
                defaults.pop(field_text(node, "left"), None)
            if (name := _changed_or_kept(node)) in defaults and not _MEANT_TO_LAST.search(name):
                yield defaults.pop(name)


def _tests_equality_with_none(comparison: Node, file: SourceFile) -> bool:
    """Tell whether this is `== None` or `!= None`, used as a truth value.

    Elsewhere it may be an ORM's or an array's expression.
    """
    kinds = [child.type for child in comparison.children]
    if "none" not in kinds or not {"==", "!="}.intersection(kinds):
        return False
    user = next((each for each in ancestors(comparison) if each.type not in _GROUPING), None)
    return kind_of(user) in _TRUTH_TESTS or (kind_of(user) == "conditional_expression" and "identifier" in kinds)


PATTERNS = (
    Pattern(
        id="ubs_python_assert_tautology",
        file_types=PYTHON,
        find=each("assert_statement", where=_asserts_a_tuple),
        message="An assert on a tuple always passes. Drop the parentheses.",
        flags=('assert (total > 0, "empty")', "assert (\n    total > 0,\n)"),
        ignores=('assert total > 0, "empty"', "assert (total > 0)", "assert (1, 2) == pair", "# assert (a, b)"),
        when=When.BEFORE,
        weight=0.9,
        clues=("assert (", "assert("),
    ),
    Pattern(
        id="python_bare_except",
        file_types=PYTHON,
        find=unexcused(each("except_clause", where=_swallows_everything)),
        message="A bare except also swallows Ctrl-C and SystemExit. Name the exceptions, or catch Exception.",
        flags=("try:\n    save()\nexcept:\n    pass", "try:\n    save()\nexcept:  # any\n    log.error('failed')"),
        ignores=(
            "try:\n    save()\nexcept OSError:\n    pass",
            "try:\n    save()\nexcept:\n    undo()\n    raise",
            "try:\n    save()\nexcept:  # noqa: E722\n    pass",
            "text = 'except: pass'",
        ),
        weight=0.6,
        clues=("except:", "except :"),
        family="inline_language_checks",
    ),
    Pattern(
        id="python_mutable_default",
        file_types=PYTHON,
        find=unexcused(_shared_defaults),
        message="All calls share this mutable default, and it is changed or stored. Use None, and create it per call.",
        flags=(
            "def collect(item, found=[]):\n    found.append(item)\n    return found",
            "class Cart:\n    def __init__(self, prices: dict = dict()):\n        self.prices = prices",
            "def count(word, counts={}):\n    counts[word] += 1",
        ),
        ignores=(
            "def lookup(key, table={}):\n    return table.get(key)",
            "def collect(item, found=[]):\n    found = list(found)\n    found.append(item)",
            "def square(n, cache={}):\n    cache[n] = n * n",
            "def collect(item, found=None):\n    found.append(item)",
        ),
        weight=0.7,
        family="inline_language_checks",
    ),
    Pattern(
        id="ubs_python_mutable_default_arg",
        file_types=PYTHON,
        find=unexcused(
            lambda file: (
                each for function in file.nodes("function_definition") for each in _mutable_defaults(function).values()
            )
        ),
        message="All calls share this default list, dict or set. Default to None, and create it in the function.",
        flags=("def lookup(key, table={}):\n    return table.get(key)", "def first(items: list = list()): ..."),
        ignores=("def first(items=()): ...", "def first(items=None): ...", "first(items=[])"),
        on_by_default=False,  # python_mutable_default reports those that do harm
    ),
    Pattern(
        id="ubs_py_none_equality",
        file_types=PYTHON,
        find=unexcused(each("comparison_operator", where=_tests_equality_with_none)),
        message="An object can redefine == and !=. Test for None with `is` or `is not`.",
        flags=("if result == None:\n    result = 0", "while ready and None != node.next:\n    step()"),
        ignores=("if result is None:\n    pass", "query.filter(User.name == None)", "unset = User.name == None"),
        scope=Scope.SOURCE,
        clues=("= None", "=None", "None =", "None=", "None !"),
    ),
)
