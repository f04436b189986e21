"""Parse JSON with comments and trailing commas, as in tsconfig.json."""

import json
import re
from typing import Any

from interlinked_harness.core.lazy_regex import lazy_regex

# The closing quote is optional, or the search would start again at each escaped quote of a string that never ends.
_STRING = r'"(?:[^"\\]|\\.)*+"?'
_COMMENT = lazy_regex(rf"({_STRING})|//[^\r\n]*|/\*.*?(?:\*/|\Z)", re.S)
# The comma in `[,]` trails nothing, so it is kept, and the text stays invalid.
_TRAILING_COMMA = lazy_regex(rf"({_STRING}|[{{\[]\s*+,)|,(?=\s*+[}}\]])", re.S)


def without_comments(text: str) -> str:
    """Replace comments with spaces, so that everything else keeps its offset."""
    return _COMMENT.sub(lambda match: match[1] or re.sub(r"[^\r\n]", " ", match[0]), text)


def as_plain_json(text: str) -> str:
    """Replace comments and trailing commas with spaces, so that everything else keeps its offset."""
    return _TRAILING_COMMA.sub(lambda match: match[1] or " ", without_comments(text))


def loads(text: str) -> Any:
    return loads_plain(_TRAILING_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text)).strip() or "{}")


def loads_plain(text: str) -> Any:
    """Parse JSON that has no comments. Whatever is wrong with it, the error is a ValueError."""
    try:
        return json.loads(text)
    except RecursionError as error:
        raise ValueError("it nests too deeply") from error
