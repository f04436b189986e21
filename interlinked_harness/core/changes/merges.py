"""Recognises a merge, rebase or cherry-pick, whose result may be broken although each of its sides was sound."""

from typing import NamedTuple

from interlinked_harness.core.changes.values import Merge
from interlinked_harness.core.project import git

_MOST_MOVES = 2_000


class _Move(NamedTuple):
    """An entry of HEAD's reflog."""

    commit: str
    parents: list[str]
    action: str  # such as "merge topic", "commit (merge)" or "rebase (finish)"


def merge_since(checkout: str, earlier_head: str, head: str) -> Merge | None:
    """Return what has been combined since HEAD stood at `earlier_head`, if anything. Raises CannotRead."""
    sides = [side for side in dict.fromkeys(_sides(_moves(checkout), earlier_head)) if git.commit_of(checkout, side)]
    if not sides or head in sides:  # a fast-forward combines nothing
        return None
    differences = [git.changed_between(checkout, side, head) for side in sides]
    return Merge(tuple(sides), frozenset().union(*differences), frozenset(differences[0].intersection(*differences)))


def _moves(checkout: str) -> list[_Move]:
    """HEAD's latest moves, newest first."""
    entries = git.paths(
        checkout, "log", "--walk-reflogs", "-z", f"-{_MOST_MOVES}", "--format=%H%n%P%n%gs", "HEAD", "--"
    )
    fields = (entry.split("\n", 2) for entry in entries)
    return [_Move(commit, parents.split(), subject.partition(":")[0]) for commit, parents, subject in fields]


def _sides(moves: list[_Move], earlier_head: str) -> list[str]:
    """The commits that were combined on the way from `earlier_head`. Whatever came before a checkout is left behind."""
    others: list[str] = []
    ours = ""
    for at, move in enumerate(moves):
        if move.action.endswith("(finish)"):
            # A rebase may have stopped at conflicts, so it can have begun before `earlier_head`.
            starts = (number for number in range(at, len(moves) - 1) if moves[number].action.endswith("(start)"))
            start = next(starts, None)
            return others if start is None else [moves[start + 1].commit, moves[start].commit, *others]
        is_part_of_a_rebase = move.action.startswith("rebase") or move.action.endswith(("(start)", "(pick)"))
        if move.commit == earlier_head or move.action in ("checkout", "reset") or is_part_of_a_rebase:
            break
        is_fast_forward = at + 1 == len(moves) or moves[at + 1].commit not in move.parents[:1]
        if not is_fast_forward and (len(move.parents) > 1 or "cherry-pick" in move.action):
            ours = move.parents[0]
            others += move.parents[1:]
    return [ours, *others] if ours else []


def in_conflict(checkout: str) -> list[str]:
    """The names of the files that git has left in conflict. Raises CannotRead."""
    entries = git.paths(checkout, "ls-files", "--unmerged", "-z")
    return list(dict.fromkeys(entry.partition("\t")[2] for entry in entries))
