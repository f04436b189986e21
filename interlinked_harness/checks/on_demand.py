"""Runs the checks in this process, for a person or for CI."""

import contextlib
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import structs

from interlinked_harness.checks.catalog import active_checks, checks_covering, request_for, sites_of
from interlinked_harness.checks.compare import run_check
from interlinked_harness.checks.coverage import may_be_config
from interlinked_harness.checks.duplicates import duplicates_among
from interlinked_harness.checks.findings import Checked, CheckRequest, Finding, Outcome
from interlinked_harness.checks.setup.planning import concerned_by
from interlinked_harness.checks.warm import keeper
from interlinked_harness.core.changes.finder import status_within
from interlinked_harness.core.changes.moves import with_origins
from interlinked_harness.core.changes.values import MOST_FILES, Baseline
from interlinked_harness.core.config.schema import Settings, Severity
from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.core.jobs import NotChecked, Obstacle
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import Allowance, is_within, regular_size
from interlinked_harness.core.project.listing import own_files
from interlinked_harness.core.project.locations import Project

_FILES_PER_RUN = 200
_SERVER_MB = 8192


class NoSuchBase(Exception):
    """Git cannot give the commit to compare with."""


@dataclass(frozen=True, slots=True)
class Result:
    check: str
    severity: Severity
    finding: Finding


@dataclass
class Report:
    files: int = 0
    checks: list[str] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    not_checked: list[tuple[str, str]] = field(default_factory=list)  # each check with its cause


def check_changes(project: Project, tree: str, settings: Settings, base: str, within: Sequence[str]) -> Report:
    """Report the findings that have been introduced since the merge base of HEAD and `base`."""
    changed = _changes(tree, settings, base)
    wanted = {path: each for path, each in changed.items() if any(is_within(path, top) for top in within or [tree])}
    origins = {each.origin: changed[each.origin] for each in wanted.values() if each.origin}
    requests = [*_requests(project, settings, dict(wanted | origins)), *_setup_requests(project, settings, wanted)]
    return _report(project, settings, requests, everything=False)


def check_files(project: Project, tree: str, settings: Settings, paths: Sequence[str]) -> Report:
    """Report every finding in these files, and what their uncommitted changes have broken elsewhere."""
    files: list[str] = []
    for path in paths:
        if os.path.isdir(path):
            files += own_files(path)
        else:
            files.append(path)
    changed = _changes(tree, settings, "HEAD") if git.checkout_of(tree) else {}
    requests = list(_requests(project, settings, {path: changed.get(path) for path in files}))
    return _report(project, settings, requests, everything=True)


def _changes(tree: str, settings: Settings, base: str) -> dict[str, Baseline]:
    if (checkout := git.checkout_of(tree)) is None:
        raise NoSuchBase("this is not a git repository, so name the files or folders to check")
    try:
        return _changes_in(checkout, tree, settings, base)
    except CannotRead as error:
        raise NoSuchBase(str(error)) from error


def _changes_in(checkout: str, tree: str, settings: Settings, base: str) -> dict[str, Baseline]:
    differing = status_within(checkout)
    start = head = git.commit_of(checkout)
    if base != "HEAD":
        other = git.commit_of(checkout, base)
        shared = git.find(checkout, "merge-base", other, head) if other and head else None
        if not (start := (shared or b"").decode().strip()):
            raise NoSuchBase(f"{base} is not a commit that shares any history with HEAD")
    paths = {*differing, *(git.changed_between(checkout, start, head) if start != head else ())}
    inside = (path for path in paths if is_within(path, tree))
    own = sorted(path for path in inside if checks_covering(path, tree, settings) or may_be_config(path, settings))
    in_checkout = (path for path in own if git.checkout_of(path) == checkout)
    contents = git.contents_at(checkout, start, in_checkout, Allowance(each=32 << 20, in_all=256 << 20))
    return with_origins({p: Baseline(contents.get(p), p in contents) for p in own})


