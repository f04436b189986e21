"""Finds the findings that only repeat what another check has reported, so that the agent hears each problem once."""

import re
from collections import defaultdict
from collections.abc import Iterable

from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.reading import NOT_COMPILING

# These checks' findings can replace a proven one. Any other's may be a mere warning, and can replace only a guess.
_AUTHORITIES = ("typescript", "vue_tsc", "svelte_check", "astro_check", "python_typecheck", "import_resolution")
_STAND_INS = ("syntax", "python_names")  # built-in substitutes for a tool, which the project may have as well
# A formatter reports a syntax error without details and as a warning, so any other check's report is better.
_FORMATTERS = ("prettier_format", "oxfmt_format", "black_format")
_COMPILERS = ("go_build", "cargo_check")
_DEPENDENTS = "component_dependents"  # a package that was edited too has a check of its own
_RUFFS_UNDEFINED_NAME = ("ruff_lint", "F821")
_LONGEST_IMPORT = 50  # in lines; a tool may report a long import at its first line


def duplicates_among(findings: Iterable[tuple[str, Finding]]) -> set[Finding]:
    """The findings that only repeat another. Each is given with the id of the check that ran for it."""
    said: dict[str, list[tuple[str, Finding]]] = defaultdict(list)
    for check, finding in findings:
        said[finding.path].append((check, finding))
    return {
        finding
        for found in said.values()
        for check, finding in found
        if _may_repeat(check, finding) and any(_speaks_for(speaker, other, check, finding) for speaker, other in found)
    }


def echoes(check: str, finding: Finding, heard: Iterable[tuple[str, Finding]]) -> bool:
    """Tell whether a late finding repeats one that the agent already has from another check, like `export_surface`."""
    return any(
        other.path == finding.path and _may_repeat(speaker, other) and _speaks_for(check, finding, speaker, other)
        for speaker, other in heard
    )


def _may_repeat(check: str, finding: Finding) -> bool:
    """Tell whether a finding is of a kind that another check's finding can replace."""
    if finding.concern or finding.check == "extraneous_deps" or finding.code == NOT_COMPILING:
        return True
    if (check, finding.code) == _RUFFS_UNDEFINED_NAME:
        return True
    return check in (*_STAND_INS, *_FORMATTERS, _DEPENDENTS)


def _is_about_the_same_name(said: Finding, undefined: Finding) -> bool:
    quoted = re.match(r"Undefined name `(\w+)`", undefined.message)
    return bool(quoted and said.line == undefined.line and re.search(rf"\b{quoted[1]}\b", said.message))


def _speaks_for(speaker: str, said: Finding, check: str, finding: Finding) -> bool:
    """Tell whether `said`, from the check `speaker`, makes `finding`, from `check`, redundant."""
    if speaker in _FORMATTERS:
        return False
    if finding.code == NOT_COMPILING:
        return speaker in _COMPILERS
    if check == _DEPENDENTS:
        return speaker in _AUTHORITIES and (said.line, said.code) == (finding.line, finding.code)
    if check in _FORMATTERS:
        is_same = said.halts or (speaker in (*_AUTHORITIES, *_STAND_INS) and finding.line in (0, said.line))
        return finding.halts and is_same and said.score is None
    if (check, finding.code) == _RUFFS_UNDEFINED_NAME:
        return speaker == "python_typecheck" and _is_about_the_same_name(said, finding)
    if check in _STAND_INS:
        if speaker == check or said.score is not None or said.concern:
            return False
        if finding.message.startswith("Undefined name"):
            return _is_about_the_same_name(said, finding)
        return said.halts or (speaker in _AUTHORITIES and said.line == finding.line)
    if finding.concern is None:
        return said.check == "hallucinated_imports" and said.line == finding.line
    name = finding.concern.spelled
    may_speak = speaker != check and said.score is None and (speaker in _AUTHORITIES or finding.score is not None)
    is_near = 0 <= finding.line - said.line <= _LONGEST_IMPORT
    return bool(name and may_speak and is_near and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", said.message))
