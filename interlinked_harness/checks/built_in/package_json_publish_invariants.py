"""Fields that a published package had, and that an edit dropped."""

import json

from interlinked_harness.checks.check import Check, Past
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.core.syntax.package_json import PackageJson

# Each field, and those that can do its work instead.
_NEEDED = {
    "name": (),
    "version": (),
    "license": (),
    "exports": (),
    "bin": (),
    "files": (),
    "main": ("exports",),
    "types": ("typings", "exports"),
    "typings": ("types", "exports"),
}


def _dropped(before: PackageJson, now: PackageJson) -> list[str]:
    was_published = {"name", "version"} <= before.fields.keys() and not before.fields.get("private")
    if not was_published or now.error or now.fields.get("private"):
        return []
    return [
        name
        for name, others in _NEEDED.items()
        if name in before.fields and now.fields.keys().isdisjoint((name, *others))
    ]


def _inspect(inspection: Inspection) -> list[Finding]:
    findings = []
    for path in inspection.files:
        dropped = _dropped(PackageJson(inspection.text_before(path)), PackageJson(inspection.text(path)))
        if "files" in dropped and (path.parent / ".npmignore").exists():
            dropped.remove("files")
        if dropped:
            names = ", ".join(map(json.dumps, dropped))
            message = f"The edit drops {names}, which the published package needs. Restore it unless intended."
            findings.append(Finding(str(path), 0, "", message, score=0.9))
    return findings


CHECKS = (
    Check(
        id="package_json_publish_invariants",
        description="An edit that drops a field which publishing needs, unless the package is private",
        file_types=("package.json",),
        inspect=_inspect,
        timeout_ms=5_000,
        past=Past.OWN,
        quick=True,
        is_heuristic=True,
        skips_tests=True,
    ),
)
