"""Audits Rust dependencies with `cargo audit`."""

from pathlib import Path

import msgspec

from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.reading import explained, report
from interlinked_harness.checks.tools.audits.advisory import advisory

_FIX = "it needs the network or, with `offline`, a database that it has fetched before"


class _Advisory(msgspec.Struct):
    id: str
    package: str
    title: str


class _Vulnerability(msgspec.Struct):
    advisory: _Advisory


class _Vulnerabilities(msgspec.Struct):
    found: list[_Vulnerability] = msgspec.field(name="list")


class _Report(msgspec.Struct):
    vulnerabilities: _Vulnerabilities


def audit(inspection: Inspection, lock: Path) -> list[Finding]:
    auditor = inspection.program("cargo-audit", "cargo install cargo-audit")
    offline = ["--no-fetch", "--stale"] if inspection.tuning.offline else []
    run = inspection.run([auditor, "audit", "--json", *offline, f"--file={lock}"], env={"RUSTUP_AUTO_INSTALL": "0"})
    advisories = (each.advisory for each in report(run, _Report, _FIX).vulnerabilities.found)
    return explained(run, [advisory(lock, each.package, each.id, each.title) for each in advisories], _FIX)
