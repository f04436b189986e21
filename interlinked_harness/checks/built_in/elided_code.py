"""A comment such as "rest of the file unchanged", which a model has written in place of the code itself."""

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
    rf"|^\W*(?:\w+ ){{0,3}}{_CODE} {_AS_IT_WAS}|^\W*(?:{_AS_IT_WAS}|snip|truncated)\W*$",
    re.I,
)
_FEWEST_LOST = 2
_MESSAGE = "This comment stands in place of code that the edit has deleted. Write that code back in full."


def elisions(before: str, after: str) -> Iterator[tuple[int, str]]:
    """Each new comment that stands for code, with its line, if the file has lost code."""
    old, new = ([line.strip() for line in text.split("\n")] for text in (before, after))
    earlier, now = set(old), set(new)
    if sum(line not in now and not _COMMENT.match(line) for line in old) < _FEWEST_LOST:
        return
    for number, line in enumerate(new, 1):
        comment = _COMMENT.match(line[:200]) if line not in earlier else None
        if comment and _STANDS_FOR_CODE.search(comment[1].strip()):
            yield number, line


def _inspect(inspection: Inspection) -> list[Finding]:
    findings = []
    for path in inspection.files:
        before, after = inspection.text_before(path), inspection.text(path)
        new_lines = {number for number, _ in elisions(before, after)}
        # One from an earlier edit is named again, so that it stays open until it is gone.
        for number, line in enumerate(after.split("\n"), 1):
            comment = _COMMENT.match(line.strip()[:200])
            if comment and _STANDS_FOR_CODE.search(comment[1].strip()):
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
