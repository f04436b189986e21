"""Audits Go dependencies with govulncheck."""

from pathlib import Path

import msgspec

from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.reading import failure, reports
from interlinked_harness.checks.tools.audits.advisory import advisory, refuse_offline
from interlinked_harness.checks.tools.go import go_environment

_FIX = "it needs version 1.0 or later, the network, and a module that builds"


class _Frame(msgspec.Struct):
    module: str


class _Finding(msgspec.Struct):
    osv: str
    trace: list[_Frame]


class _Message(msgspec.Struct):
    finding: _Finding | None = None


def audit(inspection: Inspection, lock: Path) -> list[Finding]:
    refuse_offline(inspection, "govulncheck")
    auditor = inspection.program("govulncheck", "go install golang.org/x/vuln/cmd/govulncheck@latest")
    run = inspection.run([auditor, "-json", "-scan=package", "./..."], env=go_environment(inspection))
    messages = list(reports(run, _Message, _FIX))
    if run.exit_code != 0 or not messages:  # with -json, findings do not change its exit code
        raise failure(run, _FIX)
    found = (each.finding for each in messages if each.finding)
    return [advisory(lock, frame.module, each.osv) for each in found for frame in each.trace[:1]]
