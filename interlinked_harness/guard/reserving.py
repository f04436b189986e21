"""The files of the project that a call would write or delete, as they are reserved."""

import itertools
import os

from interlinked_harness.guard.situation import Situation
from interlinked_harness.guard.touches import Touch, touches
from interlinked_harness.project import git
from interlinked_harness.team.conflicts import reservable_name

MOST_RESERVED = 1_000


def tree_and_name(touch: Touch, situation: Situation) -> tuple[str, str] | None:
    """None outside the project, and in one that is only linked to it."""
    tree = situation.tree_of(touch.path)
    is_own = tree == situation.root or (tree and git.tree_of(tree, situation.root) == tree)
    name = reservable_name(touch.path, tree) if tree and is_own else None
    return (tree, name) if tree and name else None


def to_reserve(situation: Situation) -> tuple[tuple[str, str], ...]:
    files = (each for each in touches(situation) if not (os.path.isdir(each.path) or _is_a_glob(each.path)))
    named = filter(None, (tree_and_name(each, situation) for each in files))
    return tuple(dict.fromkeys(itertools.islice(named, MOST_RESERVED)))


def _is_a_glob(path: str) -> bool:
    return ("*" in path or "?" in path) and not os.path.lexists(path)
