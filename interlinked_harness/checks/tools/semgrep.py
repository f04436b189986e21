"""Runs Semgrep, with the project's own rules if it has any."""

import os
import re
from dataclasses import replace
from pathlib import Path

import msgspec

from interlinked_harness.checks.check import Check, Site
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.reading import failure, report
from interlinked_harness.checks.usage import nearest
from interlinked_harness.core.syntax.profiles import SOURCE

_RULES = (".semgrep.yml", ".semgrep.yaml", "semgrep.yml", "semgrep.yaml", ".semgrep")
_OPTIONS = (
    "scan",
    "--json",
    "--quiet",
    "--metrics=off",
    "--disable-version-check",
    "--no-rewrite-rule-ids",
    "--no-git-ignore",
)
_FIX = "check Semgrep's rules; with none in .semgrep.yml it needs the network"


class _Position(msgspec.Struct):
    line: int


class _Extra(msgspec.Struct):
    message: str


class _Result(msgspec.Struct):
    check_id: str
    path: str
    start: _Position
    extra: _Extra


class _Error(msgspec.Struct):
    level: str
    message: str = ""
    path: str = ""


class _Report(msgspec.Struct):
    results: list[_Result]
    errors: list[_Error]


def _locate(file: Path, tree: Path) -> Site | None:
    # A workflow is often called semgrep.yml too.
    return nearest(*_RULES, file=file if ".github" not in file.parts else tree / file.name, tree=tree)


def _inspect(inspection: Inspection) -> list[Finding]:
    if not inspection.files:
        return []
    semgrep = inspection.program("semgrep", "pip install semgrep")
    rules = [name for name in _RULES if (inspection.folder / name).exists()] or ["p/default"]
    # A file that is named outright is scanned even if .semgrepignore lists it.
    names = (re.sub(r"[][*?\\ ]", "?", os.path.relpath(file, inspection.folder)) for file in inspection.files)
    argv = [
        semgrep,
        *_OPTIONS,
        *(f"--config={each}" for each in rules),
        *(f"--include=**/{name}" for name in names),
        ".",
    ]
    own_files = {
        "SEMGREP_SETTINGS_FILE": str(inspection.cache / "settings.yml"),
        "SEMGREP_LOG_FILE": str(inspection.scratch / "log"),
    }
    run = inspection.run(argv, env=own_files)
    found = report(run, _Report, _FIX)
    if run.exit_code != 0:
        cause = next((each.message for each in found.errors if each.level == "error"), "")
        raise failure(replace(run, stdout=cause), _FIX)
    findings = [
        Finding(inspection.path_of(each.path), each.start.line, each.check_id, each.extra.message)
        for each in found.results
    ]
    message = "Semgrep could not scan all of this file. Look for a syntax error."
    findings += (
        Finding(inspection.path_of(path), 0, "incomplete", message, halts=True)
        for path in sorted({each.path for each in found.errors})
    )
    edited = set(map(str, inspection.files))
    return [each for each in findings if each.path in edited]


CHECKS = (
    Check(
        id="semgrep",
        programs=("semgrep",),
        description="`semgrep scan`, with the project's rules or else the registry's `p/default`",
        file_types=(*SOURCE, ".rb", ".php", ".kt", ".scala", ".cs"),
        locate=_locate,
        needs="Semgrep rules in the project",
        inspect=_inspect,
        timeout_ms=120_000,
        on_by_default=False,
        severity="warning",
        skips_tests=True,
    ),
)
