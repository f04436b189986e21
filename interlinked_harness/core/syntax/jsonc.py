"""Parse JSON with comments and trailing commas, as in tsconfig.json."""

import json
import re
from typing import Any

from interlinked_harness.core.lazy_regex import lazy_regex

_STRING = r'"(?:[^"\\]|\\.)*+"'
_COMMENT = lazy_regex(rf"({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)", re.S)
_TRAILING_COMMA = lazy_regex(rf"({_STRING})|,(?=\s*+[}}\]])", re.S)


def without_comments(text: str) -> str:
    """Replace comments with spaces, so that everything else keeps its offset."""
    return _COMMENT.sub(lambda match: match[1] or re.sub(r"[^\r\n]", " ", match[0]), text)


def as_plain_json(text: str) -> str:
    """Remove comments and trailing commas. Everything else stays on its line."""
    return _TRAILING_COMMA.sub(r"\1", without_comments(text))


def loads(text: str) -> Any:
    return json.loads(_TRAILING_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text)).strip() or "{}")
