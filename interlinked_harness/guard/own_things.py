"""The folders, databases and containers that an agent has made itself, and so may remove again."""

import os
from collections.abc import Iterator

from interlinked_harness.core.effects import UNKNOWN, Command, Word
from interlinked_harness.core.events import Event, Unreadable
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.pace import Outsized, Pace, Place
from interlinked_harness.core.project.files import may_exist
from interlinked_harness.core.situation import Situation
from interlinked_harness.effects.calls import effects_of
from interlinked_harness.guard.notes import STOPPED
from interlinked_harness.shell.nodes import TooComplex
from interlinked_harness.shell.options import Options
from interlinked_harness.shell.scope import absolute

_DOCKER = ("docker", "podman")
_POSTGRES_VALUED = "-h --host -p --port -U --username -O --owner -T --template -E --encoding"
_POSTGRES_VARIABLES = ("PGHOST", "PGPORT", "PGSERVICE")
_ONE_DATABASE = lazy_regex(r"(?i)\s*(create|drop) database (?:if exists )?(\w+);?\s*")
_TROUBLE = lazy_regex(r"(?i)error|already|conflict|fail|exit code [1-9]")
_MAY_HIDE_A_FAILURE = lazy_regex(r"\|\||2>|&>|\b(?:if|case)\b")
_MOST_NOTED = 16


def made_by(command: Command) -> list[str]:
    """Return facts that name the databases or containers that a command creates if it succeeds.

    Each of these commands fails if the name is taken, so success proves that the thing is new.
    """
    if command.program == "createdb":
        return _databases(command)
    if command.program == "psql":
        return _databases_in_sql(command, "create")
    if command.program in _DOCKER and command.args[:1] in (("run",), ("create",)):
        return _containers(command, Options(command.args, "--name").values("--name")[:1])
    return []


def made_in(event: Event, output: str) -> list[str]:
    """Return facts that name what a finished call created, or none if any part may have failed or been skipped."""
    if event.name.endswith("Failure") or _TROUBLE.search(output) or _MAY_HIDE_A_FAILURE.search(event.subject):
        return []
    try:
        commands = effects_of(event.call, event.cwd, Pace(Place.THREAD)).commands
    except (Outsized, TooComplex, Unreadable):
        return []
    return [fact for command in commands for fact in made_by(command)]


def removes_only_its_own(command: Command, situation: Situation) -> bool:
    """Tell whether a command removes only databases or containers that this agent created."""
    if command.program == "dropdb":
        removed = _databases(command)
    elif command.program == "psql":
        removed = _databases_in_sql(command, "drop")
    elif command.program in _DOCKER and command.args[:1] == ("rm",):
        removed = _containers(command, Options(command.args[1:]).operands)
    else:
        return False
    just_made = {fact for each in command.succeeded for fact in made_by(each)}
    return bool(removed) and all(fact in just_made or situation.knows(fact) for fact in removed)


def folder_facts(situation: Situation) -> Iterator[str]:
    """Yield the facts to remember if the call runs: the folders that it creates, and those it moves files into."""
    effects = situation.effects
    for command in (each for each in effects.commands if each.program == "mkdir" and not each.remote):
        for name in Options(command.args, "-m --mode").operands[:_MOST_NOTED]:
            path = os.path.normpath(absolute(name, command.cwd))
            yield from (f"made folder {situation.real(each)}" for each in _missing_folders(path))
    for write in effects.writes[:_MOST_NOTED]:
        path = os.path.normpath(write.path)
        if write.by is None and write.is_whole:  # a file tool makes the folders on its way
            yield from (f"made folder {situation.real(each)}" for each in _missing_folders(os.path.dirname(path)))
    for write in (each for each in effects.writes if each.moves):
        yield from (f"moved into {each}" for each in _up_from(situation.real(write.path)))


def is_own_folder(path: str, situation: Situation) -> bool:
    """Tell whether the agent created a folder and everything in it.

    During the turn that created the folder, every newer file counts as the agent's, unless something was moved in.
    After that turn a person or an app may have added files, so only those that the agent itself wrote count.
    """
    made_at = situation.known_since(f"made folder {path}")
    if made_at is None or situation.may_know(f"moved into {path}"):
        return False
    situation.pace.will_wait()
    is_this_turn = made_at > (situation.known_since(STOPPED) or 0)
    for parent, folders, files in os.walk(path):
        situation.pace.spend(len(folders) + len(files))
        for file in (f"{parent}/{name}" for name in files):
            is_its_own = is_this_turn or "__pycache__" in parent or situation.knows(f"wrote {file}")
            if not is_its_own or os.lstat(file).st_mtime < made_at - 2:
                return False
    return not situation.tracks(path)


def _databases_in_sql(psql: Command, verb: str) -> list[str]:
    """The database that psql creates or drops, if that is all it does and options alone say on which server."""
    options = Options(psql.args, f"{_POSTGRES_VALUED} -c --command -d --dbname")
    found = _ONE_DATABASE.fullmatch(";".join(options.values("-c", "--command")))
    is_plain = all(each.isidentifier() for each in (*options.operands, *options.values("-d", "--dbname")))
    if not (found and found[1].lower() == verb and is_plain) or psql.stdin or options.has("-f", "--file"):
        return []
    return _databases(psql, [Word(found[2])])


def _databases(command: Command, names: list[Word] | None = None) -> list[str]:
    options = Options(command.args, _POSTGRES_VALUED)
    server = [*options.values("-h", "--host", "-p", "--port"), *(command.env.get(each) for each in _POSTGRES_VARIABLES)]
    return _facts(command, f"database {server}", names or options.operands[:1])


def _containers(command: Command, names: list[Word]) -> list[str]:
    return _facts(command, f"container {command.env.get('DOCKER_HOST')}", names)


def _facts(command: Command, kind: str, names: list[Word]) -> list[str]:
    facts = [f"made {kind} {name}" for name in names]
    return [] if command.remote or UNKNOWN in "".join(facts) else facts


def _missing_folders(path: str) -> Iterator[str]:
    for folder in _up_from(path):
        if UNKNOWN in folder or may_exist(folder):
            return
        yield folder


def _up_from(path: str) -> Iterator[str]:
    for _ in range(path.count("/")):
        yield path
        path = os.path.dirname(path)
