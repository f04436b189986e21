"""Delete old checkpoints, to keep the vault within its limits on age and size."""

import os
import time
from pathlib import Path

from interlinked_harness.checkpoints import records
from interlinked_harness.checkpoints.vault import GitFailed, Vault

MAX_AGE_DAYS = 14
MAX_TOTAL_MB = 1024
MAX_COUNT = 1000
INTERVAL_S = 3600


def is_due(vault: Vault) -> bool:
    stamp = vault.folder / "pruned"
    if not stamp.exists():
        stamp.touch()
    return abs(time.time() - stamp.stat().st_mtime) >= INTERVAL_S


def prune(vault: Vault) -> None:
    """Delete checkpoints, oldest first, until the vault is within its limits.

    The newest checkpoint of a working tree is kept for as long as that tree exists.
    """
    (vault.folder / "pruned").touch()  # first, so that a prune that runs out of time does not slow every later call
    expendable = sorted(
        (file for shelf in vault.shelves() for file in _expendable(shelf)),
        key=lambda file: (file.stat().st_mtime_ns, file.name),
    )
    oldest_allowed = time.time() - MAX_AGE_DAYS * 86400
    too_old = sum(file.stat().st_mtime < oldest_allowed for file in expendable)
    dropping = max(too_old, len(expendable) - MAX_COUNT)
    while True:
        for file in expendable[:dropping]:
            file.unlink()
        del expendable[:dropping]
        _drop_unused_objects(vault)
        if not expendable or _size(vault) <= MAX_TOTAL_MB * 2**20:
            return
        dropping = max(1, len(expendable) // 4)


def _expendable(shelf: Path) -> list[Path]:
    files = records.record_files(shelf)
    newest = records.read(files[0]) if files else None
    return files[1:] if newest and os.path.isdir(newest.tree) else files


def _drop_unused_objects(vault: Vault) -> None:
    in_use = set()
    for shelf in vault.shelves():
        saved = {checkpoint.content.git_tree for checkpoint in records.on_shelf(shelf)}
        in_use |= saved
        # Git does not store an unchanged file again, so an index must not outlive its objects.
        index = shelf / "index"
        if saved and (indexed := _indexed_tree(vault, index)):
            in_use.add(indexed)
        else:
            index.unlink(missing_ok=True)
    vault.git("prune", "--expire=now", "--", *in_use)


def _indexed_tree(vault: Vault, index: Path) -> str | None:
    try:
        return vault.git("write-tree", index=index).decode().strip()
    except GitFailed:
        return None


def _size(vault: Vault) -> int:
    total = 0
    for folder, _, names in os.walk(vault.folder):
        vault.time_left()
        total += sum(os.lstat(f"{folder}/{name}").st_blocks * 512 for name in names)
    return total
