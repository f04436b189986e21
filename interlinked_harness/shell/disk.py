"""Track what a script has done to the disk so far, so that its later commands see those changes."""

import glob
import os
from collections.abc import Callable, Iterable
from typing import NamedTuple

from msgspec.structs import replace

from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.core.effects import UNKNOWN, Command, Delete, Effects, Word, Write
from interlinked_harness.core.pace import Pace
from interlinked_harness.core.project.files import is_within
from interlinked_harness.shell.expand import ProcessFile
from interlinked_harness.shell.files import add_file_effects, is_fresh, written_text
from interlinked_harness.shell.frame import Frame
from interlinked_harness.shell.launch import Mounts
from interlinked_harness.shell.options import Options
from interlinked_harness.shell.scope import Value, absolute, pattern_of

OwnFile = Callable[[str], str | None]  # the text of a file, if the agent wrote it in an earlier call


class _Earlier(NamedTuple):
    """A placeholder for what a file held before this call. The file is read only if a command needs it."""

    path: str


class Disk:
    def __init__(self, effects: Effects, pace: Pace, own_file: OwnFile) -> None:
        self._own_file = own_file
        self._effects = effects
        self._pace = pace
        self._contents: dict[str, list[Word | _Earlier]] = {}
        self._earlier: dict[str, Word | None] = {}
        self._folders: dict[str, bool] = {}  # whether each exists, where the script has changed that
        self._moved_from: dict[str, list[Delete]] = {}  # for each path, the original files lost if it is deleted
        self._links: dict[str, str] = {}

    def content_of(self, name: Word, cwd: str) -> Value | None:
        if isinstance(name, ProcessFile):
            return name.content
        pieces = self._pieces(os.path.normpath(absolute(name, cwd)))
        self._pace.spend(len(pieces) // 8)
        texts = (self._read(piece.path) if isinstance(piece, _Earlier) else piece for piece in pieces)
        return tuple(text for text in texts if text is not None) or (None if pieces else ())

    def has_folder(self, path: str) -> bool:
        return self._folders[path] if path in self._folders else os.path.isdir(path)

    def redirect(self, name: Word, cwd: str, output: list[Word], commands: Iterable[Command], *, appends: bool) -> None:
        path = absolute(name, cwd)
        if not path.startswith("/dev/"):
            self._put(os.path.normpath(path), output, appends=appends)
        text, by = written_text(output), next((piece.sources[-1] for piece in reversed(output) if piece.sources), None)
        is_whole = bool(output) and not appends and UNKNOWN not in text
        self._effects.writes.append(
            Write(
                path,
                text,
                mode="append" if appends else "replace",
                is_whole=is_whole,
                by=by,
                pattern=pattern_of(name, cwd),
                redirected=tuple(commands),
            )
        )

    def redirect_remotely(self, name: Word, cwd: str, by: Command | None, *, appends: bool) -> None:
        self._effects.remote_writes.append(Write(absolute(name, cwd), mode="append" if appends else "replace", by=by))

    def run(self, command: Command, frame: Frame) -> None:
        effects = self._effects
        writes, deletes = len(effects.writes), len(effects.deletes)
        add_file_effects(command, effects)
        for write in effects.writes[writes:]:
            self._written(write, command)
        if len(effects.deletes) > deletes:
            added = [self._followed(_through(frame.mounts, delete)) for delete in effects.deletes[deletes:]]
            effects.deletes[deletes:] = [each for each in added if not (frame.in_file and _is_only_a_variable(each))]
            for delete in added:
                self._deleted(delete)
        if command.program == "rm" and self._moved_from:  # a new temp folder is no loss, but what was moved into it is
            for name in filter(is_fresh, command.args):
                self._deleted(Delete(absolute(name, command.cwd), True, None, command))
        for name in _folders_made_by(command):
            folder = os.path.normpath(absolute(name[:4096], command.cwd))
            while not self._folders.get(folder):
                self._pace.spend()
                self._folders[folder] = True
                folder = os.path.dirname(folder)

    def _pieces(self, path: str) -> list[Word | _Earlier]:
        return self._contents.get(path, [_Earlier(path)])

    def _read(self, path: str) -> Word | None:
        if path not in self._earlier:
            try:
                text = self._own_file(path)
            except CannotRead as error:
                text, self._effects.doubt = None, str(error)
            if text is None:
                self._effects.unread.add(path)
            self._earlier[path] = None if text is None else Word(text)
        return self._earlier[path]

    def _put(self, path: str, output: Iterable[Word | _Earlier], *, appends: bool) -> None:
        pieces = self._pieces(path) if appends else []
        pieces += output
        self._contents[path] = pieces

    def _written(self, write: Write, command: Command) -> None:
        path = os.path.normpath(write.path)
        if command.program == "tee":
            self._put(path, command.stdin, appends=write.mode == "append")
        elif command.program == "ln" and write.origin:
            target = write.origin.removeprefix(f"{command.cwd}/")
            self._links[path] = os.path.normpath(os.path.join(os.path.dirname(path), target))
        elif write.mode == "edit" and command.args[:2] == ("pkg", "set"):
            self._put(path, [Word(write.text)], appends=False)
        elif write.origin:
            origin = os.path.normpath(write.origin)
            self._pace.spend(len(self._pieces(origin)) // 64)
            self._put(path, self._pieces(origin), appends=False)
            if write.moves:
                earlier = self._moved_from.pop(origin, None) or [Delete(origin, pattern=write.origin_pattern)]
                self._moved_from.setdefault(path, []).extend(earlier)

    def _followed(self, delete: Delete) -> Delete:
        """Redirect a delete to its real target, if its path goes through a link that the script has made."""
        self._pace.spend(len(self._links))
        path = os.path.normpath(delete.path)
        if delete.path.endswith("/"):
            path += "/"
        link = next((link for link in self._links if path.startswith(f"{link}/")), None)
        if link is None:
            return delete
        target = self._links[link]
        pattern = delete.pattern and glob.escape(target) + os.path.normpath(delete.pattern).removeprefix(link)
        return replace(delete, path=target + path.removeprefix(link), pattern=pattern)

    def _deleted(self, delete: Delete) -> None:
        """Record a delete. If the script had moved files to that path, their original paths count as deleted too."""
        path = os.path.normpath(delete.path)
        self._folders[path] = False
        self._pace.spend(len(self._moved_from))
        folder = path.removesuffix("/*")
        for place, origins in self._moved_from.items():
            if is_within(place, folder):
                lost = (each for each in origins if each.path != place)
                self._effects.deletes += (replace(each, recursive=delete.recursive, by=delete.by) for each in lost)


def _through(mounts: Mounts, delete: Delete) -> Delete:
    """Translate a delete under a container's bind mount into a delete on the host."""
    for inside, here in mounts:
        path = os.path.normpath(delete.path)
        if delete.by and is_within(path, inside):
            pattern = delete.pattern and glob.escape(here) + os.path.normpath(delete.pattern).removeprefix(inside)
            return Delete(here + path.removeprefix(inside), delete.recursive, pattern, replace(delete.by, remote=False))
    return delete


def _is_only_a_variable(delete: Delete) -> bool:
    """Return whether the whole deleted path is a variable that a script file takes from its caller.

    If that is left unset nothing is deleted, unlike with `$DIR/*`.
    """
    if delete.path != UNKNOWN or delete.by is None or "xargs" in delete.by.wrappers:
        return False
    return not any(arg.sources for arg in delete.by.args if arg == UNKNOWN)


def _folders_made_by(command: Command) -> list[Word]:
    if command.program == "mkdir":
        return Options(command.args, "-m --mode").operands
    if command.program == "git" and command.args[:1] in (("clone",), ("init",)):
        return Options(command.args[1:]).operands[-1:]
    return []
