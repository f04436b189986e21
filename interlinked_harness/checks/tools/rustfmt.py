"""Runs rustfmt on standard input. If it were given a file, it would also format that file's submodules."""

import os
import re
import tomllib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from interlinked_harness.checks.check import Check, Past, Setup
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.formatting import unformatted, unparsable
from interlinked_harness.checks.inspection import CannotCheck, Inspection
from interlinked_harness.checks.reading import failure, run_on_text
from interlinked_harness.checks.tools.cargo import RUST_OFFLINE
from interlinked_harness.checks.usage import TASK_FILES, WORKFLOWS, Usage
from interlinked_harness.core.config.globs import matches_any
from interlinked_harness.core.project.files import folders_up, read_text

_USAGE = Usage(
    "rustfmt",
    ("rustfmt.toml", ".rustfmt.toml"),
    manifests=("rust-toolchain.toml", *TASK_FILES, *WORKFLOWS),
    mention=r"rustfmt|cargo(?: \+\S{1,40})?[ -]fmt",
)
_SYNTAX_ERROR = re.compile(r"^ *--> <stdin>:(\d+):", re.M)
_FIX = "check rustfmt.toml and Cargo.toml; it comes with `rustup component add rustfmt`"


def _inspect(inspection: Inspection) -> list[Finding]:
    return [finding for file in inspection.files for finding in _format(inspection, file)]


def _format(inspection: Inspection, file: Path) -> list[Finding]:
    if _is_ignored(file, inspection.tree):
        return []
    rustfmt = inspection.program("rustfmt", "rustup component add rustfmt")
    # For text it looks for its config from the current folder up.
    beside = replace(inspection, folder=next(folder for folder in file.parents if folder.is_dir()))
    run = run_on_text(beside, [rustfmt, "--emit=stdout", *_edition(file, inspection.tree)], file, RUST_OFFLINE)
    if run.exit_code == 0 and run.stdout:
        return unformatted(inspection, file, run.stdout, "rustfmt") if inspection.text(file) else []
    if syntax_error := _SYNTAX_ERROR.search(run.stderr):
        return unparsable(file, int(syntax_error[1]))
    raise failure(run, _FIX)


def _tables(names: tuple[str, ...], file: Path, tree: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    for path in (folder / name for folder in folders_up(file.parent, tree) for name in names):
        try:
            if path.is_file():
                yield path.parent, tomllib.loads(read_text(path))
        except tomllib.TOMLDecodeError as error:
            raise CannotCheck(f"{path.name} cannot be read (fix it): {error}") from error


def _edition(file: Path, tree: Path) -> list[str]:
    """Return the `--edition` option for the file's package, as `cargo fmt` passes it.

    Without it, rustfmt assumes 2015.
    """
    inherited = False
    for _, manifest in _tables(("Cargo.toml",), file, tree):
        edition = manifest.get("package", {}).get("edition")
        inherited = inherited or isinstance(edition, dict)
        if inherited:
            edition = manifest.get("workspace", {}).get("package", {}).get("edition")
        if edition or not inherited:
            return [f"--edition={edition}"] if edition else []
    return []


def _is_ignored(file: Path, tree: Path) -> bool:
    folder, config = next(_tables(_USAGE.configs, file, tree), (tree, {}))
    patterns = [str(each).strip("/") or "**" for each in config.get("ignore", ())]
    return matches_any((*patterns, *(f"{each}/**" for each in patterns)), os.path.relpath(file, folder))


CHECKS = (
    Check(
        id="rustfmt_check",
        description="`rustfmt`, for the lines that an edit left unformatted",
        file_types=(".rs",),
        locate=_USAGE.locate,
        needs="rustfmt's config, or a task, hook or workflow that runs it",
        inspect=_inspect,
        timeout_ms=10_000,
        severity="warning",
        past=Past.OVERLAY,
        quick=True,
        setup=Setup(_USAGE.configs),
    ),
)
