"""The TypeScript compiler, on the project that owns the edited files."""

import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from interlinked_harness.checks.check import Check
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.graph.tsconfig import read_tsconfig
from interlinked_harness.model.findings import Finding, NotApplicable
from interlinked_harness.project.files import folders_up

_DIAGNOSTIC = re.compile(r"^(?:(\S.*)\((\d+),\d+\): )?error (TS\d+): (.*(?:\n  .*)*)", re.M)
# After a syntax error or a bad option, tsc reports no type errors at all.
_HALTING = re.compile(
    r"TS(100[2-5]|1010|1068|1109|1110|112[6-9]|113[0-8]|114[0-6]|116[01]|118[015]|138[12]|143[4-9]|144[0-3]"
    r"|1700[28]|5(?!076|097)\d{3}|6046)"
)
# Checking the compiler's own libraries would be most of the time on a small project.
_OPTIONS = ("--noEmit", "--pretty", "false", "--listFiles", "--incremental", "--skipDefaultLibCheck")
_OWNERS = "owning configs"


def _locate(file: Path, tree: Path) -> Path | None:
    return next((folder for folder in folders_up(file.parent, tree) if (folder / "tsconfig.json").is_file()), None)


def _inspect(inspection: Inspection) -> list[Finding] | NotApplicable:
    if _OWNERS in inspection.notes:
        return [each for config in inspection.notes[_OWNERS] for each in _compile(inspection, config)[0]]
    owners = inspection.notes[_OWNERS] = []
    findings: list[Finding] = []
    # tsc exits 0 for a config that does not include the file, so ask each which files it read.
    unowned = {os.path.realpath(file) for file in inspection.files}
    for config in _candidates(inspection):
        found, compiled = _compile(inspection, config)
        if not inspection.files or unowned & compiled or (found and not compiled):
            owners.append(config)
            findings += found
        unowned -= compiled
        if not unowned:
            break
    return findings if owners else NotApplicable()


def _candidates(inspection: Inspection) -> Iterator[str]:
    pending = [folder / "tsconfig.json" for folder in folders_up(inspection.folder, inspection.tree)]
    seen: set[Path] = set()
    while pending:
        path = pending.pop(0)
        if path not in seen and path.is_file():
            seen.add(path)
            config = read_tsconfig(path)
            pending[:0] = config.references
            if not config.only_references:
                yield inspection.argument(path)


def _compile(inspection: Inspection, config: str) -> tuple[list[Finding], set[str]]:
    # Left to itself, tsc writes its build info into the project, even with --noEmit.
    folder = inspection.scratch if inspection.view else inspection.cache
    build_info = folder / f"{hashlib.sha256(config.encode()).hexdigest()[:16]}.tsbuildinfo"
    tsc = inspection.program("tsc", "npm install --save-dev typescript")
    run = inspection.run([tsc, "--project", config, *_OPTIONS, "--tsBuildInfoFile", build_info])
    findings = [
        Finding(
            inspection.path_of(file or config),
            int(line or 0),
            code,
            message,
            not file or bool(_HALTING.fullmatch(code)),
        )
        for file, line, code, message in _DIAGNOSTIC.findall(run.stdout)
    ]
    compiled = {os.path.realpath(line) for line in run.stdout.splitlines() if line.startswith("/")}
    if not findings and (run.exit_code != 0 or not compiled):
        raise run.unreadable()
    # A project that is still empty before its first file has not failed.
    return [each for each in findings if not (inspection.view and each.code == "TS18003")], compiled


CHECK = Check(
    id="typescript",
    description="`tsc --noEmit`, where a tsconfig.json includes the file",
    file_types=(".ts", ".tsx", ".mts", ".cts"),
    locate=_locate,
    inspect=_inspect,
    timeout_ms=60_000,
    whole_folder=True,
)
