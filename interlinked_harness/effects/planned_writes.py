"""Which files a call would change: those that it names, and whether it may write others."""

import os
from collections.abc import Callable, Iterator

from interlinked_harness.core.changes.values import PlannedWrites, Target, Writes
from interlinked_harness.core.effects import UNKNOWN, Command, Effects
from interlinked_harness.core.events import Event, RunShell, Unreadable
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import real_path
from interlinked_harness.core.situation import Situation
from interlinked_harness.core.text import printable
from interlinked_harness.effects.calls import effects_of_edit
from interlinked_harness.shell.options import Options

_MOST_NAMED = 1_000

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
    "switch",
}
_FIND_WRITES = {"-fprint", "-fprint0", "-fprintf", "-fls"}


def planned_writes(situation: Situation, is_covered: Callable[[str, str], bool]) -> PlannedWrites:
    """Work out what the call would change. `is_covered(file, tree)` says whether a check needs its old content."""
    named, unnamed = named_writes(situation.effects, situation.real), situation.derived(unnamed_writes)
    may_write = bool(named or situation.effects.deletes) or may_change_unnamed(situation)
    if not situation.config.enabled:
        return PlannedWrites(named, may_write=may_write)
    targets = tuple(targets_of(situation.effects, situation.root, is_covered))
    trees = () if unnamed is Writes.NOTHING else _trees(situation)
    return PlannedWrites(named, targets, unnamed, trees, may_write)


def named_writes(effects: Effects, real: Callable[[str], str] = real_path) -> tuple[str, ...]:
    """The real paths of the files that a call says it writes."""
    paths = (real(each.path) for each in effects.writes[:_MOST_NAMED] if not each.path.startswith("/dev/"))
    return tuple(path for path in dict.fromkeys(paths) if printable(path) == path)


def named_by_edit(event: Event) -> tuple[str, ...]:
    """Return the real paths that a file tool has written, going by the event after the call."""
    try:
        return named_writes(effects_of_edit(event))
    except Unreadable:
        return ()


def targets_of(effects: Effects, root: str, is_covered: Callable[[str, str], bool]) -> Iterator[Target]:
    """Yield the covered files that a call would write or delete. A moved file's old path is yielded too."""

    def covered(path: str) -> str | None:
        real = real_path(path)
        tree = None if UNKNOWN in path else git.tree_of(real, root)
        return real if tree and is_covered(real, tree) else None

    changes = [(write.path, write.origin) for write in effects.writes]
    changes += [(each.path, None) for each in effects.deletes if each.pattern is None and not each.remote]
    origins = {path: origin for path, origin in changes if origin}
    for path, origin in (dict(changes) | origins).items():
        if target := covered(path):
            source = covered(origin) if origin else None
            yield Target(target, source)
            if source:
                yield Target(source)


def unnamed_writes(situation: Situation) -> Writes:
    """What the call may write besides the files that it names."""
    call, effects = situation.event.call, situation.effects
    if not (call and (isinstance(call.intent, RunShell) or effects.mcp_calls)):
        return Writes.NOTHING
    writes_files = any(not each.path.startswith("/dev/") for each in effects.writes)
    names_none = not (writes_files or effects.deletes or effects.mcp_calls)
    writers = [each for each in effects.commands if not only_reads(each)]
    if names_none and not writers:
        return Writes.NOTHING
    return _kind(writers, names_none)


def may_change_unnamed(situation: Situation) -> bool:
    """Whether the call may change files that it does not name, or git's own state."""
    if situation.derived(unnamed_writes) is not Writes.NOTHING:
        return True
    return any(_changes_only_git(each) for each in situation.effects.commands)


def _changes_only_git(command: Command) -> bool:
    if command.program != "git" or command.args[:1] not in (("add",), ("branch",), ("tag",)):
        return False
    options = Options(command.args[1:], "--contains --merged --no-merged --points-at --sort --format")
    return command.args[0] == "add" or (bool(options.operands) and not options.has("-l", "--list"))


def _trees(situation: Situation) -> tuple[str, ...]:
    """The project's trees in which the call's commands would run."""
    folders = {situation.event.cwd, *(each.cwd for each in situation.effects.commands if UNKNOWN not in each.cwd)}
    trees = {situation.tree_of(situation.real(folder)) for folder in folders}
    own = sorted(tree for tree in trees if tree and git.tree_of(tree, situation.root) == tree)
    return tuple(own or [situation.root])


def _kind(writers: list[Command], names_none: bool) -> Writes:
    subcommands = set(map(asked_of_git, writers))
    if "stash" in subcommands:
        return Writes.STASH
    if subcommands.isdisjoint(_GIT_CHECKOUTS):
        return Writes.ANYTHING
    return Writes.ONLY_CHECKOUT if names_none and subcommands <= _GIT_CHECKOUTS else Writes.CHECKOUT


def asked_of_git(command: Command) -> str:
    """Return a git command's subcommand, or "" if it only restores single files, which counts as a plain edit."""
    if command.program != "git" or not command.args:
        return ""
    name, options = command.args[0], Options(command.args[1:], "-b -B -s --source --orphan")
    if name in ("checkout", "restore") and not options.has("--ours", "--theirs", "--merge", "-m"):
        paths = [each for each in options.operands if name == "restore" or os.path.lexists(f"{command.cwd}/{each}")]
        is_whole_tree = options.operands == ["."] and not options.has("-s", "--source")
        if (paths or options.after_dashes) and not is_whole_tree:
            return ""
    return name


def only_reads(command: Command) -> bool:
    """Tell whether a command changes no working files, apart from writes that show as separate effects."""
    match command.program:
        case "git":
            return bool(command.args) and command.args[0] in _GIT_READERS
        case "find":
            return _FIND_WRITES.isdisjoint(command.args)
        case "sed":  # as agents use it to read some lines
            return all(script.strip("0123456789,$;p") == "" for script in Options(command.args).operands[:1])
        case program:
            return program in _READERS
