"""Finds known vulnerabilities in the locked dependencies, with OSV-Scanner or else the ecosystem's own auditor."""

from dataclasses import replace
from pathlib import Path

from interlinked_harness.checks.check import Check, Past, Site
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import CannotCheck, Inspection
from interlinked_harness.checks.source_copy import in_source_copy
from interlinked_harness.checks.tools.audits import cargo, govulncheck, npm, osv_scanner, pip
from interlinked_harness.checks.tools.go import in_module_copy
from interlinked_harness.core.project.files import folders_up
from interlinked_harness.core.syntax.profiles import has_type

_REQUIREMENTS = ("requirements.txt", "requirements-dev.txt", "requirements-test.txt", "dev-requirements.txt")
_LOCKS_OF = {
    "package.json": ("npm-shrinkwrap.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"),
    "pyproject.toml": ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", *_REQUIREMENTS),
    "Pipfile": ("Pipfile.lock",),
    "Cargo.toml": ("Cargo.lock",),
    "go.sum": ("go.mod",),
}
_FILE_TYPES = (*_LOCKS_OF, *(lock for locks in _LOCKS_OF.values() for lock in locks))
_OWN_AUDITORS = {
    **dict.fromkeys(("npm-shrinkwrap.json", "package-lock.json"), npm.audit),
    **dict.fromkeys(_REQUIREMENTS, pip.audit),
    "Cargo.lock": cargo.audit,
    "go.mod": govulncheck.audit,
}
_LOCKS = "lock files"


def _inspect(inspection: Inspection) -> list[Finding]:
    if _LOCKS not in inspection.notes:
        inspection.notes[_LOCKS] = sorted(
            {inspection.name_of(_lock_of(file, inspection.tree)) for file in inspection.files}
        )
    locks = inspection.notes[_LOCKS]
    in_copy = in_module_copy if any(has_type(each, ("go.mod",)) for each in locks) else in_source_copy
    return in_copy(inspection, _audit, _FILE_TYPES) if locks else []


def _lock_of(file: Path, tree: Path) -> Path:
    if file.name not in _LOCKS_OF:
        return file
    locks = (folder / name for folder in folders_up(file.parent, tree) for name in _LOCKS_OF[file.name])
    if lock := next(filter(Path.is_file, locks), None):
        return lock
    raise CannotCheck(f"{file.name} has no lock file to audit (have the package manager write one)")


def _audit(inspection: Inspection) -> list[Finding]:
    has_scanner = inspection.installation.find("osv-scanner")
    findings: list[Finding] = []
    for lock in filter(Path.is_file, (inspection.tree / name for name in inspection.notes[_LOCKS])):
        audit = osv_scanner.audit if has_scanner and inspection.tuning.use_osv_scanner else _OWN_AUDITORS.get(lock.name)
        if audit is None:
            raise CannotCheck(f"only osv-scanner reads {lock.name} (install it, and leave use_osv_scanner on)")
        findings += audit(replace(inspection, folder=lock.parent), lock)
    return list(dict.fromkeys(findings))


CHECKS = (
    Check(
        id="dependency_audit",
        description="`osv-scanner`, or else `npm audit`, `pip-audit`, `cargo audit` or `govulncheck`",
        file_types=_FILE_TYPES,
        locate=lambda file, tree: Site(tree, "it audits any lock file"),
        inspect=_inspect,
        timeout_ms=120_000,
        on_by_default=False,
        severity="warning",
        past=Past.OVERLAY,
        whole_folder=True,
    ),
)
