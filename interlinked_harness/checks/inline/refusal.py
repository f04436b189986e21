"""Runs the inline checks that can refuse a write. They run before the write, and need no other program."""

import importlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from interlinked_harness.checks.coverage import ids_covering, switches
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.index import INDEX
from interlinked_harness.checks.inline.pattern import LARGEST_FILE, Pattern, SourceFile, findings_in
from interlinked_harness.checks.suppression import BadSuppressions, suppressed
from interlinked_harness.core.config.schema import Settings
from interlinked_harness.core.pace import Pace

_PARSING_COST = 3  # against a scan of the same text


def refusing_patterns(file: SourceFile) -> Iterator[Pattern]:
    """The patterns that might refuse this file's text. Only their modules are imported."""
    for entry in INDEX.refusing_patterns:
        if entry.could_match(file.path, file.text):
            yield from (each for each in importlib.import_module(entry.module).PATTERNS if each.id == entry.id)


def introduced(
    candidates: Iterable[Pattern],
    file: SourceFile,
    before: Callable[[], str],
    tree: str,
    root: str,
    settings: Settings,
    pace: Pace,
) -> list[Finding]:
    """Return the findings that a write would add to a file, from those of the patterns that are switched on."""
    families, chosen = ids_covering(file.path, tree, settings), switches(settings)
    if not families or len(file.text) > LARGEST_FILE:
        return []
    patterns = [each for each in candidates if each.family in families and each.is_on(chosen) and each.applies_to(file)]
    if not patterns:
        return []
    pace.will_wait()
    pace.scan(_PARSING_COST * len(file.text))
    try:
        found = _by_line_text(file, patterns, root)
        if not found:
            return []
        pace.scan(_PARSING_COST * len(text := before()))
        older = Counter(key for key, _ in _by_line_text(SourceFile(file.path, file.name, text), patterns, root))
    except BadSuppressions:
        return []  # the check after the write says so
    # Reformatting a line that was already wrong must not be refused, so their number has to grow as well.
    grown = Counter(check for (check, _), _ in found) - Counter(check for check, _ in older.elements())
    surplus = Counter(key for key, _ in found) - older
    return [finding for key, finding in found if key in surplus and finding.check in grown]


def _by_line_text(file: SourceFile, patterns: list[Pattern], root: str) -> list[tuple[tuple[str, str], Finding]]:
    lines = file.text.split("\n")
    return [
        ((each.check, "".join(lines[each.line - 1].split())), each)
        for pattern in patterns
        for each in suppressed(findings_in(file, [pattern]), pattern.family, file.text, file.name, root)
        if not each.deferred
    ]
