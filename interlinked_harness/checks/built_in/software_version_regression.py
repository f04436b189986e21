"""An edit that lowers a version, as a model does when it writes the newest one that it remembers."""

from collections import defaultdict
from collections.abc import Iterator

from interlinked_harness.checks.check import Check, Past
from interlinked_harness.checks.dependencies.references import FILE_TYPES, Reference, pinned, services
from interlinked_harness.checks.dependencies.versions import is_lower
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import Inspection


def _by_subject(path: str, text: str) -> dict[str, dict[str, Reference]]:
    found: dict[str, dict[str, Reference]] = defaultdict(dict)
    for each in (*pinned(path, text), *services(text)):
        found[each.subject].setdefault(each.written, each)
    return found


def _lowered(path: str, text_before: str, text: str) -> Iterator[tuple[Reference, Reference]]:
    """Yield the old and the new reference for each version that the edit lowered.

    Every added version must be below all the removed ones. Adding an old version beside a new one lowers nothing.
    """
    now = _by_subject(path, text)
    for subject, earlier in _by_subject(path, text_before).items():
        if gone := [each for each in earlier.values() if each.written not in now[subject]]:
            lowest = min(gone, key=lambda each: each.release)
            came = [each for each in now[subject].values() if each.written not in earlier]
            if came and all(is_lower(each.release, lowest.release) for each in came):
                yield lowest, came[0]


def _inspect(inspection: Inspection) -> list[Finding]:
    return [
        Finding(
            str(path),
            new.line,
            "",
            f"The edit lowers {new.subject} from {old.written} to {new.written}. "
            "Restore it unless that is intended: newer versions may exist than the ones you know.",
            score=0.85,
        )
        for path in inspection.files
        for old, new in _lowered(str(path), inspection.text_before(path), inspection.text(path))
    ]


CHECKS = (
    Check(
        id="software_version_regression",
        description="An edit that lowers the version of a package, image, action, model or API",
        file_types=FILE_TYPES,
        inspect=_inspect,
        timeout_ms=5_000,
        past=Past.OWN,
        quick=True,
        is_heuristic=True,
        skips_tests=True,
    ),
)
