"""Works out which of a session's tests still fail, and which of its changes a passing run covers."""

from collections.abc import Sequence
from functools import cache, cached_property

from interlinked_harness.core.project.files import is_within
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.syntax.profiles import is_runnable_test, profile_of
from interlinked_harness.core.text import moment
from interlinked_harness.graph.graph import Graph
from interlinked_harness.graph.live import StillBuilding, TooLarge, graph_once
from interlinked_harness.graph.relations import all_dependents
from interlinked_harness.report import code_files
from interlinked_harness.report.runs import standing
from interlinked_harness.report.runs.standing import UNNAMED, Failure
from interlinked_harness.report.session import Session
from interlinked_harness.report.values import FailedTest, Outcome, RunSummary, StandingFailure, TestRun, Tests
from interlinked_harness.report.weakening.finding import Finder

_GRAPH_PATIENCE_S = 5.0


class Testing:
    def __init__(self, project: Project, session: Session, runs: Sequence[TestRun], finder: Finder) -> None:
        self._project, self._session, self._runs, self._finder = project, session, runs, finder
        self._changed_since: dict[int, list[str]] = {}
        self._dependents: dict[str, set[str]] = {}
        self._graph_of = cache(self._build_graph)

    @cached_property
    def changed_code(self) -> list[str]:
        """The code that a passing run has to cover. A file that was moved counts under its new name."""
        session = self._session
        arrivals = {(each.step, each.after) for each in session.changes if not each.before.exists}
        lasts = session.merged | {path: trail[-1] for path, trail in session.trails.items()}
        moved = {path for path, last in lasts.items() if not last.after.exists and (last.step, last.before) in arrivals}
        return sorted(path for path in lasts.keys() - moved if code_files.is_code(path, session))

    def summary(self) -> Tests:
        current = [run for run in self._runs if self._is_current(run)]
        passes = [run for run in current if run.outcome is Outcome.PASSED and not run.is_filtered]
        untested = [path for path in self.changed_code if not any(self._depends_on(run, path) for run in passes)]
        # A test whose file is gone fails no more. Its removal is listed as a weakening.
        session = self._session
        lasts = {each.path: each for each in session.changes}
        deleted = {path for path, last in lasts.items() if not last.after.exists and session.is_own_edit(last)}
        deleted |= {path for path, trail in session.trails.items() if not trail[-1].after.exists}
        failures = [each for each in self._failures(current) if each.test.file not in deleted]
        return Tests(
            runs=[self._run_summary(run, is_current=run in current) for run in self._runs],
            failing=[each for failure in failures for each in self._described(failure)],
            untested_files=list(map(self._session.name_of, untested)),
        )

    def changed_after(self, run: TestRun) -> list[str]:
        if run.position not in self._changed_since:
            self._changed_since[run.position] = [
                each.path for each in code_files.changed_since(run.position, self._session)
            ]
        return self._changed_since[run.position]

    def _failures(self, current: Sequence[TestRun]) -> list[Failure]:
        """The failures that still stand, and those that stand again because the change that ended them was undone."""
        found = [each for each in standing.failures_after(self._runs) if not self._is_outdone(each, current)]
        for failed in (each for each in current if each.outcome is Outcome.FAILED):
            later = self._runs[self._runs.index(failed) :]
            on_the_same_code = (run for run in later if not self._has_changed_for(failed, since=run))
            known = {each.test for each in found}
            found += (each for each in standing.failures_after(on_the_same_code) if each.test not in known)
        return found

    def _is_outdone(self, failure: Failure, current: Sequence[TestRun]) -> bool:
        """Whether a test failed only on code that has been taken back, and had passed on the code as it is again."""
        if failure.run in current:
            return False
        passes = (run for run in current if run.outcome is Outcome.PASSED and not self.changed_after(run))
        return any(failure not in standing.failures_after([failure.run, run]) for run in passes)

    def _has_changed_for(self, run: TestRun, *, since: TestRun) -> bool:
        return any(self._depends_on(run, path, in_doubt=True) for path in self.changed_after(since))

    def _is_current(self, run: TestRun) -> bool:
        return not (run.is_for_comparison or self._has_changed_for(run, since=run))

    def _depends_on(self, run: TestRun, path: str, *, in_doubt: bool = False) -> bool:
        """Whether any test of the run uses a file, by way of any number of imports."""
        selected, tree = run.paths or (run.folder,), self._session.tree_of_file(path)
        if tree is None or not standing.is_in_language(run, path) or not self._runs_in(tree, selected):
            return False
        is_all = not run.paths and is_within(tree, run.folder)
        if is_all or profile_of(path) is None or any(is_within(path, each) for each in selected):
            return True
        if (graph := self._graph_of(tree)) is None:
            return in_doubt
        if path not in self._dependents:
            self._dependents[path] = all_dependents(graph, path)
        users = (each for each in self._dependents[path] if is_runnable_test(each) or each.endswith("/conftest.py"))
        if any(standing.selects_file(run, each) or _is_loaded_for(each, selected) for each in users):
            return True
        # A folder with all the tests stands for the whole suite, which may load code in ways that no import shows.
        others = (each for each in graph.modules if is_runnable_test(each) and standing.is_in_language(run, each))
        return (in_doubt and not self._dependents[path]) or all(standing.selects_file(run, each) for each in others)

    def _runs_in(self, tree: str, selected: Sequence[str]) -> bool:
        """Whether a run's tests are those of this working tree, and not another's, even one that lies around it."""
        trees = ((each, self._session.tree_of(each)) for each in selected)
        return any(own == tree if own else is_within(tree, each) for each, own in trees)

    def _build_graph(self, tree: str) -> Graph | None:
        try:
            return graph_once(tree, self._project.caches, patience_s=_GRAPH_PATIENCE_S)
        except (StillBuilding, TooLarge):
            return None

    def _described(self, failure: Failure) -> list[StandingFailure]:
        test, finder = failure.test, self._finder
        at_start = [run for run in self._runs if run.outcome is Outcome.FAILED and self._is_on_the_starting_code(run)]
        if test == UNNAMED:
            failed_at_start = any(run.failed >= failure.run.failed for run in at_start)
            unnamed = StandingFailure("", "", failure.run.command, failed_at_start, finder.has_only_added_tests)
            return [unnamed] * min(failure.number, 1_000)
        failed_at_start = any(
            test in run.failing or len(run.failing) < failure.run.failed <= run.failed for run in at_start
        )
        file = self._session.name_of(test.file)
        return [StandingFailure(file, test.name, failure.run.command, failed_at_start, finder.is_new_test(test))]

    def _is_on_the_starting_code(self, run: TestRun) -> bool:
        session = self._session
        if run.is_amid_edits:
            return False
        own = [each for each in session.changes if each.id <= run.position and session.is_own(each)]
        first = {each.path: each.before for each in reversed(own) if code_files.is_code(each.path, session)}
        return all(session.version_at(path, run.position) == version for path, version in first.items())

    def _run_summary(self, run: TestRun, *, is_current: bool) -> RunSummary:
        name_of = self._session.name_of
        return RunSummary(
            at=moment(run.at, "milliseconds") or "",  # so that runs and steps of one second can be put in order
            command=run.command,
            runner=run.runner,
            outcome=run.outcome,
            passed=run.passed,
            failed=run.failed,
            skipped=run.skipped,
            failing=[FailedTest(name_of(each.file), each.name).label for each in run.failing],
            selected=[*(name_of(each) for each in dict.fromkeys(run.paths) if each != self._session.root), *run.names],
            is_current=is_current,
            doubt=run.doubt,
            is_for_comparison=run.is_for_comparison,
        )


def _is_loaded_for(user: str, selected: Sequence[str]) -> bool:
    return user.endswith("/conftest.py") and any(
        is_within(each, user.removesuffix("/conftest.py")) for each in selected
    )
