"""Checks TOML's syntax with Taplo. It has no machine-readable output, so this reads its text."""

import glob
import os
import re

from interlinked_harness.checks.check import Check
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.reading import explained, failure
from interlinked_harness.checks.usage import PYTHON_MANIFESTS, TASK_FILES, Usage

_CONFIGS = (".taplo.toml", "taplo.toml")
_USAGE = Usage(
    "taplo",
    _CONFIGS,
    manifests=(*TASK_FILES, *PYTHON_MANIFESTS, "package.json"),
    mention="taplo(-lint)?|@taplo/cli",
    on_path=True,
)
_FIX = "check taplo.toml"
_ERROR = re.compile(r"^error: (.*)\n *┌─ (.*):(\d+):\d+\n((?:[ \d]*[│·].*\n)*)", re.M)
_LABEL = re.compile(r"^ +│[^^\n]*\^+ (.+)", re.M)


def _inspect(inspection: Inspection) -> list[Finding]:
    if not inspection.files:
        return []
    taplo = inspection.program("taplo", "cargo install taplo-cli")
    # Its arguments are globs, and a relative one takes in the current folder's name. Schemas would be downloaded.
    patterns = [glob.escape(str(file)) for file in inspection.files]
    run = inspection.run([taplo, "lint", "--no-schema", "--colors=never", "--", *patterns], env={"RUST_LOG": "info"})
    findings = [
        Finding(
            inspection.path_of(file),
            int(line),
            "",
            ": ".join((title, *_LABEL.findall(source)[:1])),
            halts=title == "invalid TOML",
        )
        for title, file, line, source in _ERROR.findall(run.stderr)
    ]
    is_own_config = any(os.path.basename(each.path) in _CONFIGS for each in findings)
    # A clean run proves nothing by its log, whose last line is sometimes lost at exit.
    if "invalid configuration file" in run.stderr and not is_own_config:
        raise failure(run, _FIX)
    return explained(run, findings, _FIX)


CHECKS = (
    Check(
        id="taplo",
        description="`taplo lint`, without schemas",
        file_types=(".toml",),
        locate=_USAGE.locate,
        needs="taplo on PATH, its config, or a task or hook that runs it",
        inspect=_inspect,
        timeout_ms=5_000,
        quick=True,
        cached_with="taplo",
    ),
)
