"""The tests nearest to an edit, run by Vitest in a copy of the project."""

import os
from pathlib import Path

import msgspec

from interlinked_harness.checks.check import Check, Past
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.nearby_tests import nearby_tests
from interlinked_harness.checks.private_copy import in_full_copy
from interlinked_harness.checks.reading import explained, report
from interlinked_harness.checks.usage import Usage
from interlinked_harness.model.findings import Finding, NotApplicable
from interlinked_harness.project.files import read_text
from interlinked_harness.syntax.profiles import JS, TS

_USAGE = Usage("vitest", ("vitest.config.*",), manifests=("package.json",))
_FIX = "check Vitest's config"
_TESTS = "tests"


class _Location(msgspec.Struct):
    line: int


class _Test(msgspec.Struct, rename="camel"):
    full_name: str
    status: str
    failure_messages: list[str] | None = None
    location: _Location | None = None


class _File(msgspec.Struct, rename="camel"):
    name: str
    status: str
    assertion_results: list[_Test]
    message: str = ""


class _Report(msgspec.Struct, rename="camel"):
    test_results: list[_File]


def _inspect(inspection: Inspection) -> list[Finding] | NotApplicable:
    if _TESTS not in inspection.notes:
        edited = {*inspection.files, *map(Path, inspection.before)}
        tests = nearby_tests(edited, inspection.folder, inspection.tree, inspection.tuning.max_dependent_tests)
        inspection.notes[_TESTS] = [os.path.relpath(test, inspection.folder) for test in tests]
    return in_full_copy(inspection, _run) if inspection.notes[_TESTS] else NotApplicable()


def _run(inspection: Inspection) -> list[Finding]:
    tests = [test for name in inspection.notes[_TESTS] if (test := inspection.folder / name).exists()]
    if not tests:
        return []
    output = Path(inspection.view) / "vitest.json"
    options = (
        "run",
        "--reporter=json",
        "--passWithNoTests",
        "--includeTaskLocation",
        "--coverage.enabled=false",
        "--bail=0",
    )
    vitest = inspection.program("vitest", "npm install --save-dev vitest")
    run = inspection.run([vitest, *options, f"--outputFile={output}", *tests])
    files = report(run, _Report, _FIX, read_text(output)).test_results
    return explained(run, [finding for file in files for finding in _failures(file)], _FIX)


def _failures(file: _File) -> list[Finding]:
    """What a test received may differ from run to run, so the message only names it."""
    findings = [
        Finding(
            file.name,
            test.location.line if test.location else 0,
            "failed",
            f'The test "{test.full_name.strip()}" fails. Run it to see why.',
        )
        for test in file.assertion_results
        if test.status == "failed"
    ]
    if file.status == "failed" and not findings:
        cause = file.message.partition("\n")[0]
        return [Finding(file.name, 0, "not-run", f"These tests cannot run: {cause}", halts=True)]
    return findings


CHECKS = (
    Check(
        id="affected_tests",
        description="Vitest, on the file's own tests and those of its direct importers",
        file_types=(*TS, *JS),
        locate=_USAGE.locate,
        needs="Vitest's config, or Vitest as a dependency",
        inspect=_inspect,
        timeout_ms=120_000,
        on_by_default=False,
        past=Past.OVERLAY,
        whole_folder=True,
    ),
)
