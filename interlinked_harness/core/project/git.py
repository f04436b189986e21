"""Read-only queries to git. Nothing here changes a repository."""

import io
import os
import re
from collections.abc import Iterable
from pathlib import Path

from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project.files import is_within, read_text, regular_size

_TIMEOUT_S = 10
COMMIT = lazy_regex(rb"^(\w+) (\w+) [^\t]*\tcommit(?! \(merge)", re.M)
CHECKOUT = lazy_regex(rb"^(\w+) (\w+) [^\t]*\t(?:checkout|merge|rebase|pull|reset|cherry-pick|revert)", re.M)


def ask(folder: str | Path, *arguments: str, stdin: bytes = b"") -> bytes | None:
    """Run git in `folder` and return its output. Returns None if it fails, times out or cannot be run."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    import subprocess  # most verdicts need no git

    try:
        run = subprocess.run(
            # An fsmonitor setting names a program, and an optional lock could fail the agent's own git call.
            ["git", "-c", "core.fsmonitor=false", "--no-optional-locks", *arguments],
            cwd=folder,
            env=environment,
            input=stdin,
            capture_output=True,
            timeout=_TIMEOUT_S,
            check=True,
        )
    except (OSError, ValueError, subprocess.SubprocessError):
        return None
    return run.stdout


def checkout_of(path: str) -> str | None:
    """Find the nearest folder at or above `path` that has a `.git`."""
    while not os.path.lexists(f"{path}/.git"):
        path, name = os.path.split(path)
        if not name:
            return None
    return path


def may_be_tracked(path: Path) -> bool:
    """Return whether git tracks a file, answering True if git fails.

    Git is run in the file's real folder, so that this works through symlinked folders and submodules.
    """
    folder = path.parent.resolve()
    if not folder.is_dir() or checkout_of(str(folder)) is None:
        return False
    return ask(folder, "ls-files", "--", f":(literal,icase){path.name}") != b""


def paths(folder: str | Path, *arguments: str, stdin: bytes = b"") -> list[str] | None:
    """Run a git command that is given `-z`, and split its output into paths. Returns None if git fails."""
    output = ask(folder, *arguments, stdin=stdin)
    return None if output is None else [os.fsdecode(each) for each in output.split(b"\0") if each]


def status(checkout: str, *options: str) -> dict[str, str] | None:
    """Map the absolute path of each changed or untracked file to its two-letter `git status` code."""
    entries = paths(checkout, "--literal-pathspecs", "status", "--porcelain", "-z", "--no-renames", "-uall", *options)
    return None if entries is None else {f"{checkout}/{entry[3:]}".rstrip("/"): entry[:2] for entry in entries}


def ignored(checkout: str | None, files: Iterable[str]) -> set[str]:
    own = b"\0".join(os.fsencode(path) for path in files if checkout and checkout_of(path) == checkout)
    return set(paths(checkout, "check-ignore", "-z", "--stdin", stdin=own) or ()) if checkout and own else set()


def commit_of(checkout: str, revision: str = "HEAD") -> str:
    """Resolve a revision to its commit hash. Returns an empty string if there is no such commit."""
    found = ask(checkout, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    return (found or b"").decode().strip()


def changed_between(checkout: str, before: str, after: str) -> set[str]:
    """Return the absolute paths of the files that differ between two commits.

    For a repository's first commit, `before` is empty or all zeros, and every file counts as changed.
    """
    has_start = before.strip("0")
    listing = ("diff-tree", "-r", "--name-only", "-z", before) if has_start else ("ls-tree", "-r", "--name-only", "-z")
    return {f"{checkout}/{name}" for name in paths(checkout, *listing, after) or ()}


def contents_at(checkout: str, commit: str, files: Iterable[str]) -> dict[str, bytes | None]:
    """Read the content that files had at a commit.

    A file that the commit lacks maps to None. A file that git gives no answer for is left out.
    """
    asked = [path for path in files if "\n" not in path]
    if not (commit and asked):
        return dict.fromkeys(asked)
    questions = b"".join(os.fsencode(f"{commit}:{path[len(checkout) + 1 :]}\n") for path in asked)
    answers = io.BytesIO(ask(checkout, "cat-file", "--batch", stdin=questions) or b"")
    contents: dict[str, bytes | None] = {}
    for path, header in zip(asked, answers, strict=False):
        size = header.split()[-1]
        contents[path] = answers.read(int(size) + 1)[:-1] if size.isdigit() else None
    return contents


def git_dir(tree: str) -> str:
    marker = f"{tree}/.git"
    link = read_text(marker).removeprefix("gitdir:").strip()
    return os.path.normpath(os.path.join(tree, link)) if link else marker


def tree_of(path: str, root: str) -> str | None:
    """Find the working tree that holds `path`: a linked worktree or the main checkout. Returns None if neither does."""
    checkout = checkout_of(path)
    if checkout not in (None, root) and git_dir(checkout or "").startswith(f"{root}/.git/worktrees/"):
        return checkout
    return root if is_within(path, root) else None


def reflog_size(tree: str) -> int:
    return regular_size(f"{git_dir(tree)}/logs/HEAD") or 0


def head_moves(tree: str, earlier_reflog_size: int, kind: re.Pattern[bytes]) -> list[tuple[str, str]]:
    """List the moves of HEAD of one kind since the reflog had the given size, as (commit before, commit after)."""
    if reflog_size(tree) <= earlier_reflog_size:
        return []
    with open(f"{git_dir(tree)}/logs/HEAD", "rb") as reflog:
        reflog.seek(earlier_reflog_size)
        return [(before.decode(), after.decode()) for before, after in kind.findall(reflog.read())]


def checked_out_since(tree: str, path: str, earlier_reflog_size: int) -> bool:
    """Return whether a checkout, merge or rebase has changed `path` since the reflog had the given size.

    Making a commit does not count.
    """
    if not (moves := head_moves(tree, earlier_reflog_size, CHECKOUT)):
        return False
    before, after = moves[0][0], moves[-1][1]
    return ask(tree, "diff-tree", "-r", "--name-only", before, after, "--", f":(literal){path}") != b""


def count_of_tracked(tree: str) -> int:
    """Count the tracked files by reading the header of git's index, which avoids starting a process."""
    try:
        with open(f"{git_dir(tree)}/index", "rb") as file:
            return int.from_bytes(file.read(12)[8:], "big")
    except OSError:
        return 0
