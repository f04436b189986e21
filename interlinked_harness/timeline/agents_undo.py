"""Reads an agent's own `interlinked undo` before it runs, so that the guard can judge what it would write."""

import contextlib
import os
from collections.abc import Iterator

from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.core.effects import UNKNOWN, Command, Delete, Effects, Write
from interlinked_harness.core.project.files import decoded, real_target
from interlinked_harness.core.situation import Situation
from interlinked_harness.shell.options import Options
from interlinked_harness.timeline import contents, selection, steps
from interlinked_harness.timeline.contents import LARGEST_IN_DATABASE
from interlinked_harness.timeline.selection import NotOwn, Request
from interlinked_harness.timeline.storage import Storage, failures_explained
from interlinked_harness.timeline.values import Change, TimelineError


def add_effects(command: Command, situation: Situation, effects: Effects) -> None:
    """Add the writes and deletes of an undo. Each file is taken to get its earlier text whole, with no merge."""
    with _storage(situation) as storage, contextlib.suppress(TimelineError):
        for change in steps.net_changes(_chosen(command, situation, storage)):
            earlier = change.before
            if earlier.content:
                is_read = earlier.is_file and earlier.size <= LARGEST_IN_DATABASE
                is_read = is_read and contents.is_sound(storage, earlier.content)
                text = decoded(contents.read(storage, earlier.content)) if is_read else UNKNOWN
                situation.pace.scan(len(text))
                effects.writes.append(Write(change.path, text, is_whole=is_read, by=command))
            elif change.after.content:
                effects.deletes.append(Delete(change.path, by=command))


def is_of_others(command: Command, situation: Situation) -> bool:
    """Whether an undo would reverse steps that are not the agent's own, or we cannot tell which it would."""
    if _request_of(command) and any(UNKNOWN in each for each in command.args):
        return True
    with _storage(situation) as storage:
        try:
            _chosen(command, situation, storage)
        except TimelineError as error:
            return isinstance(error, NotOwn)
    return False


@contextlib.contextmanager
def _storage(situation: Situation) -> Iterator[Storage]:
    """Provide the storage for reading only, which needs no lock."""
    situation.pace.will_wait()
    try:
        with failures_explained(), contextlib.closing(Storage(situation.project)) as storage:
            yield storage
    except TimelineError as error:
        raise CannotRead(str(error)) from error


def _chosen(command: Command, situation: Situation, storage: Storage) -> list[Change]:
    request = _request_of(command)
    if request is None or situation.event.by_person or not storage.exists:
        return []
    storage.open()
    return [
        each for each in selection.select(steps.History(storage), request, situation.agent) if isinstance(each, Change)
    ]


def _request_of(command: Command) -> Request | None:
    """Parse the arguments of an `interlinked undo` command. Returns None if it would change nothing."""
    options = Options(command.args[1:], "--to")
    if command.remote or options.has("--dry-run", "--help"):
        return None
    named_paths = options.after_dashes or []
    words = options.operands[: len(options.operands) - len(named_paths)]
    paths = [real_target(os.path.join(command.cwd, each)) for each in named_paths]
    if options.has("--session"):
        return Request(session=options.value("--session") or next(iter(words), selection.LATEST), paths=paths)
    return Request(words, options.value("--to"), options.has("--turn"), paths=paths)
