"""Runs ESLint."""

import msgspec

from interlinked_harness.checks.check import Check, Past, Setup
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import Inspection, Run
from interlinked_harness.checks.reading import explained, report, run_on_text
from interlinked_harness.checks.usage import Usage
from interlinked_harness.core.syntax.profiles import JS, TS

_USAGE = Usage(
    "eslint",
    configs=("eslint.config.*", ".eslintrc", ".eslintrc.*"),
    manifests=("package.json",),
    mention='"eslintConfig"',
)
_FIX = "check ESLint's config"
_CLEAN = "clean files"


class _Message(msgspec.Struct, rename="camel"):
    message: str
    rule_id: str | None = None
    line: int | None = None
    fatal: bool = False


class _Result(msgspec.Struct, rename="camel"):
    file_path: str
    messages: list[_Message]


def _inspect(inspection: Inspection) -> list[Finding]:
    if not inspection.files:
        return []
    argv = [inspection.program("eslint", "npm install --save-dev eslint"), "--format=json"]
    # Without --cache, ESLint deletes the cache file, so it is told of another.
    argv.append(f"--cache-location={inspection.scratch / 'eslintcache'}")
    if inspection.overlay:
        # In place: a config's `import.meta.dirname` and its tsconfig would not cover a file in a copy.
        # A file that is clean now needs no look back. A proposal has no past, and is always looked at.
        clean = set(inspection.notes[_CLEAN]) if inspection.before else set()
        files = [file for file in inspection.files if str(file) not in clean]
        runs = [run_on_text(inspection, [*argv, "--stdin", f"--stdin-filename={file}"], file) for file in files]
        return [finding for run in runs for finding in _findings(run)]
    findings = _findings(inspection.run([*argv, *map(inspection.argument, inspection.files)]))
    inspection.notes[_CLEAN] = list(set(map(str, inspection.files)) - {each.path for each in findings})
    return findings


def _findings(run: Run) -> list[Finding]:
    findings = [
        Finding(result.file_path, each.line or 0, each.rule_id or "", each.message, halts=each.fatal)
        for result in report(run, list[_Result], _FIX)
        for each in result.messages
        if each.rule_id or each.line or each.fatal  # what has none of these says that the file is ignored
    ]
    return explained(run, findings, _FIX)


CHECKS = (
    Check(
        id="eslint",
        description="`eslint`",
        file_types=(*TS, *JS),
        locate=_USAGE.locate,
        needs="an ESLint config",
        inspect=_inspect,
        timeout_ms=60_000,
        severity="warning",
        past=Past.OVERLAY,
        setup=Setup(_USAGE.configs),
    ),
)
