"""Braces, strings and comments that a style sheet leaves open."""

import re
from functools import cache

from interlinked_harness.checks.check import Check, Past
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import Inspection


@cache
def _tokens(is_plain: bool) -> re.Pattern[str]:
    """Build the regex that splits a style sheet into tokens.

    Sass and Less add line comments, and code inside strings.
    """
    line_comment, code = ("", "") if is_plain else (r"|//[^\n]*+", r"#\{(?:[^{}]|\{[^{}]*+\})*+\}|")
    strings = "|".join(rf"{quote}(?:{code}\\\r\n|\\.|[^{quote}\\\n])*+{quote}" for quote in "\"'")
    return re.compile(
        rf"""\\.|url\((?:[^"'()\\]|\\.)*+\)|/\*.*?\*/{line_comment}|{strings}|(?P<mark>[{{}}"']|/\*)""", re.I | re.S
    )


def _first_fault(text: str, is_plain: bool) -> tuple[int, str] | None:
    """Return the offset and message of the first syntax error, or None. Errors after the first cannot be trusted."""
    open_blocks: list[int] = []
    for token in _tokens(is_plain).finditer(text):
        match token["mark"]:
            case None:
                pass
            case "{":
                open_blocks.append(token.start())
            case "}" if open_blocks:
                open_blocks.pop()
            case "}":
                return token.start(), "This } closes nothing. Remove it, or add the { that is missing above."
            case "/*":
                return token.start(), "This comment is never closed. End it with */."
            case _:
                return token.start(), "This string is not closed on its line. Add the closing quote."
    return (open_blocks[-1], "This { is never closed. Add the } that is missing below.") if open_blocks else None


def _inspect(inspection: Inspection) -> list[Finding]:
    findings = []
    for path in inspection.files:
        text = inspection.text(path)
        is_plain = path.suffix.lower() == ".css"
        # A project that runs its .css through PostCSS may use line comments there too.
        if (fault := _first_fault(text, is_plain)) and (not is_plain or _first_fault(text, is_plain=False)):
            findings.append(Finding(str(path), text.count("\n", 0, fault[0]) + 1, "", fault[1]))
    return findings


CHECKS = (
    Check(
        id="css_syntax",
        description="An unmatched brace, or an open string or comment, in a style sheet",
        file_types=(".css", ".scss", ".less"),
        inspect=_inspect,
        timeout_ms=5_000,
        severity="warning",
        past=Past.OVERLAY,
        quick=True,
        skips_tests=True,
    ),
)
