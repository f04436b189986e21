"""Combine a call's texts with the model's results for them, to get the findings."""

from collections.abc import Sequence

from interlinked_harness.core.config.scanner import ScannerSettings
from interlinked_harness.privacy.disclosure import Flagged
from interlinked_harness.privacy.findings import findings_in
from interlinked_harness.privacy.parts import Part
from interlinked_harness.privacy.spans import CannotScan, Scanned


def within_limit(parts: Sequence[Part], settings: ScannerSettings) -> list[str]:
    """Truncate the parts' texts so that together they fit in `max_scan_bytes`."""
    texts, room = [], settings.max_scan_bytes
    for part in parts:
        kept = part.text[:room].encode()[:room]
        texts.append(kept.decode(errors="ignore"))
        room -= len(kept)
    return texts


def flagged_in(
    parts: Sequence[Part], looks: Sequence[Scanned | None], settings: ScannerSettings
) -> tuple[list[Flagged], str]:
    """Return the parts that have findings, and a note on what was left unscanned, which is empty if nothing was.

    The pattern rules apply even to text that the model has not read.
    """
    flagged, texts = [], within_limit(parts, settings)
    try:
        for part, text, look in zip(parts, texts, looks, strict=True):
            spans = findings_in(text, look.spans if look else (), settings)
            if spans:
                flagged.append(Flagged(part.source, part.text, spans))
    except CannotScan as error:
        return flagged, str(error)
    whole, ruled = sum(len(each.text) for each in parts), sum(map(len, texts))
    read = sum(each.length for each in looks if each)
    if read < whole:
        return flagged, f"of {whole:,} characters the model read {read:,}, and the pattern rules {ruled:,}"
    return flagged, ""
