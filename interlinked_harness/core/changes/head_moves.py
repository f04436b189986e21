"""Work out how HEAD has moved, from git's reflog or, if that is off or has expired, from the commits' dates."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby, pairwise, takewhile
from typing import NamedTuple

from interlinked_harness.core.changes.values import Baseline, Head, ReflogPlace
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import Allowance

_MOST_MOVES = 2_000
_CHECKOUTS = ("checkout", "merge", "rebase", "pull", "reset", "cherry-pick")


class Move(NamedTuple):
    """One move of HEAD. Lists of them begin with the newest."""

    commit: str
    parents: list[str]
    action: str  # such as "merge topic", "commit (merge)" or "rebase (finish)"
    at: int = 0

    @property
    def is_checkout(self) -> bool:
        """Whether git put committed content in place."""
        return self.action.startswith(_CHECKOUTS)

    @property
    def is_commit(self) -> bool:
        """Whether it committed what somebody had written."""
        return self.action.startswith(("commit", "revert")) and len(self.parents) < 2


class Commit(NamedTuple):
    id: str
    parents: list[str]
    committed_at: int
    authorship: str  # when, by whom and with what subject it was first made, which a copy of it keeps


def commits(checkout: str, *selection: str) -> list[Commit]:
    rows = git.log(checkout, ("%H", "%P", "%ct", "%at %ae %s"), f"-{_MOST_MOVES}", *selection)
    return [Commit(name, parents.split(), int(at or 0), authorship) for name, parents, at, authorship in rows]


def reflog(checkout: str) -> list[Move]:
    """HEAD's latest moves, as far as git has recorded them. HEAD must have a commit."""
    rows = git.log(checkout, ("%H", "%P", "%gd", "%gs"), "--walk-reflogs", "--date=unix", f"-{_MOST_MOVES}", "HEAD")
    return [
        Move(commit, parents.split(), subject.partition(":")[0], int(selector.rpartition("{")[2].rstrip("}")))
        for commit, parents, selector, subject in rows
    ]


def end_of(log: Sequence[Move]) -> ReflogPlace:
    """Identify the newest entry of a reflog, so that a later scan can tell which entries are new."""
    return ReflogPlace(_name_of(log[0]), log.count(log[0])) if log else ReflogPlace("", 0)


def _name_of(move: Move) -> str:
    return f"{move.at} {move.commit} {move.action}"


def moves_since(checkout: str, earlier: Head, commit: str, log: Sequence[Move]) -> tuple[list[Move], list[Move]]:
    """The moves that took HEAD from where it was last seen to `commit`, and at least one move before them."""
    if (place := earlier.reflog) and log and log[0].commit == commit:
        if not place.entry and log[-1].at >= int(earlier.seen_at):  # the reflog was empty at the last scan
            return list(log), [Move(earlier.commit, [], "")]
        alike = [at for at, move in enumerate(log) if _name_of(move) == place.entry]
        if len(alike) >= place.number > 0 and log[at := alike[-place.number]].commit == earlier.commit:
            return list(log[:at]), list(log[at:])
    moves = _by_the_commits(checkout, earlier, commit) if commit not in ("", earlier.commit) else []
    return moves, [Move(earlier.commit, [], "")]


def _by_the_commits(checkout: str, earlier: Head, commit: str) -> list[Move]:
    """Work out the moves from dates. A commit that is older than the last look can only have been checked out."""
    line = commits(checkout, "--first-parent", commit, *([f"^{earlier.commit}"] if earlier.commit else []))
    new = list(takewhile(lambda each: each.committed_at >= int(earlier.seen_at), line))
    if not new:
        return [Move(commit, [], "checkout")]
    base = next(iter(new[-1].parents), "")
    left = commits(checkout, earlier.commit, f"^{commit}") if earlier.commit else []
    if left and left[0].parents == new[-1].parents:  # it was amended
        return [*(_made(each, earlier) for each in new[:-1]), Move(new[-1].id, new[-1].parents, "commit (amend)")]
    authorships = {each.authorship for each in left}
    if copies := [each for each in new if each.authorship in authorships]:
        later = (_made(each, earlier) for each in new[: new.index(copies[0])])
        return [*later, Move(copies[0].id, [], "rebase (finish)"), Move(copies[-1].parents[0], [], "rebase (start)")]
    return [*(_made(each, earlier) for each in new), *([Move(base, [], "checkout")] if base != earlier.commit else [])]


def _made(commit: Commit, earlier: Head) -> Move:
    """Guess from a commit's parents and dates whether a merge, a cherry-pick or a plain commit made it."""
    is_copy = int(commit.authorship.partition(" ")[0] or 0) < int(earlier.seen_at)
    if len(commit.parents) > 1:
        return Move(commit.id, commit.parents, "merge")
    return Move(commit.id, commit.parents, "cherry-pick" if is_copy else "commit")


def steps(way: Sequence[Move]) -> Iterator[tuple[str, Move]]:
    """Each move but the oldest, in the order of time, with the commit that it left.

    Checkouts in a row count as one, since a rebase passes through commits that leave no trace in the files.
    """
    for is_checkout, group in groupby(pairwise(reversed(way)), key=lambda pair: pair[1].is_checkout):
        pairs = [(before.commit, move) for before, move in group]
        if is_checkout:
            yield pairs[0][0], pairs[-1][1]
        else:
            yield from pairs


def checkout_since(baseline: Baseline, path: str, tree: str) -> tuple[str, str] | None:
    """Find a checkout, merge or rebase that has changed a file since its baseline was taken. Raises CannotRead.

    Returns the commits before and after it. The first is empty if it is not known.
    """
    checkout = git.checkout_of(tree)
    if not (checkout and baseline.taken_at) or (stamp := git.head_stamp(checkout)) == baseline.head_stamp:
        return None
    log, since, name = _reflog_at(checkout, stamp), int(baseline.taken_at), f":(literal){path}"
    recent = list(takewhile(lambda move: move.at >= since, log))
    # The reflog's times are whole seconds, so the baseline may date from any point among the moves of its own second.
    # But an edit that was committed survives a checkout there and back, so then only their sum counts.
    fewest = len(recent) if git.may_have_committed(checkout, baseline.taken_at) else sum(m.at > since for m in recent)
    ways = (log[: number + 1] for number in range(fewest, len(recent) + 1))
    checkouts = dict.fromkeys(
        (before, move.commit) for way in ways for before, move in reversed(list(steps(way))) if move.is_checkout
    )
    for before, after in checkouts:
        if not git.ask(checkout, "diff-tree", "-r", "--name-only", before, after, "--", name):
            continue
        # The baseline may be what that very checkout had brought.
        size = len(baseline.content or b"")
        brought = git.contents_at(checkout, after, [path], Allowance(size, size))
        return (before, after) if path not in brought or brought[path] != baseline.content else None
    if len(recent) < len(log):
        return None
    # The reflog does not go back so far. But only git can have put an older commit's content in the file.
    last_change = git.commit_of(checkout) and git.ask(checkout, "rev-list", "-1", "--timestamp", "HEAD", "--", name)
    is_older = last_change and int(last_change.split()[0]) < since and not git.status(checkout, "--", path)
    return ("", "HEAD") if is_older else None


@lru_cache(maxsize=1)
def _reflog_at(checkout: str, stamp: int) -> list[Move]:
    """The reflog, which is asked for only once for all the files of a run."""
    return reflog(checkout) if git.commit_of(checkout) else []
