"""Runs Gitleaks, to find credentials."""

import os
from pathlib import Path

import msgspec

from interlinked_harness.checks.check import Check
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.reading import failure, report
from interlinked_harness.checks.usage import TASK_FILES, WORKFLOWS, Usage
from interlinked_harness.core.config.globs import matches_any
from interlinked_harness.core.project.files import read_text
from interlinked_harness.core.syntax.profiles import SOURCE

_USAGE = Usage(
    "gitleaks",
    (".gitleaks.toml", ".gitleaksignore"),
    manifests=(*TASK_FILES, *WORKFLOWS),
    mention="gitleaks(/gitleaks-action)?",
)
_CONFIG_TYPES = (
    ".json",
    ".yml",
    ".yaml",
    ".toml",
    ".ini",
    ".cfg",
    ".conf",
    ".properties",
    ".xml",
    ".tf",
    ".env",
    ".env.*",
    ".sh",
)
_OPTIONS = ("detect", "--no-git", "--no-banner", "--no-color", "--redact", "--exit-code=0", "--report-format=json")
_FIX = "check .gitleaks.toml"


class _Leak(msgspec.Struct):
    line: int = msgspec.field(name="StartLine")
    rule: str = msgspec.field(name="RuleID")


def _inspect(inspection: Inspection) -> list[Finding]:
    fixtures = inspection.tuning.secret_fixture_paths
    files = (file for file in inspection.files if not matches_any(fixtures, inspection.name_of(file)))
    return [finding for file in files for finding in _scan(inspection, file)]


def _scan(inspection: Inspection, file: Path) -> list[Finding]:
    """Run Gitleaks on one file.

    Gitleaks takes a single path, and looks for its config only inside that path, so the config is passed by name.
    """
    output = inspection.scratch / "gitleaks.json"
    output.unlink(missing_ok=True)
    argv = [inspection.program("gitleaks", "install the gitleaks package"), *_OPTIONS, f"--report-path={output}"]
    if (inspection.folder / ".gitleaks.toml").exists():
        argv.append("--config=.gitleaks.toml")
    run = inspection.run([*argv, "--follow-symlinks", f"--source={os.path.relpath(file, inspection.folder)}"])
    if run.exit_code != 0:
        raise failure(run, _FIX)
    message = "This looks like a credential. Read it from the environment, and rotate it if it is real."
    return [
        Finding(str(file), each.line, each.rule, message) for each in report(run, list[_Leak], _FIX, read_text(output))
    ]


CHECKS = (
    Check(
        id="gitleaks",
        description="`gitleaks`, on the edited file",
        file_types=(*SOURCE, *_CONFIG_TYPES),
        locate=_USAGE.locate,
        needs="Gitleaks' config, or a task, hook or workflow that runs it",
        inspect=_inspect,
        timeout_ms=10_000,
        skips_tests=True,
    ),
)
