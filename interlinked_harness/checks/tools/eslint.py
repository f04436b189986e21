"""Runs ESLint."""

import re
from pathlib import Path

import msgspec

from interlinked_harness.checks.check import Check, Past, Setup
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import Inspection, Run
from interlinked_harness.checks.own_runs import runs_in
from interlinked_harness.checks.reading import explained, report, run_on_text
from interlinked_harness.checks.usage import Usage
from interlinked_harness.core.effects import UNKNOWN
from interlinked_harness.core.project.files import folders_up, read_text
from interlinked_harness.core.syntax.profiles import JS, TS, has_type
from interlinked_harness.graph.naming import COMPONENTS
from interlinked_harness.shell.options import Options

_USAGE = Usage(
    "eslint",
    configs=("eslint.config.*", ".eslintrc", ".eslintrc.*"),
    manifests=("package.json",),
    mention='"eslintConfig"',
)
_FIX = "check ESLint's config"
_INSTALL = "npm install --save-dev eslint"
_OWN_OPTIONS = "--flag --config -c --ignore-path --ignore-pattern"
# Run from a command line, typescript-eslint would parse the file on disk in place of the text that it is given.
READS_INPUT = {"TSESTREE_SINGLE_RUN": "false"}
_CLEAN = "clean files"
_MOST_FILES_WARM = 25  # beyond that the command line is as quick, and it gives its memory back


class _Message(msgspec.Struct, rename="camel"):
    message: str
    rule_id: str | None = None
    line: int | None = None
    fatal: bool = False


class Result(msgspec.Struct, rename="camel"):
    file_path: str
    messages: list[_Message]


def has_parser_for(component: Path, tree: Path) -> bool:
    """Tell whether the project has what ESLint needs to read a component, without running its config."""
    framework = component.suffix[1:].lower()
    places = (f"{modules}/{framework}-eslint-parser" for modules in ("node_modules", "node_modules/.pnpm/node_modules"))
    folders = list(folders_up(component.parent, tree))
    return any((folder / place).exists() for place in places for folder in folders) or any(
        f'"eslint-plugin-{framework}"' in read_text(folder / "package.json") for folder in folders
    )


def _inspect(inspection: Inspection) -> list[Finding]:
    from interlinked_harness.checks.warm import eslint, keeper  # the hook imports this module, and needs neither

    if not to_lint(inspection) and (inspection.overlay or inspection.has_deletions):
        return []
    is_bulk = len(inspection.files) > _MOST_FILES_WARM or inspection.view
    findings = _lint(inspection) if is_bulk else keeper.warm_or_cold(inspection, eslint.WarmEslint, _lint)
    assert isinstance(findings, list)
    if not inspection.overlay:
        inspection.notes[_CLEAN] = list(set(map(str, inspection.files)) - {each.path for each in findings})
    unparsed = {each.path for each in findings if each.halts and has_type(each.path, COMPONENTS)}
    not_configured = {path for path in unparsed if not _is_configured_for(path, inspection)}
    return [each for each in findings if each.path not in not_configured]


def _is_configured_for(component: str, inspection: Inspection) -> bool:
    """Tell whether the config gives a component its parser. With an .eslintrc, any file that is named gets linted."""
    run = inspection.run([program(inspection), "--print-config", component])
    return (
        run.exit_code != 0 or re.search(r"(?:vue|svelte|astro)-eslint-parser|\"processor\": \"", run.stdout) is not None
    )


def program(inspection: Inspection) -> str:
    return inspection.program("eslint", _INSTALL)


def to_lint(inspection: Inspection) -> list[Path]:
    """Return the files to lint. In the run on the earlier state, files that are clean now are skipped.

    A run on proposed content has no earlier state, and skips nothing.
    """
    clean = set(inspection.notes[_CLEAN]) if inspection.overlay and inspection.before else set()
    return [file for file in inspection.files if str(file) not in clean]


def own_options(folder: Path) -> list[tuple[str, str]]:
    """The options with which the project's own command chooses its config, and how that is loaded."""
    run = next((each for each in runs_in(folder, "eslint") if each.folder == folder), None)
    given = Options(run.args if run else (), _OWN_OPTIONS).given
    own = ((name, value) for name, value in given if name in _OWN_OPTIONS.split() and value and UNKNOWN not in value)
    return [(str(name), str(value)) for name, value in own]


def _lint(inspection: Inspection) -> list[Finding]:
    """Run ESLint's command line."""
    argv = [program(inspection), "--format=json", *(word for each in own_options(inspection.folder) for word in each)]
    # Without --cache, ESLint deletes the cache file, so it is told of another.
    argv.append(f"--cache-location={inspection.scratch / 'eslintcache'}")
    if inspection.overlay:
        # In place: a config's `import.meta.dirname` and its tsconfig would not cover a file in a copy.
        runs = [
            run_on_text(inspection, [*argv, "--stdin", f"--stdin-filename={file}"], file, READS_INPUT)
            for file in to_lint(inspection)
        ]
        return [finding for run in runs for finding in _findings(run)]
    return _findings(inspection.run([*argv, *map(inspection.argument, inspection.files)]))


def _findings(run: Run) -> list[Finding]:
    return explained(run, findings_in(report(run, list[Result], _FIX)), _FIX)


def findings_in(results: list[Result]) -> list[Finding]:
    return [
        Finding(result.file_path, each.line or 0, each.rule_id or "", each.message, halts=each.fatal)
        for result in results
        for each in result.messages
        if each.rule_id or each.line or each.fatal  # what has none of these says that the file is ignored
    ]


CHECKS = (
    Check(
        id="eslint",
        description="ESLint, kept warm",
        file_types=(*TS, *JS, *COMPONENTS),
        locate=_USAGE.locate,
        needs="an ESLint config",
        inspect=_inspect,
        timeout_ms=60_000,
        severity="warning",
        past=Past.OVERLAY,
        stays_warm=True,
        setup=Setup(_USAGE.configs),
    ),
)
