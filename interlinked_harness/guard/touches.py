"""Lists each file that a call would touch, with the operation (read, write, edit or delete) that rules match on."""

import glob
import os
import re
from collections.abc import Iterator

from msgspec import Struct

from interlinked_harness.core.config.policy import Operation
from interlinked_harness.core.effects import UNKNOWN, Command, Delete, Write
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project.files import may_exist, real_path, real_target
from interlinked_harness.core.situation import Situation
from interlinked_harness.shell.options import Options
from interlinked_harness.shell.scope import absolute

_WILDCARD = lazy_regex(r"[*?]|\[(?![*?[]\])")  # `[*]` is how an escaped star is written
_NOT_SEARCHED = (".git", "node_modules", ".venv")

_READ = (Operation.READ,)
_DELETE = (Operation.DELETE,)


class Touch(Struct, frozen=True):
    path: str  # real
    operations: tuple[Operation, ...]
    by: Command | None
    write: Write | None = None  # for a file that is moved away, the write that puts it elsewhere
    is_folder: bool = False  # deleted or moved with all that it holds

    @property
    def description(self) -> str:
        verb = self.operations[0].lower()
        return f"{self.by.text} (would {verb} {self.path})" if self.by else f"{verb} of {self.path}"


def touches(situation: Situation) -> Iterator[Touch]:
    """Yield each file that the call would write or delete.

    Reads are left to `read_touches`, since only a user's own globs ask about them.
    """
    effects = situation.effects
    for write in effects.writes:
        yield from _written(write, situation)
    for delete in (*effects.deletes, *(each for command in effects.commands for each in _removed_by_git(command))):
        if not delete.remote:
            yield from _deleted(delete, situation)


def read_touches(situation: Situation) -> Iterator[Touch]:
    for read in situation.effects.reads:
        yield from (
            Touch(situation.real(path), _READ, read.by) for path in paths_of(read.path, read.pattern, situation)
        )


def is_glob(path: str, pattern: str | None) -> bool:
    return pattern is not None and _WILDCARD.search(pattern) is not None and not os.path.lexists(path)


def split_glob(pattern: str) -> tuple[str, str]:
    """Split a glob into the real folder from which it starts, and the rest of it."""
    names = pattern.rstrip("/").split("/")
    first = next(at for at, name in enumerate(names) if _WILDCARD.search(name))
    return real_path(re.sub(r"\[(.)\]", r"\1", "/".join(names[:first])) or "/"), "/".join(names[first:])


def paths_of(path: str, pattern: str | None, situation: Situation) -> Iterator[str]:
    """Yield the path as it is named, and then its matches if it is a glob. Only the project is searched in depth."""
    yield path
    if pattern and UNKNOWN not in pattern and is_glob(path, pattern):
        folder, rest = split_glob(pattern)
        if "/" not in rest or situation.tree_of(folder):
            yield from expand(folder, rest, situation)


def expand(folder: str, pattern: str, situation: Situation) -> Iterator[str]:
    from wcmatch import glob as wcglob

    situation.pace.will_wait()
    if "**" not in pattern:
        for match in wcglob.iglob(pattern, root_dir=folder):
            situation.pace.spend(10)
            yield os.path.join(folder, match)
        return
    matcher = wcglob.compile(pattern, flags=wcglob.GLOBSTAR | wcglob.DOTGLOB)
    for parent, folders, files in os.walk(folder):
        situation.pace.spend(len(folders) + len(files))
        paths = (os.path.join(parent, name) for name in (*files, *folders))
        yield from (path for path in paths if matcher.match(path[len(folder) + 1 :]))
        folders[:] = [name for name in folders if name not in _NOT_SEARCHED]


def _written(write: Write, situation: Situation) -> Iterator[Touch]:
    if write.path.startswith(("/dev/", UNKNOWN)):
        return
    for path in paths_of(write.path, write.pattern, situation):
        changes = (Operation.WRITE, Operation.EDIT) if write.mode == "replace" else (Operation.EDIT,)
        yield Touch(situation.real(path), changes if may_exist(path) else (Operation.WRITE,), write.by, write)
    if write.moves and write.origin:
        for path in map(real_target, paths_of(write.origin, write.origin_pattern, situation)):
            yield Touch(path, _DELETE, write.by, write, os.path.isdir(path))


def _deleted(delete: Delete, situation: Situation) -> Iterator[Touch]:
    for path in map(real_target, paths_of(delete.path, delete.pattern, situation)):
        situation.pace.spend(8)
        is_folder = os.path.isdir(path) and not os.path.islink(path)
        if not path.startswith(UNKNOWN) and (delete.recursive or not is_folder):
            yield Touch(path, _DELETE, delete.by, is_folder=is_folder)


def _removed_by_git(command: Command) -> list[Delete]:
    """Return the deletes that a `git rm` makes.

    It loses no work, so only the rules on protected files count it as a delete.
    """
    if command.program != "git" or command.args[:1] != ("rm",):
        return []
    options = Options(command.args[1:])
    if options.has("--cached", "-n", "--dry-run", "--help"):
        return []
    return [
        Delete(absolute(name, command.cwd), options.has("-r"), absolute(name, glob.escape(command.cwd)), command)
        for name in options.operands
    ]
