"""TypeScript cut before its top-level statements, so that what the grammar misreads spoils only one piece."""

import re
from collections.abc import Callable, Iterator

HEADING = re.compile(
    r"(?P<export>export (?P<default>default )?)?(?:(?:declare|abstract|async) )*"
    r"(?P<kind>const enum|const|let|var|function\*?|class|interface|type|enum|namespace) (?P<name>[\w$]+)"
)
LOADED = re.compile(r"""\b(?:import|require)\s*\((?:\s|/\*.*?\*/)*["'`]([^"'`\n]+)""")

_KEYWORDS = "export|import|const|let|var|function|async|class|abstract|interface|type|enum|namespace|declare"
_START = re.compile(rf"^(?=(?:{_KEYWORDS}) |@)", re.M)
_WHOLE_LINE_COMMENT = re.compile(r"^[ \t]*(?://[^\n]*|/\*(?:[^*]++|\*(?!/))*+\*/)", re.M)


def without_comment_lines(text: str) -> str:
    return _WHOLE_LINE_COMMENT.sub("", text)


def statements_of(text: str) -> list[str]:
    """As far as its layout shows."""
    return _START.split(text)


def pieces_of(text: str, parses: Callable[[str], bool]) -> Iterator[str]:
    """A piece that leaves a brace, a template or a comment open takes in the next."""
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
    """As far as its layout shows."""
    return sum(1 for _ in _START.finditer(piece)) == 1
