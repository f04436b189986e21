"""Whether a call may write files that it does not name."""

from interlinked_harness.core.changes.values import Writes
from interlinked_harness.core.effects import UNKNOWN, Command
from interlinked_harness.core.events import RunShell
from interlinked_harness.core.project import git
from interlinked_harness.core.situation import Situation
from interlinked_harness.shell.options import Options

# What these can write, or start, shows among the call's other effects.
_READERS_TEXT = (
    "[ [[ : basename cat cd cmp column comm cut date df diff dirname du echo egrep env exit export false fd fgrep file "
    "grep head id jq ls md5sum nl od popd printenv printf ps pushd pwd readlink realpath rev rg set sha256sum sleep "
    "sort stat tac tail test time timeout tr true type uname wc which whoami xargs"
)
_READERS = frozenset(_READERS_TEXT.split())
_GIT_READERS_TEXT = (
    "add blame branch cat-file describe diff fetch grep log ls-files ls-tree push remote rev-parse show status tag"
)
_GIT_READERS = frozenset(_GIT_READERS_TEXT.split())
_GIT_CHECKOUTS = {
    "bisect",
    "checkout",
    "cherry-pick",
    "merge",
    "pull",
    "rebase",
    "reset",
    "restore",
    "revert",
    "switch",
}
_FIND_WRITES = {"-fprint", "-fprint0", "-fprintf", "-fls"}


def unnamed_writes(situation: Situation) -> tuple[Writes, tuple[str, ...]]:
    """Also gives the trees to look in afterwards."""
    call, effects = situation.event.call, situation.effects
    if not (call and situation.config.enabled and (isinstance(call.intent, RunShell) or effects.mcp_calls)):
        return Writes.NOTHING, ()
    writes_files = any(not each.path.startswith("/dev/") for each in effects.writes)
    names_none = not (writes_files or effects.deletes or effects.mcp_calls)
    writers = [each for each in effects.commands if not _only_reads(each)]
    if names_none and not writers:
        return Writes.NOTHING, ()
    folders = {situation.event.cwd, *(each.cwd for each in effects.commands if UNKNOWN not in each.cwd)}
    trees = {situation.tree_of(situation.real(folder)) for folder in folders}
    own = sorted(tree for tree in trees if tree and git.tree_of(tree, situation.root) == tree)
    return _kind(writers, names_none), tuple(own or [situation.root])


def _kind(writers: list[Command], names_none: bool) -> Writes:
    asked_of_git = {each.args[0] if each.program == "git" and each.args else "" for each in writers}
    if "stash" in asked_of_git:
        return Writes.STASH
    if asked_of_git.isdisjoint(_GIT_CHECKOUTS):
        return Writes.ANYTHING
    return Writes.ONLY_CHECKOUT if names_none and asked_of_git <= _GIT_CHECKOUTS else Writes.CHECKOUT


def _only_reads(command: Command) -> bool:
    match command.program:
        case "git":
            return bool(command.args) and command.args[0] in _GIT_READERS
        case "find":
            return _FIND_WRITES.isdisjoint(command.args)
        case "sed":  # as agents use it to read some lines
            return all(script.strip("0123456789,$;p") == "" for script in Options(command.args).operands[:1])
        case program:
            return program in _READERS
