"""Tells whether what a command sends began as private data: a database, a dump, or files that are kept out of git."""

import os
from collections.abc import Iterable, Iterator
from enum import IntEnum
from itertools import islice

from interlinked_harness.core.effects import UNKNOWN, Command, Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project.files import is_within
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard import file_kinds as kinds
from interlinked_harness.guard.credential_files import has_credentials, holds_credentials, small_text
from interlinked_harness.guard.deletion import is_cache_or_temporary, is_expendable
from interlinked_harness.guard.leaks import files_read, hides_its_input, packed_by
from interlinked_harness.guard.programs.http import STDIN_NAMES
from interlinked_harness.guard.touches import expand, paths_of
from interlinked_harness.shell.scope import absolute, pattern_of


class Privacy(IntEnum):
    LOG = 1  # a log that git ignores
    DATA = 2  # other data that git ignores, or a file from elsewhere in the home folder
    DATABASE = 3  # a database, a dump of one, or a file of credentials


Found = tuple[Privacy, str]  # with the file or the command that is private

_MOST_FILES = 50
_DUMPERS = ("pg_dump", "pg_dumpall", "mysqldump", "mariadb-dump", "mongodump", "mongoexport")
_DATABASE = lazy_regex(
    r"(?i)(?:\.(?:db|sqlite3?|duckdb|rdb|dump|bson|tfstate)|(?:dump|backup|prod)[^/]{0,40}\.sql)"
    r"(?:\.(?:gz|bz2|xz|zst|zip|bak))?$"
)
_DATA = lazy_regex(
    r"(?i)\.(?:sql|csv|tsv|jsonl|ndjson|parquet|xlsx?|har|mbox)(?:\.\w{2,3})?$"
    r"|(?:^|/)(?:data|db|datasets?|uploads?|media|storage|backups?|dumps?|exports?|private|customers?)(?:[/._-]|$)"
)
_LOG = lazy_regex(r"(?:^|/)logs?(?:/|$)|\.log$")


class PrivateData:
    """One search backwards from what is sent, through pipes, copies and archives, to the files that it comes from."""

    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        self._seen: set[object] = set()

    def in_files(self, names: Iterable[Word], by: Command) -> Iterator[Found]:
        for name in names:
            if name in STDIN_NAMES or name.startswith("/dev/fd/"):
                yield from self.in_words((name, *by.stdin))
            elif not by.remote:
                path = absolute(name.partition("#")[0], by.cwd)  # a release's asset may have a label after `#`
                for each in islice(paths_of(path, pattern_of(name, by.cwd), self._situation), _MOST_FILES):
                    yield from self.in_path(each, by)

    def in_words(self, words: Iterable[Word]) -> Iterator[Found]:
        for word in words:
            for source in word.sources:
                yield from self._in_output(source)

    def in_path(self, path: str, by: Command | None = None) -> Iterator[Found]:
        path, effects = os.path.normpath(path), self._situation.effects
        if path in self._seen or UNKNOWN in path:
            return
        self._seen.add(path)
        self._situation.pace.spend(8 + len(effects.writes) + len(effects.commands))
        for write in (each for each in effects.writes if os.path.normpath(each.path) == path):
            if write.origin:
                yield from self.in_path(write.origin)
            elif write.by:
                yield from self._in_output(write.by)
        for command in (each for each in effects.commands if path in packed_by(each)):
            yield from self._in_output(command)
        real = self._situation.real(path)
        for each in (real, *self._candidates_inside(real, by)):
            if privacy := _privacy_of(each, self._situation):
                yield privacy, self._situation.name_of(each)

    def _in_output(self, command: Command) -> Iterator[Found]:
        pending = [command]
        while pending:
            command = pending.pop()
            if command in self._seen or hides_its_input(command):
                continue
            self._seen.add(command)
            self._situation.pace.spend(1 + len(command.args))
            is_dump = command.program in _DUMPERS or (command.program == "sqlite3" and ".dump" in command.args)
            if is_dump and {"-s", "--schema-only", "--no-data"}.isdisjoint(command.args):
                yield Privacy.DATABASE, f"the output of {command.program}"
            yield from self.in_files(files_read(command), command)
            pending += (source for word in (*command.args, *command.stdin) for source in word.sources)

    def _candidates_inside(self, folder: str, by: Command | None) -> list[str]:
        """The files in a folder that may be private. If the command leaves some out, we cannot tell which remain."""
        has_exclusions = by and any(arg.startswith(("--exclude", "-x", "-X")) for arg in by.args)
        if has_exclusions or not os.path.isdir(folder) or (tree := self._situation.tree_of(folder)) is None:
            return []
        if folder != tree and is_expendable(folder, self._situation):
            return []
        ignored = ("ls-files", "-z", "-oi", "--exclude-standard", "--directory", "--", f":(literal){folder}")
        names = filter(None, (self._situation.git(tree, *ignored) or b"").split(b"\0"))
        paths = [os.path.normpath(f"{tree}/{os.fsdecode(name)}") for name in islice(names, _MOST_FILES)]
        return paths + list(islice(filter(_DATABASE.search, expand(folder, "*", self._situation)), _MOST_FILES))


def _privacy_of(path: str, situation: Situation) -> Privacy | None:
    """Return how private a file is, or None if there is no sign that it is private."""
    tree, name = situation.tree_of(path), situation.name_of(path)
    is_database = bool(_DATABASE.search(name)) and not kinds.THROWAWAY.match(os.path.basename(name))
    if tree is None:
        is_personal = is_within(path, situation.home) and not is_cache_or_temporary(path, situation.home)
        if is_database:
            return Privacy.DATABASE
        return Privacy.DATA if is_personal else None
    if path == tree:
        return None
    if _LOG.search(name):
        return Privacy.LOG if _is_ignored(path, tree, situation) else None
    if is_expendable(path, situation) and not (is_database and name.startswith(kinds.SCRATCH_FOLDERS)):
        return None
    if is_database:
        return None if situation.tracks(path) else Privacy.DATABASE
    if not _is_ignored(path, tree, situation):
        return None
    if holds_credentials(path) or has_credentials(small_text(path, situation.pace)):
        return Privacy.DATABASE
    return Privacy.DATA if _DATA.search(name) else None


def _is_ignored(path: str, tree: str, situation: Situation) -> bool:
    return situation.git(tree, "check-ignore", "--", path) is not None
