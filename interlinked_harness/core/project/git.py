"""Read-only queries to git. Nothing here changes a repository, and a query that git fails raises `CannotRead`."""

import io
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from interlinked_harness.core.doubt import CannotRead, assuming
from interlinked_harness.core.project.files import Allowance, is_within, read_text, stamp_of

_TIMEOUT_S = 10
DISTRUST_VARIABLE = "INTERLINKED_DISTRUSTS_GIT"
_COMPARE_FILES = ("status", "diff", "diff-index", "diff-files")
INDEX = ":0"  # in place of a commit
# One of these is rewritten when HEAD moves, whether refs are files or a reftable, and with or without a reflog.
_WRITTEN_WITH_HEAD = ("HEAD", "logs/HEAD", "reftable/tables.list", "ORIG_HEAD", "COMMIT_EDITMSG")


def ask(folder: str | Path, *arguments: str, stdin: bytes = b"") -> bytes:
    """Run git in `folder` and return its output."""
    output = find(folder, *arguments, stdin=stdin)
    if output is None:
        raise _failure(arguments, "failed")
    return output


def find(folder: str | Path, *arguments: str, stdin: bytes = b"") -> bytes | None:
    """Run a command that exits with 1 when it finds nothing, such as `grep`, `config` or `check-ignore`.

    Returns its output, or None if it found nothing.
    """
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    import subprocess  # most verdicts need no git

    if DISTRUST_VARIABLE in os.environ:
        arguments = _running_nothing(folder, arguments)
        environment |= {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
    try:
        run = subprocess.run(
            # An fsmonitor setting names a program, and an optional lock could fail the agent's own git call.
            ["git", "-c", "core.fsmonitor=false", "--no-optional-locks", *arguments],
            cwd=folder,
            env=environment,
            input=stdin,
            capture_output=True,
            timeout=_TIMEOUT_S,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise _failure(arguments, f"took more than {_TIMEOUT_S} s") from None
    except (OSError, ValueError) as error:
        raise _failure(arguments, f"could not be run ({error})") from None
    if run.returncode not in (0, 1):
        complaint = run.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"exit code {run.returncode}"
        raise _failure(arguments, f"failed ({complaint})")
    return run.stdout if run.returncode == 0 else None


def distrust_config() -> None:
    """From now on, git may run no program that its config names, for this process or for its workers."""
    os.environ[DISTRUST_VARIABLE] = "1"


def _running_nothing(folder: str | Path, arguments: tuple[str, ...]) -> tuple[str, ...]:
    """Rewrite git's arguments so that it runs none of the hooks and filters that the repository configures."""
    settings = ["core.hooksPath=/dev/null", "log.showSignature=false"]
    at = next((at for at, each in enumerate(arguments) if _is_a_subcommand(each)), 0)
    before, command, after = arguments[:at], arguments[at], arguments[at + 1 :]
    if command in _COMPARE_FILES:
        after = ("--ignore-submodules=dirty", *after)  # which have configs of their own
        for key in _split(find(folder, *before, "config", "-z", "--name-only", "--get-regexp", r"^filter\.") or b""):
            if "=" in key:  # `-c` could not name it
                raise _failure(arguments, "was not run, since the repository has a filter that cannot be switched off")
            settings.append(f"{key}=")
    return (*(word for each in settings for word in ("-c", each)), *before, command, *after)


def _is_a_subcommand(argument: str) -> bool:
    return not argument.startswith("-") and "=" not in argument


def _failure(arguments: Sequence[str], what_happened: str) -> CannotRead:
    command = next(filter(_is_a_subcommand, arguments), "")
    return CannotRead(f"`git {command}` {what_happened}")


def checkout_of(path: str) -> str | None:
    """Find the nearest folder at or above `path` that has a `.git`."""
    while not os.path.lexists(f"{path}/.git"):
        path, name = os.path.split(path)
        if not name:
            return None
    return path


def may_be_tracked(path: Path) -> bool:
    """Return whether git tracks a file, answering True if git fails."""
    return assuming(True, is_tracked, path)


def is_tracked(path: Path) -> bool:
    """Return whether git tracks a file. Raises CannotRead.

    Git is run in the file's real folder, so that this works through symlinked folders and submodules.
    """
    folder = path.parent.resolve()
    if not folder.is_dir() or checkout_of(str(folder)) is None:
        return False
    return bool(ask(folder, "ls-files", "--", f":(literal,icase){path.name}"))


def paths(folder: str | Path, *arguments: str) -> list[str]:
    """Run a git command that is given `-z`, and split its output into paths."""
    return _split(ask(folder, *arguments))


def _split(output: bytes) -> list[str]:
    return [os.fsdecode(each) for each in output.split(b"\0") if each]


def status(checkout: str, *options: str) -> dict[str, str]:
    """Map the absolute path of each changed or untracked file to its two-letter `git status` code."""
    entries = paths(checkout, "--literal-pathspecs", "status", "--porcelain", "-z", "--no-renames", "-uall", *options)
    return {f"{checkout}/{entry[3:]}".rstrip("/"): entry[:2] for entry in entries}


def ignored(checkout: str | None, files: Iterable[str]) -> set[str]:
    own = b"\0".join(os.fsencode(path) for path in files if checkout and checkout_of(path) == checkout)
    if not (checkout and own):
        return set()
    return set(_split(find(checkout, "check-ignore", "-z", "--stdin", stdin=own) or b""))


def commit_of(checkout: str, revision: str = "HEAD") -> str:
    """Resolve a revision to its commit hash. Returns an empty string if there is no such commit."""
    found = find(checkout, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    return (found or b"").decode().strip()


def log(checkout: str, placeholders: Sequence[str], *selection: str) -> list[list[str]]:
    """List commits, each as the values of these placeholders of `git log --format`."""
    options = ("-z", "--no-show-signature", f"--format={'%n'.join(placeholders)}")
    entries = ask(checkout, "log", *options, *selection, "--").decode(errors="replace").split("\0")
    return [entry.split("\n", len(placeholders) - 1) for entry in entries if entry]


def changed_between(checkout: str, before: str, after: str) -> set[str]:
    """Return the absolute paths of the files that differ between two commits, or between a commit and `INDEX`.

    For a repository's first commit, `before` is empty or all zeros, and every file counts as changed.
    """
    if after == INDEX:
        return {
            f"{checkout}/{name}"
            for name in paths(checkout, "diff-index", "--cached", "--name-only", "-z", before, "--")
        }
    has_start = before.strip("0")
    listing = ("diff-tree", "-r", "--name-only", "-z", before) if has_start else ("ls-tree", "-r", "--name-only", "-z")
    return {f"{checkout}/{name}" for name in paths(checkout, *listing, after)}


def contents_at(checkout: str, commit: str, files: Iterable[str], allowance: Allowance) -> dict[str, bytes | None]:
    """Read the content that files had at a commit, or have in `INDEX`.

    A file that the commit lacks maps to None. One that is too large for the allowance is left out.
    """
    names = {path: os.fsencode(f"{commit}:{path[len(checkout) + 1 :]}\n") for path in files if "\n" not in path}
    if not (commit and names):
        return dict.fromkeys(names)
    answers = ask(checkout, "cat-file", "--batch-check=%(objectsize)", stdin=b"".join(names.values())).split(b"\n")
    sizes = {path: int(answer) for path, answer in zip(names, answers, strict=False) if answer.isdigit()}
    contents: dict[str, bytes | None] = dict.fromkeys(names.keys() - sizes.keys())
    if wanted := [path for path in sorted(sizes, key=sizes.__getitem__) if allowance.take(sizes[path])]:
        questions = b"".join(names[path] for path in wanted)
        blobs = io.BytesIO(ask(checkout, "cat-file", "--batch=%(objectsize)", stdin=questions))
        for path, size in zip(wanted, blobs, strict=False):
            if size.strip().isdigit():
                contents[path] = blobs.read(int(size) + 1)[:-1]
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


def head_stamp(tree: str) -> int:
    """Return a hint, which needs no process, of whether HEAD has moved. When it changes, ask git what has happened."""
    return _stamp(tree, _WRITTEN_WITH_HEAD)


def state_stamp(tree: str) -> int:
    """Like `head_stamp`, but it also changes with the index, and when a merge begins or ends."""
    return _stamp(tree, (*_WRITTEN_WITH_HEAD, "index", "MERGE_HEAD", "MERGE_MSG", "SQUASH_MSG"))


def may_have_committed(tree: str, since: float) -> bool:
    """Return a hint of whether `git commit` has run since a time, which is finer than git's own whole seconds."""
    stamp = stamp_of(f"{git_dir(tree)}/COMMIT_EDITMSG")
    return stamp is not None and stamp.changed_ns / 1e9 >= since


def _stamp(tree: str, names: Sequence[str]) -> int:
    folder = git_dir(checkout_of(tree) or tree)
    return hash(tuple(stamp_of(f"{folder}/{name}") or () for name in names))  # of numbers, so the same in any process


def count_of_tracked(tree: str) -> int:
    return ask(tree, "ls-files", "-z").count(0) if checkout_of(tree) else 0
