"""Split TypeScript at its top-level statements, so that what the grammar misparses spoils only one piece."""

import re
from collections.abc import Callable, Iterator

from interlinked_harness.core.lazy_regex import lazy_regex

HEADING = lazy_regex(
    r"(?P<export>export (?P<default>default )?)?(?:(?:declare|abstract|async) )*"
    r"(?P<kind>const enum|const|let|var|function\*?|class|interface|type|enum|namespace) (?P<name>[\w$]+)"
)
LOADED = lazy_regex(r"""\b(?:import|require)\s*\((?:\s|/\*.*?\*/)*["'`]([^"'`\n]+)""")

_KEYWORDS = "export|import|const|let|var|function|async|class|abstract|interface|type|enum|namespace|declare"
_START = lazy_regex(rf"^(?=(?:{_KEYWORDS}) |@)", re.M)
_WHOLE_LINE_COMMENT = lazy_regex(r"^[ \t]*(?://[^\n]*|/\*(?:[^*]++|\*(?!/))*+\*/)", re.M)


def without_comment_lines(text: str) -> str:
    return _WHOLE_LINE_COMMENT.sub("", text)


def statements_of(text: str) -> list[str]:
    """Split the text before each unindented line that starts like a statement. This goes by layout, without parsing."""
    return _START.split(text)


def pieces_of(text: str, parses: Callable[[str], bool]) -> Iterator[str]:
    """Split the text into pieces that can be parsed separately.

    A piece that leaves a brace, a template literal or a comment open is joined to the next.
    """
    pending: list[str] = []
    braces = backticks = comments = 0
    for piece in statements_of(text):
        if not pending and parses(piece):
            yield piece
            continue
        pending.append(piece)
        code = without_comment_lines(piece)
        braces += code.count("{") - code.count("}")
        backticks += code.count("`")
        comments += code.count("/*") - code.count("*/")
        if not (braces or backticks % 2 or comments or piece.startswith("@")):
            yield "".join(pending)
            pending.clear()
    yield "".join(pending)


def is_one_statement(piece: str) -> bool:
    """Return whether the piece has exactly one top-level statement, going by its layout alone."""
    return sum(1 for _ in _START.finditer(piece)) == 1
