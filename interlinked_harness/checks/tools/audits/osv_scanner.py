"""Audits dependencies with OSV-Scanner, which reads every kind of lock file."""

from pathlib import Path

import msgspec

from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.reading import explained, report
from interlinked_harness.checks.tools.audits.advisory import advisory

_OPTIONS = ("scan", "source", "--format=json", "--no-resolve", "--no-call-analysis=all", "--allow-no-lockfiles")
_FIX = "it needs version 2.2 or later, and the network or, with `offline`, a downloaded database"


class _Vulnerability(msgspec.Struct):
    id: str
    summary: str = ""


class _Group(msgspec.Struct):
    ids: list[str]


class _Name(msgspec.Struct):
    name: str


class _Package(msgspec.Struct):
    package: _Name
    vulnerabilities: list[_Vulnerability] = []
    groups: list[_Group] = []  # of the ids that mean one and the same fault


class _Source(msgspec.Struct):
    packages: list[_Package]


class _Report(msgspec.Struct):
    results: list[_Source] | None


def audit(inspection: Inspection, lock: Path) -> list[Finding]:
    scanner = inspection.program("osv-scanner", "install the osv-scanner package")
    offline = ["--offline"] if inspection.tuning.offline else []
    run = inspection.run([scanner, *_OPTIONS, *offline, f"--lockfile=./{lock.name}"])
    findings = []
    for package in (each for source in report(run, _Report, _FIX).results or () for each in source.packages):
        summaries = {each.id: each.summary for each in package.vulnerabilities}
        ids = (min(group.ids) for group in package.groups)
        findings += [advisory(lock, package.package.name, each, summaries.get(each, "")) for each in ids]
    return explained(run, findings, _FIX)
