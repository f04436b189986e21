"""Declares one check for each family of inline checks, so that they run after an edit."""

from functools import partial

from interlinked_harness.checks.check import Check, Past
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inline.catalog import PATTERNS, active_patterns
from interlinked_harness.checks.inline.pattern import LARGEST_FILE, Pattern, SourceFile, findings_in
from interlinked_harness.checks.inspection import CannotCheck, Inspection

_FAMILIES = {
    "inline_checks": "All the [inline checks](#inline-checks) that no other check runs",
    "inline_language_checks": "The [inline checks](#inline-checks) for the idioms of one language",
    "strong_typing": "An explicit `any` in the signature of an exported TypeScript function",
    "strict_typing_block": "Refuses a write that adds `any`, a double cast or an unexplained `@ts-ignore`",
}


def _members(family: str) -> list[Pattern]:
    return [pattern for pattern in PATTERNS.values() if pattern.family == family]


def _inspect(family: str, inspection: Inspection) -> list[Finding]:
    patterns = [pattern for pattern in active_patterns(inspection.tuning.switches) if pattern.family == family]
    findings: list[Finding] = []
    for path in inspection.files:
        file = SourceFile(str(path), inspection.name_of(path), inspection.text(path))
        if len(file.text) > LARGEST_FILE:
            raise CannotCheck(f"{path.name} is larger than {LARGEST_FILE >> 20} MB")
        findings += findings_in(file, patterns)
    return findings


CHECKS = tuple(
    Check(
        id=family,
        description=description,
        file_types=tuple({kind: 0 for each in _members(family) for kind in each.file_types}),
        inspect=partial(_inspect, family),
        timeout_ms=5_000,
        on_by_default=family not in PATTERNS or PATTERNS[family].on_by_default,
        severity="error" if family == "strict_typing_block" else "warning",
        past=Past.OVERLAY,
        quick=True,
        is_heuristic=True,
    )
    for family, description in _FAMILIES.items()
)
