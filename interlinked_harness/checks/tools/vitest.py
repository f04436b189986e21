"""Runs the given test files with Vitest."""

from pathlib import Path

import msgspec

from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.reading import explained, failed_test, report, unrunnable_tests
from interlinked_harness.checks.usage import Usage
from interlinked_harness.core.project.files import read_text

USAGE = Usage("vitest", ("vitest.config.*",), manifests=("package.json",))
_FIX = "check Vitest's config"


class _Location(msgspec.Struct):
    line: int


class _Test(msgspec.Struct, rename="camel"):
    full_name: str
    status: str
    location: _Location | None = None


class _File(msgspec.Struct, rename="camel"):
    name: str
    status: str
    assertion_results: list[_Test]
    message: str = ""


class _Report(msgspec.Struct, rename="camel"):
    test_results: list[_File]


def run_tests(inspection: Inspection, tests: list[Path]) -> list[Finding]:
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
    findings = [
        failed_test(file.name, test.location.line if test.location else 0, test.full_name)
        for test in file.assertion_results
        if test.status == "failed"
    ]
    if file.status == "failed" and not findings:
        cause = file.message.partition("\n")[0]
        return [unrunnable_tests(file.name, cause)]
    return findings
