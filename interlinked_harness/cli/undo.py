"""`interlinked undo`."""

from collections.abc import Iterator, Sequence

import click

from interlinked_harness.cli.broken_imports import BrokenImport, ImportCheck
from interlinked_harness.cli.common import current_project, current_tree, json_option, show
from interlinked_harness.cli.timeline_parts import (
    WithPaths,
    caller_of,
    headline,
    reader_of,
    secrets_option,
    session_option,
    show_diff,
    this_timeline,
)
from interlinked_harness.core.text import count, listed, not_checked, one_line
from interlinked_harness.timeline import diffs, git_undo, trees, undoing
from interlinked_harness.timeline.diffs import name_of
from interlinked_harness.timeline.selection import Request
from interlinked_harness.timeline.undoing import Undo
from interlinked_harness.timeline.values import kind_of_change

_DONE = {"added": "brought back", "modified": "restored", "deleted": "removed"}
_MOST_LISTED = 20


@click.command(cls=WithPaths, epilog="Example: interlinked undo 12 -- src/app.py")
@click.argument("steps", metavar="[STEP]...", nargs=-1)
@click.option(
    "--to",
    metavar="STEP",
    help="Reverse everything after this step, including your own changes. 0 reverses every step.",
)
@click.option("--turn", is_flag=True, help="Reverse all the steps of an agent's latest turn (its work on one prompt).")
@session_option
@click.option("--partial", is_flag=True, help="Skip files that cannot be restored, and reverse the rest.")
@click.option("--dry-run", is_flag=True, help="Show what would be undone, and change nothing.")
@secrets_option
@json_option
def undo(
    steps: tuple[str, ...],
    to: str | None,
    turn: bool,
    session: str | None,
    partial: bool,
    dry_run: bool,
    show_secrets: bool,
    as_json: bool,
    paths: Sequence[str],
) -> None:
    """Reverse steps, and keep the work that came after them.

    `interlinked timeline` lists the steps and their numbers. With no STEP, this reverses the latest step by an agent
    that has not been undone yet. Paths after `--` limit the undo to those files or folders.

    If a later change conflicts with the undo, nothing is changed and the exit code is 1. An undo is a step too, so it
    can be undone.
    """
    if sum((bool(steps), to is not None, turn, session is not None)) > 1:
        raise click.UsageError("give only one of STEP, --to, --turn and --session")
    project = current_project()
    root = current_tree(project)
    with this_timeline() as timeline:
        done = undoing.undo(
            timeline,
            Request(steps, to, turn, session, paths, trees.starting_with(root, project)),
            caller_of(timeline),
            is_dry_run=dry_run,
            is_partial=partial,
        )
        diff = []
        if dry_run and done.is_possible and not as_json:
            changes = sorted(done.plan.files.values())
            reader = reader_of(timeline, show_secrets=show_secrets)
            diff = list(diffs.of_files(timeline.storage, root, changes, reader))
            diff += diffs.of_git(done.plan.git)
        made = {path: each for path, each in done.plan.files.items() if path not in done.applied.failed}
        imports = ImportCheck(timeline.storage, root, made if done.is_possible and timeline.config.enabled else {})
    broken = imports.broken()
    warnings = list(_import_warnings(broken, imports.not_checked, dry_run))
    report = _report(done, root, dry_run)
    report["broken_imports"] = None if imports.not_checked else [each._asdict() for each in broken]
    if not done.is_possible:
        show(as_json, report, _refusal(done, root))
    elif dry_run and not as_json and (done.plan.files or done.plan.git or done.passed_over):
        skipped = [f"Would skip {name_of(path, root)}: {cause}" for path, cause in done.passed_over.items()]
        show_diff([*_undone("Would undo", done, root), *skipped, *warnings, *diff])
    else:
        show(as_json, report, [*_summary(done, root), *warnings])
    if not done.is_possible or done.applied.failed:
        raise SystemExit(1)


def _import_warnings(broken: list[BrokenImport], why_not_checked: str, dry_run: bool) -> Iterator[str]:
    if why_not_checked:
        yield not_checked("whether the undo breaks any import", why_not_checked)
    if broken:
        yield f"These files {'would' if dry_run else 'now'} import something that does not exist:"
        yield from (f"  {one_line(f'{file}:{line}: {name}')}" for file, line, name in broken[:_MOST_LISTED])
    if len(broken) > _MOST_LISTED:
        yield f"  and {len(broken) - _MOST_LISTED} more"


