"""The scanner pool: the privacy model, loaded at its first job."""

import msgspec

from interlinked_harness.model.privacy import CannotScan
from interlinked_harness.privacy.runtimes import ScanRequest, scan
from interlinked_harness.project.locations import Project


def handle(payload: bytes, project: Project) -> bytes:
    """What was found in each text, or else why nothing was."""
    try:
        return msgspec.msgpack.encode(scan(msgspec.msgpack.decode(payload, type=ScanRequest)))
    except CannotScan as error:
        return msgspec.msgpack.encode(str(error))
