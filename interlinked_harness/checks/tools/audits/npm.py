"""Audits npm dependencies with `npm audit`."""

from pathlib import Path

import msgspec

from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.reading import explained, report
from interlinked_harness.checks.tools.audits.advisory import advisory, refuse_offline

_FIX = "it needs the network, and a package-lock.json that matches package.json"


class _Advisory(msgspec.Struct):
    name: str
    title: str
    url: str


class _Vulnerability(msgspec.Struct):
    via: list[_Advisory | str]  # a name stands for a dependency that has an entry of its own


class _Report(msgspec.Struct):
    vulnerabilities: dict[str, _Vulnerability]


def audit(inspection: Inspection, lock: Path) -> list[Finding]:
    refuse_offline(inspection, "npm audit")
    # In npm's own offline mode every audit comes back clean.
    options = ("--json", "--package-lock-only", "--offline=false", "--update-notifier=false")
    run = inspection.run([inspection.program("npm", "install Node.js"), "audit", *options])
    causes = (each for found in report(run, _Report, _FIX).vulnerabilities.values() for each in found.via)
    findings = [
        advisory(lock, each.name, each.url.rpartition("/")[2], each.title)
        for each in causes
        if isinstance(each, _Advisory)
    ]
    return explained(run, findings, _FIX)
