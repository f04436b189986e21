"""`interlinked checkpoint`."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from datetime import datetime
from pathlib import Path

import click

from interlinked_harness.cli.common import current_project, current_tree, json_option, show
from interlinked_harness.cli.timeline_parts import (
    has_history,
    reader_of,
    require_a_person,
    secrets_option,
    show_diff,
    this_timeline,
)
from interlinked_harness.core.config.source import ConfigSource
from interlinked_harness.core.project.files import is_within, real_place
from interlinked_harness.core.text import count, listed
from interlinked_harness.timeline import checkpoints, diffs, first_checkpoints, restoring
from interlinked_harness.timeline.checkpoints import Checkpoint
from interlinked_harness.timeline.coverage import covers_ignored_files
from interlinked_harness.timeline.opening import Timeline
from interlinked_harness.timeline.restoring import Comparison, Differences
from interlinked_harness.timeline.values import Change, TimelineError

_IGNORED_NOTE = "Ignored files are not included."


@click.group(epilog="Example: interlinked checkpoint restore")
def checkpoint() -> None:
    """List, compare and restore checkpoints, which are saved states of the whole working tree.

    The harness takes one before a risky call, and at regular intervals while an agent edits. To reverse a single step,
    use `interlinked undo`.
    """


@checkpoint.command("list", epilog="Example: interlinked checkpoint list --limit 5")
@click.option(
    "--limit",
    type=click.IntRange(min=1),
    default=20,
    show_default=True,
    help="How many checkpoints to list for each working tree.",
)
@click.option(
    "--all-trees", is_flag=True, help="Also list the checkpoints of the project's other worktrees, even removed ones."
)
@json_option
def list_checkpoints(limit: int, all_trees: bool, as_json: bool) -> None:
    """List this working tree's checkpoints, newest first."""
    project = current_project()
    tree, reports, lines = current_tree(project), list[dict[str, object]](), list[str]()
    if has_history():
        with _timeline() as timeline:
            trees = checkpoints.trees(timeline.storage) if all_trees else [tree]
            for each in trees:
                _list_tree(timeline, each, limit, reports, lines)
    has_ignored = covers_ignored_files(ConfigSource(project).load())
    lines = [*(lines or [f"No checkpoints of {_flat(tree)} yet."]), *([] if has_ignored else [_IGNORED_NOTE])]
    show(as_json, {"checkpoints": reports, "ignored_files_included": has_ignored}, lines)


def _list_tree(timeline: Timeline, tree: str, limit: int, reports: list[dict[str, object]], lines: list[str]) -> None:
    saved = list(checkpoints.of_tree(timeline.storage, tree))
    if not saved:
        return
    present = restoring.present_state(timeline, tree)
    lines.append(f"Checkpoints of {_flat(tree)}, and how it differs from each:")
    for each in saved[:limit]:
        comparison = Comparison(timeline, each, present)
        found = comparison.differences
        sizes = {
            "changed": len(found.changed),
            "missing": len(found.missing),
            "new": len(found.kept) + len(found.surplus),
            "blocked": len(found.blocked),
        }
        reports.append({**_summary(timeline, each, comparison), "differences": sizes})
        differs = ", ".join(f"{size} {label}" for label, size in sizes.items() if size) or "no difference"
        lines.append(f"  {_headline(each)}  ({differs})")
    if len(saved) > limit:
        lines.append(f"  and {len(saved) - limit} older; to see them: --limit {len(saved)}")


@checkpoint.command("show", epilog="Example: interlinked checkpoint show 3fa91c07")
@click.argument("checkpoint_id", metavar="[ID]", required=False)
@secrets_option
@json_option
def show_checkpoint(checkpoint_id: str | None, show_secrets: bool, as_json: bool) -> None:
    """Show how the working tree differs from a checkpoint (default: the newest), with a diff."""
    with _timeline() as timeline:
        chosen = checkpoints.find(timeline.storage, current_tree(timeline.storage.project), checkpoint_id)
        comparison = Comparison(timeline, chosen, restoring.present_state(timeline, chosen.tree, chosen))
        since = sorted(Change(each.path, each.after, each.before) for each in comparison.plan.files.values())
        reader = reader_of(timeline, show_secrets=show_secrets)
        diff = list(diffs.of_files(timeline.storage, timeline.storage.root, since, reader))
    found, summary = comparison.differences, _summary(timeline, chosen, comparison)
    if as_json:
        show(True, summary | asdict(found), ())
        return
    lines = [
        _headline(chosen),
        f"{count(comparison.file_count, 'file')} of {_flat(chosen.tree)}",
        *(["The working tree does not differ."] if found == Differences() else []),
        *_section("Changed since; a restore puts back", found.changed),
        *_section("Missing now; a restore brings back", found.missing),
        *_section("Created since; a restore keeps", found.kept),
        *_section("Created since; undoing the restore removes", found.surplus),
        *_section("Cannot be restored", _with_causes(found.blocked)),
        *_section("Left out of this checkpoint", _with_causes(comparison.left_out)),
        *([] if summary["ignored_files_included"] else [_IGNORED_NOTE]),
    ]
    show_diff([*lines, *diff])


