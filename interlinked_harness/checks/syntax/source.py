"""The input and the output of the syntax parsers: a file's text, and the errors in it."""

import codecs
from pathlib import Path
from typing import NamedTuple

from interlinked_harness.checks.inspection import CannotCheck, Inspection
from interlinked_harness.core.project.files import decoded, regular_size


class Fault(NamedTuple):
    line: int
    message: str
    is_certain: bool = True
    halts: bool = True  # the parser read no further


class Source(NamedTuple):
    inspection: Inspection
    name: str  # the path from the top of the project
    text: str  # with no byte-order mark, and with plain line endings


def read_source(inspection: Inspection, path: Path, largest: int) -> Source:
    """Read a file as this inspection sees it. Raises CannotCheck if it has more than `largest` bytes."""
    if str(path) in inspection.overlay:
        content = (inspection.overlay[str(path)] or b"")[: largest + 1]
    elif regular_size(str(path)):
        with path.open("rb") as file:
            content = file.read(largest + 1)
    else:
        content = b""
    if len(content) > largest:
        raise CannotCheck(f"{path.name} is larger than {largest >> 20} MB")
    return Source(inspection, inspection.name_of(path), as_text(content))


def as_text(content: bytes) -> str:
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = content.decode("utf-16", "replace") if is_wide else decoded(content)
    return text.replace("\r\n", "\n")
