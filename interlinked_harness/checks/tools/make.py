"""Runs the project's own `make` in a copy of the project."""

import os
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from interlinked_harness.checks.check import Check, Past
from interlinked_harness.checks.confining import refuse_absolute_paths, run_confined
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import CannotCheck, Inspection
from interlinked_harness.checks.private_copy import in_full_copy
from interlinked_harness.checks.reading import compiler_lines, explained
from interlinked_harness.checks.usage import nearest
from interlinked_harness.core.syntax.profiles import C_CPP, has_type

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
MAKE_ENVIRONMENT = {"LC_ALL": "C", "MAKEFLAGS": "", "MAKELEVEL": ""}
_HEADERS = (".h", ".hpp", ".hxx")
_FIX = "see whether `make` works in the project"
_FOLDER = re.compile(r"^\S*make(?:\[\d+\])?: (Entering|Leaving) directory [`'](.*)'$")
_UNLINKED = re.compile(r"(?:undefined reference to|multiple definition of) `[^']+'|No rule to make target '[^']+'")


def makefile_in(folder: Path) -> Path | None:
    return next((folder / name for name in MAKEFILES if (folder / name).is_file()), None)


def _inspect(inspection: Inspection) -> list[Finding]:
    makefile = makefile_in(inspection.folder)
    if makefile is None:
        raise CannotCheck("there is no Makefile at or above the file (add one, or switch this check off)")
    refuse_absolute_paths(inspection, makefile)
    # Many Makefiles do not say which objects depend on a header, and an object outlives its source.
    edited = (*map(str, inspection.files), *inspection.before)
    everything = inspection.has_deletions or any(has_type(each, _HEADERS) for each in edited)
    return in_full_copy(inspection, partial(_make, ["--always-make"] if everything else [], makefile))


def _make(options: list[str], makefile: Path, inspection: Inspection) -> list[Finding]:
    make = inspection.program("make", "install the make package")
    # One stream keeps each compiler message after the line that names its folder.
    argv = ["/bin/sh", "-c", 'exec "$@" 2>&1', "sh", make, "--keep-going", "--print-directory", *options]
    run = replace(run_confined(inspection, argv, MAKE_ENVIRONMENT), program="make")
    if run.exit_code == 0:
        return []
    folders = [str(inspection.folder)]
    findings: list[Finding] = []  # each halts: whatever waits for a failed target is not built
    for text in run.stdout.split("\n"):
        if move := _FOLDER.match(text):
            if move[1] == "Entering":
                folders.append(move[2])
            elif len(folders) > 1:
                folders.pop()
        elif unlinked := _UNLINKED.search(text):
            findings.append(Finding(str(makefile), 0, "link", unlinked[0], halts=True))
        findings += (
            Finding(os.path.normpath(os.path.join(folders[-1], file)), line, rule, message, halts=True)
            for file, line, level, rule, message in compiler_lines(text)
            if level == "error"
        )
    return explained(run, list(dict.fromkeys(findings)), _FIX)


CHECKS = (
    Check(
        id="c_compile",
        programs=("make",),
        description="`make`, in a copy of the project",
        file_types=C_CPP,
        locate=lambda file, tree: nearest(*MAKEFILES, file=file, tree=tree),
        needs="a Makefile",
        inspect=_inspect,
        timeout_ms=600_000,
        on_by_default=False,
        past=Past.OVERLAY,
        whole_folder=True,
    ),
)
