"""Recognising a finding again after the lines around it have moved or changed."""

import re
import zlib
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence

from interlinked_harness.model.findings import Finding

# Positions, measurements such as "(122 > 88)" and durations differ between runs for one and the same finding.
_VARYING = re.compile(r"\b(line|row) \d+|:\d+(:\d+)?\b|\(\d+ ?[>/] ?\d+\)|\b\d+(\.\d+)? ?(m?s|sec|seconds)\b")
_NOT_A_WORD = re.compile(r"\W+")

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
    """Digests of each line and its nearest neighbours that hold a word. Spacing and quotes do not count."""
    words = [_NOT_A_WORD.sub("", line) for line in text.split("\n")]
    digests = [zlib.crc32(line.encode()) for line in words]
    above, below = [1], [1]
    for digest, mirrored in zip(digests, reversed(digests), strict=True):
        above.append(digest or above[-1])
        below.append(mirrored or below[-1])
    return {at + 1: (above[at], digest, below[len(digests) - at - 1]) for at, digest in enumerate(digests)}


def kind_of(finding: Finding) -> tuple[str, str, str]:
    message = _VARYING.sub("", finding.message)
    if " | " in message:  # a type checker orders a union by when it first met each member
        message = " ".join(sorted(_NOT_A_WORD.split(message)))
    return finding.path, finding.check or finding.code, message


def pair(earlier: Sequence[Finding], now: Sequence[Finding], *, by_kind_alone: bool = False) -> dict[int, int]:
    """For each position in `now` that has one, the position in `earlier` of the same finding."""
    earlier_kinds, kinds = [kind_of(each) for each in earlier], [kind_of(each) for each in now]
    pairs: dict[int, int] = {}
    for likeness in (lambda finding: None,) if by_kind_alone else _LIKENESSES:
        taken = set(pairs.values())
        candidates: dict[Hashable, deque[int]] = defaultdict(deque)
        for at, finding in enumerate(earlier):
            if at not in taken:
                candidates[earlier_kinds[at], likeness(finding)].append(at)
        for at, finding in enumerate(now):
            if at not in pairs and (twins := candidates.get((kinds[at], likeness(finding)))):
                pairs[at] = twins.popleft()
    return pairs
