"""The scanner pool: the privacy model, loaded at its first job."""

from interlinked_harness.core.jobs import NotChecked
from interlinked_harness.core.project.locations import Project
from interlinked_harness.privacy.pools import ScanRequest
from interlinked_harness.privacy.runtimes import scan
from interlinked_harness.privacy.spans import CannotScan, Scanned


def handle(request: ScanRequest, project: Project) -> list[Scanned] | NotChecked:
    try:
        return scan(request)
    except CannotScan as error:
        return NotChecked(str(error))
