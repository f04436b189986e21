"""Records what a finished call shows about verification: a test run, a failed check, or git's hooks being skipped."""

import contextlib
from collections.abc import Iterator
from functools import partial

from msgspec import structs

from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.effects import Command
from interlinked_harness.core.events import Event, Unreadable
from interlinked_harness.core.pace import Outsized, Pace, Place
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.project.reading import current_text
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.effects.calls import effects_of
from interlinked_harness.report import check_output, git_hooks
from interlinked_harness.report.runs import recognising
from interlinked_harness.report.runs.recognising import Recognised
from interlinked_harness.report.values import CheckFailure, FailedCommit, Record, SkippedHooks
from interlinked_harness.shell.nodes import TooComplex
from interlinked_harness.timeline import steps
from interlinked_harness.timeline.plans import CallEnd
from interlinked_harness.timeline.storage import Storage


def records_of(event: Event, project: Project, config: Config, call: CallEnd, now: float) -> Iterator[Record]:
    """Yield the records that a finished call gives rise to, such as a test run.

    Use it on a thread, after the timeline has recorded the call.
    """
    try:
        effects = effects_of(event.call, event.cwd, Pace(Place.THREAD))
    except (Outsized, TooComplex, Unreadable):  # no run is seen, which never counts as a pass
        return
    text, within = recognising.output_of(event, effects, call.began_at), partial(_commands_in_scripts, event)
    found = recognising.test_runs_in(event, effects, text, config.settings.tests.commands, now, within)
    for each in found:
        yield structs.replace(each.run, position=_position(project, each, call.first_change))
    if places := check_output.error_places(effects, text, has_tests=bool(found)):
        yield CheckFailure(now, places)
    if git_hooks.skips_git_hooks(effects):
        yield SkippedHooks(now, excerpt(event.subject, 120))
    elif git_hooks.is_failed_commit(event, effects, text):
        yield FailedCommit(now)


def _commands_in_scripts(event: Event) -> list[Command]:
    pace = Pace(Place.THREAD)
    try:
        return effects_of(event.call, event.cwd, pace, lambda path: current_text(path, pace)).commands
    except (Outsized, TooComplex, Unreadable):
        return []


def _position(project: Project, found: Recognised, first_change: int) -> int:
    """Return the position in the timeline of the code that a test run tested."""
    with contextlib.closing(Storage(project)) as storage:
        if found.is_on_other_code or not storage.exists:
            return 0
        storage.open()
        if found.is_before_the_calls_changes and first_change:
            return first_change - 1
        return steps.position(storage)
