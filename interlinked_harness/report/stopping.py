"""Decides what an agent and the person are told about a session's report when the agent stops."""

import contextlib
from collections.abc import Iterator

from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.store.store import Store
from interlinked_harness.core.syntax.profiles import is_runnable_test
from interlinked_harness.core.text import count, listed
from interlinked_harness.report import building, code_files
from interlinked_harness.report.building import Builder
from interlinked_harness.report.pools import StopRequest, StopWords
from interlinked_harness.report.values import MAY_BE_INTENDED, Report, Verdict, Weakening
from interlinked_harness.report.writing import describe, verdict_in_words
from interlinked_harness.timeline import steps
from interlinked_harness.timeline.steps import History, net_changes
from interlinked_harness.timeline.storage import Storage

_MOST_LISTED = 8


def words_at_stop(request: StopRequest, project: Project) -> StopWords:
    with contextlib.closing(Storage(project)) as storage, contextlib.closing(Store(project)) as store:
        storage.open()
        with storage.transaction():  # so that all that is read is of one moment
            turn, began_at = steps.latest_turn(storage, request.agent)
            builder = Builder(storage, History(storage), store, request.config, request.agent)
            session = builder.session
            own_steps = {step.id for step in session.steps if step.turn == turn}
            changed = [each for step in own_steps for each in session.history.changes[step] if not each.is_of_a_folder]
            has_changed_code = any(code_files.may_change_results(each, session) for each in net_changes(changed))
            has_run_tests = any(run.at >= began_at for run in builder.runs)
            if not (changed or (has_run_tests and (session.trails or session.merged))):
                return StopWords(turn)
            report = builder.report()
            of_this_turn = [each for each in report.weakened if each.step is None or int(each.step) in own_steps]
            reasons = list(_weakening_reasons(of_this_turn))
            if has_changed_code:
                reasons[:0] = _test_reasons(builder, report, is_required=request.config.settings.tests.required)
            is_news = has_changed_code or has_run_tests or bool(of_this_turn)
            is_told = is_news and _is_worth_telling(builder, report, request)
            return StopWords(turn, tuple(reasons), tuple(summary(report)) if is_told else ())


def summary(report: Report) -> Iterator[str]:
    """The lines for the person."""
    files = f"{count(len(report.files), 'file')} changed."
    if report.verdict is Verdict.VERIFIED:
        yield f"[interlinked] {files} VERIFIED: {verdict_in_words(report)}."
    else:
        yield f"[interlinked] {files} NOT VERIFIED: {'; '.join(report.reasons)}. See `interlinked report`"
    if others := [each for each in report.weakened if not building.counts_against(each)]:
        advice = ". See `interlinked report`" if report.verdict is Verdict.VERIFIED else "."
        besides = ", besides those" if len(others) < len(report.weakened) else ""
        yield f"Also worth a look{besides}: {'; '.join(building.tally(others))}{advice}"


def _is_worth_telling(builder: Builder, report: Report, request: StopRequest) -> bool:
    """Return whether to show the person the verdict. In a project without tests, "no tests were run" is noise."""
    settings, session = request.config.settings.tests, builder.session
    if report.tests.runs or report.weakened or report.open_errors or settings.commands or settings.required:
        return True
    return any(is_runnable_test(path) for word in ("test", "spec") for path in session.files_like(word))


def _test_reasons(builder: Builder, report: Report, *, is_required: bool) -> Iterator[str]:
    failing = [each for each in report.tests.failing if not (each.failed_at_start or each.is_new_test)]
    runs, session = [run for run in builder.runs if not run.is_for_comparison], builder.session
    if failing:
        names = [each.label for each in failing if each.label]
        which = f": {listed(names, _MOST_LISTED, len(failing))}" if names else f", by `{failing[0].command}`"
        yield f"[interlinked:tests-failing] {count(len(failing), 'test')} failed when last run{which}."
    if not runs:
        if is_required:
            yield "[interlinked:tests-not-run] This project requires a test run after a change of code. Run the tests."
        return
    if report.verdict is Verdict.VERIFIED:  # the code may be back as it was for an earlier run
        return
    own = {each.path for each in session.changes if each.id > runs[-1].position and session.is_own(each)}
    if changed := [session.name_of(path) for path in builder.testing.changed_after(runs[-1]) if path in own]:
        files = listed(changed, 4)
        reason = f"Your calls changed {files} after your last test run. Run it again."
        if runs[-1].is_amid_edits:
            reason = f"A command after your last test run may have changed {files}. Run the tests again by themselves."
        yield f"[interlinked:tests-out-of-date] {reason}"


def _weakening_reasons(weakened: list[Weakening]) -> Iterator[str]:
    telling = [each for each in weakened if each.after_failure and not each.is_explained]
    telling = [each for each in telling if each.kind not in MAY_BE_INTENDED]
    if telling:
        lines = [f"  {describe(each)}" for each in telling[:_MOST_LISTED]]
        if len(telling) > _MOST_LISTED:
            lines.append(f"  and {len(telling) - _MOST_LISTED} more")
        heading = (
            "[interlinked:weakened] These changes came right after the test or check that they concern had failed:"
        )
        yield "\n".join((heading, *lines))
