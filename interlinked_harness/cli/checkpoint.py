"""`interlinked checkpoint`."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from datetime import datetime
from pathlib import Path

import click

from interlinked_harness.checkpoints import records, restoring
from interlinked_harness.checkpoints.comparing import (
    Differences,
    compare,
    present_state,
    state_before_restoring,
    state_of,
)
from interlinked_harness.checkpoints.records import Checkpoint
from interlinked_harness.checkpoints.vault import CheckpointError, Vault, opened
from interlinked_harness.cli.common import current_project, current_tree, json_option, show
from interlinked_harness.core.project.files import is_within
from interlinked_harness.core.text import count, printable

_DEADLINE_S = 600
_IGNORED_NOTE = "Ignored files are not included in checkpoints."


@click.group(epilog="Example: interlinked checkpoint restore")
def checkpoint() -> None:
    """Bring back files that an agent deleted or overwrote. Ignored files are not included."""


@checkpoint.command("list", epilog="Example: interlinked checkpoint list --limit 5")
@click.option("--limit", type=click.IntRange(min=1), default=20, show_default=True, help="How many to list per tree.")
@click.option("--all-trees", is_flag=True, help="Also list those of the project's other worktrees, even removed ones.")
@json_option
def list_checkpoints(limit: int, all_trees: bool, as_json: bool) -> None:
    """List this working tree's checkpoints, newest first."""
    reports, lines = [], []
    with _vault() as (vault, tree):
        shelves = vault.shelves() if all_trees else [vault.shelf(tree)]
        for shelf in shelves:
            saved = list(records.on_shelf(shelf))
            if not saved:
                continue
            listed = saved[:limit]
            present = present_state(vault, Path(saved[0].tree))
            lines.append(f"Checkpoints of {_flat(saved[0].tree)}, and how it differs from each:")
            for each in listed:
                found = compare(each, state_of(vault, each.content), present)
                sizes = {
                    "changed": len(found.changed),
                    "missing": len(found.missing),
                    "new": len(found.kept) + len(found.surplus),
                    "blocked": len(found.blocked),
                }
                reports.append({**_summary(each), "differences": sizes})
                differs = ", ".join(f"{size} {label}" for label, size in sizes.items() if size) or "no difference"
                lines.append(f"  {_headline(each)}  ({differs})")
            if older := len(saved) - len(listed):
                lines.append(f"  and {older} older; to see them: --limit {len(saved)}")
    result = {"checkpoints": reports, "ignored_files_included": False}
    show(as_json, result, [*(lines or [f"No checkpoints of {_flat(str(tree))} yet."]), _IGNORED_NOTE])


@checkpoint.command("show", epilog="Example: interlinked checkpoint show 3fa91c07")
@click.argument("checkpoint_id", metavar="[ID]", required=False)
@json_option
def show_checkpoint(checkpoint_id: str | None, as_json: bool) -> None:
    """Show how the working tree differs from a checkpoint (default: the newest)."""
    with _vault() as (vault, tree):
        chosen = records.find(vault, tree, checkpoint_id)
        saved = state_of(vault, chosen.content)
        found = compare(chosen, saved, state_before_restoring(vault, chosen, saved))
    lines = [
        _headline(chosen),
        f"{count(chosen.content.file_count, 'file')} of {_flat(chosen.tree)}",
        *(["The working tree does not differ."] if found == Differences() else []),
        *_section("Changed since; a restore puts back", found.changed),
        *_section("Missing now; a restore brings back", found.missing),
        *_section("Created since; a restore keeps", found.kept),
        *_section("Created since; undoing the restore removes", found.surplus),
        *_section("Cannot be restored", _with_causes(found.blocked)),
        *_section("Left out of this checkpoint", _with_causes(chosen.content.left_out)),
        _IGNORED_NOTE,
    ]
    show(as_json, {**_summary(chosen), **asdict(found), "ignored_files_included": False}, lines)


