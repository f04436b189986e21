"""Report privacy findings: to the agent with the flagged values masked, and to the user in full, in a file."""

import contextlib
import json
import re
import secrets
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from interlinked_harness.core.project.files import replace_file
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.text import one_line
from interlinked_harness.privacy.rules import decoded
from interlinked_harness.privacy.spans import Span

KEPT_S = 3_600

_MOST_PREVIEWS, _AROUND = 3, 80
_MOST_VALUES = 2_000


class Flagged(NamedTuple):
    source: str
    text: str
    spans: list[Span]


class Mask:
    """Hides each flagged value and each word of one, wherever it appears and in any letter case."""

    def __init__(self, flagged: Sequence[Flagged]) -> None:
        self._labels: dict[str, str] = {}
        for _, text, spans in flagged:
            for span in spans:
                value = text[span.start : span.end]
                words = re.findall(r"[^\W_]{3,}", f"{value} {decoded(value)}")
                self._labels |= dict.fromkeys((each.lower() for each in (value, *words)), span.label.upper())
        values = sorted(self._labels, key=len, reverse=True)
        self._values = re.compile(
            "|".join(map(re.escape, values)) if len(values) <= _MOST_VALUES else ".+", re.I | re.S
        )

    def hide(self, text: str) -> str:
        hidden = self._values.sub(lambda found: f"<{self._labels.get(found[0].lower(), 'PRIVATE')}>", text)
        return re.sub(r"(<[A-Z_]+>)(?:\W?\1)+", r"\1", hidden)


def previews(flagged: Sequence[Flagged], mask: Mask) -> list[str]:
    """Build a masked one-line preview of the text around each part's first finding.

    A preview is cut at whole words, so that no fragment of a value is left at an edge.
    """
    lines = []
    for source, text, spans in flagged[:_MOST_PREVIEWS]:
        start, end = max(spans[0].start - _AROUND, 0), spans[0].end + _AROUND
        end = max((end, *(each.end for each in spans if each.start < end)))
        before = re.sub(r"^\w*", "…", text[start : spans[0].start]) if start else text[: spans[0].start]
        shown = mask.hide(before + text[spans[0].start : end])
        shown = re.sub(r"\w*$", "", shown) + "…" if end < len(text) else shown
        lines.append(f"  {one_line(mask.hide(source), 120)}: {one_line(shown, 400)}")
    return lines


def pending_folder(project: Project) -> Path:
    return project.folder / "scanner/pending"


def keep_pending(project: Project, flagged: Sequence[Flagged]) -> Path:
    """Save the flagged text to a file for the user to review, and return its path. Raises OSError on failure."""
    project.make_folder()
    folder = pending_folder(project)
    if folder.resolve() != folder:  # a clone could bring a link
        raise PermissionError(f"{folder} must be a real folder")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    with contextlib.suppress(FileExistsError), (folder / ".gitignore").open("x") as ignores:
        ignores.write("*\n")
    parts = [
        {
            "source": source,
            "text": text,
            "spans": [each._asdict() | {"text": text[each.start : each.end]} for each in spans],
        }
        for source, text, spans in flagged
    ]
    file = folder / f"{time.strftime('%Y-%m-%dT%H-%M-%S')}-{secrets.token_hex(3)}.json"
    replace_file(file, json.dumps({"parts": parts}, indent=2, ensure_ascii=False).encode(errors="replace"))
    return file


def prune_pending(project: Project, now: float) -> None:
    folder = pending_folder(project)
    if not folder.is_dir() or folder.resolve() != folder:
        return
    for file in folder.glob("*.json"):
        with contextlib.suppress(OSError):
            if now - file.stat().st_mtime > KEPT_S:
                file.unlink()
