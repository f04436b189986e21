"""A comment such as "rest of the file unchanged", which a model has written in place of the code itself."""

import difflib
import re
from collections.abc import Iterator

from interlinked_harness.checks.check import Check, Past
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.profiles import SOURCE

_CODE = (
    r"(?:code|file|class|module|function|method|implementation|logic|test|import|handler|route|case|body|helper"
    r"|content)e?s?"
)
_AS_IT_WAS = (
    r"(?:unchanged|omitted|as before|(?:stays?|remains?) (?:the same|unchanged|as is)|same as before|goes here"
    r"|for brevity)"
)
_COMMENT = lazy_regex(r"(?:#|//|\{?/\*+|\*(?= )|\.\.\. +#)(.*)")
_STANDS_FOR_CODE = lazy_regex(
    rf"^(?:\.\.\.|…).*\b(?:rest|remaining|existing|previous|other|same|original|unchanged|omitted)\b"
    rf"|^\W*(?:keep )?(?:all |the )*(?:rest of|remaining|existing|original|previous|other|everything else)\b"
    rf".{{0,50}}(?:{_AS_IT_WAS}|\.\.\.|…)\W*$"
    rf"|^\W*(?:the )?rest of (?:the |this )?(?:\w+ )?{_CODE}\W*(?:here)?\W*$"
    rf"|^\W*(?:keep )?existing (?:\w+ )?{_CODE}\W*(?:here)?\W*$"
    rf"|^\W*keep (?:all |the )*(?:other|rest|remaining|existing|original)\b.{{0,60}}\b(?:here|as is|unchanged)\W*$"
    rf"|^\W*(?:\w+ ){{0,3}}{_CODE} {_AS_IT_WAS}|^\W*(?:{_AS_IT_WAS}|snip|truncated)\W*$",
    re.I,
)
# Words that mean the same only if the comment stands alone, right where much code has gone.
_HINTS_AT_CODE = lazy_regex(
    r"\b(?:keep|kept|unchanged|omitted|elided|as before|as above|the same|rest of|remaining|go(?:es)? here)\b|\.\.\.|…",
    re.I,
)
_FEWEST_LOST = 2
_FEWEST_IN_A_GAP = 5
_MOST_ALIGNED = 5_000
_MESSAGE = "This comment stands in place of code that the edit has deleted. Write that code back in full."


def elisions(before: str, after: str) -> Iterator[tuple[int, str]]:
    """Yield the line number and text of each new comment that stands in for code which the edit deleted."""
    old, new = ([line.strip() for line in text.split("\n")] for text in (before, after))
    earlier, now = set(old), set(new)
    if sum(line not in now and not _COMMENT.match(line) for line in old) < _FEWEST_LOST:
        return
    comments = {
        number: match[1].strip()
        for number, line in enumerate(new, 1)
        if line not in earlier and (match := _COMMENT.match(line[:200]))
    }
    hinting = {number for number, text in comments.items() if _HINTS_AT_CODE.search(text)}
    in_gaps = hinting.intersection(_gaps(old, new)) if hinting else set()
    for number, text in comments.items():
        if number in in_gaps or _STANDS_FOR_CODE.search(text):
            yield number, new[number - 1]


def _gaps(old: list[str], new: list[str]) -> Iterator[int]:
    """The lines that have taken the place of several lines of code, and have no code themselves."""

    def code(lines: list[str]) -> list[str]:
        return [line for line in lines if line and not _COMMENT.match(line)]

    if max(len(old), len(new)) > _MOST_ALIGNED:
        return
    kept = set(new)
    for _, start, end, first, last in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if sum(line not in kept for line in code(old[start:end])) >= _FEWEST_IN_A_GAP and not code(new[first:last]):
            yield from range(first + 1, last + 1)


def _inspect(inspection: Inspection) -> list[Finding]:
    findings = []
    for path in inspection.files:
        before, after = inspection.text_before(path), inspection.text(path)
        new_lines = {number for number, _ in elisions(before, after)}
        # One from an earlier edit is named again, so that it stays open until it is gone.
        for number, line in enumerate(after.split("\n"), 1):
            comment = _COMMENT.match(line.strip()[:200])
            if number in new_lines or (comment and _STANDS_FOR_CODE.search(comment[1].strip())):
                findings.append(Finding(str(path), number, "", _MESSAGE, predates=number not in new_lines))
    return findings


CHECKS = (
    Check(
        id="elided_code",
        description="A comment that stands in place of code which the edit has deleted",
        file_types=SOURCE,
        inspect=_inspect,
        timeout_ms=5_000,
        past=Past.OWN,
        quick=True,
    ),
)
