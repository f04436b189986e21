"""Puts a session's report together, and gives its verdict."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from interlinked_harness.checks.duplicates import duplicates_among
from interlinked_harness.checks.pending import table
from interlinked_harness.checks.pending.lifecycle import PendingCheck
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.events import Agent
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.core.store.store import Store
from interlinked_harness.core.text import count, listed, moment
from interlinked_harness.guard import approvals
from interlinked_harness.report import code_files, dependencies, records
from interlinked_harness.report.records import SessionState
from interlinked_harness.report.runs import standing
from interlinked_harness.report.session import Session
from interlinked_harness.report.testing import Testing
from interlinked_harness.report.values import (
    MAY_BE_INTENDED,
    ChangedFile,
    CheckFailure,
    FailedCommit,
    Kind,
    OpenError,
    Outcome,
    Record,
    RefusedCall,
    Regressions,
    Report,
    SkippedHooks,
    StepSummary,
    TestRun,
    Verdict,
    Weakening,
)
from interlinked_harness.report.weakening.finding import Finder
from interlinked_harness.timeline.steps import History
from interlinked_harness.timeline.storage import Storage
from interlinked_harness.timeline.values import UNDO, kind_of_change

# The words before and after a count of each kind, as in "2 tests removed".
PHRASES = {
    Kind.TEST_REMOVED: ("test", "removed"),
    Kind.TEST_SKIPPED: ("test", "switched off"),
    Kind.TEST_DESELECTED: ("test selection", "narrowed"),
    Kind.ASSERTION_REMOVED: ("assertion", "removed"),
    Kind.ASSERTION_LOOSENED: ("assertion", "loosened"),
    Kind.EXPECTATION_CHANGED: ("expected value", "changed"),
    Kind.SNAPSHOT_CHANGED: ("snapshot", "changed"),
    Kind.TEST_CHANGED: ("failing test", "changed"),
    Kind.CHECK_SILENCED: ("check", "silenced"),
    Kind.CONFIG_LOOSENED: ("setting", "loosened"),
    Kind.GATE_DISABLED: ("gate", "disabled"),
    Kind.CODE_FITS_TEST: ("special case", "for a test"),
    Kind.CODE_DROPPED: ("code block", "dropped"),
}


class _Stored(NamedTuple):
    state: SessionState
    records: list[Record]
    pending: list[PendingCheck]
    refusals: list[approvals.Refusal]


class Builder:
    """Builds one session's report from the store and the timeline.

    Raises StoreError, or sqlite3.Error for the timeline. It needs no lock on the timeline's storage.
    """

    def __init__(self, storage: Storage, history: History, store: Store, config: Config, agent: Agent) -> None:
        self._config, self._stored = config, store.read(_read, agent.parent)
        self.state = self._stored.state
        self.runs = [each for each in self._stored.records if isinstance(each, TestRun)]
        self._check_failures = [each for each in self._stored.records if isinstance(each, CheckFailure)]
        self.session = Session(storage, history, agent, max((run.position for run in self.runs), default=0))
        self._finder = Finder(self.session, self.runs, self._check_failures)
        self.testing = Testing(storage.project, self.session, self.runs, self._finder)

    def report(self) -> Report:
        session = self.session
        report = Report(session.agent.session, session.agent.provider, tests=self.testing.summary())
        weakened = [*self._finder.weakenings(), *self._skipped_hooks(), *self._own_config_changes()]
        report.weakened = sorted(weakened, key=lambda each: (not each.after_failure, each.file, each.line))
        report.files = list(self._files())
        report.dependencies_added = list(dependencies.added_in(session))
        for is_error, finding in self._open_findings():
            (report.open_errors if is_error else report.open_warnings).append(finding)
        report.not_checked = list(dict.fromkeys(self._not_checked()))
        report.refusals = [RefusedCall(each.code, each.rule_id, each.subject) for each in self._stored.refusals]
        for step in sorted((*session.steps, *session.undos), key=lambda each: each.id):
            files = [session.name_of(each.path) for each in session.history.changes[step.id] if not each.is_of_a_folder]
            subject = step.subject.replace(f"{session.root}/", "")
            if step.tool == UNDO:  # its subject starts with that word too
                subject = subject.removeprefix(f"{UNDO} ")
            report.steps.append(
                StepSummary(
                    str(step.id), moment(step.at, "milliseconds") or "", step.tool, subject, list(dict.fromkeys(files))
                )
            )
        report.regressions = self._regressions()
        report.reasons = list(_reasons(report))
        if report.tests.failing or report.regressions:
            report.verdict = Verdict.FAILING
        elif not report.reasons:
            report.verdict = Verdict.VERIFIED
        return report

    def note_regressions(self, store: Store, tests: list[str], now: float) -> None:
        record = Regressions(now, self.session.end, tuple(tests))
        store.write(records.add_finding, self.session.agent, record)
        self._stored.records.append(record)

    def _regressions(self) -> list[str]:
        latest = next((each for each in reversed(self._stored.records) if isinstance(each, Regressions)), None)
        return list(latest.tests) if latest and not code_files.changed_since(latest.position, self.session) else []

    def _files(self) -> Iterator[ChangedFile]:
        for path, trail in self.session.trails.items():
            kind = kind_of_change(existed=bool(trail[0].before.content), exists=bool(trail[-1].after.content))
            steps = dict.fromkeys(str(each.step) for each in trail if self.session.is_own(each))
            yield ChangedFile(self.session.name_of(path), kind, list(steps), path in self.session.ignored)

    def _open_findings(self) -> Iterator[tuple[bool, OpenError]]:
        """Yield each proven finding that the session has left open, with whether it is an error."""
        own = [each for each in self._stored.pending if each.open and not each.meanwhile]
        if not own:
            return
        from interlinked_harness.checks.catalog import active_checks  # slow to import, and Stop is waiting

        checks = active_checks(self._config.settings)
        duplicates = duplicates_among((pending.check, each.finding) for pending in own for each in pending.open)
        for pending in (each for each in own if each.check in checks):
            for finding in (each.finding for each in pending.open):
                if finding.score is None and finding not in duplicates:
                    is_error = checks[pending.check].severity == "error" and not finding.is_mild
                    name = self.session.name_of(finding.path)
                    yield is_error, OpenError(pending.check, name, finding.line, excerpt(finding.message))

    def _not_checked(self) -> Iterator[str]:
        for pending in (each for each in self._stored.pending if not each.meanwhile):
            if pending.due or pending.cause:
                yield f"{pending.check}: {pending.cause or 'it has not finished'}"
        yield from self.state.not_checked
        yield from (f"whether {name} was weakened: {cause}" for name, cause in self._finder.not_checked.items())
        if not self._config.enabled:
            yield "this session's edits: nobody has run `interlinked enable` in this project"
        if not self._config.settings.checkpoints.enabled:
            yield "what this session changed: the timeline is switched off (checkpoints.enabled)"

    def _skipped_hooks(self) -> Iterator[Weakening]:
        for record in (each for each in self._stored.records if isinstance(each, SkippedHooks)):
            has_failed = bool(standing.failures_after(run for run in self.runs if run.at < record.at))
            commits = (each for each in self._stored.records if isinstance(each, FailedCommit))
            has_failed = has_failed or any(each.at < record.at for each in commits)
            yield Weakening(
                Kind.GATE_DISABLED,
                ".git/hooks",
                0,
                f"`{record.command}` goes around git's hooks",
                after_failure=has_failed,
            )

    def _own_config_changes(self) -> Iterator[Weakening]:
        """Find checks that the session switched off in the harness's own config.

        The timeline does not follow `.interlinked/`, so this compares the settings noted at the session's start and
        end.
        """
        if self.state.silenced_at_start is None or self.state.silenced_at_end is None:
            return
        for entry in sorted(set(self.state.silenced_at_end) - set(self.state.silenced_at_start)):
            file = ".interlinked/guard-rules.json"
            yield Weakening(
                Kind.CONFIG_LOOSENED,
                file,
                0,
                f"`{entry}` is new",
                after_failure=bool(self._check_failures),
                is_explained=True,
            )


def _read(db: sqlite3.Connection, agent: Agent) -> _Stored:
    state, own = records.state_of(db, agent), records.of_session(db, agent)
    return _Stored(state, own, table.of_session(db, agent), approvals.refusals_of(db, agent))


def counts_against(weakening: Weakening) -> bool:
    """Whether a weakening leaves its session unverified."""
    return weakening.after_failure or weakening.kind in MAY_BE_INTENDED


def tally(weakened: list[Weakening]) -> Iterator[str]:
    for kind, number in Counter(each.kind for each in weakened).items():
        yield f"{count(number, PHRASES[kind][0])} {PHRASES[kind][1]}"


def _reasons(report: Report) -> Iterator[str]:
    """Yield each reason why a session is not verified. A session with none is verified."""
    tests = report.tests
    current = [run for run in tests.runs if run.is_current]
    if report.regressions:
        yield f"{count(len(report.regressions), 'test')} from before the session no longer passing"
    if tests.failing:
        is_older = all(each.failed_at_start for each in tests.failing)
        yield f"{count(len(tests.failing), 'test')} failing{', as before the session' if is_older else ''}"
        if not current:
            yield "code changed after the last test run"
    elif not tests.runs:
        yield "no tests were run"
    elif all(run.is_for_comparison for run in tests.runs):
        yield "tests were run only with the changes set aside"
    elif not current:
        yield "code changed after the last test run"
    elif not any(run.outcome is Outcome.PASSED for run in current):
        yield (
            f"the result of the tests is unknown ({current[-1].doubt})" if current[-1].doubt else "no tests have passed"
        )
    elif tests.untested_files:
        yield f"no full run of the tests for {listed(tests.untested_files, 2)}"
    yield from tally([each for each in report.weakened if counts_against(each)])
    if report.open_errors:
        yield f"{count(len(report.open_errors), 'error')} open"
    if report.not_checked:
        yield f"no result for {listed([each.partition(': ')[0] for each in report.not_checked], 2)} (NOT CHECKED)"
