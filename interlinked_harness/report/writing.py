"""Writes a report as text for a terminal, and as Markdown for a pull request."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from interlinked_harness.core.text import count, listed, one_line
from interlinked_harness.report.values import (
    ChangedFile,
    OpenError,
    Outcome,
    Report,
    RunSummary,
    StandingFailure,
    Verdict,
    Weakening,
)

HEADLINES = {Verdict.VERIFIED: "VERIFIED", Verdict.UNVERIFIED: "NOT VERIFIED", Verdict.FAILING: "FAILING"}

_MOST_LISTED = 30
_LATEST_RUNS = 10
_LETTERS = {"added": "A", "modified": "M", "deleted": "D"}


class Section(NamedTuple):
    title: str
    lines: list[str]


def verdict_in_words(report: Report) -> str:
    if report.verdict is Verdict.VERIFIED:
        passes = (run for run in report.tests.runs if run.is_current and run.outcome is Outcome.PASSED)
        widest = max(passes, key=lambda run: run.passed)
        scope = f", in {listed(widest.selected, 2)}" if widest.selected else ""
        return f"{count(widest.passed, 'test') if widest.passed else 'The tests'} passed on the final code{scope}"
    return "; ".join(report.reasons)


def describe(weakening: Weakening) -> str:
    place = f"{weakening.file}:{weakening.line}" if weakening.line else weakening.file
    return f"{place}: {what_happened(weakening)}"


def what_happened(weakening: Weakening) -> str:
    if not weakening.test:
        return weakening.detail
    is_a_sentence = weakening.detail.startswith(("is ", "was ", "switches "))
    return f"{weakening.test}{' ' if is_a_sentence else ': '}{weakening.detail}"


def result_of(run: RunSummary) -> str:
    if run.outcome is Outcome.UNKNOWN:
        return f"unknown: {run.doubt}"
    counts = ((run.failed, "failed"), (run.passed, "passed"), (run.skipped, "skipped"))
    result = ", ".join(f"{number} {word}" for number, word in counts if number) or "passed"
    return f"{result}, with the changes set aside" if run.is_for_comparison else result


def failure_lines(failing: list[StandingFailure]) -> Iterator[str]:
    for each in dict.fromkeys(failing):
        note = ""
        if each.failed_at_start:
            note = " (it failed before the session too)"
        elif each.is_new_test:
            note = " (a new test)"
        unnamed = f"{count(failing.count(each), 'test')} that the output did not name" if not each.label else ""
        yield f"{each.label or unnamed}{note}"


def sections(report: Report) -> Iterator[Section]:
    """The report below its verdict, in order. A section with nothing in it is left out."""
    everything = (
        Section("Tests that passed before the session and now fail", report.regressions),
        Section("Needs a look", [_needs_a_look(each) for each in report.weakened]),
        Section("Tests", list(_tests(report))),
        Section("Changed files", [_changed_file(each) for each in report.files]),
        Section("Dependencies added", [f"{each.name}, in {each.file}" for each in report.dependencies_added]),
        Section("Open errors", [_open_finding(each) for each in report.open_errors]),
        Section("Open warnings", [_open_finding(each) for each in report.open_warnings]),
        Section("Not checked", report.not_checked),
        Section("Refused calls", [f"{each.code}  {each.rule_id}  {each.subject}" for each in report.refusals]),
        Section("Timeline", _timeline(report)),
    )
    for title, lines in (each for each in everything if each.lines):
        more = [f"and {len(lines) - _MOST_LISTED} more"] if len(lines) > _MOST_LISTED else []
        yield Section(title, [*(one_line(line, 600) for line in lines[:_MOST_LISTED]), *more])


def markdown(report: Report) -> Iterator[str]:
    yield f"## {HEADLINES[report.verdict].capitalize()}"
    words = _as_text(verdict_in_words(report))
    yield f"\n{count(len(report.files), 'file')} changed. {words[:1].upper()}{words[1:]}."
    for title, lines in sections(report):
        items = [f"- {_as_text(line)}" for line in lines]
        if title in ("Timeline", "Refused calls"):
            yield from (f"\n<details><summary>{title}</summary>\n", *items, "\n</details>")
        else:
            yield from (f"\n### {title}\n", *items)


def _timeline(report: Report) -> list[str]:
    steps = [(each.at, f"Step {each.id}: {each.tool} {one_line(each.subject, 100)}") for each in report.steps]
    runs = [(each.at, f"Tests: {result_of(each)}") for each in report.tests.runs if steps]
    lines = [line for _, line in sorted((*steps, *runs), key=lambda each: each[0])]
    if len(lines) <= _MOST_LISTED:
        return lines
    latest = lines[1 - _MOST_LISTED :]
    return [f"{len(lines) - len(latest)} earlier entries are not listed. See `interlinked timeline`.", *latest]


def _changed_file(file: ChangedFile) -> str:
    return f"{_LETTERS[file.change]} {file.path}{' (ignored by git)' if file.is_ignored else ''}"


def _open_finding(finding: OpenError) -> str:
    return f"{finding.file}:{finding.line}: {finding.message} ({finding.check})"


def _needs_a_look(weakening: Weakening) -> str:
    notes = [f"step {weakening.step}"] if weakening.step else []
    if weakening.after_failure:
        notes.append("after a failure")
    return f"{describe(weakening)} ({', '.join(notes)})" if notes else describe(weakening)


def _tests(report: Report) -> Iterator[str]:
    tests = report.tests
    if not tests.runs:
        yield "No tests were run."
    if len(tests.runs) > _LATEST_RUNS:
        yield f"{count(len(tests.runs) - _LATEST_RUNS, 'earlier run')} not listed."
    for run in tests.runs[-_LATEST_RUNS:]:
        yield f"`{one_line(run.command, 100)}`: {result_of(run)}{'' if run.is_current else ' (on earlier code)'}"
    if tests.runs and tests.untested_files and not tests.failing:
        yield f"No passing, unfiltered test run covers the final version of {listed(tests.untested_files, 5)}."
        yield "Run the test files that import them. For a file that no test imports, run the whole suite."
    yield from (f"Failing: {line}" for line in failure_lines(tests.failing))


def _as_text(line: str) -> str:
    """Keep our own code spans, and escape the rest, so that a name cannot become a link, a mention or HTML."""
    parts = line.split("`") if line.count("`") % 2 == 0 and "``" not in line else [line]
    parts[::2] = (re.sub(r"([\\`*_\[\]<>&#|~!$])", r"\\\1", each).replace("@", "@\u200b") for each in parts[::2])
    return "`".join(parts)
