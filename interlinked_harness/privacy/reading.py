"""A call's parts and the model's look at them, put together."""

from collections.abc import Sequence

from interlinked_harness.core.config.scanner import ScannerSettings
from interlinked_harness.privacy.disclosure import Flagged
from interlinked_harness.privacy.findings import findings_in
from interlinked_harness.privacy.parts import Part
from interlinked_harness.privacy.spans import CannotScan, Scanned


def within_limit(parts: Sequence[Part], settings: ScannerSettings) -> list[str]:
    """The start of each that `max_scan_bytes` leaves room for."""
    texts, room = [], settings.max_scan_bytes
    for part in parts:
        kept = part.text[:room].encode()[:room]
        texts.append(kept.decode(errors="ignore"))
        room -= len(kept)
    return texts


def flagged_in(
    parts: Sequence[Part], looks: Sequence[Scanned | None], settings: ScannerSettings
) -> tuple[list[Flagged], str]:
    """Also says what was left unscanned. The rules apply even where the model has not looked."""
    flagged, texts = [], within_limit(parts, settings)
    try:
        for part, text, look in zip(parts, texts, looks, strict=True):
            spans = findings_in(text, look.spans if look else (), settings)
            flagged += [Flagged(part.source, part.text, spans)] * bool(spans)
    except CannotScan as error:
        return flagged, str(error)
    whole, ruled = sum(len(each.text) for each in parts), sum(map(len, texts))
    read = sum(each.length for each in looks if each)
    return flagged, f"of {whole:,} characters the model read {read:,}, and the pattern rules {ruled:,}" * (read < whole)
