"""Imports of the project's own modules that lead nowhere."""

from interlinked_harness.checks.check import Check
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.graph import python, typescript
from interlinked_harness.model.findings import Finding

_PYTHON = (".py", ".pyi")


def _inspect(inspection: Inspection) -> list[Finding]:
    return [
        Finding(str(file), line, "", f"the import of {name} resolves to no file in the project")
        for file in inspection.files
        for line, name in (python if file.suffix.lower() in _PYTHON else typescript).unresolved_imports(
            file, inspection.tree
        )
    ]


CHECKS = (
    Check(
        id="import_resolution",
        description="An import of a project module that does not exist",
        file_types=(*_PYTHON, ".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs"),
        inspect=_inspect,
        timeout_ms=10_000,
        quick=True,
        pool="structural",
    ),
)
