"""Runs Pyright's command line."""

import msgspec

from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.usage import PYTHON_MANIFESTS, Usage

USAGE = Usage("pyright", ("pyrightconfig.json",), "pyright", PYTHON_MANIFESTS)
# The package on PyPI would otherwise look for a newer release, or fetch one.
OFFLINE = {"PYRIGHT_PYTHON_IGNORE_WARNINGS": "true", "PYRIGHT_PYTHON_GLOBAL_NODE": "true", "npm_config_offline": "true"}


class _Position(msgspec.Struct):
    line: int


class _Range(msgspec.Struct):
    start: _Position


class _Diagnostic(msgspec.Struct):
    file: str
    severity: str
    message: str
    range: _Range | None = None
    rule: str = ""


class _Report(msgspec.Struct, rename="camel"):
    general_diagnostics: list[_Diagnostic]


def program(inspection: Inspection) -> str:
    found = inspection.program("pyright", "pip install pyright")
    inspection.program("node", "pyright needs Node.js")  # or it would download one
    return found


def inspect(inspection: Inspection) -> list[Finding]:
    python = inspection.local_program("python")
    run = inspection.run(
        [program(inspection), "--outputjson", *(("--pythonpath", python) if python else ())], env=OFFLINE
    )
    if run.exit_code > 1:
        raise run.unreadable()
    return [
        Finding(each.file, each.range.start.line + 1 if each.range else 0, each.rule, each.message)
        for each in run.json(_Report).general_diagnostics
        if each.severity == "error"
    ]
