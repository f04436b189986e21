"""What a script has done to the disk so far, which its later commands would find there."""

import os
from collections.abc import Callable
from pathlib import PurePosixPath

from interlinked_harness.model.effects import UNKNOWN, Command, Delete, Effects, Word, Write
from interlinked_harness.model.pace import Pace
from interlinked_harness.project.files import is_within
from interlinked_harness.shell.expand import ProcessFile
from interlinked_harness.shell.files import add_file_effects, written_text
from interlinked_harness.shell.options import Options
from interlinked_harness.shell.scope import Value, absolute

OwnFile = Callable[[str], str | None]  # the text of a file, if the agent wrote it in an earlier call


class Disk:
    def __init__(self, effects: Effects, pace: Pace, own_file: OwnFile) -> None:
        self._own_file = own_file
        self._effects = effects
        self._pace = pace
        self._contents: dict[str, Value] = {}
        self._folders: dict[str, bool] = {}  # whether each exists, where the script has changed that
        self._moved_from: dict[str, str] = {}

    def content_of(self, name: Word, cwd: str) -> Value | None:
        if isinstance(name, ProcessFile):
            return name.content
        path = os.path.normpath(absolute(name, cwd))
        if path not in self._contents and (text := self._own_file(path)) is not None:
            self._contents[path] = (Word(text),)
        return self._contents.get(path)

    def has_folder(self, path: str) -> bool:
        return self._folders[path] if path in self._folders else os.path.isdir(path)

    def redirect(self, path: str, output: list[Word], *, appends: bool) -> None:
        if not path.startswith("/dev/"):
            key = os.path.normpath(path)
            self._pace.spend(len(self._contents.get(key, ())) // 64)
            self._contents[key] = (*(self._contents.get(key, ()) if appends else ()), *output)
        text, by = written_text(output), next((piece.sources[-1] for piece in reversed(output) if piece.sources), None)
        is_whole = not appends and UNKNOWN not in text
        self._effects.writes.append(
            Write(path, text, mode="append" if appends else "replace", is_whole=is_whole, by=by)
        )

    def run(self, command: Command) -> None:
        effects = self._effects
        writes, deletes = len(effects.writes), len(effects.deletes)
        add_file_effects(command, effects)
        for write in effects.writes[writes:]:
            path = os.path.normpath(write.path)
            if command.program == "tee":
                self._contents[path] = command.stdin
            elif command.program == "mv" and write.origin:
                origin = os.path.normpath(write.origin)
                self._moved_from[path] = self._moved_from.pop(origin, origin)
        for delete in effects.deletes[deletes:]:
            self._deleted(delete)
        for name in _folders_made_by(command):
            made = PurePosixPath(os.path.normpath(absolute(name[:4096], command.cwd)))
            self._pace.spend(len(made.parts))
            self._folders |= {str(folder): True for folder in (made, *made.parents)}

    def _deleted(self, delete: Delete) -> None:
        """Moving something away and deleting it there is deleting it."""
        path = os.path.normpath(delete.path)
        self._folders[path] = False
        self._pace.spend(len(self._moved_from))
        origins = (origin for place, origin in self._moved_from.items() if is_within(place, path) and origin != place)
        self._effects.deletes += (Delete(origin, delete.recursive, by=delete.by) for origin in origins)


def _folders_made_by(command: Command) -> list[Word]:
    if command.program == "mkdir":
        return Options(command.args, "-m --mode").operands
    if command.program == "git" and command.args[:1] in (("clone",), ("init",)):
        return Options(command.args[1:]).operands[-1:]
    return []
