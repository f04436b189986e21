"""Decides what an edited file is compared with, when its baseline is unknown or git has since changed the file."""

import re
import tempfile
from pathlib import Path

from interlinked_harness.core.changes.head_moves import checkout_since
from interlinked_harness.core.changes.values import Baseline
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import Allowance, read_text

CONFLICT = re.compile(rb"^<{7} ", re.M)
LARGEST_FILE = 32 << 20


def usable(baseline: Baseline, path: str, tree: str, scratch: Path) -> Baseline:
    """Return the baseline to compare with, taking it from git if the saved one is unknown, in conflict or outdated."""
    was_in_conflict = CONFLICT.search(baseline.content or b"") and not CONFLICT.search(read_text(path).encode())
    is_sound = baseline.known and not was_in_conflict
    move = checkout_since(baseline, path, tree) if is_sound else None
    if is_sound and move is None:
        return baseline
    source = baseline.origin or path
    if (checkout := git.checkout_of(source)) is None:
        return Baseline(known=False, origin=baseline.origin)

    def content_at(commit: str) -> bytes | None:
        return git.contents_at(checkout, commit, [source], Allowance(LARGEST_FILE, LARGEST_FILE)).get(source)

    content = content_at("HEAD" if was_in_conflict else git.INDEX)
    if move and move[0] and (before := content_at(move[0])) and (after := content_at(move[1])):
        # After a commit and a rebase, git's version holds the edit itself. So apply only git's change to the baseline.
        content = _with_change(baseline.content or b"", before, after, scratch)
    return Baseline(content, known=False, origin=baseline.origin)


def _with_change(content: bytes, before: bytes, after: bytes, scratch: Path) -> bytes:
    """Apply to `content` the change from `before` to `after`, except where the two clash."""
    if any(b"\0" in each for each in (content, before, after)):
        return after
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        files = {"ours": content, "base": before, "theirs": after}
        for name, each in files.items():
            Path(folder, name).write_bytes(each.replace(b"\r\n", b"\n"))
        return git.ask(folder, "merge-file", "--stdout", "--ours", *files)
