"""ruff's linter."""

import msgspec

from interlinked_harness.checks.check import Check
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.usage import PYTHON_MANIFESTS, Usage
from interlinked_harness.model.findings import Finding
from interlinked_harness.syntax.profiles import PYTHON

_USAGE = Usage("ruff", configs=("ruff.toml", ".ruff.toml"), section="ruff", manifests=PYTHON_MANIFESTS)
# A project's `fix = true` would otherwise have us rewrite its files.
_OPTIONS = ("check", "--output-format=json", "--no-fix", "--no-fix-only", "--no-cache", "--force-exclude")


class _Location(msgspec.Struct):
    row: int


class _Diagnostic(msgspec.Struct):
    filename: str
    message: str
    location: _Location
    code: str | None = None


def _lint(inspection: Inspection) -> list[Finding]:
    if not inspection.files:
        return []
    ruff = inspection.program("ruff", "pip install ruff")
    run = inspection.run([ruff, *_OPTIONS, *map(inspection.argument, inspection.files)])
    diagnostics = run.json(list[_Diagnostic])
    if run.exit_code != 0 and not diagnostics:
        raise run.unreadable()
    return [
        Finding(
            inspection.path_of(each.filename),
            each.location.row,
            each.code or "invalid-syntax",
            each.message,
            halts=each.code in (None, "invalid-syntax", "E902"),
        )
        for each in diagnostics
    ]


CHECKS = (
    Check(
        id="ruff_lint",
        description="`ruff check`",
        file_types=PYTHON,
        locate=_USAGE.locate,
        needs="ruff's config, or ruff as a dependency",
        inspect=_lint,
        timeout_ms=5_000,
        quick=True,
        cached_with="ruff",
    ),
)
