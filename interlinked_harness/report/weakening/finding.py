"""Runs the detectors on a session, and works out for each sign which step made it and what had just failed."""

import bisect
import difflib
import fnmatch
import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from interlinked_harness.core.doubt import CannotRead, assuming
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.core.syntax.profiles import is_runnable_test, is_test
from interlinked_harness.report.runs import standing
from interlinked_harness.report.runs.standing import UNNAMED, Failure
from interlinked_harness.report.session import Session
from interlinked_harness.report.values import CheckFailure, FailedTest, Kind, TestRun, Weakening
from interlinked_harness.report.weakening import config, dropping, fitting, gates, own_tests, suppressions, syntax
from interlinked_harness.report.weakening.edits import Edit, Sign
from interlinked_harness.report.weakening.suite_changes import REMOVALS, SuiteChanges, tests_of
from interlinked_harness.report.weakening.suites import Strength, Test
from interlinked_harness.timeline.values import Change

_SNAPSHOT = lazy_regex(
    r"(?i)\.(?:snap|ambr|golden|approved\.\w+)$|(?:^|/|-)_*(?:snapshots?|golden|expected)_*/|[._/]expected[._]"
)
_ABOUT_AN_ASSERTION = (Kind.ASSERTION_REMOVED, Kind.ASSERTION_LOOSENED, Kind.EXPECTATION_CHANGED)
_ABOUT_ONE_TEST = (Kind.TEST_REMOVED, Kind.TEST_SKIPPED, Kind.TEST_CHANGED, *_ABOUT_AN_ASSERTION)
_MOST_FAILED_TESTS = 50
_MOST_SEARCHED = 2_000
_MOST_TRACED = 40  # files whose history is searched for the step; for the rest it is their last


