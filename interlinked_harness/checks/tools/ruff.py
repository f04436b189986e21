"""ruff's linter."""

from functools import partial

import msgspec

from interlinked_harness.checks.check import Check
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.python_project import folder_using
from interlinked_harness.model.findings import Finding

# A project's `fix = true` would otherwise have us rewrite its files.
_OPTIONS = ("check", "--output-format=json", "--no-fix", "--no-fix-only", "--no-cache", "--force-exclude")


class _Location(msgspec.Struct):
    row: int


class _Diagnostic(msgspec.Struct):
    filename: str
    message: str
    location: _Location
    code: str | None = None


def _inspect(inspection: Inspection) -> list[Finding]:
    if not inspection.files:
        return []
    ruff = inspection.program("ruff", "pip install ruff")
    run = inspection.run([ruff, *_OPTIONS, *map(inspection.argument, inspection.files)])
    try:
        diagnostics = msgspec.json.decode(run.stdout, type=list[_Diagnostic])
    except msgspec.DecodeError as error:
        raise run.unreadable() from error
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


CHECK = Check(
    id="ruff_lint",
    description="`ruff check`, where ruff is configured or is a dependency",
    file_types=(".py", ".pyi"),
    locate=partial(folder_using, "ruff", ("ruff.toml", ".ruff.toml")),
    inspect=_inspect,
    timeout_ms=5_000,
    quick=True,
)
