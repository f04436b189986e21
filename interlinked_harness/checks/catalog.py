"""Lists every check, with the user's config applied. A module in `tools/` or `built_in/` adds one in its `CHECKS`.

Importing this module imports all the checks, which is slow. Code that runs before a call uses `coverage.py` instead.
"""

import importlib
import os
import pkgutil
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from interlinked_harness.checks import built_in, tools
from interlinked_harness.checks.check import Check, Past, Site
from interlinked_harness.checks.coverage import active_coverage, ids_covering, switches
from interlinked_harness.checks.findings import CheckRequest, Tuning
from interlinked_harness.checks.index import Coverage
from interlinked_harness.checks.tools import command
from interlinked_harness.checks.usage import project_root_of
from interlinked_harness.core.changes.values import Baseline
from interlinked_harness.core.config.schema import CheckSettings, Settings
from interlinked_harness.core.project import git
from interlinked_harness.core.project.listing import own_files
from interlinked_harness.core.syntax.profiles import PYTHON, has_type

CheckAt = tuple[Check, str, str, str]  # a check, the file's tree, the folder to run in, and the file

_FILES_PER_TIMEOUT = 50


def _declared() -> Iterator[Check]:
    for package in (tools, built_in):
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            yield from getattr(importlib.import_module(module.name), "CHECKS", ())


BUILT_IN = {check.id: check for check in _declared()}

_latest: tuple[Settings, dict[str, Check]] | None = None


def active_checks(settings: Settings) -> dict[str, Check]:
    """Return the checks that the config has switched on, by id."""
    global _latest  # noqa: PLW0603 - Settings cannot be hashed, and a process has one at a time
    latest = _latest
    if latest is None or latest[0] is not settings:
        latest = _latest = settings, {each.id: _tuned(each, settings) for each in active_coverage(settings)}
    return latest[1]


def checks_covering(path: str, tree: str, settings: Settings) -> list[Check]:
    checks = active_checks(settings)
    return [checks[name] for name in ids_covering(path, tree, settings)]


def sites_of(paths: Iterable[str], root: str, settings: Settings) -> Iterator[CheckAt]:
    """Yield each check that the project uses for each file, with where it runs. This reads tools' configs on disk."""
    sites: dict[tuple[object, ...], Site | None] = {}
    for path in paths:
        if (tree := git.tree_of(path, root)) is None:
            continue
        for check, site in in_use_at(path, tree, checks_covering(path, tree, settings), sites):
            yield check, tree, str(site.folder), path


def in_use_at(
    path: str, tree: str, checks: Iterable[Check], sites: dict[tuple[object, ...], Site | None]
) -> list[tuple[Check, Site]]:
    """Return those of `checks` that the project uses for a file, each with the place where it runs.

    A check is left out if one that it yields to runs there. `sites` caches the places from one file to the next.
    """
    found = []
    for check in checks:
        if (key := (check.id, os.path.dirname(path), has_type(path, PYTHON))) not in sites:
            sites[key] = check.locate(Path(path), Path(tree))
        if site := sites[key]:
            found.append((check, site))
    in_use = {check.id: check for check, _ in found}

    def runs(check: Check) -> bool:
        rivals = (
            in_use[other] for other, kinds in check.yields_to.items() if other in in_use and has_type(path, kinds)
        )
        return not any(map(runs, rivals))

    return [(check, site) for check, site in found if runs(check)]


def sites_in_use(tree: str, settings: Settings) -> Iterator[tuple[Check, Site]]:
    """Yield each check with each place in the tree where it would run. One file from each folder is tried."""
    samples = {
        (check.id, os.path.dirname(path)): (check, path)
        for path in own_files(tree)
        for check in checks_covering(path, tree, settings)
    }
    return ((check, site) for check, path in samples.values() if (site := check.locate(Path(path), Path(tree))))


def request_for(check: Check, tree: str, folder: str, files: dict[str, Baseline | None]) -> CheckRequest:
    timeout_s = check.timeout_ms / 1000 * (1 if check.whole_folder else 1 + len(files) // _FILES_PER_TIMEOUT)
    return CheckRequest(check.id, tree, folder, files, timeout_s, check.command, check.tuning)


def check_for(request: CheckRequest) -> Check:
    return command.OWN_CHECK if request.command else BUILT_IN[request.check]


def _tuned(coverage: Coverage, settings: Settings) -> Check:
    """Return a check with the user's settings applied, such as its timeout, severity or own command."""
    check = BUILT_IN.get(coverage.id, command.OWN_CHECK)
    chosen = settings.quality_checks.get(coverage.id, CheckSettings())
    if chosen.command:
        own = replace(command.OWN_CHECK, id=coverage.id, command=chosen.command)
        check = replace(own, timeout_ms=check.timeout_ms, severity=check.severity)
    elif chosen.enabled:
        check = _wherever_asked(check)
    return replace(
        check,
        description=chosen.description or check.description,
        file_types=coverage.file_types,
        timeout_ms=chosen.timeout_ms or check.timeout_ms,
        severity=chosen.severity or check.severity,
        skips_tests=coverage.skips_tests,
        tuning=Tuning(
            diff_aware=settings.diff_aware.enabled if chosen.diff_aware is None else chosen.diff_aware,
            switches={} if check.past is Past.VIEW else switches(settings),
            secret_fixture_paths=settings.secret_fixture_paths,
            use_osv_scanner=chosen.use_osv_scanner,
            offline=chosen.offline,
            max_dependent_tests=chosen.max_dependent_tests,
            layer_rules=settings.structural_checks.layer_rules,
            impact_high_threshold=settings.structural_checks.impact_high_threshold,
            deletes_dead_code=settings.structural_checks.dead_code_action == "delete",
        ),
    )


def _wherever_asked(check: Check) -> Check:
    """Make a check run even where the project shows no sign of its tool, because the config switches it on."""

    def locate(file: Path, tree: Path) -> Site:
        return check.locate(file, tree) or Site(
            project_root_of(file, tree), f"quality_checks.{check.id}.enabled is true"
        )

    return replace(check, locate=locate)
