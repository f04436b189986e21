"""The finding that every dependency auditor reports for a vulnerability."""

from pathlib import Path

from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import CannotCheck, Inspection


def advisory(lock: Path, package: str, identifier: str, summary: str = "") -> Finding:
    """Build the finding for a known vulnerability.

    It leaves out the version, so that a move from one affected version to another is not a new finding.
    """
    what = f" ({summary.rstrip('.')})" if summary else ""
    return Finding(str(lock), 0, identifier, f"{package} has a known vulnerability{what}. Use a version that fixes it.")


def refuse_offline(inspection: Inspection, auditor: str) -> None:
    if inspection.tuning.offline:
        raise CannotCheck(f"{auditor} needs the network, and `offline` is set (use osv-scanner with a local database)")
