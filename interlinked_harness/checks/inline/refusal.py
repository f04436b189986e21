"""Runs the inline checks that can refuse a write. They run before the write, and need no other program."""

from collections import Counter
from collections.abc import Callable

from interlinked_harness.checks.catalog import checks_covering, switches
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inline.catalog import active_patterns, findings_in
from interlinked_harness.checks.inline.pattern import LARGEST_FILE, Pattern, SourceFile, When
from interlinked_harness.checks.suppression import BadSuppressions, suppressed
from interlinked_harness.core.config.schema import Settings
from interlinked_harness.core.pace import Pace

_PARSING_COST = 3  # against a scan of the same text


def introduced(
    file: SourceFile,
    before: Callable[[], str],
    tree: str,
    root: str,
    settings: Settings,
    pace: Pace,
    when: When = When.BEFORE,
) -> list[Finding]:
    families = {check.id for check in checks_covering(file.path, tree, settings)}
    patterns = [each for each in active_patterns(switches(settings)) if each.when is when]
    patterns = [each for each in patterns if each.family in families and each.applies_to(file)]
    if not patterns or len(file.text) > LARGEST_FILE:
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