@checkpoint.command(epilog="Example: interlinked checkpoint restore 3fa91c07 src/app.py")
@click.argument("arguments", metavar="[ID] [PATH]...", nargs=-1)
@json_option
def restore(arguments: tuple[str, ...], as_json: bool) -> None:
    """Bring back a checkpoint's files (default: the newest), or only those at each PATH.

    The present state is saved first, so a restore can be undone. Files created since are kept, except when undoing.
    """
    checkpoint_id = arguments[0] if arguments and records.ID.fullmatch(arguments[0]) else None
    with _vault() as (vault, tree):
        chosen = records.find(vault, tree, checkpoint_id)
        named_paths = arguments[1:] if checkpoint_id else arguments
        paths = [_within(chosen.tree, tree, path) for path in named_paths]
        done = restoring.restore(vault, chosen, paths)
    lines = [
        _headline(chosen),
        *_section(f"Restored in {_flat(chosen.tree)}", done.restored),
        *_section("Removed, to give back the earlier state", done.removed),
        *_section("NOT RESTORED", _with_causes(done.not_restored)),
        *_section("Left out of this checkpoint", _with_causes(chosen.content.left_out)),
        *([f"Kept {count(len(done.kept), 'file')} created since."] if done.kept else []),
        _IGNORED_NOTE,
        f"To undo: interlinked checkpoint restore {done.undo_id}"
        if done.undo_id
        else "Nothing was changed. For earlier checkpoints: interlinked checkpoint list",
    ]
    show(as_json, {**_summary(chosen), **asdict(done), "ignored_files_included": False}, lines)
    if done.not_restored:
        raise SystemExit(1)


@contextlib.contextmanager
def _vault() -> Iterator[tuple[Vault, Path]]:
    project = current_project()
    tree = Path(current_tree(project))
    try:
        with opened(project, _DEADLINE_S) as vault:
            yield vault, tree
    except CheckpointError as error:
        raise click.ClickException(printable(_flat(str(error)))) from error


def _within(tree: str, own_tree: Path, path: str) -> str:
    """Turn a PATH argument into a path relative to the checkpoint's working tree.

    When the command runs in another of the project's trees, the path is taken from the top of the checkpoint's.
    """
    if not path:
        raise click.UsageError("a PATH cannot be empty")
    full = os.path.normpath(os.path.join(os.getcwd() if tree == str(own_tree) else tree, path))
    # The way to the tree may lead through a symlink. Inside it, names are taken as they are.
    for top in (*reversed(Path(full).parents), Path(full)):
        if is_within(real := os.path.realpath(top), tree):
            return os.path.relpath(Path(real) / Path(full).relative_to(top), tree)
    raise CheckpointError(f"{path} is outside {tree}")


def _summary(chosen: Checkpoint) -> dict[str, object]:
    return {
        "id": chosen.id,
        "time": datetime.fromtimestamp(chosen.taken_at).astimezone().isoformat(timespec="seconds"),
        "reason": chosen.reason,
        "tree": chosen.tree,
        "files": chosen.content.file_count,
        "left_out": chosen.content.left_out,
        "undoes_a_restore": chosen.undo is not None,
    }


def _headline(chosen: Checkpoint) -> str:
    return f"{chosen.id}  {datetime.fromtimestamp(chosen.taken_at):%Y-%m-%d %H:%M:%S}  {chosen.reason}"


def _with_causes(causes: dict[str, str]) -> list[str]:
    return [f"{path}: {cause}" for path, cause in causes.items()]


def _section(title: str, entries: Iterable[str]) -> list[str]:
    lines = [f"  {_flat(entry)}" for entry in entries]
    return [f"{title}:", *lines] if lines else []


def _flat(name: str) -> str:
    """Escape the newlines in a file's name.

    `printable` lets a newline through, with which a file's name could pose as a line of ours.
    """
    return name.replace("\n", "\\n")
