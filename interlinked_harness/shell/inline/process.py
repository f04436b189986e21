"""Model the process that would run an inline program."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from interlinked_harness.core.effects import UNKNOWN, Command, Construct, Delete, Word, Write
from interlinked_harness.shell.inline.constructs import ORM_WIPE
from interlinked_harness.shell.inline.values import OPAQUE, Items, Value
from interlinked_harness.shell.launch import Launch
from interlinked_harness.shell.scope import absolute, pattern_of


@dataclass(slots=True)
class Process:
    """Collects the deletes, writes and commands of one program.

    For a script file only the effects that are fully known are kept, since agents write and run ordinary programs all
    day.
    """

    command: Command
    language: str
    script_file: str | None
    cwd: str
    predefined: dict[str, Value] = field(default_factory=dict)
    launches: list[Launch] = field(default_factory=list)
    deletes: list[Delete] = field(default_factory=list)
    constructs: list[Construct] = field(default_factory=list)
    is_console: bool = False  # a framework runs the program, with the project's database at hand
    environment_options: Sequence[str] = ()  # those of the console's own options that choose its database
    has_own_database: bool = False  # the program has opened an in-memory or temporary database
    is_pointed_at_throwaway: bool = False  # its settings lead even the project's own code to such a database
    conditions: int = 0  # how many conditions enclose the code that is being followed
    classes: int = 0  # how many class bodies do
    _read_too_late: set[str] = field(default_factory=set)
    _written: dict[str, tuple[bool, list[str]]] = field(default_factory=dict)

    def receive(self, arguments: Sequence[Word]) -> None:
        """Define the names, such as `sys.argv` and `__dirname`, that a program starts with."""
        script = Word(absolute(self.script_file, self.cwd) if self.script_file else UNKNOWN)
        folder = Word(os.path.dirname(os.path.normpath(script)) if self.script_file else self.cwd)
        own = (script,) if self.script_file else ()
        for names, value in (
            ("__file__ __FILE__ __filename import.meta.url import.meta.filename", script),
            ("__dirname __dir__ __DIR__ import.meta.dirname import.meta.dir", folder),
            ("sys.argv $argv", Items((script, *arguments))),
            ("process.argv Bun.argv", Items((OPAQUE, *own, *arguments))),
            ("ARGV $ARGV Deno.args", Items(tuple(arguments))),
            ("os.sep os.path.sep path.sep DIRECTORY_SEPARATOR", Word("/")),
            ("os.curdir", Word(".")),
            ("os.pardir", Word("..")),
            ("sys.executable process.execPath", Word(self.command.program)),
        ):
            self.predefined |= dict.fromkeys(names.split(), value)

    def variable(self, name: str) -> Value:
        value = self.command.cwd if name == "PWD" else self.command.env.get(name)
        return OPAQUE if value is None else Word(value)

    def counts(self, *texts: str) -> bool:
        """Return whether to record an effect on these paths or words. In a script file they must be fully known."""
        return self.script_file is None or not any(UNKNOWN in text for text in texts)

    def delete(self, name: Word, *, recursive: bool) -> None:
        path = absolute(name, self.cwd)
        if name and self.counts(path):
            self.deletes.append(Delete(path, recursive, pattern_of(name, self.cwd), self.command))

    def write(self, name: Word, text: str, *, appends: bool) -> None:
        """Record a write to a file. An append that follows a replacement is added to that replacement."""
        path = absolute(name, self.cwd)
        if self.counts(path) and not self.command.remote:
            if not appends or path not in self._written:
                self._written[path] = (appends, [])
            self._written[path][1].append(text)

    def read(self, name: Word) -> None:
        """Note a read. If the file has just been opened for writing, its content is gone and cannot be written back."""
        path = absolute(name, self.cwd)
        if self._written.get(path) == (False, [""]):
            self._read_too_late.add(path)

    def wipe(self, name: str) -> None:
        """Record a call that drops tables or empties a model, unless it is in a part of a file that may never run."""
        # The branches of the project's Python and JavaScript files are cut out before they get here.
        is_conditional = self.conditions and self.language in ("ruby", "php")
        if not (self.script_file and (self.classes or is_conditional)):
            file = self.script_file and absolute(self.script_file, self.command.cwd)
            self.constructs.append(Construct(ORM_WIPE, name, self.command, file))

    def narrow_last_wipe(self, name: str) -> None:
        """Take back the latest wipe if the call `name` continues it, as the filter does in `del().where(…)`."""
        if self.constructs and self.constructs[-1].kind == ORM_WIPE and name.startswith(f"{self.constructs[-1].text}."):
            self.constructs.pop()

    def hand_over(self, name: Word) -> None:
        """Note that an open file is passed to code that we do not follow, which may write anything to it."""
        if written := self._written.get(absolute(name, self.cwd)):
            written[1].append(UNKNOWN)

    def writes(self) -> list[Write]:
        """Return the recorded writes, one per file.

        Written text is never marked as the file's whole content, since a loop or a branch may change how much of it is
        written.
        """
        writes: list[Write] = []
        for path, (appends, parts) in self._written.items():
            text = "".join(parts)
            if path in self._read_too_late:
                writes.append(Write(path, is_whole=True, by=self.command))
            elif path != UNKNOWN or text.strip(UNKNOWN):
                mode: Literal["append", "replace"] = "append" if appends else "replace"
                only_opens = self.language == "python" and not (text or appends or self.script_file)
                writes.append(Write(path, text, mode=mode, is_whole=only_opens, by=self.command))
        return writes

    def start(self, argv: Sequence[str], folder: str = ".") -> None:
        words = [each if isinstance(each, Word) else Word(each) for each in argv]
        if words and self.counts(*words, folder := absolute(folder, self.cwd)):
            self.launches.append(Launch(words, folder=folder, took_stdin=True))

    def start_shell(self, script: str, folder: str = ".") -> None:
        if self.counts(script, folder := absolute(folder, self.cwd)):
            self.launches.append(Launch(script=Word(script), folder=folder, took_stdin=True))
