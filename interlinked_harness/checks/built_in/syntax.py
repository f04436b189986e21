"""Syntax errors in the source and config files that none of the project's own tools reads."""

from collections.abc import Iterator
from pathlib import Path

from interlinked_harness.checks.check import Check, Past
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import CannotCheck, Inspection
from interlinked_harness.checks.syntax.excuses import is_template, may_be_meant
from interlinked_harness.checks.syntax.languages import LANGUAGES, language_of
from interlinked_harness.checks.syntax.source import read_source
from interlinked_harness.core.syntax.profiles import JS, TS

_GUESS = 0.8
_LARGEST_SOURCE, _LARGEST_DATA = 2 << 20, 16 << 20


def findings_in(path: Path, inspection: Inspection) -> Iterator[Finding]:
    language = language_of(path.name)
    if language is None or language.faults_in is None:
        return
    source = read_source(inspection, path, _LARGEST_DATA if language.is_data else _LARGEST_SOURCE)
    if "\0" in source.text or source.text.startswith(("version https://git-lfs", "$ANSIBLE_VAULT")):
        return  # only its name is that of the language
    try:
        faults = language.faults_in(source)
    except RecursionError as error:
        raise CannotCheck(f"{path.name} is nested too deeply") from error
    if any(is_template(source.name, source.text, each.line, is_data=language.is_data) for each in faults[:3]):
        return
    for fault in faults:
        if fault.is_certain and not may_be_meant(source.name, is_data=language.is_data):
            yield Finding(str(path), fault.line, "", fault.message, halts=fault.halts)
        else:
            yield Finding(str(path), fault.line, "", fault.message, score=_GUESS)


def _inspect(inspection: Inspection) -> list[Finding]:
    return [finding for path in inspection.files for finding in findings_in(path, inspection)]


CHECKS = (
    Check(
        id="syntax",
        description="A [syntax error](checks.md#syntax-and-undefined-names) in a file that no other tool reads",
        file_types=tuple(kind for language in LANGUAGES if language.faults_in for kind in language.file_types),
        inspect=_inspect,
        timeout_ms=10_000,
        past=Past.OVERLAY,
        quick=True,
        yields_to={
            "typescript": TS,
            "eslint": JS,
            "biome_lint": (*TS, *JS),
            "cargo_check": (".rs",),
            "go_build": (".go",),
            "shellcheck": (".sh", ".bash"),
            "actionlint": (".yml", ".yaml"),
            "taplo": (".toml",),
            "package_json_consistency": ("package.json",),
        },
    ),
)
