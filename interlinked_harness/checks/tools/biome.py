"""Runs Biome's linter, formatter and assists."""

import msgspec

from interlinked_harness.checks.check import Check, Setup
from interlinked_harness.checks.findings import UNFORMATTED, Finding
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.reading import explained, report
from interlinked_harness.checks.usage import Usage
from interlinked_harness.core.syntax.profiles import JS, TS

_USAGE = Usage(
    "biome",
    ("biome.json", "biome.jsonc", ".biome.json", ".biome.jsonc"),
    manifests=("package.json",),
    mention="@biomejs/biome",
)
# The JSON reporter is experimental and changes between releases. GitLab's format is fixed.
_OPTIONS = (
    "check",
    "--reporter=gitlab",
    "--max-diagnostics=none",
    "--diagnostic-level=warn",
    "--no-errors-on-unmatched",
)
_FIX = "check Biome's config; version 1.9 or later is needed"
_UNFORMATTED = "The file is not formatted. Run `biome format --write` on it."


class _Lines(msgspec.Struct):
    begin: int


class _Location(msgspec.Struct):
    path: str
    lines: _Lines


class _Diagnostic(msgspec.Struct):
    description: str
    check_name: str
    location: _Location
    severity: str = ""


def _inspect(inspection: Inspection) -> list[Finding]:
    if not inspection.files:
        return []
    biome = inspection.program("biome", "npm install --save-dev @biomejs/biome")
    run = inspection.run([biome, *_OPTIONS, *map(inspection.argument, inspection.files)])
    findings = [_finding(inspection, each) for each in report(run, list[_Diagnostic], _FIX)]
    broken = {each.path for each in findings if each.halts}
    # It also remarks on its own config, and says of a file with a syntax error that it was not formatted.
    edited = set(map(str, inspection.files))
    kept = [each for each in findings if each.path in edited and not (each.code == UNFORMATTED and each.path in broken)]
    return explained(run, kept, _FIX)


def _finding(inspection: Inspection, diagnostic: _Diagnostic) -> Finding:
    path, rule = inspection.path_of(diagnostic.location.path), diagnostic.check_name
    if rule == "format":
        return Finding(path, 0, rule, _UNFORMATTED)
    line, is_mild = diagnostic.location.lines.begin, diagnostic.severity == "major"  # its word for a warning
    return Finding(path, line, rule, diagnostic.description, halts=rule == "parse", is_mild=is_mild)


CHECKS = (
    Check(
        id="biome_lint",
        description="`biome check`",
        file_types=(*TS, *JS, ".json"),
        locate=_USAGE.locate,
        needs="biome.json, or Biome as a dependency",
        inspect=_inspect,
        timeout_ms=15_000,
        severity="warning",
        setup=Setup(_USAGE.configs),
    ),
)
