"""Runs golangci-lint on the packages that were edited."""

import re
from pathlib import Path

import msgspec
from msgspec import structs

from interlinked_harness.checks.check import Check, Past, Setup
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.reading import failure, not_compiling, report
from interlinked_harness.checks.tools.go import go_environment, in_module_copy
from interlinked_harness.checks.usage import TASK_FILES, WORKFLOWS, Usage, nearest

_USAGE = Usage(
    "golangci-lint",
    (".golangci.*",),
    manifests=(*TASK_FILES, *WORKFLOWS),
    mention=r"(?:[\w.$()/-]{0,80}/)?golangci-lint(?:-action|-full)?",
)
_OTHER_FORMATS = ("text", "tab", "html", "checkstyle", "code-climate", "junit-xml", "teamcity", "sarif")
_OPTIONS = (
    *("run", "--fix=false", "--allow-parallel-runners", "--issues-exit-code=0", "--show-stats=false"),
    *("--output.json.path=stdout", "--path-mode=abs", *(f"--output.{each}.path=" for each in _OTHER_FORMATS)),
    # Switch off every limit and filter, or the runs before and after the edit would report different subsets.
    *("--max-issues-per-linter=0", "--max-same-issues=0", "--uniq-by-line=false"),
    *("--new=false", "--new-from-rev=", "--new-from-merge-base=", "--new-from-patch="),
)
_FIX = "check .golangci.yml and run `go mod download`; version 2.1 or later is needed"
_PACKAGES = "packages"
_NO_GO_FILES = 5


class _Position(msgspec.Struct, rename="pascal"):
    filename: str
    line: int


class _Issue(msgspec.Struct, rename="pascal"):
    from_linter: str
    text: str
    pos: _Position


class _Report(msgspec.Struct, rename="pascal"):
    issues: list[_Issue] | None


def _inspect(inspection: Inspection) -> list[Finding]:
    edited = (*inspection.files, *map(Path, inspection.before))
    inspection.notes.setdefault(_PACKAGES, sorted({inspection.argument(file.parent) for file in edited}))
    return in_module_copy(inspection, _lint)


def _lint(inspection: Inspection) -> list[Finding]:
    packages = [each for each in inspection.notes[_PACKAGES] if any((inspection.folder / each).glob("*.go"))]
    if not packages:
        return []
    linter = inspection.program("golangci-lint", "install the golangci-lint package")
    env = go_environment(inspection) | {"GOLANGCI_LINT_CACHE": str(inspection.cache / "lint")}
    run = inspection.run([linter, *_OPTIONS, *packages], env=env)
    if run.exit_code == _NO_GO_FILES or "build constraints exclude all Go files" in run.stderr:
        return []
    if run.exit_code != 0:
        raise failure(run, _FIX)
    findings = [
        Finding(inspection.path_of(each.pos.filename), each.pos.line, each.from_linter, each.text)
        for each in report(run, _Report, _FIX).issues or ()
    ]
    return [not_compiling(_placed(each, inspection)) for each in findings if each.code == "typecheck"][:1] or findings


def _placed(error: Finding, inspection: Inspection) -> Finding:
    """Move a compile error to the place that its text names. The linter reports it at the package's first file."""
    place = re.search(r"^(\S.*?\.go):(\d{1,9}):", error.message, re.M)
    return structs.replace(error, path=inspection.path_of(place[1]), line=int(place[2])) if place else error


CHECKS = (
    Check(
        id="golangci_lint",
        programs=("golangci-lint",),
        description="`golangci-lint run`, on the edited packages",
        file_types=(".go",),
        locate=lambda file, tree: _USAGE.locate(file, tree) and nearest("go.mod", file=file, tree=tree),
        needs="golangci-lint's config, or a task, hook or workflow that runs it",
        inspect=_inspect,
        timeout_ms=300_000,
        severity="warning",
        past=Past.OVERLAY,
        whole_folder=True,
        setup=Setup(_USAGE.configs),
    ),
)
