"""Separates a session's edits to a file from the commits that git has brought to the same file."""

from collections.abc import Callable, Sequence
from itertools import groupby

from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.timeline import git_state, merging
from interlinked_harness.timeline.steps import History
from interlinked_harness.timeline.values import Change, Step, Version

_LARGEST_MERGED = 2 << 20
_BRINGS_COMMITS = lazy_regex(
    r"\bgit\b[^;&|]*\b(?:checkout|switch|pull|merge|rebase|reset|cherry-pick)\b|\bpr checkout\b"
)
_COMBINES_COMMITS = lazy_regex(r"\bgit\b[^;&|]*?\s(?:merge|rebase|cherry-pick)(?:\s|$)")


def combines_commits(step: Step) -> bool:
    """Whether a step is a merge, a rebase or a cherry-pick."""
    return bool(_COMBINES_COMMITS.search(step.subject))


class OthersCommits:
    """A *trail* is one file's changes, by anyone, since the session first changed it."""

    def __init__(self, history: History, content_of: Callable[[Version], bytes]) -> None:
        self.made_up: dict[str, bytes] = {}  # the content of each version from `start_of` that no file has ever had
        self._history, self._content_of = history, content_of

    def is_brought_by_git(self, change: Change) -> bool:
        """Return whether a change came from a checkout, a pull or the like."""
        in_git, step = self._history.git_changes.get(change.step, ()), self._history.steps[change.step]
        moves_head = any(not each.name.startswith(git_state.INDEX) for each in in_git)
        return moves_head and (step.tool is None or bool(_BRINGS_COMMITS.search(step.subject)))

    def start_of(self, trail: Sequence[Change]) -> Version:
        """Return the file as it would be now without the trail's edits. Raises CannotRead."""
        if not self._are_in(trail):
            return trail[0].before
        last = self._history.steps[next(filter(self.is_brought_by_git, reversed(trail))).step]
        # After a merge the edits are still there, even if they cannot be told apart. After a checkout they are gone.
        on_conflict = "--theirs" if combines_commits(last) or "pull" in last.subject.split() else "--ours"
        groups = groupby(trail, lambda each: self.is_brought_by_git(each) or self._resolves_a_conflict(each))
        spans = [list(group) for is_gits, group in groups if not is_gits]
        version = trail[-1].after
        for span in reversed(spans):
            version = self._reverted(version, span[0].before, span[-1].after, on_conflict)
        return version

    def _are_in(self, trail: Sequence[Change]) -> bool:
        """Whether git has brought a version that the file had not had before, which `git stash pop` does not."""
        seen = set[Version]()
        for change in trail:
            if change.after not in seen and self.is_brought_by_git(change):
                return True
            seen |= {change.before, change.after}
        return False

    def _reverted(self, present: Version, before: Version, after: Version, on_conflict: str) -> Version:
        if present == after or not before.exists:
            return before
        if not all(map(_can_be_merged, (present, after, before))):
            return present
        ours, base, theirs = map(self._content_of, (present, after, before))
        content = merging.reverted(ours, base, theirs, on_conflict)
        if content is None or content == ours:
            return present
        version = Version(present.mode, f"made up {len(self.made_up)}", len(content))
        self.made_up[version.content] = content
        return version

    def _resolves_a_conflict(self, change: Change) -> bool:
        return _can_be_merged(change.before) and b"\n<<<<<<< " in b"\n" + self._content_of(change.before)


def _can_be_merged(version: Version) -> bool:
    return version.is_file and version.size <= _LARGEST_MERGED
