"""Finds syntax errors in source files with tree-sitter.

A grammar can lag behind its language, so an error from it may be wrong. A finding is certain only if the file's
brackets are unbalanced as well, which no new syntax can explain.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from interlinked_harness.checks.syntax.source import Fault, Source
from interlinked_harness.core.syntax.profiles import grammar_of
from interlinked_harness.core.syntax.source import line_of, parse

_PAIRS = ("()", "[]", "{}")
_MOST_FAULTS = 50
# The branches of a preprocessor's condition need not balance when they are read together, and nor need a macro.
_PREPROCESSED = re.compile(r"^[ \t]*#[ \t]*(?:if|el|define)", re.M)
_WITH_PREPROCESSOR = ("c", "cpp", "cuda", "c_sharp")


class Grammar(NamedTuple):
    name: str
    only_brackets: bool = False  # macros make it reject much valid code, so nothing else is worth telling
    is_ever_certain: bool = True

    def faults_in(self, source: Source) -> list[Fault]:
        text = source.text + "\n"  # some grammars want the last line ended
        root = parse(self.name, text)
        if not root.has_error:
            return []
        last_line = source.text.rstrip().count("\n") + 1
        if unpaired := _unpaired(root, text):
            line, message = unpaired
            is_preprocessed = self.name in _WITH_PREPROCESSOR and _PREPROCESSED.search(text)
            return [Fault(line, message, self.is_ever_certain and not is_preprocessed, halts=False)]
        if self.only_brackets:
            return []
        lines = sorted({min(line, last_line) for line in _error_lines(root)})
        message = "This looks like a syntax error. If it is valid, the parser does not know this syntax."
        return [Fault(line, message, is_certain=False, halts=False) for line in lines[-_MOST_FAULTS:]]


def typescript_faults(source: Source) -> list[Fault]:
    if source.text.startswith("<?xml"):  # Qt keeps translations in .ts files
        return []
    return Grammar(grammar_of(source.name) or "typescript").faults_in(source)


def _error_lines(root: Node) -> Iterator[int]:
    """Yield the line of each innermost error."""
    pending = [root]
    while pending:
        node = pending.pop()
        inner = [each for each in node.children if each.has_error]
        pending += inner
        if not inner:
            yield line_of(node)


def _unpaired(root: Node, text: str) -> tuple[int, str] | None:
    """Return the line and the message for a bracket that has no partner.

    After an error the parser may take a string for code, and a count of characters takes in strings and comments. So
    the parser's tokens and the plain text must both have too many of the same bracket.
    """
    surplus = {pair: text.count(pair[0]) - text.count(pair[1]) for pair in _PAIRS}
    if not any(surplus.values()):
        return None
    tokens = list(_bracket_tokens(root))
    for (opener, closer), excess in ((tuple(pair), excess) for pair, excess in surplus.items()):
        opened: list[int] = []
        strays: list[int] = []
        for line, mark in tokens:
            if mark == opener:
                opened.append(line)
            elif mark == closer and opened:
                opened.pop()
            elif mark == closer:
                strays.append(line)
        if excess > 0 and len(opened) > len(strays):
            return opened[-1], f"A {opener} is never closed, here or further down. Add the {closer} that is missing."
        if excess < 0 and len(strays) > len(opened):
            return strays[0], f"A {closer} closes nothing, here or further up. Remove it, or add the missing {opener}."
    return None


def _bracket_tokens(root: Node) -> Iterator[tuple[int, str]]:
    """Yield the brackets that are really in the code, each with its line. A token such as `${` counts as one."""
    pending = [root]
    while pending:
        node = pending.pop()
        if node.child_count and node.has_error:  # what parses is balanced, and is passed over
            pending += reversed(node.children)
        elif not node.is_named and not node.is_missing and not node.child_count:
            yield from (
                (line_of(node), mark) for mark in (node.text or b"").decode(errors="replace") if mark in "()[]{}"
            )
        elif node.is_error and (node.text or b"").strip() in b"()[]{}":
            yield from ((line_of(node), mark) for mark in (node.text or b"").decode().strip())
