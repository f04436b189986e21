"""Works out which of the project's files to reserve for a call: those that it would write or delete."""

import itertools
import os

from interlinked_harness.core.project import git
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.touches import Touch, touches
from interlinked_harness.team.conflicts import reservable_name
from interlinked_harness.team.likely_writes import likely_writes

MOST_RESERVED = 1_000

_MOST_READS_FOLLOWED = 50


def tree_and_name(touch: Touch, situation: Situation) -> tuple[str, str] | None:
    """Return a file's working tree and its path in it, or None if it is outside the project or cannot be reserved."""
    tree = situation.tree_of(touch.path)
    is_own = tree == situation.root or (tree and git.tree_of(tree, situation.root) == tree)
    name = reservable_name(touch.path, tree) if tree and is_own else None
    return (tree, name) if tree and name else None


def to_reserve(situation: Situation) -> list[tuple[str, str]]:
    """The tree and name of each file to reserve for a call."""
    likely = (each for command in situation.effects.commands for each in likely_writes(command, situation))
    files = (file for touch in itertools.chain(touches(situation), likely) for file in files_of(touch, situation))
    return list(dict.fromkeys(itertools.islice(files, MOST_RESERVED)))


def names_read(situation: Situation) -> list[str]:
    """Return the project's files that a call reads by name, since an agent often edits them next."""
    reads = situation.effects.reads[:_MOST_READS_FOLLOWED]
    found = (tree_and_name(Touch(situation.real(each.path), (), each.by), situation) for each in reads)
    return [name for _, name in filter(None, found)]


def files_of(touch: Touch, situation: Situation) -> list[tuple[str, str]]:
    """Return the files that a write or a delete affects. For a deleted folder, those are the files that git tracks in
    it.
    """
    if not (found := tree_and_name(touch, situation)) or _is_a_glob(touch.path):
        return []
    if not touch.is_folder:
        is_folder = os.path.isdir(touch.path) or (touch.write and os.path.isdir(touch.write.origin or ""))
        return [] if is_folder else [found]
    tree, folder = found
    listed = situation.git(tree, "ls-files", "-z", "--", f":(literal){folder}") or b""
    names = os.fsdecode(listed).split("\0", MOST_RESERVED)[:-1]
    return [(tree, name) for name in names if reservable_name(f"{tree}/{name}", tree)]


def _is_a_glob(path: str) -> bool:
    return ("*" in path or "?" in path) and not os.path.lexists(path)
