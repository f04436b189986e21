"""Runs `cargo check` and Clippy on the whole workspace."""

import os
import re
import tomllib
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import msgspec

from interlinked_harness.checks.check import Check, Past, Setup, Site
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.reading import explained, failure, not_compiling, report
from interlinked_harness.checks.source_copy import in_source_copy, source_files
from interlinked_harness.checks.usage import TASK_FILES, WORKFLOWS, Usage, nearest
from interlinked_harness.core.project.files import folders_up, read_text

RUST_OFFLINE = {"RUSTUP_AUTO_INSTALL": "0", "CARGO_NET_OFFLINE": "true"}
_CLIPPY = Usage(
    "clippy",
    ("clippy.toml", ".clippy.toml"),
    manifests=("Cargo.toml", "rust-toolchain.toml", *TASK_FILES, *WORKFLOWS),
    mention=r"(?:workspace\.)?(?:lints\.)?(?:cargo-)?clippy",
)
_COPIED = (".rs", "Cargo.toml", "Cargo.lock")
_FIX = "check Cargo.toml and the toolchain, and run `cargo fetch` if a dependency is missing"
# Syntax and macro errors have no code. These are about imports and modules. Types are checked after both.
_EARLY = ("", "E0432", "E0433", "E0463", "E0583", "E0584", "E0585", "E0586", "E0758", "E0762", "E0765", "E0766")
_PROGRAMS = frozenset(("bin", "test", "bench", "example"))


class _Target(msgspec.Struct, rename="kebab"):
    kind: list[str]
    src_path: str = msgspec.field(name="src_path")
    required_features: list[str] = []


class _Package(msgspec.Struct):
    targets: list[_Target]


class _Workspace(msgspec.Struct):
    packages: list[_Package]
    workspace_root: str


class _Expansion(msgspec.Struct):
    span: "_Span"


class _Span(msgspec.Struct):
    file_name: str
    line_start: int
    is_primary: bool
    label: str | None = None
    expansion: _Expansion | None = None


class _Code(msgspec.Struct):
    code: str


class _Diagnostic(msgspec.Struct):
    message: str
    level: str
    spans: list[_Span]
    code: _Code | None = None


class _Event(msgspec.Struct):
    reason: str
    target: _Target | None = None
    message: _Diagnostic | None = None


def _locate(file: Path, tree: Path) -> Site | None:
    """Find the folder to run cargo in. In a workspace it is the root, so that the members share one build."""
    package = nearest("Cargo.toml", file=file, tree=tree)
    if not package:
        return None
    for folder in folders_up(package.folder, tree):
        try:
            workspace = tomllib.loads(read_text(folder / "Cargo.toml")).get("workspace")
        except tomllib.TOMLDecodeError:
            break  # cargo is the one to complain
        if isinstance(workspace, dict):
            is_excluded = any(file.is_relative_to(folder / str(each)) for each in workspace.get("exclude", ()))
            return package if is_excluded else nearest("Cargo.toml", file=folder / file.name, tree=tree)
    return package


def _build(subcommand: str, inspection: Inspection) -> list[Finding]:
    cargo = inspection.program("cargo", "install Rust with rustup")
    target = str(inspection.cache / "target")
    env = RUST_OFFLINE | {"CARGO_TARGET_DIR": target, "CARGO_BUILD_BUILD_DIR": target, "GIT_OPTIONAL_LOCKS": "0"}
    listing = inspection.run([cargo, "metadata", "--no-deps", "--format-version=1"], env=env)
    if listing.exit_code != 0 and inspection.overlay and not inspection.files:
        return []  # the crate had no source yet
    workspace = report(listing, _Workspace, _FIX)
    options = ("--offline", "--workspace", "--all-targets", "--keep-going", "--message-format=json")
    run = inspection.run([cargo, subcommand, *options], env=env)
    events = run.json_lines(_Event)
    if not any(each.reason == "build-finished" for each in events) or "failed to run custom build" in run.stderr:
        raise failure(
            run, _FIX + ("; Clippy comes with `rustup component add clippy`" if subcommand == "clippy" else "")
        )
    reached = {each.target.src_path for each in events if each.target}
    targets = (target for package in workspace.packages for target in package.targets)
    some_skipped = any(each.src_path not in reached and not each.required_features for each in targets)
    findings = (
        _finding(each.message, each.target, workspace.workspace_root, some_skipped)
        for each in events
        if each.message and each.target and _is_wanted(each.message, subcommand)
    )
    # A file is compiled once for each target that has it.
    return explained(run, list(dict.fromkeys(findings)), _FIX)


def _is_wanted(diagnostic: _Diagnostic, subcommand: str) -> bool:
    is_located = bool(diagnostic.spans or diagnostic.code)
    return is_located and (diagnostic.level == "error" or (subcommand == "clippy" and diagnostic.level == "warning"))


def _finding(diagnostic: _Diagnostic, target: _Target, root: str, some_skipped: bool) -> Finding:
    code = diagnostic.code.code if diagnostic.code else ""
    blocks_others = some_skipped and not _PROGRAMS.intersection(target.kind)
    halts = diagnostic.level == "error" and (code in _EARLY or blocks_others)
    span = next((each for each in diagnostic.spans if each.is_primary), None)
    if span is None:
        return Finding(target.src_path, 0, code, diagnostic.message, halts)
    message = f"{diagnostic.message}: {span.label}" if span.label else diagnostic.message
    while span.expansion:  # to where the macro was called
        span = span.expansion.span
    return Finding(os.path.normpath(os.path.join(root, span.file_name)), span.line_start, code, message, halts)


def _in_reach_of_script(source: Path, content: bytes) -> Iterable[Path]:
    """Return the other files that must be copied along with a build.rs.

    A build script may write generated files, such as a C header, anywhere in its package.
    """
    return source_files(source.parent, ("",)) if source.name == "build.rs" else ()


def _check(inspection: Inspection) -> list[Finding]:
    return in_source_copy(inspection, partial(_build, "check"), _COPIED, _in_reach_of_script)


def _clippy(inspection: Inspection) -> list[Finding]:
    findings = in_source_copy(inspection, partial(_build, "clippy"), _COPIED, _in_reach_of_script)
    errors = [each for each in findings if re.fullmatch(r"E\d+", each.code) or (each.halts and not each.code)]
    left_out = set(errors)
    # Lints run only on code that compiles, and cargo_check lists the errors.
    return [each for each in findings if each not in left_out] + [not_compiling(each) for each in errors[:1]]


CHECKS = (
    Check(
        id="cargo_check",
        programs=("cargo",),
        description="`cargo check`, on every target of the workspace",
        file_types=(".rs",),
        locate=_locate,
        needs="a Cargo.toml",
        inspect=_check,
        timeout_ms=600_000,
        past=Past.OVERLAY,
        whole_folder=True,
        setup=Setup(("Cargo.toml", "Cargo.lock")),
    ),
    Check(
        id="cargo_clippy",
        programs=("cargo",),
        description="`cargo clippy`, on every target of the workspace",
        file_types=(".rs",),
        locate=lambda file, tree: _CLIPPY.locate(file, tree) and _locate(file, tree),
        needs="Clippy's config or lints, or a task, hook or workflow that runs it",
        inspect=_clippy,
        timeout_ms=600_000,
        severity="warning",
        past=Past.OVERLAY,
        whole_folder=True,
        setup=Setup(("Cargo.toml", *_CLIPPY.configs)),
    ),
)
