"""Decode per-token scores into spans, by finding the likeliest tag sequence in which every span begins and ends."""

from collections.abc import Iterator, Sequence

import numpy as np

from interlinked_harness.core.config.scanner import Label
from interlinked_harness.privacy.spans import Span
from interlinked_harness.privacy.weights import Floats


def spans_of(logits: Floats, tags: Sequence[str]) -> Iterator[Span]:
    """Yield the spans that the logits describe, with their offsets in tokens.

    `tags` holds `O`, and each label prefixed with `B-`, `I-`, `E-` and `S-`.
    """
    if not len(logits):
        return
    likelihoods = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    path, start = _best_path(likelihoods, tags), 0
    for token, tag in enumerate(tags[each] for each in path):
        start = token if tag[0] in "BS" else start
        if tag[0] in "ES":
            chances = np.exp(likelihoods[np.arange(start, token + 1), path[start : token + 1]])
            yield Span(start, token + 1, Label(tag[2:]), float(chances.mean()))


def _may_follow(before: str, after: str) -> bool:
    return after[0] in "OBS" if before[0] in "OES" else after[0] in "IE" and after[1:] == before[1:]


def _best_path(likelihoods: Floats, tags: Sequence[str]) -> list[int]:
    """Find the likeliest valid tag sequence (Viterbi). The text is assumed to have an `O` before it and after it."""
    steps = np.where([[_may_follow(before, after) for after in tags] for before in tags], 0.0, -np.inf)
    outside = tags.index("O")
    best, origins = steps[outside] + likelihoods[0], []
    for row in likelihoods[1:]:
        reached = best[:, None] + steps
        origins.append(reached.argmax(axis=0))
        best = reached.max(axis=0) + row
    path = [int((best + steps[:, outside]).argmax())]
    for each in reversed(origins):
        path.append(int(each[path[-1]]))
    return path[::-1]
