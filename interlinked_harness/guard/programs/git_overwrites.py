"""Which uncommitted changes a git command would write over."""

import os
from collections.abc import Iterable

from interlinked_harness.core.effects import UNKNOWN, Command, Word, Write
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.rule import Call
from interlinked_harness.shell.scope import absolute

_FILE_LISTINGS = (("diff",), ("status",), ("ls-files",))


def _checkout_paths(call: Call) -> list[Word]:
    options = call.options
    if options.after_dashes is not None:
        return options.after_dashes
    if options.has("-b", "-B", "--orphan", "--detach"):
        return []
    if not options.operands:
        return []
    # The first operand is a revision if git knows one by that name, and otherwise a path.
    first = options.operands[0]
    lists_files = any(each.program == "git" and each.args[:1] in _FILE_LISTINGS for each in _sources(call, first))
    could_be_path = first.pattern or first.startswith(":") or os.path.lexists(absolute(first, call.command.cwd))
    is_path = lists_files or (
        could_be_path and not call.situation.git_beside(call.command, "rev-parse", "--verify", "-q", first)
    )
    return options.operands[0 if is_path else 1 :]


def _sources(call: Call, word: Word) -> Iterable[Command]:
    return call.command.upstream() if word.sources else ()


def overwritten(call: Call) -> list[Word]:
    """Return the paths whose uncommitted changes a checkout or a restore would replace."""
    options = call.options
    if call.command.args[0] == "checkout":
        paths = _checkout_paths(call)
    else:
        only_unstages = options.has_abbreviated("-S", "--staged") and not options.has_abbreviated("-W", "--worktree")
        paths = [] if only_unstages else options.operands
    if not paths:
        return []
    if options.has("--ours", "--theirs", "-2", "-3"):
        return [] if _resolves_conflict(call, paths) else paths
    return paths


def source_of(call: Call) -> str:
    """The commit from which a checkout or a restore takes its files. It is empty for the index."""
    operands = call.options.operands
    if call.command.args[0] == "restore":
        return call.options.value("-s", "--source") or ""
    return operands[0] if len(_checkout_paths(call)) < len(operands) else ""


def _resolves_conflict(call: Call, paths: list[Word]) -> bool:
    """Whether every path is in conflict, or has no unstaged change to lose."""
    status = _status(call, paths)
    return status is not None and all(b"U" in line[:2] or line[:2] == b"AA" or line[1:2] in b" ?" for line in status)


def _status(call: Call, paths: list[Word]) -> list[bytes] | None:
    known = [path for path in paths if UNKNOWN not in path]
    output = call.situation.git_beside(call.command, "status", "--porcelain", "--", *known)
    return None if output is None else output.splitlines()


def _is_sweeping(call: Call, path: Word) -> bool:
    return (
        "*" in path
        or path.startswith(":")
        or path.endswith(("/", "."))
        or os.path.isdir(absolute(path, call.command.cwd))
    )


def discards_many(call: Call) -> bool:
    return any(_is_sweeping(call, path) for path in overwritten(call))


def reverts_own_diff(call: Call) -> bool:
    diffs = (each.args for each in call.command.upstream() if each.program == "git" and each.args[:1] == ("diff",))
    is_uncommitted = any(not any(".." in arg or "~" in arg or "^" in arg for arg in args) for args in diffs)
    return (
        is_uncommitted
        and call.options.has("-R", "--reverse")
        and not call.options.has("--cached", "--check", "--dry-run")
    )


def unpacks_commit_here(call: Call) -> bool:
    is_commit = any(each.program == "git" and each.args[:1] == ("archive",) for each in call.command.upstream())
    extracts = call.options.has("-x", "--extract") or (call.command.args[:1] or ("",))[0].startswith("x")
    folder = call.situation.real(absolute(call.options.value("-C", "--directory") or ".", call.command.cwd))
    return is_commit and extracts and call.situation.tree_of(folder) == folder


def shows_commit_over_changes(write: Write, situation: Situation) -> str | None:
    by = write.by
    if not by or by.program != "git" or by.args[:1] not in (("show",), ("cat-file",)) or write.mode != "replace":
        return None
    if not by.args[-1].endswith(os.path.basename(write.path)) or by.args[-1][:3] in (":2:", ":3:"):
        return None
    status = situation.git_beside(by, "status", "--porcelain", "--", write.path) or b""
    return by.text if status[1:2] == b"M" else None
