"""Separates a session's edits to a file from the commits that git has brought to the same file."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import groupby

from interlinked_harness.core.doubt import assuming
from interlinked_harness.report import conflicts
from interlinked_harness.timeline import git_state, git_undo, merging
from interlinked_harness.timeline.steps import History
from interlinked_harness.timeline.values import Change, GitUse, Version

_LARGEST_MERGED = 2 << 20
_SHA1_DIGITS = 40


class OthersCommits:
    """A *trail* is one file's changes, by anyone, since the session first changed it."""

    def __init__(self, history: History, content_of: Callable[[Version], bytes]) -> None:
        self.made_up: dict[str, bytes] = {}  # the content of each version from `start_of` that no file has ever had
        self.is_brought_by_git = cache(self._is_brought_by_git)
        self._history, self._content_of = history, content_of
        self._staged_in = cache(self._read_staged)

    def start_of(self, trail: Sequence[Change]) -> Version:
        """Return the file as it would be now without the trail's edits. Raises CannotRead."""
        if not self._are_in(trail):
            return trail[0].before
        last = self._history.steps[next(filter(self.is_brought_by_git, reversed(trail))).step]
        # After a merge the edits are still there, even if they cannot be told apart. After a checkout they are gone.
        on_conflict = "--theirs" if last.git_use & (GitUse.COMBINES | GitUse.PULLS) else "--ours"
        groups = groupby(self._edits_among(trail), bool)
        spans = [list(filter(None, group)) for is_an_edit, group in groups if is_an_edit]
        version = trail[-1].after
        for span in reversed(spans):
            version = self._reverted(version, span[0].before, span[-1].after, on_conflict)
        return version

    def _is_brought_by_git(self, change: Change) -> bool:
        """Return whether a change came from a checkout, a pull or the like."""
        in_git, step = self._history.git_changes.get(change.step, ()), self._history.steps[change.step]
        if all(each.name.startswith(git_state.INDEX) for each in in_git):
            return False
        if GitUse.WITH_EDITS in step.git_use:
            return assuming(False, self._is_as_staged, change)
        return step.tool is None or bool(step.git_use)

    def _is_as_staged(self, change: Change) -> bool:
        """Whether the step has put this very version into git's index, as git does with each file that it brings."""
        blobs, version = self._staged_in(change.step).get(change.path), change.after
        if blobs is None or not (blobs and version.exists):
            return blobs == [] and not version.exists
        if len(blobs) > 1 or not _can_be_merged(version):  # a conflict, or a file that is compared with nothing
            return True
        content, algorithm = self._content_of(version), "sha1" if len(blobs[0]) == _SHA1_DIGITS else "sha256"
        spellings = (content, content.replace(b"\r\n", b"\n"))  # git may convert line endings
        return any(
            hashlib.new(algorithm, b"blob %d\0%b" % (len(each), each)).hexdigest() == blobs[0].decode()
            for each in spellings
        )

    def _read_staged(self, step: int) -> dict[str, list[bytes]]:
        """Map each file whose entry in git's index a step has changed to the blobs that it then had there."""
        checkout_of, staged = cache(git_undo.checkout_of), {}
        for change in (each for each in self._history.git_changes[step] if each.name.startswith(git_state.INDEX)):
            path = os.path.join(checkout_of(change.git_dir), change.name.removeprefix(git_state.INDEX))
            staged[path] = git_state.objects_in(change.name, change.after)
        return staged

    def _edits_among(self, trail: Sequence[Change]) -> Iterator[Change | None]:
        """Yield the trail's edits in order, with None for each of git's changes and each resolution of a conflict."""
        for change in trail:
            if self.is_brought_by_git(change):
                yield None
            elif _can_be_merged(change.before) and conflicts.has_conflicts(self._content_of(change.before)):
                yield None
                if _can_be_merged(change.after):
                    before, after = map(self._content_of, (change.before, change.after))
                    if (resolved := conflicts.only_resolved(before, after)) != after:
                        yield change._replace(before=self._make_up(change.after, resolved))
            else:
                yield change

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
        return present if content is None or content == ours else self._make_up(present, content)

    def _make_up(self, like: Version, content: bytes) -> Version:
        version = Version(like.mode, f"made up {len(self.made_up)}", len(content))
        self.made_up[version.content] = content
        return version


def _can_be_merged(version: Version) -> bool:
    return version.is_file and version.size <= _LARGEST_MERGED
