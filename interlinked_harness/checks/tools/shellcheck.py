"""Runs ShellCheck on shell scripts."""

import msgspec

from interlinked_harness.checks.check import Check
from interlinked_harness.checks.findings import Finding, NotApplicable
from interlinked_harness.checks.inspection import CannotCheck, Inspection
from interlinked_harness.checks.reading import explained, report
from interlinked_harness.checks.usage import PYTHON_MANIFESTS, TASK_FILES, Usage
from interlinked_harness.core.syntax.profiles import has_type

_USAGE = Usage(
    "shellcheck",
    (".shellcheckrc", "shellcheckrc"),
    manifests=(*TASK_FILES, *PYTHON_MANIFESTS),
    mention="shellcheck(-py)?",
    on_path=True,
)
_FIX = "check .shellcheckrc and SHELLCHECK_OPTS"
_OTHER_SHELL = 1071
_GAVE_UP = (1072, 1073)
_BAD_CONFIG = 1134


class _Comment(msgspec.Struct):
    file: str
    line: int
    code: int
    message: str


class _Report(msgspec.Struct):
    comments: list[_Comment]


def _inspect(inspection: Inspection) -> list[Finding] | NotApplicable:
    # It cannot read zsh, and would take valid zsh for broken bash.
    files = [
        file
        for file in inspection.files
        if not has_type(file.name, (".zsh",)) or "shellcheck shell=" in inspection.text(file)
    ]
    if not files:
        return NotApplicable()
    shellcheck = inspection.program("shellcheck", "install the shellcheck package")
    run = inspection.run([shellcheck, "--format=json1", "--severity=warning", *map(inspection.argument, files)])
    comments = report(run, _Report, _FIX).comments
    if complaint := next((each for each in comments if each.code == _BAD_CONFIG), None):
        raise CannotCheck(f"shellcheck cannot read its config ({_FIX}): {complaint.message}")
    findings = [
        Finding(inspection.path_of(each.file), each.line, f"SC{each.code}", each.message, each.code in _GAVE_UP)
        for each in comments
    ]
    return [each for each in explained(run, findings, _FIX) if each.code != f"SC{_OTHER_SHELL}"]


CHECKS = (
    Check(
        id="shellcheck",
        description="`shellcheck`, warnings and errors",
        file_types=(".sh", ".bash", ".zsh", ".ksh"),
        locate=_USAGE.locate,
        needs="shellcheck on PATH, its config, or a task or hook that runs it",
        inspect=_inspect,
        timeout_ms=15_000,
        severity="warning",
    ),
)
