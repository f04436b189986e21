"""Finds the most similar error message by the words that two messages share."""

import math
import re
from collections.abc import Sequence

_LEAST = 0.6
_WORD = re.compile(r"\w+")


def closest(message: str, candidates: Sequence[str]) -> int | None:
    """The position of the candidate that is most like the message, or None if none is close. Of equals, the first."""
    words = set(_WORD.findall(message.lower()))
    others = (set(_WORD.findall(each.lower())) for each in candidates)
    scores = [len(words & other) / math.sqrt(len(words) * len(other) or 1) for other in others]
    return scores.index(max(scores)) if scores and max(scores) >= _LEAST else None
