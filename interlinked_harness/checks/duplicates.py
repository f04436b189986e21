"""Structural findings that only repeat what another check has said."""

import re
from collections import defaultdict
from collections.abc import Iterable

from interlinked_harness.checks.findings import Finding

# Any other tool speaks only for a guess, since its finding may be a mere warning.
_SPEAKERS = ("typescript", "python_typecheck", "import_resolution")
_LONGEST_IMPORT = 50  # lines; a tool may name its first


def duplicates_among(findings: Iterable[tuple[str, Finding]]) -> set[Finding]:
    """The findings that only repeat another. Each is given with the id of the check that ran for it."""
    said: dict[str, list[tuple[str, Finding]]] = defaultdict(list)
    for check, finding in findings:
        said[finding.path].append((check, finding))
    return {
        finding
        for found in said.values()
        for check, finding in found
        if finding.concern or finding.check == "extraneous_deps"
        if any(_speaks_for(speaker, other, check, finding) for speaker, other in found)
    }


def _speaks_for(speaker: str, said: Finding, check: str, finding: Finding) -> bool:
    if finding.concern is None:
        return said.check == "hallucinated_imports" and said.line == finding.line
    name = finding.concern.spelled
    may_speak = speaker != check and said.score is None and (speaker in _SPEAKERS or finding.score is not None)
    is_near = 0 <= finding.line - said.line <= _LONGEST_IMPORT
    return bool(name and may_speak and is_near and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", said.message))
