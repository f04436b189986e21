"""Starts the checkers before the first edit needs them, in the folders where the agent is likely to work."""

import os
from collections.abc import Iterator, Mapping
from functools import partial

from interlinked_harness.checks import speeds
from interlinked_harness.checks.catalog import active_checks, in_use_at, sites_of
from interlinked_harness.checks.check import Check
from interlinked_harness.checks.jobs import CheckJobs
from interlinked_harness.core.config.schema import Settings
from interlinked_harness.core.doubt import assuming
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import real_path
from interlinked_harness.core.stage import Context

_MOST_ROOTS = 3  # for each checker
_LATEST_COMMITS = 5
_MOST_FILES = 200


class Warming:
    def __init__(self, context: Context, jobs: CheckJobs) -> None:
        self._context, self._runner, self._jobs = context, context.runner, jobs
        self._root = str(context.project.root)
        self._under_way: set[str] = set()  # trees

    def refresh_graph(self, tree: str) -> None:
        for check in active_checks(self._context.config.current.settings).values():
            if check.uses_graph and check.stays_warm:
                self._runner.spawn(self._jobs.warm_up(check, tree, tree))

    def start(self, cwd: str, *, with_graph: bool) -> None:
        """Start the checkers that an agent in this folder is likely to need, or bring them up to date."""
        folder = real_path(cwd)
        if tree := git.tree_of(folder, self._root):
            if with_graph:
                self.refresh_graph(tree)
            self._runner.spawn(self._start_checkers(folder, tree))

    async def _start_checkers(self, folder: str, tree: str) -> None:
        """Start them one after another, so that the likeliest is ready soonest and an edit still finds a free core."""
        if tree in self._under_way:
            return
        self._under_way.add(tree)
        try:
            settings = self._context.config.current.settings
            for check, root in await self._runner.in_thread(partial(self._likely_roots, folder, tree, settings)):
                await self._jobs.warm_up(check, tree, root)
        finally:
            self._under_way.remove(tree)

    def _likely_roots(self, folder: str, tree: str, settings: Settings) -> list[tuple[Check, str]]:
        """List the checkers to start and their folders, the likeliest first.

        The agent's own folder comes first, and then those that agents last edited. With no such record, git's latest
        changes are used.
        """
        checks = active_checks(settings)
        warm = [check for check in checks.values() if check.stays_warm and not check.uses_graph]
        edited = {check.id: self._context.store.read_or([], speeds.last_edited, check.id) for check in warm}
        if not any(edited.values()):
            for check, _, root, _ in sites_of(assuming([], _latest_files, tree), self._root, settings):
                edited.get(check.id, []).append(root)
        ranked = []
        for check in warm:
            own = (each for each in edited[check.id] if os.path.isdir(each) and git.tree_of(each, self._root) == tree)
            roots = dict.fromkeys(
                root for each in dict.fromkeys((folder, *own)) for root in _root_of(each, tree, check, checks)
            )
            ranked += [
                (check.severity != "error", rank, check, root) for rank, root in enumerate(roots) if rank < _MOST_ROOTS
            ]
        return [(check, root) for *_, check, root in sorted(ranked, key=lambda each: each[:2])]


def _root_of(folder: str, tree: str, check: Check, checks: Mapping[str, Check]) -> Iterator[str]:
    """Yield where a check runs for the files of a folder, if it is in use there."""
    rivals = [checks[name] for name in check.yields_to if name in checks]
    in_use = in_use_at(f"{folder}/any", tree, [check, *rivals], {})
    return (str(site.folder) for each, site in in_use if each is check)


def _latest_files(tree: str) -> list[str]:
    """The files with uncommitted changes, and then those of the latest commits."""
    if (checkout := git.checkout_of(tree)) is None or not git.commit_of(checkout):
        return []
    uncommitted = git.status(checkout, "-uno")  # `git diff` would lock the index, and could fail the user's own git
    committed = git.paths(checkout, "log", "-z", "--name-only", "--no-renames", "--format=", f"-{_LATEST_COMMITS}")
    return [*uncommitted, *(f"{checkout}/{name}" for name in committed)][:_MOST_FILES]
