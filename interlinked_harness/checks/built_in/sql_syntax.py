"""Finds unmatched parentheses in SQL, and statements that cover more rows or columns than is likely intended."""

import re
from collections.abc import Iterator

from interlinked_harness.checks.check import Check, Past
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.core.syntax.lines import line_finder
from interlinked_harness.core.syntax.sql_files import TABLE, bare, readings, statements

_CHANGE = re.compile(rf"(?P<verb>update|delete\s+from)\s+(?:only\s+)?{TABLE}(?:\s+set\s|\s*$)", re.I)
_NARROWED = re.compile(r"\b(?:where|join|limit)\b|\{", re.I)
_REBUILT = re.compile(rf"\b(?:table(?:\s+if(?:\s+not)?\s+exists|\s+only)?|into)\s+{TABLE}", re.I)
_EVERY_COLUMN = re.compile(rf"(?:create\s[^(]{{0,200}}?\bas\s+)?select\s+\*\s+from\s+{TABLE}(?!\s*[(.])", re.I)


def _unmatched_parenthesis(code: str) -> tuple[int, str] | None:
    opened: list[int] = []
    for mark in re.finditer(r"[()]", code):
        if mark[0] == "(":
            opened.append(mark.start())
        elif opened:
            opened.pop()
        else:
            return mark.start(), "This ) closes nothing. Remove it, or add the ( that is missing."
    return (opened[-1], "This ( is never closed. Add the ) that is missing.") if opened else None


def _too_wide(code: str) -> Iterator[tuple[int, str, float]]:
    """Yield the offset, message and score of each change without a WHERE, and of each SELECT *.

    A script that also alters or fills a table is taken to mean all of its rows.
    """
    rebuilt = {bare(match["table"]) for match in _REBUILT.finditer(code)}
    for offset, statement in statements(code):
        if (change := _CHANGE.match(statement)) and not _NARROWED.search(statement):
            if bare(change["table"]) not in rebuilt:
                verb = change["verb"].split()[0].upper()
                yield offset, f"This {verb} has no WHERE, so it affects every row. Add one, unless intended.", 0.8
        elif _EVERY_COLUMN.match(statement) and re.match(r"select|create\s[\w\s]{0,30}?\bview\b", statement, re.I):
            yield offset, "The result of SELECT * changes when the table's columns do. Name the columns.", 0.5


def _inspect(inspection: Inspection) -> list[Finding]:
    findings: list[Finding] = []
    for path in inspection.files:
        text = inspection.text(path)
        line_at = line_finder(text)
        codes = readings(text)
        faults = [_unmatched_parenthesis(code) for code in codes]
        # The branches of a template need not balance when they are read together.
        if all(faults) and (fault := faults[0]) and "{%" not in text:
            findings.append(Finding(str(path), line_at(fault[0]), "", fault[1]))
        agreed = set.intersection(*(set(_too_wide(code)) for code in codes))
        findings += (Finding(str(path), line_at(at), "", message, score=score) for at, message, score in sorted(agreed))
    return findings


CHECKS = (
    Check(
        id="sql_syntax",
        description="In a SQL file: an unmatched parenthesis, SELECT *, or UPDATE or DELETE with no WHERE",
        file_types=(".sql",),
        inspect=_inspect,
        timeout_ms=5_000,
        severity="warning",
        past=Past.OVERLAY,
        quick=True,
        is_heuristic=True,
        skips_tests=True,
    ),
)
