"""Runs the Go compiler on every package of the module."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from interlinked_harness.checks.check import Check, Past, Setup
from interlinked_harness.checks.environments.go import toolchain_variables
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import CannotCheck, Inspection
from interlinked_harness.checks.reading import (
    failure,
    reports,
)
from interlinked_harness.checks.source_copy import Inspect, in_source_copy
from interlinked_harness.checks.usage import nearest

_COPIED = (".go", "go.mod", "go.sum", "go.work", "go.work.sum")
_FIX = "check go.mod, and run `go mod download` if a dependency is missing; Go 1.21 or later is needed"
_PLACE = re.compile(r"^(\S.*?\.\w+):(\d{1,9})(?::\d+)?: (.*(?:\n\t.*)*)", re.M)


class _Error(msgspec.Struct, rename="pascal"):
    err: str
    pos: str = ""


class _Package(msgspec.Struct, rename="pascal"):
    import_path: str
    export: str = ""
    imports: list[str] = []
    error: _Error | None = None


def go_environment(inspection: Inspection) -> dict[str, str]:
    # GONOPROXY and GOPRIVATE name modules that would be fetched even with the proxy off.
    offline = {"GOPROXY": "off", "GONOPROXY": "none", "GOSUMDB": "off"}
    # The build cache is the user's own: an empty one would take half a minute to compile the standard library.
    return offline | {"GIT_OPTIONAL_LOCKS": "0"} | toolchain_variables(inspection)


def in_module_copy(inspection: Inspection, inspect: Inspect, also: tuple[str, ...] = ()) -> list[Finding]:
    """Run `inspect` in a copy of the Go module's sources.

    Symlinks will not do: `./...` skips a linked folder, `go:embed` refuses a link, and Go may add to go.sum and
    go.work.sum.
    """
    return in_source_copy(inspection, inspect, (*_COPIED, *also), _embedded)


def _embedded(source: Path, content: bytes) -> Iterator[Path]:
    if b"//go:embed" not in content:
        return
    for directive in re.findall(rb"^[ \t]*//go:embed (.*)", content, re.M):
        for word in re.findall(r'"[^"]*"|`[^`]*`|\S+', directive.decode(errors="replace")):
            for name in glob.iglob(word.strip('"`').removeprefix("all:"), root_dir=source.parent, include_hidden=True):
                if ".." not in Path(name).parts and not os.path.isabs(name):
                    yield from filter(Path.is_file, (source.parent / name, *(source.parent / name).rglob("*")))


def _build(inspection: Inspection) -> list[Finding]:
    go, variables = inspection.program("go", "install Go"), go_environment(inspection)
    if "GOROOT" in variables:
        go = f"{variables['GOROOT']}/bin/go"
    # This compiles what `go build` does, but links nothing and reports by package. `-e` lifts the limit of ten errors.
    options = ("-e", "-export", "-deps", "-buildvcs=false", "-gcflags=-e", "-json=ImportPath,Export,Imports,Error")
    run = inspection.run([go, "list", *options, "-test", "./..."], env=variables)
    packages = list(reports(run, _Package, _FIX))
    if run.exit_code != 0 or not (packages or "matched no packages" in run.stderr):
        raise failure(run, _FIX)
    skipped = (each for each in packages if not (each.export or each.error or each.import_path.endswith(".test")))
    awaited = {name for each in skipped for name in each.imports}
    findings = (finding for each in packages for finding in _findings(inspection, each, each.import_path in awaited))
    return list(dict.fromkeys(findings))


def _findings(inspection: Inspection, package: _Package, blocks_others: bool) -> list[Finding]:
    if package.error is None:
        return []
    text = f"{package.error.pos}: {package.error.err}" if package.error.pos else package.error.err
    is_required = "cannot find module providing" not in text
    if "missing go.sum entry" in text or ("module lookup disabled" in text and is_required):
        raise CannotCheck(f"{package.import_path} is not downloaded (run `go mod tidy`)")
    was_parsed = text.startswith("# ") and ": syntax error" not in text
    places = _PLACE.findall(text) or [("go.mod", 0, text)]
    halts = blocks_others or not was_parsed
    return [Finding(inspection.path_of(file), int(line), "", message, halts) for file, line, message in places]


CHECKS = (
    Check(
        id="go_build",
        programs=("go",),
        description="The Go compiler, on every package of the module, with its tests",
        file_types=(".go",),
        locate=lambda file, tree: nearest("go.mod", file=file, tree=tree),
        needs="a go.mod",
        inspect=lambda inspection: in_module_copy(inspection, _build),
        timeout_ms=300_000,
        past=Past.OVERLAY,
        setup=Setup(("go.mod", "go.work")),
        whole_folder=True,
    ),
)