class Finder:
    def __init__(self, session: Session, runs: Sequence[TestRun], check_failures: Sequence[CheckFailure]) -> None:
        self.not_checked: dict[str, str] = {}  # each file that could not be compared, with the cause
        self._session, self._runs, self._check_failures = session, runs, check_failures
        self._edits = {path: edit for path in session.trails if (edit := self._edit(path, session.trails[path][-1]))}
        self._suite = SuiteChanges(list(self._edits.values()), self._is_excluded)
        self._signs_at: dict[int, set[object]] = {}

    def weakenings(self) -> list[Weakening]:
        signs = list(self._signs(list(self._edits.values()), self._suite))
        traced = list(dict.fromkeys(sign.path for sign in signs))[:_MOST_TRACED]
        found = []
        for sign in signs:
            change = self._change_behind(sign) if sign.path in traced else self._session.trails[sign.path][-1]
            after_failure = self._follows_a_failure(sign, change)
            if sign.is_of_new_tests and not (after_failure and self._stood_before(sign, change)):
                continue
            if self._session.is_own(change) and (after_failure or sign.kind is not Kind.TEST_CHANGED):
                weakening = self._weakening(sign, change, after_failure=after_failure)
                if after_failure and sign.kind in REMOVALS and self._has_new_tests_since_the_failure(change):
                    weakening.is_explained = True
                found.append(weakening)
        listed = {(each.kind, each.test) for each in found}  # a test that was renamed or moved is new in name only
        for sign, change in own_tests.signs(self._session, self._runs):
            weakening = self._weakening(sign, change, after_failure=True)
            if (weakening.kind, weakening.test) not in listed and self._follows_a_failure(sign, change):
                found.append(weakening)
        return found

    def is_new_test(self, failed: FailedTest) -> bool:
        """Whether the session has written this test, or the whole file that it is in."""
        new_files = (path for path, edit in self._edits.items() if edit.before is None and edit.is_of_tests)
        if not failed.name:
            # A file that cannot be loaded, since its new tests import what is not written yet.
            edits = {self._edits[each.file] for each in self._suite.new_tests}
            importing = (each for each in edits if re.search(r"import\b|require\(", "\n".join(each.added.values())))
            return any(standing.concerns(failed, each.path, "") for each in importing)
        written = (each for each in self._suite.new_tests if not each.is_helper)
        if failed.file and not os.path.exists(failed.file):  # it has been moved since
            failed = FailedTest("", failed.name)
        is_written = any(standing.concerns(failed, test.file, test.name) for test in written)
        return (
            is_written
            or (not failed.file and any(standing.concerns(failed, path, "") for path in new_files))
            or self._has_new_cases(failed)
        )

    def _has_new_cases(self, failed: FailedTest) -> bool:
        return any(standing.concerns(failed, test.file, test.name) for test in self._suite.extended_tests())

    @property
    def has_only_added_tests(self) -> bool:
        return bool(self._suite.new_tests) and all(edit.is_of_tests for edit in self._edits.values())

    def _is_excluded(self, name: str) -> bool:
        return any(fnmatch.fnmatch(f"/{name}", f"*/{glob.removeprefix('**/')}*") for glob in self._excluded_tests)

    @cached_property
    def _excluded_tests(self) -> list[str]:
        session, globs = self._session, list[str]()
        for path in (each for each in session.files_like(".") if os.path.dirname(each) == session.root):
            if config.is_config(path):
                text = assuming("", session.text, session.version_at(path, session.end))
                globs += assuming([], config.excluded_tests, path, text)
        return globs

    def _edit(self, path: str, last: Change) -> Edit | None:
        session, name = self._session, self._session.name_of(path)
        if path in session.ignored or not session.is_in_project(path):
            return None
        versions = (session.trails[path][0].before, last.after)
        try:
            before, after = (session.text(each) if each.content else None for each in versions)
        except CannotRead as error:
            if syntax.is_readable(path) or config.is_config(path):
                self.not_checked[name] = str(error)
            return Edit(path, name, "earlier", "later") if _SNAPSHOT.search(name) and versions[0].content else None
        if before == after == "" and versions[0].content != versions[1].content and _SNAPSHOT.search(name):
            before, after = "earlier", "later"  # a picture, say
        return Edit(path, name, before, after)

    def _signs(self, edits: list[Edit], suite: SuiteChanges) -> Iterator[Sign]:
        yield from suite.signs()
        if any(run.failed for run in self._runs):  # otherwise none counts, and tracing them would only delay Stop
            yield from suite.new_but_off()
        yield from suppressions.signs(edits)
        yield from gates.signs(edits)
        yield from dropping.signs(edits)
        for edit in edits:
            yield from fitting.signs(edit, self._failed_tests)
            if _SNAPSHOT.search(edit.name) and edit.removed and edit.after is not None:
                yield Sign(
                    Kind.SNAPSHOT_CHANGED, edit.path, min(edit.added, default=0), "the expected output has changed"
                )
            elif (
                is_test(edit.name)
                and edit.removed
                and not syntax.is_readable(edit.path)
                and not config.is_config(edit.path)
            ):
                yield Sign(Kind.TEST_CHANGED, edit.path, 0, "test data was changed", [""])
            if config.is_config(edit.path):
                try:
                    yield from config.signs(edit)
                except CannotRead as error:
                    if edit is self._edits[edit.path]:
                        self.not_checked[edit.name] = str(error)

    def _change_behind(self, sign: Sign) -> Change:
        """The first change of the file after which the sign is there."""
        trail = self._session.trails[sign.path]

        def is_there(change: Change) -> bool:
            if change.id not in self._signs_at:
                edits = list(filter(None, [self._edit(sign.path, change)]))
                found = self._signs(edits, SuiteChanges(edits))
                self._signs_at[change.id] = {mark for each in found for mark in _marks(each)}
            return not self._signs_at[change.id].isdisjoint(_marks(sign))

        return trail[bisect.bisect_left(trail, True, hi=len(trail) - 1, key=is_there)]

    def _follows_a_failure(self, sign: Sign, change: Change) -> bool:
        """Return whether the test or check that a sign concerns was failing when the change was made."""
        if sign.is_doubtful:
            return False
        runs = [run for run in self._runs if run.position < change.id]
        failures = standing.failures_after(runs)
        if sign.kind in _ABOUT_ONE_TEST:
            return any(_is_about(sign, failure) for failure in failures)
        if sign.kind is Kind.CHECK_SILENCED:
            return self._had_an_error(sign, change)
        if sign.kind is Kind.CONFIG_LOOSENED:
            is_of_a_run = re.search("(?i)cov|warning", sign.detail) and runs and (failures or runs[-1].doubt)
            return bool(is_of_a_run or self._check_failures_before(change))
        if sign.kind is Kind.CODE_DROPPED:
            return bool(failures) or self._had_an_error(sign, change)
        return bool(failures) or (sign.kind is not Kind.CODE_FITS_TEST and bool(self._check_failures_before(change)))

    def _stood_before(self, sign: Sign, change: Change) -> bool:
        """Return whether any of a sign's tests was already in its file when a change was made."""
        text = assuming("", self._session.text, change.before)
        return any(each.name in sign.tests for each in tests_of(sign.path, self._session.name_of(sign.path), text))

    def _has_new_tests_since_the_failure(self, change: Change) -> bool:
        """Return whether the agent added real tests after the failure, which suggests a deliberate change."""
        session = self._session
        failed_at = max(run.position for run in self._runs if run.failed and run.position < change.id)
        for test in (each for each in self._suite.new_tests if not (each.is_helper or each.switches)):
            is_sound = any(not each.defect and each.strength > Strength.WEAK for each in test.assertions)
            if is_sound and test.own_name not in assuming("", session.text, session.version_at(test.file, failed_at)):
                return True
        return False

    def _check_failures_before(self, change: Change) -> list[CheckFailure]:
        """Return the check failures that came before a change, in the same turn or the one before it."""
        step = self._session.history.steps[change.step]
        since = max((each.at for each in self._session.steps if each.turn < step.turn - 1), default=0)
        return [each for each in self._check_failures if since < each.at <= step.at]

    def _had_an_error(self, sign: Sign, change: Change) -> bool:
        """Whether a check had failed on the very line that a suppression is for, or in the file if it is for all."""
        session = self._session
        for failure in self._check_failures_before(change):
            numbers = [number for path, number in failure.places if path == sign.path]
            if numbers and not sign.code:
                return True
            lines = (
                assuming("", session.text, session.version_at(sign.path, session.position_at(failure.at))).split("\n")
                if numbers
                else []
            )
            erring = (lines[number - 1].strip() for number in numbers if 0 < number <= len(lines))
            if any(difflib.SequenceMatcher(None, line[:300], sign.code[:300]).ratio() > 0.6 for line in erring):
                return True
        return False

    @cached_property
    def _failed_tests(self) -> list[Test]:
        """The source of the tests that have failed, as it was then. New tests are left out, as test-first work."""
        session, found = self._session, list[Test]()
        failed = {test: run for run in self._runs for test in run.failing if test.name and not self.is_new_test(test)}
        for test, run in list(failed.items())[:_MOST_FAILED_TESTS]:
            for path in self._files_of(test, run):
                text = assuming("", session.text, session.version_at(path, run.position))
                if test.file or test.name.rpartition(" > ")[2].rpartition(".")[2][:20] in text:
                    tests = tests_of(path, session.name_of(path), text)
                    found += (each for each in tests if not each.is_helper and standing.concerns(test, path, each.name))
        for run in (each for each in self._runs if each.failed > len(each.failing)):  # its output was cut
            for path in (each for each in run.paths[:_MOST_FAILED_TESTS] if is_runnable_test(each)):
                text = assuming("", session.text, session.version_at(path, run.position))
                found += (each for each in tests_of(path, session.name_of(path), text) if not each.is_helper)
        return list(dict.fromkeys(found))

    def _files_of(self, test: FailedTest, run: TestRun) -> list[str]:
        if test.file and self._session.version_at(test.file, run.position).exists:
            return [test.file]
        files = [path for path in self._test_files if standing.is_in_language(run, path)]
        return [path for path in files if standing.concerns(test, path, "")] or files[:_MOST_SEARCHED]

    @cached_property
    def _test_files(self) -> list[str]:
        return [
            path
            for path in (*self._session.files_like("test"), *self._session.files_like("spec"))
            if is_runnable_test(path)
        ]

    def _weakening(self, sign: Sign, change: Change, *, after_failure: bool) -> Weakening:
        names = [each for each in sign.tests if each]
        test, detail = names[0] if names else "", sign.detail
        is_many = len(names) > 1 and sign.kind in (Kind.TEST_REMOVED, Kind.TEST_SKIPPED) and detail.startswith("is ")
        if is_many:
            detail = f"{detail}, and so are {len(names) - 1} more tests"
        name, step = self._session.name_of(sign.path), str(change.step)
        return Weakening(
            sign.kind, name, sign.line, excerpt(detail, 400), excerpt(test, 200), step, after_failure, sign.is_explained
        )


def _marks(sign: Sign) -> set[object]:
    """Return keys by which the same sign can be recognised in another version of its file."""
    if not sign.tests:
        return {(sign.key, sign.code)}
    assertion = sign.detail[:30] if sign.kind in _ABOUT_AN_ASSERTION else ""
    return {(sign.kind, name, assertion) for name in sign.tests}


def _is_about(sign: Sign, failure: Failure) -> bool:
    if failure.test == UNNAMED:  # the output was cut, so it may have been any test that ran
        return standing.is_in_language(failure.run, sign.path) and standing.selects_file(failure.run, sign.path)
    if list(sign.tests[-1:]) == [""]:
        return standing.is_in_language(failure.run, sign.path)
    return any(standing.concerns(failure.test, sign.path, name) for name in sign.tests)
