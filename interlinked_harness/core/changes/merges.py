"""Recognises a merge, rebase or cherry-pick, whose result may be broken although each of its sides was sound.

The sides are given as commits, and the first is the one that was checked out. A query raises CannotRead if git fails.
"""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import dropwhile, takewhile

from interlinked_harness.core.changes.head_moves import Move, commits
from interlinked_harness.core.changes.values import MOST_FILES, Merge
from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project import git

_MOST_PICKS = 4  # each side costs a run of each tool
_MOST_NAMESAKES = 8  # commits with the same subject
_MOST_OF_A_MESSAGE = 4_096
_SIGNS = ("rebase-merge", "rebase-apply", "MERGE_HEAD", "SQUASH_MSG", "MERGE_MSG")
_SQUASHED = lazy_regex(r"^commit ([0-9a-f]{40,64})\b")


def merge_of(checkout: str, sides: Sequence[str], result: str, is_wanted: Callable[[str], bool]) -> Merge:
    """List the files in which `result`, a commit or the index, differs from the sides.

    If they are too many, those that differ from the nearest side are kept, which are usually a branch's own work.
    """
    differences = [frozenset(filter(is_wanted, git.changed_between(checkout, side, result))) for side in sides]
    files, combined = frozenset().union(*differences), frozenset.intersection(*differences)
    kept = next((each for each in (files, min(differences, key=len)) if len(each) <= MOST_FILES), frozenset())
    return Merge(tuple(sides), kept, combined & kept, left_out=len(files) - len(kept))


def committed_sides(checkout: str, moves: list[Move], earlier: list[Move], begun: Sequence[str]) -> tuple[str, ...]:
    """Return the commits that these moves of HEAD have combined, ignoring the moves before the latest checkout.

    `begun` has the sides of a merge that was in progress before these moves and has since ended. A squash merge leaves
    no other trace.
    """
    log = [*moves, *earlier]
    ours: list[str] = []
    others: list[str] = []
    picks: list[str] = []
    for at, move in _without_detours(moves):
        if move.action.endswith("(finish)"):
            ours = _start_of_rebase(log[at + 1 :]) or ours  # it may have stopped at conflicts, and so began earlier
            break
        if move.action in ("checkout", "reset") or _is_step_of_a_rebase(move):
            break
        is_fast_forward = log[at + 1].commit not in move.parents[:1]
        if not is_fast_forward and (len(move.parents) > 1 or "cherry-pick" in move.action):
            ours = move.parents[:1]
            others += move.parents[1:]
            picks += [] if move.parents[1:] else [move.commit]
    is_given_up = any(move.action in ("checkout", "reset") or move.action.endswith("(abort)") for move in moves)
    if begun and moves and not is_given_up:
        ours = [*begun, *ours[1:]]
    sides = _existing(checkout, [*ours, *others, *_originals(checkout, picks[:_MOST_PICKS])])
    return () if moves and moves[0].commit in sides else sides  # a fast-forward combines nothing


def _without_detours(moves: list[Move]) -> Iterator[tuple[int, Move]]:
    """Yield the moves with their positions, skipping from each return to a commit to the move that first reached it."""
    first = {move.commit: at for at, move in enumerate(moves) if not _is_step_of_a_rebase(move)}
    at = 0
    while at < len(moves):
        at = max(at, first.get(moves[at].commit, at))
        yield at, moves[at]
        at += 1


def _is_step_of_a_rebase(move: Move) -> bool:
    is_rebase = move.action.startswith("rebase") or move.action.endswith(("(start)", "(pick)"))
    return is_rebase and not move.action.endswith("(finish)")


