"""Runs a check on the project as it is and, if that finds anything, as it was before the edit."""

import hashlib
import os
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from msgspec import structs

from interlinked_harness.checks.catalog import check_for
from interlinked_harness.checks.check import Check
from interlinked_harness.checks.earlier_view import build_view
from interlinked_harness.checks.inspection import CannotCheck, Inspection, program_folders
from interlinked_harness.checks.matching import anchors_by_line, pair
from interlinked_harness.model.findings import (
    Baseline,
    Checked,
    CheckRequest,
    Finding,
    NotApplicable,
    NotChecked,
    Outcome,
)
from interlinked_harness.project import git
from interlinked_harness.project.files import read_text
from interlinked_harness.project.locations import Project
from interlinked_harness.secrets.redact import excerpt

_ATTEMPTS = 2


def run_check(request: CheckRequest, project: Project, scratch: Path) -> Outcome:
    check = check_for(request)
    try:
        # A formatter in another hook may rewrite a file while we look at it.
        for _ in range(_ATTEMPTS):
            contents = _digests(request)
            with tempfile.TemporaryDirectory(dir=scratch) as private:
                outcome = _compare(check, request, _inspection(request, project, Path(private)))
            if _digests(request) == contents:
                return outcome
    except (CannotCheck, OSError) as error:
        return NotChecked(excerpt(str(error)))
    return NotChecked("the file kept changing while it was being checked")


def _digests(request: CheckRequest) -> list[int]:
    return [hash(read_text(path)) for path in request.files]


def _inspection(request: CheckRequest, project: Project, scratch: Path) -> Inspection:
    tree, folder = Path(request.tree), Path(request.folder)
    tool_cache = project.state / "cache" / hashlib.sha256(f"{request.check} {folder}".encode()).hexdigest()[:16]
    tool_cache.mkdir(parents=True, exist_ok=True)
    return Inspection(
        view="",
        tree=tree,
        folder=folder,
        files=tuple(Path(path) for path in request.files if os.path.isfile(path)),
        has_deletions=not all(map(os.path.isfile, request.files)),
        program_folders=tuple(program_folders(folder, tree, project.root)),
        cache=tool_cache,
        scratch=scratch,
        timeout_s=request.timeout_s,
        command=request.command,
    )


def _compare(check: Check, request: CheckRequest, inspection: Inspection) -> Outcome:
    if not inspection.folder.is_dir():
        return NotApplicable()
    found = check.inspect(inspection)
    if isinstance(found, NotApplicable):
        return found
    now = _settled(found, "")
    baselines = {path: _usable(baseline, path, request.tree) for path, baseline in request.files.items() if baseline}
    if not now or not baselines:
        return Checked(older=tuple(now))
    if any(each.halts for each in now):
        # A tool that fails in the same way on an empty file is broken, and the new file is not to blame.
        baselines = {path: structs.replace(each, content=each.content or b"") for path, each in baselines.items()}
    earlier = _findings_before(check, inspection, baselines)
    older = pair(earlier, now)
    return Checked(
        introduced=tuple(finding for at, finding in enumerate(now) if at not in older),
        older=tuple(now[at] for at in sorted(older)),
        may_predate=any(each.halts for each in earlier) or not all(each.known for each in baselines.values()),
    )


def _usable(baseline: Baseline, path: str, tree: str) -> Baseline:
    """Git's index stands in for a baseline that was never taken, or that a checkout has outdated."""
    if baseline.known and not git.checked_out_since(tree, path, baseline.reflog_size):
        return baseline
    in_index = git.ask(tree, "cat-file", "blob", f":./{os.path.relpath(baseline.origin or path, tree)}")
    return Baseline(in_index, known=False, origin=baseline.origin)


def _findings_before(check: Check, now: Inspection, baselines: Mapping[str, Baseline]) -> list[Finding]:
    origins = {path: baseline.origin or path for path, baseline in baselines.items()}
    contents: dict[str, bytes | None] = dict.fromkeys(baselines)
    contents |= {origins[path]: each.content for path, each in baselines.items() if each.content is not None}
    view = str(now.scratch / "earlier")
    build_view(Path(view), now.folder, contents)
    files = (Path(view + path) for path in dict.fromkeys((*map(str, now.files), *origins.values())))
    then = replace(
        now,
        view=view,
        tree=Path(f"{view}{now.tree}"),
        folder=Path(f"{view}{now.folder}"),
        files=tuple(path for path in files if path.is_file()),
    )
    found = check.inspect(then)
    earlier = [] if isinstance(found, NotApplicable) else _settled(found, view)
    moved = [(origin, path) for path, origin in origins.items() if origin != path]
    return earlier + [
        structs.replace(each, path=path) for origin, path in moved for each in earlier if each.path == origin
    ]


def _settled(findings: list[Finding], view: str) -> list[Finding]:
    """Anchored, free of secrets, and with the paths of the real project."""
    anchors = cache(lambda path: anchors_by_line(read_text(path)))
    return [
        structs.replace(
            finding,
            path=finding.path.removeprefix(view),
            message=excerpt(finding.message.replace(view, "")),
            anchors=anchors(finding.path).get(finding.line, (0, 0, 0)),
        )
        for finding in findings
    ]
