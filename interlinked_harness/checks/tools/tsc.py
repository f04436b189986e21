"""The TypeScript compiler, on the project that owns the edited files."""

import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from interlinked_harness.checks.check import Check
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.usage import nearest
from interlinked_harness.graph.tsconfig import read_tsconfig
from interlinked_harness.model.findings import Finding, NotApplicable
from interlinked_harness.project.files import folders_up

_DIAGNOSTIC = re.compile(r"^(?:(\S.*)\((\d+),\d+\): )?error (TS\d+): (.*(?:\n  .*)*)", re.M)
# Everyday type errors. Any one of them proves that tsc got past the syntax and the options.
_TYPE_ERRORS = frozenset(("TS2304", "TS2305", "TS2307", "TS2322", "TS2339", "TS2345", "TS2554", "TS6133", "TS7006"))
# Checking the compiler's own libraries would be most of the time on a small project.
_OPTIONS = ("--noEmit", "--pretty", "false", "--listFiles", "--incremental", "--skipDefaultLibCheck")
_OWNERS = "owning configs"


def _inspect(inspection: Inspection) -> list[Finding] | NotApplicable:
    if _OWNERS in inspection.notes:
        return [each for config in inspection.notes[_OWNERS] for each in _compile(inspection, config)[0]]
    owners = inspection.notes[_OWNERS] = []
    findings: list[Finding] = []
    # tsc exits 0 for a config that does not include the file, so ask each which files it read.
    unowned = {os.path.realpath(file) for file in inspection.files}
    for config in _candidates(inspection):
        found, compiled = _compile(inspection, config)
        if (inspection.has_deletions and not owners) or unowned & compiled or (found and not compiled):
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
    # A project that is still empty before its first file has not failed.
    found = [each for each in _DIAGNOSTIC.findall(run.stdout) if not (inspection.view and each[2] == "TS18003")]
    compiled = {os.path.realpath(line) for line in run.stdout.splitlines() if line.startswith("/")}
    if not _DIAGNOSTIC.search(run.stdout) and (run.exit_code != 0 or not compiled):
        raise run.unreadable()
    # After a syntax error or a bad option tsc reports no type errors at all. Only listing files shows just those.
    halted = False
    if found and not _TYPE_ERRORS.intersection(code for _, _, code, _ in found):
        listing = inspection.run([tsc, "--project", config, "--noEmit", "--pretty", "false", "--listFilesOnly"])
        halted = listing.exit_code != 0
    return [
        Finding(inspection.path_of(file or config), int(line or 0), code, message, halts=halted or not file)
        for file, line, code, message in found
    ], compiled


CHECKS = (
    Check(
        id="typescript",
        description="`tsc --noEmit`, where a tsconfig.json includes the file",
        file_types=(".ts", ".tsx", ".mts", ".cts"),
        locate=lambda file, tree: nearest("tsconfig.json", file=file, tree=tree),
        inspect=_inspect,
        timeout_ms=60_000,
        whole_folder=True,
    ),
)
