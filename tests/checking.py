"""Runs a check on an edit, with no daemon in between."""

from pathlib import Path

from interlinked_harness.checks.catalog import BUILT_IN
from interlinked_harness.checks.compare import run_check
from interlinked_harness.checks.findings import Checked, CheckRequest, Tuning
from interlinked_harness.core.changes.values import Baseline
from interlinked_harness.core.project.locations import Project


def edit(
    box,
    check,
    changes,
    *,
    command=None,
    timeout_s=120,
    most_mb=4096,
    background=None,
    looks_back=True,
    merge_sides=(),
    **tuning,
):
    """A text of None deletes the file. Every call also proves that the check left the project as it was."""
    tree = str(box.project)
    paths = [box.project / name for name in changes]
    files = {str(path): Baseline(path.read_bytes() if path.exists() else None) for path in paths}
    if not looks_back:  # every finding then counts as older, for half the runs of the tool
        files = dict.fromkeys(files)
    for name, text in changes.items():
        (box.project / name).unlink() if text is None else box.write({name: text})
    folder = box.project if command else BUILT_IN[check].locate(paths[0], box.project).folder
    before = _listing(box)
    request = CheckRequest(
        check,
        tree,
        str(folder),
        files,
        timeout_s,
        command,
        Tuning(most_mb=most_mb, **tuning),
        background,
        merge_sides=merge_sides,
    )
    outcome = run_check(request, Project(box.project), box.home)
    assert _listing(box) == before
    return outcome


def introduced(outcome):
    assert isinstance(outcome, Checked), outcome
    return [(Path(each.path).name, each.line, each.check or each.code) for each in outcome.introduced]


def _listing(box):
    paths = (path for path in box.project.rglob("*") if ".git" not in path.parts)
    return {path: path.is_file() and path.stat().st_mtime_ns for path in paths}
