"""Tells whether a command really set the changes aside for a test run, as `git stash && pytest; git stash pop` may.

Such a command can leave the code as it was: the changes may be committed already, or be in files that git does not
track. The tests that fail are then failing on the present code.
"""

from collections.abc import Sequence

from interlinked_harness.core.doubt import assuming
from interlinked_harness.core.effects import UNKNOWN, Command
from interlinked_harness.core.project import git
from interlinked_harness.report.code_files import is_named_like_code
from interlinked_harness.report.runs.commands import is_git
from interlinked_harness.shell.options import Options


def may_swap_code(command: Command) -> bool:
    return is_git(command, "stash", "checkout", "switch")


def swaps_code(command: Command) -> bool:
    """Whether git shows that a command replaces some code. Ask after the call has brought the changes back."""
    if not may_swap_code(command) or command.remote or UNKNOWN in "".join((command.cwd, *command.args)):
        return False
    replaced_by = _stashed_by if is_git(command, "stash") else _checked_out_by
    return any(map(is_named_like_code, assuming([], replaced_by, command)))


def _stashed_by(command: Command) -> list[str]:
    options = Options(command.args[1:], "-m --message")
    paths: Sequence[str] = options.after_dashes or ()
    match options.operands[: len(options.operands) - len(paths)]:
        case [] | ["save", *_]:
            pass
        case ["push", *named]:
            paths = [*named, *paths]
        case _:
            return []
    untracked = "-uall" if options.has("-u", "--include-untracked", "-a", "--all") else "-uno"
    entries = git.paths(command.cwd, "status", "--porcelain", "-z", "--no-renames", untracked, "--", *paths)
    keeps_staged = options.has("-k", "--keep-index")
    return [entry[3:] for entry in entries if not (keeps_staged and entry[1] == " ")]


def _checked_out_by(command: Command) -> list[str]:
    operands = Options(command.args[1:], "-b -B -c -C --create --force-create --orphan").operands
    if not operands:
        return []
    revision, *paths = operands
    revision_name = "@{-1}" if revision == "-" else revision
    # Changes that are not committed go along to another branch, so there only the commits can differ.
    sides = [revision_name] if paths else [revision_name, "HEAD"]
    return git.paths(command.cwd, "diff", "--name-only", "-z", "--no-renames", "--end-of-options", *sides, "--", *paths)
