"""Reads a file while a call is being judged, and counts that against the time that the verdict may take."""

from interlinked_harness.core.pace import Pace
from interlinked_harness.core.project.files import read_text, regular_size

_LARGEST_FILE = 64 << 20


def current_text(path: str, pace: Pace) -> str:
    """A file's text as it is now. It is empty for a file that is missing or vast. Raises CannotRead."""
    size = regular_size(path)
    if size is None or size > _LARGEST_FILE:
        return ""
    pace.scan(size)
    return read_text(path)
