"""Runs actionlint on GitHub's workflow files."""

from pathlib import Path

import msgspec

from interlinked_harness.checks.check import Check
from interlinked_harness.checks.findings import Finding, NotApplicable
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.reading import explained, report
from interlinked_harness.checks.usage import PYTHON_MANIFESTS, TASK_FILES, Usage

_USAGE = Usage(
    "actionlint",
    (".github/actionlint.y*ml",),
    manifests=(*TASK_FILES, *PYTHON_MANIFESTS),
    mention="actionlint(-py)?",
    on_path=True,
)
_FIX = "check .github/actionlint.yaml"


class _Error(msgspec.Struct):
    filepath: str
    line: int
    kind: str
    message: str


def _is_workflow(file: Path) -> bool:
    return file.parent.parts[-2:] == (".github", "workflows")


def _inspect(inspection: Inspection) -> list[Finding] | NotApplicable:
    files = list(filter(_is_workflow, inspection.files))
    if not files:
        return NotApplicable()
    actionlint = inspection.program("actionlint", "install the actionlint package")
    run = inspection.run([actionlint, "-format", "{{json .}}", *map(inspection.argument, files)])
    findings = [
        Finding(
            inspection.path_of(each.filepath),
            each.line,
            each.kind,
            each.message,
            halts="could not parse as YAML" in each.message,
        )
        for each in report(run, list[_Error], _FIX)
    ]
    return explained(run, findings, _FIX)


CHECKS = (
    Check(
        id="actionlint",
        description="`actionlint`, on the files in .github/workflows",
        file_types=(".yml", ".yaml"),
        locate=lambda file, tree: _USAGE.locate(file, tree) if _is_workflow(file) else None,
        needs="a GitHub workflow, and actionlint on PATH, its config, or a task or hook that runs it",
        inspect=_inspect,
        timeout_ms=15_000,
        severity="warning",
    ),
)