def uncommitted_sides(checkout: str, head: str, log: list[Move]) -> tuple[str, ...]:
    """Return the sides of the merge, rebase or cherry-pick that is in progress, if there is one.

    Git marks one with plain files in its own folder, however refs are stored. No command prints them, so git is asked
    where they are.
    """
    places = git.ask(checkout, "rev-parse", *(word for name in _SIGNS for word in ("--git-path", name))).splitlines()
    paths = {name: os.path.join(checkout, os.fsdecode(place)) for name, place in zip(_SIGNS, places, strict=False)}
    sign = next((name for name, path in paths.items() if os.path.exists(path)), None)
    if sign is None:
        return ()
    if sign.startswith("rebase"):
        return _existing(checkout, [*(_start_of_rebase(log) or _start_by_the_commits(checkout, head)), "REBASE_HEAD"])
    lines = _first_lines(paths[sign])
    if sign == "MERGE_HEAD":
        return _existing(checkout, [head, *lines])
    if sign == "SQUASH_MSG":
        return _existing(checkout, [head, *[found[1] for line in lines if (found := _SQUASHED.match(line))][:1]])
    picked = git.commit_of(checkout, "CHERRY_PICK_HEAD")  # which `--no-commit` does not set
    if not picked and lines:
        picked = _picked(checkout, lines[0], "", git.changed_between(checkout, head, git.INDEX))
    return _existing(checkout, [head, picked])


def _first_lines(path: str) -> list[str]:
    try:
        with open(path, errors="replace") as file:
            return file.read(_MOST_OF_A_MESSAGE).splitlines()
    except OSError as error:
        raise CannotRead(f"git's {os.path.basename(path)} could not be read ({error.strerror})") from None


def _existing(checkout: str, revisions: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (git.commit_of(checkout, each) for each in revisions if each))))


def _start_of_rebase(log: list[Move]) -> list[str]:
    """The commit that an unfinished rebase began at, and the one that it goes onto."""
    own = takewhile(lambda move: not move.action.endswith(("(finish)", "(abort)")), log)
    start = next((at for at, move in enumerate(own) if move.action.endswith("(start)")), len(log))
    return [log[start + 1].commit, log[start].commit] if start + 1 < len(log) else []


def _start_by_the_commits(checkout: str, head: str) -> list[str]:
    """Like `_start_of_rebase`, for a repository with no reflog.

    The rebase goes onto the newest commit that is not a copy of one of the branch's commits.
    """
    if not (began_at := git.commit_of(checkout, "ORIG_HEAD")):
        return [head]
    branch = {each.authorship for each in commits(checkout, began_at, f"^{head}")}
    line = dropwhile(lambda each: each.authorship in branch, commits(checkout, "--first-parent", head))
    return [began_at, next((each.id for each in line), head)]


def _originals(checkout: str, picks: list[str]) -> Iterator[str]:
    for pick in picks:
        copy = commits(checkout, "--no-walk", pick)[0]
        files = git.changed_between(checkout, copy.parents[0], pick)
        yield _picked(checkout, copy.authorship.split(" ", 2)[-1], copy.authorship, files)


def _picked(checkout: str, subject: str, authorship: str, files: Collection[str]) -> str:
    """Find the commit that a cherry-pick has copied, of which git keeps no record. Returns "" if none fits.

    It is on another branch, and has the same subject and authorship. Of several, it is the one that changed the most
    similar files, and then the oldest.
    """
    elsewhere = ("--no-merges", "--branches", "--remotes", "--tags", "--ignore-missing", "FETCH_HEAD", "^HEAD")
    found = commits(checkout, "--fixed-strings", f"--grep={subject[:40]}", *elsewhere) if subject else []
    namesakes = [
        each
        for each in found
        if each.parents
        and authorship in ("", each.authorship)
        and each.authorship.split(" ", 2)[-1].startswith(subject)
    ]
    likeness = {}
    for each in reversed(namesakes[:_MOST_NAMESAKES]):
        changed = git.changed_between(checkout, each.parents[0], each.id)
        if shared := changed.intersection(files):
            likeness[each.id] = len(shared) / len(changed.union(files))
    return max(likeness, key=likeness.__getitem__, default="")


def in_conflict(checkout: str) -> list[str]:
    """The names of the files that git has left in conflict."""
    entries = git.paths(checkout, "ls-files", "--unmerged", "-z")
    return list(dict.fromkeys(entry.partition("\t")[2] for entry in entries))
