"""Runs ruff's linter and its formatter."""

import re
from pathlib import Path

import msgspec

from interlinked_harness.checks.check import Check, Past, Setup, Site
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.formatting import unformatted, unparsable
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.reading import failure, run_on_text
from interlinked_harness.checks.usage import PYTHON_MANIFESTS, TASK_FILES, WORKFLOWS, Usage
from interlinked_harness.core.syntax.profiles import PYTHON

_USAGE = Usage("ruff", configs=("ruff.toml", ".ruff.toml"), section="ruff", manifests=PYTHON_MANIFESTS)
_SETUP = Setup((*_USAGE.configs, "pyproject.toml"))
# A project's `fix = true` would otherwise have us rewrite its files.
_OPTIONS = ("check", "--output-format=json", "--no-fix", "--no-fix-only", "--no-cache", "--force-exclude")
FORMAT_USAGE = Usage(
    "ruff format",
    section="ruff.format",
    manifests=(*PYTHON_MANIFESTS, *TASK_FILES, *WORKFLOWS, "noxfile.py", "ruff.toml", ".ruff.toml"),
    mention=r"(?:[\w.$()/-]{0,80}/)?ruff[ -]format|\[format\]",
)
_BLACK = Usage(
    "black",
    section="black",
    manifests=PYTHON_MANIFESTS,
    mention=r"""(?<!profile = ["'])(?<!profile = )(?<!profile=)black""",
)
_SYNTAX_ERROR = re.compile(r"^error: Failed to parse .*?:(\d+):\d+: ", re.M)


class _Location(msgspec.Struct):
    row: int


class _Diagnostic(msgspec.Struct):
    filename: str
    message: str
    location: _Location
    code: str | None = None


def _lint(inspection: Inspection) -> list[Finding]:
    if not inspection.files:
        return []
    ruff = inspection.program("ruff", "pip install ruff")
    run = inspection.run([ruff, *_OPTIONS, *map(inspection.argument, inspection.files)])
    diagnostics = run.json(list[_Diagnostic])
    if run.exit_code != 0 and not diagnostics:
        raise run.unreadable()
    return [
        Finding(
            inspection.path_of(each.filename),
            each.location.row,
            each.code or "invalid-syntax",
            each.message,
            halts=each.code in (None, "invalid-syntax", "E902"),
        )
        for each in diagnostics
    ]


def _locate_formatter(file: Path, tree: Path) -> Site | None:
    black = _BLACK.locate(file, tree)
    # Other packages pull black into an environment, so being installed says nothing.
    return None if black and "/bin/black " not in black.because else FORMAT_USAGE.locate(file, tree)


def _format(inspection: Inspection) -> list[Finding]:
    return [finding for file in inspection.files for finding in _format_file(inspection, file)]


def _format_file(inspection: Inspection, file: Path) -> list[Finding]:
    argv = [inspection.program("ruff", "pip install ruff"), "format", "--no-cache", "--force-exclude"]
    run = run_on_text(inspection, [*argv, f"--stdin-filename={file}"], file)
    if run.exit_code == 0 and (run.stdout or not inspection.text(file).strip()):
        return unformatted(inspection, file, run.stdout, "ruff format")
    if syntax_error := _SYNTAX_ERROR.search(run.stderr):
        return unparsable(file, int(syntax_error[1]))
    raise failure(run, "check ruff's config")


CHECKS = (
    Check(
        id="ruff_lint",
        description="`ruff check`",
        file_types=PYTHON,
        locate=_USAGE.locate,
        needs="ruff's config, or ruff as a dependency",
        inspect=_lint,
        timeout_ms=5_000,
        quick=True,
        cached_with="ruff",
        setup=_SETUP,
    ),
    Check(
        id="ruff_format",
        description="`ruff format`, for the lines that an edit left unformatted",
        file_types=PYTHON,
        locate=_locate_formatter,
        needs="ruff's `format` section, or a task or hook that runs `ruff format`; and no black",
        inspect=_format,
        timeout_ms=5_000,
        severity="warning",
        past=Past.OVERLAY,
        setup=_SETUP,
        quick=True,
    ),
)
