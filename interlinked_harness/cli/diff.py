"""`interlinked diff`."""

from collections.abc import Sequence

import click

from interlinked_harness.cli.common import current_project, current_tree
from interlinked_harness.cli.timeline_parts import (
    WithPaths,
    caller_of,
    reader_of,
    secrets_option,
    session_option,
    show_diff,
    this_timeline,
)
from interlinked_harness.core.project.files import is_within
from interlinked_harness.timeline import diffs, selection
from interlinked_harness.timeline.steps import History, net_changes, net_git_changes
from interlinked_harness.timeline.values import TimelineError


@click.command(cls=WithPaths, epilog="Example: interlinked diff 12..15 -- src")
@click.argument("steps", metavar="[STEP | A..B]", required=False)
@session_option
@secrets_option
def diff(steps: str | None, session: str | None, show_secrets: bool, paths: Sequence[str]) -> None:
    """Show what a step changed (default: the latest step), or what a whole session changed.

    `interlinked timeline` lists the steps and their numbers. A..B compares the files after step A with the files after
    step B. Leave out A to start before the first step, and B to end at the latest one. Paths after `--` limit the diff
    to those files or folders.
    """
    if steps is not None and session is not None:
        raise click.UsageError("give either steps or --session")
    with this_timeline() as timeline:
        history = History(timeline.storage)
        if session is None:
            chosen = _steps_named(history, steps)
        else:
            chosen = [step.id for step in selection.steps_of_session(history, session, caller_of(timeline))]
        changes = net_changes(change for step in chosen for change in history.changes[step])
        changes = [each for each in changes if not paths or any(is_within(each.path, path) for path in paths)]
        reader = reader_of(timeline, show_secrets=show_secrets)
        lines = list(diffs.of_files(timeline.storage, current_tree(current_project()), changes, reader))
        if not paths:
            lines += diffs.of_git(net_git_changes(change for step in chosen for change in history.git_changes[step]))
    if lines:
        show_diff(lines)
    else:
        click.echo("No file differs.", err=True)


def _steps_named(history: History, name: str | None) -> list[int]:
    if name is None:
        return list(history.steps)[-1:]
    first, dots, last = name.partition("..")
    if not dots:
        return [selection.step_named(history, name).id]
    start = 0 if first in ("", "0") else selection.step_named(history, first).id
    end = selection.step_named(history, last).id if last else max(history.steps, default=0)
    if start > end:
        raise TimelineError(f"step {start} comes after step {end}; put the earlier one first")
    return [step for step in history.steps if start < step <= end]