def _files(done: Undo, root: str) -> list[dict[str, str]]:
    return [
        {
            "path": path.removeprefix(f"{root}/"),
            "change": kind_of_change(existed=bool(change.before.content), exists=bool(change.after.content)),
        }
        for path, change in sorted(done.plan.files.items())
        if done.is_possible and not change.is_of_a_folder and path not in done.applied.failed
    ]


def _report(done: Undo, root: str, dry_run: bool) -> dict[str, object]:
    not_undone = done.obstacles | done.passed_over | done.applied.failed
    return {
        "steps": [str(step.id) for step in done.steps],
        "dry_run": dry_run,
        "undo_step": str(done.applied.step) if done.applied.step else None,
        "files": _files(done, root),
        "git": git_undo.labels(done.plan.git) if done.is_possible else [],
        "conflicts": {
            name_of(path, root): list(map(str, sorted(steps))) for path, steps in done.plan.conflicts.items()
        },
        "not_undone": {name_of(path, root): cause for path, cause in not_undone.items()},
        "kept_aside": done.applied.kept_aside,
    }


def _undone(verb: str, done: Undo, root: str) -> Iterator[str]:
    for step in done.steps[-_MOST_LISTED:]:
        yield f"{verb} step {step.id}: {one_line(headline(step, root), 100)}"
        if not step.is_certain:
            yield "  Check its files: the step may include changes by you or by another agent."
    if len(done.steps) > _MOST_LISTED:
        yield f"{verb} {count(len(done.steps) - _MOST_LISTED, 'earlier step')} too."


def _summary(done: Undo, root: str) -> Iterator[str]:
    passed_over = [f"NOT UNDONE: {name_of(path, root)}: {cause}" for path, cause in done.passed_over.items()]
    if not (done.plan.files or done.plan.git or passed_over):
        numbers = listed([str(step.id) for step in done.steps], 8)
        yield f"Nothing was changed, because what step {numbers} did is already reversed."
        return
    yield from _undone("Partly undid" if done.applied.failed or passed_over else "Undid", done, root)
    files = _files(done, root)
    yield from (f"  {_DONE[each['change']]} {name_of(each['path'], root)}" for each in files[:_MOST_LISTED])
    if len(files) > _MOST_LISTED:
        yield f"  and {len(files) - _MOST_LISTED} more"
    if done.plan.git:
        yield f"  restored in git: {listed(git_undo.labels(done.plan.git), 4)}"
    yield from (f"NOT UNDONE: {name_of(path, root)}: {cause}" for path, cause in done.applied.failed.items())
    yield from passed_over
    if done.applied.step:
        yield f"To take this back: interlinked undo {done.applied.step}"
    elif done.applied.kept_aside:
        names = [name_of(path, root) for path in done.applied.kept_aside]
        yield f"The timeline's disk is full, so the replaced files were kept as {listed(names, 8)}."


def _refusal(done: Undo, root: str) -> Iterator[str]:
    yield "Nothing was changed."
    conflicts, history = done.plan.conflicts, done.history
    for path, steps in list(conflicts.items())[:_MOST_LISTED]:
        numbers = listed([str(each) for each in sorted(steps)], 8)
        later = f"steps {numbers} are" if len(steps) > 1 else f"step {numbers} is"
        yield f"  {name_of(path, root)}: {later if steps else 'a later change is'} in the way"
    yield from (f"  {name_of(path, root)}: {cause}" for path, cause in list(done.obstacles.items())[:_MOST_LISTED])
    if in_the_way := sorted({step for steps in conflicts.values() for step in steps}):
        yield "The later steps:"
        yield from (f"{each:>5}  {one_line(headline(history.steps[each], root), 100)}" for each in in_the_way)
        numbers = " ".join(map(str, sorted({*in_the_way, *(step.id for step in done.steps)})))
        yield f"To undo those as well: interlinked undo {numbers}"
    yield "To undo only some files, name them after `--`." if conflicts else "To undo the rest, add --partial."
