"""Runs the ty type checker. A run of its command line takes about as long as a warm checker's answer."""

import msgspec

from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.usage import PYTHON_MANIFESTS, Usage

USAGE = Usage("ty", ("ty.toml",), "ty", PYTHON_MANIFESTS)

_ERRORS = ("major", "critical", "blocker")


class _Position(msgspec.Struct):
    line: int


class _Positions(msgspec.Struct):
    begin: _Position


class _Location(msgspec.Struct):
    path: str
    positions: _Positions


class _Diagnostic(msgspec.Struct):
    check_name: str
    description: str
    severity: str
    location: _Location


def inspect(inspection: Inspection) -> list[Finding]:
    argv = [inspection.program("ty", "pip install ty"), "check", "--output-format=gitlab"]
    run = inspection.run(argv, env={"CI_PROJECT_DIR": str(inspection.folder)})
    diagnostics = run.json(list[_Diagnostic])
    if run.exit_code > 1 or (run.exit_code and not diagnostics):
        raise run.unreadable()
    return [
        Finding(
            inspection.path_of(each.location.path),
            each.location.positions.begin.line,
            each.check_name,
            each.description.removeprefix(f"{each.check_name}: "),
        )
        for each in diagnostics
        if each.severity in _ERRORS
    ]
