"""Runs hadolint on Dockerfiles."""

import msgspec

from interlinked_harness.checks.check import Check
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.reading import failure, report
from interlinked_harness.checks.usage import TASK_FILES, Usage
from interlinked_harness.core.syntax.profiles import SOURCE, has_type

_USAGE = Usage("hadolint", (".hadolint.yaml", ".hadolint.yml"), manifests=TASK_FILES, on_path=True)
# Files such as Dockerfile.md or Dockerfile.j2 have the name, but are not Dockerfiles.
_NOT_DOCKERFILES = (".dockerignore", ".md", ".txt", ".j2", ".jinja", ".tmpl", ".template", ".in", *SOURCE)
_FIX = "check .hadolint.yaml"


class _Problem(msgspec.Struct):
    file: str
    line: int
    code: str
    level: str
    message: str


def _inspect(inspection: Inspection) -> list[Finding]:
    files = [file for file in inspection.files if not has_type(file.name, _NOT_DOCKERFILES)]
    if not files:
        return []
    hadolint = inspection.program("hadolint", "install the hadolint package")
    run = inspection.run([hadolint, "--format=json", "--no-fail", *map(inspection.argument, files)])
    if run.exit_code != 0 or "Error parsing your config" in run.stderr:  # it would go on with its defaults
        raise failure(run, _FIX)
    return [
        Finding(inspection.path_of(each.file), each.line, each.code, each.message, halts=each.code == "DL1000")
        for each in report(run, list[_Problem], _FIX)
        if each.level in ("error", "warning")
    ]


CHECKS = (
    Check(
        id="hadolint",
        description="`hadolint`, warnings and errors",
        file_types=("Dockerfile", "Dockerfile.*", "Containerfile"),
        locate=_USAGE.locate,
        needs="hadolint on PATH, its config, or a task or hook that runs it",
        inspect=_inspect,
        timeout_ms=5_000,
        severity="warning",
        quick=True,
    ),
)
