"""Works out which checks a change of setup concerns, and where. It reads the disk, so use it on a thread."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from interlinked_harness.checks.catalog import active_checks, sites_of
from interlinked_harness.checks.check import Check
from interlinked_harness.checks.environments import shell
from interlinked_harness.checks.environments.installation import Installation
from interlinked_harness.checks.pending.lifecycle import PendingCheck, add_setup_change, setup_scope
from interlinked_harness.checks.setup.noting import Noted
from interlinked_harness.checks.setup.snapshots import last_install_ns
from interlinked_harness.core.changes.values import MOST_FILES
from interlinked_harness.core.config.schema import Settings
from interlinked_harness.core.events import Agent
from interlinked_harness.core.project import git
from interlinked_harness.core.project.listing import own_files
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.syntax.profiles import has_type
from interlinked_harness.core.text import printable

# A type checker runs from the top of the tree, or from a folder with one of these.
_ROOT_MARKERS = ("tsconfig.json", "pyproject.toml", "setup.cfg", "mypy.ini", ".mypy.ini", "pyrightconfig.json")


class Concerned(NamedTuple):
    """A place where a check's setup has changed."""

    check: Check
    tree: str
    folder: str
    files: list[str]
    configs: list[str]
    installed_since_ns: int


def checks_for(noted: Noted, agent: Agent, project: Project, settings: Settings) -> Iterator[PendingCheck]:
    """Yield a due check for each place where a tool's config or the installed packages have changed."""
    for each in concerned_by(noted.configs, noted.commands, project, settings):
        pending = PendingCheck(agent, each.check.id, setup_scope(each.folder), each.tree, each.folder)
        configs = {path: noted.configs[path] for path in each.configs}
        add_setup_change(pending, each.files, configs, each.installed_since_ns)
        yield pending


def concerned_by(
    configs: Collection[str], commands: Mapping[str, float], project: Project, settings: Settings
) -> Iterator[Concerned]:
    """Yield each place where a check's config or installed packages have changed.

    `commands` gives, for each tree, the time since which packages may have been installed.
    """
    root = str(project.root)
    checks = [check for check in active_checks(settings).values() if check.setup]
    for tree in {*commands, *filter(None, (git.tree_of(path, root) for path in configs))}:
        files = [path for path in own_files(tree) if printable(path) == path]
        since_ns = int(commands.get(tree, 0) * 1e9)
        reinstalled = set(_reinstalled(checks, project, tree, files, since_ns)) if since_ns else set()
        names = {name for name, _ in reinstalled}
        names |= {check.id for check in checks if any(map(check.coverage.may_be_configured_by, configs))}
        kinds = tuple(kind for check in checks if check.id in names for kind in check.file_types)
        covered: dict[tuple[str, str], list[str]] = defaultdict(list)
        for check, _, folder, path in sites_of((each for each in files if has_type(each, kinds)), root, settings):
            if check.id in names:
                covered[check.id, folder].append(path)
        for (name, folder), paths in covered.items():
            check = active_checks(settings)[name]
            own = [path for path in configs if check.is_configured_by(path, folder)]
            if own or (name, folder) in reinstalled:
                # A compiler looks at the whole project anyway, and needs the files only to find its configs.
                named = paths[:MOST_FILES] if check.whole_folder else paths
                yield Concerned(check, tree, folder, named, own, since_ns if (name, folder) in reinstalled else 0)


def _reinstalled(
    checks: list[Check], project: Project, tree: str, files: list[str], since_ns: int
) -> Iterator[tuple[str, str]]:
    variables = shell.recorded(project, tree) or shell.own()
    folders = {tree, *(os.path.dirname(path) for path in files if os.path.basename(path) in _ROOT_MARKERS)}
    for check in (each for each in checks if each.setup and each.setup.install_records):
        sites = (check.locate(Path(folder, "any"), Path(tree)) for folder in folders)
        for folder in {site.folder for site in sites if site}:
            if last_install_ns(check, Installation(project, Path(tree), folder, variables)) > since_ns:
                yield check.id, str(folder)
