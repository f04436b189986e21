"""The scanner pool: the privacy model, loaded at its first job."""

import msgspec

from interlinked_harness.core.project.locations import Project
from interlinked_harness.privacy.runtimes import ScanRequest, scan
from interlinked_harness.privacy.spans import CannotScan


def handle(payload: bytes, project: Project) -> bytes:
    """What was found in each text, or else why nothing was."""
    try:
        return msgspec.msgpack.encode(scan(msgspec.msgpack.decode(payload, type=ScanRequest)))
    except CannotScan as error:
        return msgspec.msgpack.encode(str(error))
