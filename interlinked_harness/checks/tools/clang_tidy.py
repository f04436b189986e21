"""Runs clang-tidy.

Its only machine-readable output is YAML with byte offsets, so this reads its compiler-style text.
"""

import os
from pathlib import Path

import msgspec

from interlinked_harness.checks.check import Check, Past
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import CannotCheck, Inspection
from interlinked_harness.checks.reading import compiler_lines, explained, failure
from interlinked_harness.checks.usage import TASK_FILES, Usage
from interlinked_harness.core.project.files import folders_up

_USAGE = Usage("clang-tidy", (".clang-tidy",), manifests=(*TASK_FILES, "CMakeLists.txt"))
_DATABASES = (
    "compile_commands.json",
    "compile_flags.txt",
    "*build*/compile_commands.json",
    "build/*/compile_commands.json",
)
_FIX = "check .clang-tidy and compile_commands.json"
_COMPILER_ERROR = "clang-diagnostic-error"


def _inspect(inspection: Inspection) -> list[Finding]:
    return [finding for file in inspection.files for finding in _tidy(inspection, file)]


def _tidy(inspection: Inspection, file: Path) -> list[Finding]:
    argv = [
        inspection.program("clang-tidy", "install the clang-tidy package"),
        "--quiet",
        "--use-color=false",
        str(file),
    ]
    if inspection.overlay:
        argv.append(f"--vfsoverlay={_overlay_file(inspection)}")
    databases = (
        path
        for folder in folders_up(file.parent, inspection.tree)
        for name in _DATABASES
        for path in sorted(folder.glob(name))
    )
    database = next(databases, None)
    run = inspection.run([*argv, *([f"-p={database.parent}"] if database else ["--", "-I.", "-Iinclude"])])
    # With a config that it cannot read, it goes on with its defaults.
    if "Error parsing" in run.stderr or "Compile command not found" in run.stderr:
        raise failure(run, _FIX)
    findings = [
        Finding(_source(path, file, inspection), line, rule.partition(",")[0], message, halts=rule == _COMPILER_ERROR)
        for path, line, _, rule, message in compiler_lines(run.stdout)
    ]
    if not (database or inspection.overlay) and any(
        each.halts and each.message.endswith("file not found") for each in findings
    ):
        raise CannotCheck("clang-tidy cannot find a header (have your build write compile_commands.json)")
    return explained(run, findings, _FIX)


def _source(reported: str, file: Path, inspection: Inspection) -> str:
    """Resolve the path in a clang-tidy message.

    clang-tidy repeats the compile command's path, which may be relative to a build folder.
    """
    is_the_file = not os.path.isabs(reported) and os.path.basename(reported) == file.name
    return str(file) if is_the_file else inspection.path_of(reported)


def _overlay_file(inspection: Inspection) -> Path:
    """Write a Clang VFS overlay that shows each edited file's earlier text at its real path.

    This is needed because the compile commands hold real paths.
    """
    roots = []
    for number, (path, content) in enumerate(inspection.overlay.items()):
        stand_in = inspection.scratch / f"earlier-{number}"
        stand_in.write_bytes(content or b"")
        roots.append({"type": "file", "name": path, "external-contents": str(stand_in)})
    overlay = inspection.scratch / "overlay.json"
    overlay.write_bytes(msgspec.json.encode({"version": 0, "use-external-names": False, "roots": roots}))
    return overlay


CHECKS = (
    Check(
        id="clang_tidy",
        description="`clang-tidy`",
        file_types=(".c", ".cpp", ".cc", ".cxx"),
        locate=_USAGE.locate,
        needs=".clang-tidy, or a task or hook that runs it",
        inspect=_inspect,
        timeout_ms=120_000,
        severity="warning",
        past=Past.OVERLAY,
    ),
)
