"""Every inline check. A module in `patterns/` adds some by declaring `PATTERNS`."""

import importlib
import pkgutil
from collections.abc import Iterable, Iterator, Mapping

from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inline import patterns
from interlinked_harness.checks.inline.pattern import Pattern, SourceFile, When
from interlinked_harness.core.syntax.source import line_of

PATTERNS: dict[str, Pattern] = {
    pattern.id: pattern
    for module in pkgutil.iter_modules(patterns.__path__, f"{patterns.__name__}.")
    for pattern in importlib.import_module(module.name).PATTERNS
}


def active_patterns(switches: Mapping[str, bool]) -> list[Pattern]:
    return [
        pattern
        for pattern in PATTERNS.values()
        if switches.get(pattern.id, pattern.on_by_default) and switches.get(pattern.family, True)
    ]


def findings_in(file: SourceFile, chosen: Iterable[Pattern]) -> Iterator[Finding]:
    for pattern in chosen:
        if pattern.applies_to(file):
            lines = {found if isinstance(found, int) else line_of(found) for found in pattern.find(file)}
            yield from (_finding(pattern, file, line) for line in sorted(lines))


def _finding(pattern: Pattern, file: SourceFile, line: int) -> Finding:
    waits = pattern.when is When.STOP
    return Finding(file.path, line, "", pattern.message, score=pattern.weight, check=pattern.id, waits_for_stop=waits)
