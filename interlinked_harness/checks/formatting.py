"""Turns a formatter's output into findings on the lines that it would change."""

import re
from collections.abc import Iterator
from pathlib import Path

from interlinked_harness.checks.findings import UNFORMATTED, Finding
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.reading import failure

_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? ", re.M)
_DIFF = ("git", "diff", "--no-index", "--no-ext-diff", "--no-textconv", "--no-color", "--text", "--unified=0")


def unformatted(inspection: Inspection, file: Path, formatted: str, formatter: str) -> list[Finding]:
    """Report the lines of the file that the formatter would change.

    Each line that was there before the edit is a finding of its own, so that it can be recognised later. A run of
    new lines is one finding.
    """
    lines = _lines(inspection.text(file))
    older = set(_lines(inspection.text_before(file)))
    message = f"This is not formatted. Run `{formatter}` on the file, or format these lines by hand."
    findings: list[Finding] = []
    run_goes_on_at = 0
    for number in dict.fromkeys(_changed(inspection, lines, _lines(formatted))):
        is_new = lines[number - 1] not in older or (number == run_goes_on_at and not lines[number - 1].strip())
        if not (is_new and number == run_goes_on_at):
            findings.append(Finding(str(file), number, UNFORMATTED, message))
        run_goes_on_at = number + 1 if is_new else 0
    return findings


def unparsable(file: Path, line: int) -> list[Finding]:
    message = "The formatter cannot parse this file. Fix the syntax error."
    return [Finding(str(file), line, "syntax", message, halts=True)]


def _lines(text: str) -> list[str]:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").split("\n")


def _changed(inspection: Inspection, lines: list[str], formatted: list[str]) -> Iterator[int]:
    """Yield the numbers of the lines that formatting changes.

    This uses git's diff, because difflib takes quadratic time.
    """
    if lines == formatted:
        return
    sides = {inspection.scratch / "as-is": lines, inspection.scratch / "formatted": formatted}
    for path, side in sides.items():
        path.write_bytes("\n".join((*side, "")).encode())
    run = inspection.run([*_DIFF, "--inter-hunk-context=0", *sides])
    if not (hunks := _HUNK.findall(run.stdout)):
        raise failure(run, "git is needed to compare the formatter's output")
    for start, length in hunks:
        # Where lines are missing, the one that follows is blamed. The text after the last newline is no line.
        first = int(start) + (length == "0")
        last = max(len(lines) - (lines[-1] == ""), 1)
        yield from (min(number, last) for number in range(first, first + max(int(length or 1), 1)))
