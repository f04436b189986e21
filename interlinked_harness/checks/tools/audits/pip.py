"""Audits pinned Python requirements with pip-audit. Resolving unpinned ones would install them."""

from pathlib import Path

import msgspec

from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.reading import explained, report
from interlinked_harness.checks.tools.audits.advisory import advisory, refuse_offline

_FIX = "it needs the network, and an exact version for every requirement"


class _Vulnerability(msgspec.Struct):
    id: str


class _Dependency(msgspec.Struct):
    name: str
    vulns: list[_Vulnerability] = []


class _Report(msgspec.Struct):
    dependencies: list[_Dependency]


def audit(inspection: Inspection, lock: Path) -> list[Finding]:
    refuse_offline(inspection, "pip-audit")
    options = (
        "--format=json",
        "--no-deps",
        "--disable-pip",
        "--progress-spinner=off",
        f"--cache-dir={inspection.cache / 'pip'}",
    )
    run = inspection.run([inspection.program("pip-audit", "pip install pip-audit"), *options, f"--requirement={lock}"])
    dependencies = report(run, _Report, _FIX).dependencies
    return explained(run, [advisory(lock, each.name, found.id) for each in dependencies for found in each.vulns], _FIX)
