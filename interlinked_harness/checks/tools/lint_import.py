"""Runs the project's own lint entry point in a copy of the project, so that a `--fix` in it changes nothing."""

import contextlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec

from interlinked_harness.checks.check import Check, Past, Site
from interlinked_harness.checks.confining import refuse_absolute_paths, run_confined
from interlinked_harness.checks.environments.go import toolchain_variables
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import CannotCheck, Inspection
from interlinked_harness.checks.private_copy import in_full_copy
from interlinked_harness.checks.reading import (
    explained,
)
from interlinked_harness.checks.tools.cargo import RUST_OFFLINE
from interlinked_harness.checks.tools.make import MAKE_ENVIRONMENT, makefile_in
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import folders_up, read_text

_MAKE_RULE = re.compile(r"^(?:[\w.-]+ +){0,9}lint(?: +[\w.-]+)* *::?(?!=).*((?:\n\t.*)*)", re.M)
_CHAIN = re.compile(r"&&|\b(?:run-s|npm-run-all|turbo|nx|lerna)\b")
_OFFLINE = {
    "npm_config_offline": "true",
    "npm_config_update_notifier": "false",
    "COREPACK_ENABLE_NETWORK": "0",
    "PIP_NO_INDEX": "1",
    "UV_OFFLINE": "1",
    "UV_NO_SYNC": "1",
    "GOPROXY": "off",
    # Its default format does not put the place and the message on one line.
    "RUFF_OUTPUT_FORMAT": "concise",
}
_PLACED = re.compile(r"\s*(?:--> )?(\S.{0,400}?)[:(](\d{1,9})(?:[:,]\d+)?\)?[:\s](.*)")
_UNDER_HEADING = re.compile(r"\s+(\d{1,9}):\d+\s+(.*)")
_FIX = "its output names no file and line; see whether it works in the project"


class _Manifest(msgspec.Struct):
    scripts: dict[str, object] = {}


@dataclass(frozen=True)
class _EntryPoint:
    file: Path
    command: tuple[str, ...]
    has_steps: bool  # it runs several commands, so a failure may keep the later ones from running


def _entry_point(folder: Path) -> _EntryPoint | None:
    with contextlib.suppress(msgspec.DecodeError):
        if script := msgspec.json.decode(read_text(folder / "package.json"), type=_Manifest).scripts.get("lint"):
            has_steps = bool(_CHAIN.search(str(script)))
            return _EntryPoint(folder / "package.json", ("npm", "run", "--silent", "lint"), has_steps)
    makefile = makefile_in(folder)
    if makefile and (rule := _MAKE_RULE.search(read_text(makefile))):
        has_steps = rule[1].count("\n") != 1 or bool(_CHAIN.search(rule[1]))
        return _EntryPoint(makefile, ("make", "--silent", "--keep-going", "lint"), has_steps)
    return None


def _locate(file: Path, tree: Path) -> Site | None:
    for folder in folders_up(file.parent, tree):
        if found := _entry_point(folder):
            return Site(folder, f"{os.path.relpath(found.file, tree)} has `lint`")
    return None


def _inspect(inspection: Inspection) -> list[Finding]:
    found = _entry_point(inspection.folder)
    if found is None:
        raise CannotCheck("there is no `lint` script in package.json and no `lint` target in a Makefile (add one)")
    refuse_absolute_paths(inspection, found.file)
    return in_full_copy(inspection, partial(_lint, found))


def _lint(entry_point: _EntryPoint, inspection: Inspection) -> list[Finding]:
    # Linters ask git for the files, and read .gitignore only in a repository.
    git.ask(inspection.tree, "init", "--template=")
    git.ask(inspection.tree, "--git-dir=.git", "add", "--intent-to-add", "--all")
    name, *arguments = entry_point.command
    program = inspection.program(name, f"install {name}")
    variables = _OFFLINE | RUST_OFFLINE | MAKE_ENVIRONMENT | toolchain_variables(inspection)
    run = run_confined(inspection, [program, *arguments], variables)
    findings = list(dict.fromkeys(_findings(inspection, run.plain_output)))
    halts = entry_point.has_steps and run.exit_code != 0
    return explained(run, [msgspec.structs.replace(each, halts=halts) for each in findings], _FIX)


def _findings(inspection: Inspection, output: str) -> Iterator[Finding]:
    """Parse a linter's output: lines such as `file:line: message`, and ESLint's lines under a file's name."""
    heading = previous = ""
    for line in output.splitlines():
        if os.path.isfile(path := inspection.path_of(line.strip())):
            heading = path
        elif heading and (under := _UNDER_HEADING.match(line)):
            yield Finding(heading, int(under[1]), "", " ".join(under[2].split()))
        elif (placed := _PLACED.match(f"{line} ")) and os.path.isfile(path := inspection.path_of(placed[1])):
            # rustc and its like put the message on the line before.
            yield Finding(path, int(placed[2]), "", placed[3].strip(" ━") or previous)
        previous = line


CHECKS = (
    Check(
        id="lint_import",
        description="The project's `lint` script or make target, in a copy of the project",
        file_types=("",),
        locate=_locate,
        needs="a `lint` script in package.json, or a `lint` target in a Makefile",
        inspect=_inspect,
        timeout_ms=300_000,
        on_by_default=False,
        severity="warning",
        past=Past.OVERLAY,
        whole_folder=True,
    ),
)