@checkpoint.command(epilog="Example: interlinked checkpoint restore 3fa91c07 src/app.py")
@click.argument("arguments", metavar="[ID] [PATH]...", nargs=-1)
@json_option
def restore(arguments: tuple[str, ...], as_json: bool) -> None:
    """Restore the files of a checkpoint (default: the newest), or only those at each PATH.

    The current state is saved first, and the command prints how to undo the restore. Files created since the checkpoint
    are kept, unless you are undoing an earlier restore.
    """
    checkpoint_id = arguments[0] if arguments and checkpoints.ID.fullmatch(arguments[0]) else None
    named_paths = arguments[1:] if checkpoint_id else arguments
    with _timeline() as timeline:
        require_a_person(timeline)
        tree = current_tree(timeline.storage.project)
        # After restoring one file, the next is wanted from the same checkpoint, and not from that restore's undo point.
        chosen = checkpoints.find(timeline.storage, tree, checkpoint_id, or_undo_point=not named_paths)
        paths = [_within(chosen.tree, tree, path) for path in named_paths]
        comparison = Comparison(timeline, chosen, restoring.present_state(timeline, chosen.tree, chosen), paths)
        done = restoring.restore(timeline, chosen, comparison)
    summary = _summary(timeline, chosen, comparison)
    lines = [
        _headline(chosen),
        *_section(f"Restored in {_flat(chosen.tree)}", done.restored),
        *_section("Removed, to give back the earlier state", done.removed),
        *_section("NOT RESTORED", _with_causes(done.not_restored)),
        *_section("Left out of this checkpoint", _with_causes(comparison.left_out)),
        *([f"Kept {count(len(done.kept), 'file')} created since."] if done.kept else []),
        *([] if summary["ignored_files_included"] else [_IGNORED_NOTE]),
    ]
    if done.undo_id:
        lines.append(f"To undo: interlinked checkpoint restore {done.undo_id}")
    elif done.kept_aside:
        lines.append(f"The timeline's disk is full, so the replaced files were kept as {listed(done.kept_aside, 8)}.")
    elif not (done.restored or done.removed):
        lines.append("Nothing was changed. For earlier checkpoints: interlinked checkpoint list")
    show(as_json, summary | asdict(done), lines)
    if done.not_restored:
        raise SystemExit(1)


@contextlib.contextmanager
def _timeline() -> Iterator[Timeline]:
    if not has_history():
        raise TimelineError(f"there is no checkpoint of {current_tree(current_project())} yet")
    with this_timeline() as timeline:
        first_checkpoints.take_in(timeline.storage)
        yield timeline


def _within(tree: str, own_tree: str, path: str) -> str:
    """Turn a PATH argument into a full path in the checkpoint's working tree.

    When the command runs in another of the project's trees, the path is taken from the top of the checkpoint's.
    """
    if not path:
        raise click.UsageError("a PATH cannot be empty")
    full = os.path.normpath(os.path.join(os.getcwd() if tree == own_tree else tree, path))
    # The way to the tree may lead through a symlink. Inside it, names are taken as they are.
    for top in (*reversed(Path(full).parents), Path(full)):
        if is_within(real := real_place(top), tree):
            return str(Path(real) / Path(full).relative_to(top))
    raise TimelineError(f"{_flat(path)} is outside {tree}")


def _summary(timeline: Timeline, chosen: Checkpoint, comparison: Comparison) -> dict[str, object]:
    return {
        "id": chosen.id,
        "time": datetime.fromtimestamp(chosen.at).astimezone().isoformat(timespec="seconds"),
        "reason": chosen.reason,
        "tree": chosen.tree,
        "files": comparison.file_count,
        "left_out": comparison.left_out,
        "undoes_a_restore": chosen.is_undo_point,
        "ignored_files_included": chosen.number is None and covers_ignored_files(timeline.config),
    }


def _headline(chosen: Checkpoint) -> str:
    return f"{chosen.id}  {datetime.fromtimestamp(chosen.at):%Y-%m-%d %H:%M:%S}  {chosen.reason}"


def _with_causes(causes: dict[str, str]) -> list[str]:
    return [f"{path}: {cause}" for path, cause in causes.items()]


def _section(title: str, entries: Iterable[str]) -> list[str]:
    lines = [f"  {_flat(entry)}" for entry in entries]
    return [f"{title}:", *lines] if lines else []


def _flat(name: str) -> str:
    """Escape the newlines in a file's name, so that the name cannot be mistaken for another line of output."""
    return name.replace("\n", "\\n")
