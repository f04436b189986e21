"""Recognising a finding again after the lines around it have moved or changed."""

import zlib
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Sequence

from interlinked_harness.checks.findings import Finding
from interlinked_harness.core.lazy_regex import lazy_regex

# Positions, measurements such as "(122 > 88)" and durations differ between runs for one and the same finding.
_VARYING = lazy_regex(r"\b(line|row) \d+|:\d+(:\d+)?\b|\(\d+ ?[>/] ?\d+\)|\b\d+(\.\d+)? ?(m?s|sec|seconds)\b")
_NOT_A_WORD = lazy_regex(r"\W+")

# Tried in turn, so that the surest pairs are made first.
_LIKENESSES: tuple[Callable[[Finding], Hashable], ...] = (
    lambda finding: (finding.anchors, finding.line),
    lambda finding: finding.anchors,
    lambda finding: finding.anchors[:2],
    lambda finding: finding.anchors[1:],
    lambda finding: finding.anchors[1],  # the line moved
    lambda finding: finding.anchors[::2],  # the line was rewritten where it stands
    lambda finding: finding.anchors[0],
    lambda finding: finding.anchors[2],
)


def anchors_by_line(text: str) -> dict[int, tuple[int, int, int]]:
    """Map each line number to digests of that line and of its nearest neighbours that hold a word.

    Spacing and quotes do not count.
    """
    words = [_NOT_A_WORD.sub("", line) for line in text.split("\n")]
    digests = [zlib.crc32(line.encode()) for line in words]
    above, below = [1], [1]
    for digest, mirrored in zip(digests, reversed(digests), strict=True):
        above.append(digest or above[-1])
        below.append(mirrored or below[-1])
    return {at + 1: (above[at], digest, below[len(digests) - at - 1]) for at, digest in enumerate(digests)}


def kind_of(finding: Finding) -> tuple[str, str, str]:
    """Return what identifies a finding apart from its line: its file, its rule and the stable part of its message."""
    message = _VARYING.sub("", finding.message)
    if " | " in message:  # a type checker orders a union by when it first met each member
        message = " ".join(sorted(_NOT_A_WORD.split(message)))
    return finding.path, finding.check or finding.code, message


def same_words(earlier: str, now: str) -> bool:
    """Tell whether two texts differ only in spacing and punctuation, as after a formatter has run."""
    return _NOT_A_WORD.sub("", earlier) == _NOT_A_WORD.sub("", now)


def pair(earlier: Sequence[Finding], now: Sequence[Finding], *, anywhere_in: Collection[str] = ()) -> dict[int, int]:
    """Match current findings with earlier ones, and map each position in `now` to its position in `earlier`.

    A finding with no match is left out. In the files `anywhere_in`, two findings of one kind match wherever they
    stand.
    """
    kinds = {finding: kind_of(finding) for finding in (*earlier, *now)}

    def of_one_kind(likeness: Callable[[Finding], Hashable]) -> Callable[[Finding], Hashable]:
        return lambda each: (kinds[each], likeness(each))

    keys: list[Callable[[Finding], Hashable]] = [
        *map(of_one_kind, _LIKENESSES),
        lambda each: kinds[each] if each.path in anywhere_in else None,
        # A message can spell out a type that was changed elsewhere.
        lambda each: (each.path, each.code, each.anchors) if each.code and each.anchors[1] else None,
    ]
    pairs: dict[int, int] = {}
    for key_of in keys:
        taken = set(pairs.values())
        candidates: dict[Hashable, deque[int]] = defaultdict(deque)
        for at, finding in enumerate(earlier):
            if at not in taken and (key := key_of(finding)) is not None:
                candidates[key].append(at)
        for at, finding in enumerate(now):
            if at not in pairs and (twins := candidates.get(key_of(finding))):
                pairs[at] = twins.popleft()
    return pairs
