"""Scores heuristic findings, so that guesses do not flood the agent.

A proven finding has no score, and is always reported.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise

from msgspec import structs

from interlinked_harness.checks.findings import Finding
from interlinked_harness.core.changes.values import Baseline
from interlinked_harness.core.project.files import decoded, read_text

_BY_DISTANCE = ((20, 1.0), (50, 0.7))
_FAR = 0.5
_UNKNOWN_DISTANCE = 0.75


def weighed(findings: Sequence[Finding], baselines: Mapping[str, Baseline]) -> Iterator[Finding]:
    """Scale the score of each heuristic finding, so that it is worth less the further it lies from the edit."""
    edited_lines = cache(lambda path: _edited_lines(path, baselines[path]))
    for finding in findings:
        if finding.score is None or not finding.line:
            yield finding
            continue
        factor = _UNKNOWN_DISTANCE
        if finding.path in baselines and baselines[finding.path].known:
            lines = edited_lines(finding.path)
            near = (worth for reach, worth in _BY_DISTANCE if not lines.isdisjoint(_around(finding.line, reach)))
            factor = next(near, _FAR)
        yield structs.replace(finding, score=finding.score * factor)


def _around(line: int, reach: int) -> range:
    return range(line - reach + 1, line + reach)


def _edited_lines(path: str, baseline: Baseline) -> set[int]:
    """Return the numbers of the edited lines.

    A line counts if it follows another line than it used to, which finds deletions too.
    """
    before = ["", *map(str.strip, decoded(baseline.content).split("\n"))]
    now = ["", *map(str.strip, read_text(path).split("\n"))]
    known = set(pairwise(before))
    return {number for number, lines in enumerate(pairwise(now), 1) if lines not in known}
