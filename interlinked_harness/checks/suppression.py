"""Comments and the suppression file, which silence a check's findings."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from msgspec import structs

from interlinked_harness.checks.findings import Finding
from interlinked_harness.core.config.globs import matches_any
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project.files import read_text
from interlinked_harness.core.syntax import jsonc

FILE = ".interlinked/verify-suppressions.json"

_OPENER = r"(?://+|#+|--|/\*+|\{/\*|<!--|;+|%+|\*|\.\.)"
_COMMENT = lazy_regex(
    rf"(?:^|\s){_OPENER}\s*interlinked(?:-(?P<ignore>ignore):?|:\s*defer)\s+(?P<ids>\w[\w@/.-]*(?:\s*,\s*\w[\w@/.-]*)*)",
    re.I,
)
_HOLDS_NO_CODE = lazy_regex(r"\s*(?:$|//|#(?:\s|$)|--\s|/\*|\{/\*|\*(?:\s|/|$)|<!--)")


class BadSuppressions(Exception):
    pass


def suppressed(findings: Iterable[Finding], check: str, text: str, name: str, root: str) -> list[Finding]:
    """Filter one file's findings: drop those that are silenced, and mark those that are deferred.

    `name` is the file's path from the top of the project.
    """
    comments = _comments(text) if "interlinked" in text.lower() else {}
    listed = _listed(name, root)
    kept = []
    for finding in findings:
        ids = {check.lower(), finding.check, finding.code.lower()}
        said = {is_ignored for each in ids for is_ignored in comments.get((finding.line, each), ())}
        is_listed = any((each, line) in listed for each in ids for line in (None, finding.line))
        if finding.halts:  # it hides whatever else there is, so silence would be a guess
            kept.append(finding)
        elif not is_listed and True not in said:
            kept.append(structs.replace(finding, deferred=bool(said)))
    return kept


def _comments(text: str) -> dict[tuple[int, str], set[bool]]:
    """Read the suppression comments: for each line and id, whether they ignore it (True) or defer it (False)."""
    said: dict[tuple[int, str], set[bool]] = defaultdict(set)
    waiting: list[tuple[str, bool]] = []
    for number, line in enumerate(text.split("\n"), 1):
        match = _COMMENT.search(line) if "interlinked" in line.lower() else None
        own = [(each.strip().lower(), bool(match["ignore"])) for each in match["ids"].split(",")] if match else []
        for name, is_ignored in own:
            said[number, name].add(is_ignored)
        if _HOLDS_NO_CODE.match(line) or (match and not line[: match.start()].strip()):
            waiting += own
            continue
        for name, is_ignored in waiting:  # a tool may name the second line of a statement, or the one after a decorator
            said[number, name].add(is_ignored)
            if line.lstrip().startswith(("@", "#[")) or line.rstrip().endswith(("(", "[", "=", ",", "\\")):
                said[number + 1, name].add(is_ignored)
        waiting = []
    return said


def _listed(name: str, root: str) -> set[tuple[str, int | None]]:
    entries = _entries(read_text(f"{root}/{FILE}"))
    return {(check, line) for glob, check, line in entries if glob == name or matches_any((glob,), name)}


@lru_cache(maxsize=4)
def _entries(text: str) -> list[tuple[str, str, int | None]]:
    try:
        return [
            (glob, check.lower(), int(entry["line"]) if entry.get("line") else None)
            for glob, checks in jsonc.loads(text).items()
            if isinstance(checks, dict)
            for check, entry in checks.items()
            if isinstance(entry, dict) and all(isinstance(entry.get(key), str) for key in ("reason", "by", "at"))
        ]
    except (ValueError, AttributeError, TypeError, OverflowError, RecursionError) as error:
        raise BadSuppressions(f"{FILE} is not valid: {error}") from error
