"""Merge conflict markers in the text files that no parser reads. In any other file they are a syntax error."""

import re
from collections.abc import Iterator
from pathlib import Path

from interlinked_harness.checks.check import Check, Past
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.syntax.excuses import may_be_meant

_GUESS = 0.8
_PROSE = (".md", ".markdown", ".mdx", ".rst", ".adoc", ".txt", ".tex", ".html", ".htm", "README", "CHANGELOG")
_LISTS = (".csv", ".tsv", ".po", ".properties", ".conf", ".gitignore", ".gitattributes", ".dockerignore", "CODEOWNERS")
_SIGN = re.compile(r"^(?:(<{7}|>{7}) |(```|~~~))", re.M)
_MESSAGE = "A merge conflict begins here. Keep one side, or both, without the marker lines."


def _findings_in(path: Path, inspection: Inspection) -> Iterator[Finding]:
    """Report each opening marker that a closing one follows. In a code block or a sample it may be an example."""
    text, opened, is_quoted = inspection.text(path), None, False
    for sign in _SIGN.finditer(text):
        if sign[2]:
            is_quoted ^= opened is None  # each side of a conflict may repeat a fence
        elif sign[1].startswith("<"):
            opened = sign.start()
        elif opened is not None:
            is_guess = is_quoted or may_be_meant(inspection.name_of(path), is_data=True)
            yield Finding(str(path), text.count("\n", 0, opened) + 1, "", _MESSAGE, score=_GUESS if is_guess else None)
            opened = None


def _inspect(inspection: Inspection) -> list[Finding]:
    return [finding for path in inspection.files for finding in _findings_in(path, inspection)]


CHECKS = (
    Check(
        id="conflict_markers",
        description="Merge conflict markers in a text file that no parser reads",
        file_types=(*_PROSE, *_LISTS),
        inspect=_inspect,
        timeout_ms=5_000,
        past=Past.OVERLAY,
        quick=True,
    ),
)
