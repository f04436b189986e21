"""Dependencies that a manifest has changed and its lock file has not."""

from collections.abc import Callable
from pathlib import Path

from interlinked_harness.checks.check import Check, Past
from interlinked_harness.checks.dependencies import cargo_lock, node_locks, python_locks
from interlinked_harness.checks.dependencies.drift import Drift, Drifts, Locked, canonical, lines_by_word
from interlinked_harness.checks.findings import Finding, NotApplicable
from interlinked_harness.checks.inspection import NOT_WHOLE, CannotCheck, Inspection
from interlinked_harness.checks.syntax.parsers import json_faults, toml_faults
from interlinked_harness.checks.syntax.source import Source
from interlinked_harness.core.project.files import folders_up

_LOCKS: dict[str, dict[str, tuple[Callable[[Locked], Drifts], str]]] = {
    "package.json": {
        "pnpm-lock.yaml": (node_locks.pnpm, "pnpm install"),
        "yarn.lock": (node_locks.yarn, "yarn install"),
        "npm-shrinkwrap.json": (node_locks.npm, "npm install"),
        "package-lock.json": (node_locks.npm, "npm install"),
    },
    "cargo.toml": {"Cargo.lock": (cargo_lock.cargo, "cargo check")},
    "pyproject.toml": {"uv.lock": (python_locks.uv, "uv lock"), "poetry.lock": (python_locks.poetry, "poetry lock")},
}


def nearest_locks(manifest: Path, tree: Path) -> list[Path]:
    names = _LOCKS.get(manifest.name.lower(), {})
    found = (
        [folder / name for name in names if (folder / name).is_file()] for folder in folders_up(manifest.parent, tree)
    )
    return next(filter(None, found), [])


def _has_syntax_error(manifest: Path, inspection: Inspection) -> bool:
    faults = json_faults if manifest.suffix.lower() == ".json" else toml_faults
    return bool(faults(Source(inspection, manifest.name, inspection.text(manifest))))


def _findings(manifest: Path, lock: Path, inspection: Inspection) -> list[Finding]:
    compare, command = _LOCKS[manifest.name.lower()][lock.name]
    try:
        drifts = dict(compare(Locked(manifest, lock, inspection.text)))
    except ValueError as error:
        if inspection.overlay:  # the edit repaired the manifest
            return []
        if _has_syntax_error(manifest, inspection):
            raise CannotCheck(NOT_WHOLE) from error
        raise CannotCheck(f"{manifest.name} or {lock.name} cannot be read: {error}") from error
    lines = lines_by_word(inspection.text(manifest))
    return [
        Finding(
            str(manifest),
            0 if drift is Drift.REMOVED else lines.get(canonical(name), 0),
            "",
            f"{lock.name} {drift.format(name)}. Run `{command}`.",
            waits_for_stop=True,
        )
        for name, drift in drifts.items()
    ]


def _inspect(inspection: Inspection) -> list[Finding] | NotApplicable:
    locks = {manifest: found for manifest in inspection.files if (found := nearest_locks(manifest, inspection.tree))}
    if not locks:
        return NotApplicable()
    # With several lock files, the one with the fewest differences is taken to be the one in use.
    by_manifest = (
        min((_findings(manifest, lock, inspection) for lock in found), key=len) for manifest, found in locks.items()
    )
    return [finding for findings in by_manifest for finding in findings]


CHECKS = (
    Check(
        id="lockfile_drift",
        description="At Stop: a manifest's dependencies differ from those in its lock file",
        file_types=("package.json", "Cargo.toml", "pyproject.toml"),
        inspect=_inspect,
        timeout_ms=10_000,
        severity="warning",
        past=Past.OVERLAY,
        quick=True,
        skips_tests=True,
    ),
)
