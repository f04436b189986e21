"""Helpers for reading the output of tools: their failures, JSON reports and compiler messages."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import CannotCheck, Inspection, Run
from interlinked_harness.core.text import one_line

NOT_COMPILING = "compile"  # the code of a linter's finding that the code does not compile

_T = TypeVar("_T")
_COMPLAINT = re.compile(r"error|fatal|invalid|cannot|n't|not found|\*\*\*|\bFTL\b|\u00d7", re.I)
_COMPILER_LINE = re.compile(r"^(\S.*?):(\d{1,9}):(?:\d+:)? (?:fatal )?(error|warning): (.*)", re.M)
_RULE = re.compile(r" \[([^][ ]+)\]$")


def failure(run: Run, fix: str) -> CannotCheck:
    """Build the CannotCheck error for a tool that failed.

    It quotes the first complaint, since the last line is often a stack frame or a summary.
    """
    lines = f"{run.stderr}\n{run.plain_output}".strip().splitlines() or ["no output"]
    complaint = next((line for line in lines if _COMPLAINT.search(line)), lines[0])
    return CannotCheck(f"{run.program} exited {run.exit_code} ({fix}): {one_line(complaint)}")


def report(run: Run, shape: type[_T], fix: str, text: str | None = None) -> _T:
    try:
        return run.json(shape, text)
    except CannotCheck as error:
        raise failure(run, fix) from error


def reports(run: Run, shape: type[_T], fix: str) -> Iterator[_T]:
    """Decode a series of JSON objects from a tool's output. Go's tools print one indented JSON object after another."""
    decoder, text, start = json.JSONDecoder(), run.stdout, 0
    while (start := text.find("{", start)) >= 0:
        try:
            end = decoder.raw_decode(text, start)[1]
        except ValueError as error:
            raise failure(run, fix) from error
        yield report(run, shape, fix, text[start:end])
        start = end


def explained(run: Run, findings: list[Finding], fix: str) -> list[Finding]:
    """Return the findings, or raise CannotCheck if the tool failed without reporting any."""
    if run.exit_code != 0 and not findings:
        raise failure(run, fix)
    return findings


def compiler_lines(text: str) -> Iterator[tuple[str, int, str, str, str]]:
    """Parse messages in the format that GCC and Clang share, into file, line, level, rule and message."""
    for file, line, level, message in _COMPILER_LINE.findall(text):
        rule = _RULE.search(message)
        yield file, int(line), level, rule[1] if rule else "", _RULE.sub("", message)


def run_on_text(inspection: Inspection, argv: Sequence[str | Path], file: Path, env: Mapping[str, str] = {}) -> Run:
    """Run a tool with the file's text on standard input, in the version that this inspection sees."""
    given = inspection.scratch / "stdin"
    given.write_bytes(inspection.text(file).encode())
    return inspection.run(argv, env=env, stdin=given)


def not_compiling(error: Finding) -> Finding:
    """Build the single finding that a linter gives for code that does not compile.

    The compiler's check has the details.
    """
    return Finding(
        error.path, error.line, NOT_COMPILING, "The linter cannot run until this compiles. Fix the error.", halts=True
    )


def failed_test(file: str, line: int, name: str) -> Finding:
    """Build the finding for a failed test.

    The values that a test received may differ from run to run, so the message only names the test.
    """
    return Finding(file, line, "failed", f'The test "{name.strip()}" fails. Run it to see why.')


def unrunnable_tests(file: str, cause: str) -> Finding:
    return Finding(file, 0, "not-run", f"These tests cannot run: {cause}", halts=True)