def run_here(requests: Sequence[CheckRequest], project: Project) -> list[Outcome]:
    project.make_state()
    with (
        contextlib.ExitStack() as ending,
        tempfile.TemporaryDirectory(dir=project.work) as scratch,
        ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool,
    ):
        ending.callback(keeper.stop_all)
        return list(pool.map(lambda request: _run(request, project, Path(scratch)), requests))


def _report(project: Project, settings: Settings, requests: list[CheckRequest], *, everything: bool) -> Report:
    outcomes = run_here(requests, project)
    report = Report(len({path for each in requests for path in each.files}), sorted({each.check for each in requests}))
    for request, outcome in zip(requests, outcomes, strict=True):
        findings, cause = _read(outcome, request, everything)
        severity = active_checks(settings)[request.check].severity
        worthy = (each for each in findings if each.is_worth(settings.suggestion_threshold))
        known = set(report.results)  # two project roots can see the same error
        results = (Result(each.check or request.check, severity, each) for each in worthy)
        report.results += (each for each in results if each not in known)
        if cause and (request.check, cause) not in report.not_checked:
            report.not_checked.append((request.check, cause))
    echoed = duplicates_among((each.check, each.finding) for each in report.results)
    report.results = [each for each in report.results if each.finding not in echoed]
    report.results.sort(key=lambda each: (each.finding.score is not None, each.finding.path, each.finding.line))
    return report


def _run(request: CheckRequest, project: Project, scratch: Path) -> Outcome:
    """Run one check to its end, resuming it whenever it pauses.

    Only TypeScript gets a server, because nothing else sees into a referenced project that has not been built, and
    into the projects that use it.
    """
    tuning = structs.replace(request.tuning, most_mb=_SERVER_MB if request.check == "typescript" else 0)
    while True:
        outcome = run_check(structs.replace(request, tuning=tuning), project, scratch)
        if not (isinstance(outcome, NotChecked) and outcome.obstacle is Obstacle.PAUSED):
            return outcome


def _requests(project: Project, settings: Settings, files: dict[str, Baseline | None]) -> Iterator[CheckRequest]:
    groups: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    # A link is checked as the file that it leads to.
    for check, tree, folder, path in sites_of((p for p in files if not os.path.islink(p)), str(project.root), settings):
        if check.whole_folder or regular_size(path) is not None:
            groups[check.id, tree, folder].append(path)
    for (name, tree, folder), paths in groups.items():
        check = active_checks(settings)[name]
        size = len(paths) if check.whole_folder else _FILES_PER_RUN
        for start in range(0, len(paths), size):
            yield request_for(check, tree, folder, {path: files[path] for path in paths[start : start + size]})


def _setup_requests(project: Project, settings: Settings, changed: dict[str, Baseline]) -> Iterator[CheckRequest]:
    """The runs that show what changed configs have broken in files that were not edited."""
    for each in concerned_by([path for path in changed if may_be_config(path, settings)], {}, project, settings):
        size = len(each.files) if each.check.whole_folder else MOST_FILES
        for start in range(0, len(each.files), size):
            request = request_for(each.check, each.tree, each.folder, dict.fromkeys(each.files[start : start + size]))
            yield structs.replace(request, earlier_configs={path: changed[path] for path in each.configs})


def _read(outcome: Outcome, request: CheckRequest, everything: bool) -> tuple[list[Finding], str]:
    """Return the findings to show from an outcome, and the cause for NOT CHECKED or ""."""
    if not isinstance(outcome, Checked):
        return [], outcome.cause if isinstance(outcome, NotChecked) else ""
    shown = [*outcome.introduced, *(each for each in outcome.older if everything and each.path in request.files)]
    obstacle = next((each for each in outcome.older if each.halts), None)
    return shown, obstacle.as_obstacle if obstacle and not any(each.halts for each in shown) else outcome.gap
