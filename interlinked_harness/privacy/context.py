"""A value that the model flagged, with the little text around it that tells what it is."""

from typing import NamedTuple

from interlinked_harness.core.config.scanner import Label
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.privacy.spans import Span

_REACH = 160  # in characters, so that judging a value costs the same in a text of any length
_WORD = lazy_regex(r"[A-Z]+(?![^\W\d_A-Z])|[^\W\d_][^\W\d_A-Z]*")


class Candidate(NamedTuple):
    label: Label
    value: str
    before: str  # on the same line
    after: str  # on the same line
    above: str  # `before`, with the ends of the lines above it


def candidate_at(span: Span, text: str) -> Candidate:
    above = text[max(span.start - _REACH, 0) : span.start]
    after = text[span.end : span.end + _REACH].partition("\n")[0]
    return Candidate(span.label, text[span.start : span.end], above.rpartition("\n")[2], after, above)


def words_in(text: str) -> list[str]:
    """Split prose and identifiers alike into words in lower case: `userId2` and `USER_ID` both give `user`, `id`."""
    return [each.lower() for each in _WORD.findall(text)]


def vocabulary(words: str) -> frozenset[str]:
    return frozenset(words.split())
