"""Runs the TypeScript compiler's command line on the project that owns the edited files."""

import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from interlinked_harness.checks.findings import Finding, NotApplicable
from interlinked_harness.checks.inspection import SEEN, Inspection, Run
from interlinked_harness.core.project.files import folders_up, read_text
from interlinked_harness.graph.javascript.tsconfig import read_tsconfig, with_references

_DIAGNOSTIC = re.compile(r"^(?:(\S.*)\((\d+),\d+\): )?error (TS\d+): (.*(?:\n  .*)*)", re.M)
# Everyday type errors. Any one of them proves that tsc got past the syntax and the options.
_TYPE_ERRORS = frozenset(("TS2304", "TS2305", "TS2307", "TS2322", "TS2339", "TS2345", "TS2554", "TS6133", "TS7006"))
_QUIETLY = ("--noEmit", "--pretty", "false")
# Checking the compiler's own libraries would be most of the time on a small project.
_OPTIONS = (*_QUIETLY, "--listFiles", "--incremental", "--skipDefaultLibCheck")
_COMPILER = re.compile(r"(?<![\w:.-])(tsc|tsgo)(?![\w:.-])")
_CHECKS_TYPES = re.compile(r"type[-:]?check|(?:check|test|lint)[-:]types?|check")
OWNERS = "owning configs"


class _Manifest(msgspec.Struct):
    scripts: dict[str, object] = {}


def program(inspection: Inspection) -> str:
    """Choose the compiler that the project runs. Some install the preview, `tsgo`, only to try it beside `tsc`."""
    preview = inspection.local_program("tsgo")
    if preview and (not inspection.local_program("tsc") or _scripts_prefer_preview(inspection)):
        return preview
    return inspection.program("tsc", "npm install --save-dev typescript")


def _scripts_prefer_preview(inspection: Inspection) -> bool:
    """Tell whether the nearest package.json whose scripts run a compiler checks its types with `tsgo`."""
    for folder in folders_up(inspection.folder, inspection.tree):
        try:
            scripts = msgspec.json.decode(read_text(folder / "package.json"), type=_Manifest).scripts
        except msgspec.DecodeError:
            continue
        checking = [command for name, command in scripts.items() if _CHECKS_TYPES.fullmatch(name)]
        for commands in (checking, scripts.values()):
            if compilers := set(_COMPILER.findall(" ".join(map(str, commands)))):
                return compilers == {"tsgo"}
    return False


def inspect(inspection: Inspection, compiler: str = "") -> list[Finding] | NotApplicable:
    """Type-check the projects that include the edited files.

    `compiler` is a program that takes tsc's options, such as vue-tsc, to run in its place.
    """
    is_first = OWNERS not in inspection.notes
    owners = inspection.notes.setdefault(OWNERS, [])
    runs = [compile_config(inspection, config, compiler) for config in owners]
    findings = [each for found, _ in runs for each in found]
    # tsc exits 0 for a config that does not include the file, so ask each which files it read.
    unowned = {os.path.realpath(file) for file in inspection.files}.difference(*(compiled for _, compiled in runs))
    if not (is_first or (inspection.adds_files and unowned)):
        return findings
    for config in [each for each in candidates(inspection) if each not in owners]:
        found, compiled = compile_config(inspection, config, compiler)
        if (inspection.has_deletions and not owners) or unowned & compiled or (found and not compiled):
            owners.append(config)
            findings += found
            inspection.notes.setdefault(SEEN, []).extend(compiled)
        unowned -= compiled
        if not unowned:
            break
    return findings if owners else NotApplicable()


def changes_declarations(inspection: Inspection) -> bool:
    """Whether the edit may have changed anything that another file could depend on."""
    from interlinked_harness.graph.javascript.surface import surface_of  # the hook imports this module

    if inspection.is_after_merge:
        return True
    texts = ((path, inspection.text_before(path), inspection.text(path)) for path in inspection.before)
    surfaces = ((surface_of(path, before), surface_of(path, now)) for path, before, now in texts)
    return any((before.links, before.declarations) != (now.links, now.declarations) for before, now in surfaces)


def candidates(inspection: Inspection) -> list[str]:
    return [*map(inspection.argument, _linked_configs(inspection)), *side_configs(inspection)]


def side_configs(inspection: Inspection) -> list[str]:
    """List the configs that nothing refers to, such as tsconfig.test.json. No server knows of them."""
    others = set(inspection.folder.glob("tsconfig.*.json")).difference(_linked_configs(inspection))
    # The one for ESLint takes in files that were never meant to compile.
    own = (path for path in sorted(others) if read_tsconfig(path).names_its_files and "lint" not in path.name)
    return list(map(inspection.argument, own))


def _linked_configs(inspection: Inspection) -> Iterator[Path]:
    return with_references(*(folder / "tsconfig.json" for folder in folders_up(inspection.folder, inspection.tree)))


def listing(inspection: Inspection, config: str, compiler: str = "") -> tuple[list[Finding], set[str]]:
    """Run `tsc --listFilesOnly`, and return its errors and the files that it reads.

    The errors are those in syntax and options, after which tsc reports no others.
    """
    run = inspection.run([compiler or program(inspection), "--project", config, *_QUIETLY, "--listFilesOnly"])
    return _findings(run, inspection, config, halts=True), _files(run)


def compile_config(inspection: Inspection, config: str, compiler: str = "") -> tuple[list[Finding], set[str]]:
    # Left to itself, tsc writes its build info into the project, even with --noEmit.
    folder = inspection.scratch if inspection.view else inspection.cache
    build_info = folder / f"{hashlib.sha256(config.encode()).hexdigest()[:16]}.tsbuildinfo"
    compiler = compiler or program(inspection)
    run = inspection.run([compiler, "--project", config, *_OPTIONS, "--tsBuildInfoFile", build_info])
    found = _findings(run, inspection, config, halts=False)
    if found and not _TYPE_ERRORS.intersection(each.code for each in found):
        found = listing(inspection, config, compiler)[0] or found
    return found, set(map(os.path.realpath, _files(run)))


def _files(run: Run) -> set[str]:
    return {line for line in run.stdout.splitlines() if line.startswith("/")}


def _findings(run: Run, inspection: Inspection, config: str, *, halts: bool) -> list[Finding]:
    found = _DIAGNOSTIC.findall(run.stdout)
    if not found and (run.exit_code != 0 or not _files(run)):
        raise run.unreadable()
    return [
        Finding(inspection.path_of(file or config), int(line or 0), code, message, halts=halts or not file)
        for file, line, code, message in found
        if not (inspection.view and code == "TS18003")  # a project that is empty before its first file has not failed
    ]
