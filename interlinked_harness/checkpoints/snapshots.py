"""Take a checkpoint of a working tree."""

import contextlib
import os
import stat
from collections import Counter, defaultdict
from collections.abc import Collection
from pathlib import Path

from interlinked_harness.checkpoints import pruning, records
from interlinked_harness.checkpoints.records import Checkpoint, Content
from interlinked_harness.checkpoints.selection import Selection, select
from interlinked_harness.checkpoints.vault import CheckpointError, GitFailed, Vault, join_paths, opened, split_paths
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.secrets.redact import excerpt

__all__ = ["Checkpoint", "CheckpointError", "take"]

PLAIN, EXECUTABLE, LINK, FOLDER = "100644", "100755", "120000", "040000"
_BATCH = 1000
_SAME_TICK_S = 2


def take(project: Project, tree: Path, reason: str, deadline_s: float) -> Checkpoint:
    """A checkpoint of `tree` as it is now: the newest one, if nothing has changed since.

    Threads and processes may call this at once. The wait for one another counts towards `deadline_s`.
    """
    tree = Path(os.path.realpath(tree))
    with opened(project, deadline_s) as vault:
        content = capture(vault, tree, max_mb=pruning.MAX_TOTAL_MB)
        checkpoint = _reuse(vault, tree, content) or records.add(vault, tree, excerpt(reason), content)
        if pruning.is_due(vault):
            with contextlib.suppress(CheckpointError, OSError):  # the checkpoint stands all the same
                pruning.prune(vault)
    return checkpoint


def capture(vault: Vault, tree: Path, even_if_ignored: Collection[str] = (), max_mb: int | None = None) -> Content:
    """Store the tree's files in the vault, without recording a checkpoint for them."""
    if not tree.is_dir():
        raise CheckpointError(f"{tree} is not a folder")
    index = vault.shelf(tree) / "index"
    index.parent.mkdir(0o700, parents=True, exist_ok=True)

    def attempt() -> Content:
        selection = select(vault, tree, even_if_ignored)
        if max_mb and sum(status.st_size for status in selection.files.values()) > max_mb * 2**20:
            raise CheckpointError(f"the files that are not ignored come to more than {max_mb} MB")
        _update_index(vault, tree, index, selection)
        git_tree = vault.git("write-tree", index=index).decode().strip()
        return Content(git_tree, len(selection.files), *_modes(selection), selection.left_out)

    # Git gives up when a file changes under it. If that was not the cause, the index may be damaged.
    for _ in range(2):
        with contextlib.suppress(GitFailed):
            return attempt()
    index.unlink(missing_ok=True)
    return attempt()


def _reuse(vault: Vault, tree: Path, content: Content) -> Checkpoint | None:
    for file in records.record_files(vault.shelf(tree))[:1]:
        newest = records.read(file)
        # Restoring an undo point removes newer files, so it cannot stand in for an ordinary checkpoint.
        if newest and newest.content == content and not newest.undo:
            file.touch()  # it is being relied on again, so its age starts anew
            return newest
    return None


def _update_index(vault: Vault, tree: Path, index: Path, selection: Selection) -> None:
    def update(paths: list[str], *options: str) -> None:
        if paths:
            vault.git("update-index", *options, "-z", "--stdin", tree=tree, index=index, stdin=join_paths(paths))

    indexed = split_paths(vault.git("ls-files", "-z", tree=tree, index=index)) if index.exists() else []
    indexed_at = index.stat().st_mtime if indexed else 0
    known = {path for path in indexed if path in selection.files and not _may_fool(selection.files[path], indexed_at)}
    update([path for path in indexed if path not in known], "--force-remove")
    update(sorted(known), "--add", "--remove", "--replace")
    # In batches, so that a tree too large for one deadline is further along at the next.
    new = [path for path in selection.files if path not in known]
    for start in range(0, len(new), _BATCH):
        update(new[start : start + _BATCH], "--add", "--remove", "--replace")


def _may_fool(status: os.stat_result, indexed_at: float) -> bool:
    """Return whether git's stat cache might miss a change to this file.

    Git may compare whole seconds. It distrusts a recent mtime, but not one that was set back, as by `cp -p`.
    """
    return status.st_ctime > indexed_at - _SAME_TICK_S and int(status.st_mtime) != int(status.st_ctime)


def _modes(selection: Selection) -> tuple[dict[str, int], dict[str, int]]:
    by_kind = defaultdict[str, dict[str, int]](dict, {FOLDER: selection.folder_modes})
    for path, status in selection.files.items():
        if not stat.S_ISLNK(status.st_mode):
            by_kind[EXECUTABLE if status.st_mode & stat.S_IXUSR else PLAIN][path] = stat.S_IMODE(status.st_mode)
    usual = {kind: Counter(modes.values()).most_common(1)[0][0] for kind, modes in by_kind.items() if modes}
    return usual, {path: mode for kind, modes in by_kind.items() for path, mode in modes.items() if mode != usual[kind]}
