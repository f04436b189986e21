"""Opens the timeline for a command, and brings it up to date first. No daemon is needed."""

import contextlib
import os
import time
from collections.abc import Collection, Iterator, Sequence

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.events import Agent
from interlinked_harness.core.project.locations import Project
from interlinked_harness.timeline import calls, contents, moving, saving, steps
from interlinked_harness.timeline.calls import Call
from interlinked_harness.timeline.looking import Looker, places_for
from interlinked_harness.timeline.storage import Storage, failures_explained, is_out_of_room
from interlinked_harness.timeline.values import TimelineError

_PATIENCE_S = 120.0
_LEAST_FREE = 256 << 10


class Timeline:
    """A project's timeline, while its lock is held."""

    def __init__(self, storage: Storage, config: Config) -> None:
        self.storage, self.config = storage, config
        self._looker = Looker(storage, watches=False)

    def look(self, trees: Collection[str] = (), exactly: Collection[str] = (), ending: Call | None = None) -> None:
        """Record what has changed in these trees, and at these very paths."""
        open_calls = [call for call in calls.load(self.storage) if not (ending and call.key == ending.key)]
        places = places_for(self.storage, self.config, trees) if trees else []
        named = [path for call in calls.in_flight(open_calls, time.time()) for path in call.named]
        if ending:
            open_calls.append(ending)
        self._looker.look(self.config, open_calls, places, named=named, exactly=exactly, ending=ending)
        if not (ending or self.storage.is_full):
            saving.save_changed(self.storage, self.config.settings.timeline)

    def caller(self, arguments: Sequence[str]) -> Agent | None:
        """The agent that is running this command, or None if it is a person."""
        for call in reversed(calls.in_flight(calls.load(self.storage), time.time())):
            if list(arguments) in call.own_commands:
                return call.agent
        for provider in PROVIDERS.values():
            for session in filter(None, map(os.environ.get, provider.variables.session)):
                if steps.knows_session(self.storage, Agent(provider.name, session)):
                    return Agent(provider.name, session)
        return None


def has_history(project: Project) -> bool:
    """Whether the project has a timeline, even one from before it was moved, or checkpoints of the first release."""
    storage = Storage(project)
    moving.adopt_history(storage)
    return storage.exists or project.first_checkpoints.is_dir()


@contextlib.contextmanager
def opened(project: Project, config: Config, tree: str) -> Iterator[Timeline]:
    """Lock the timeline, and look at the tree. If the disk is full, nothing that follows is stored."""
    storage = Storage(project)
    moving.adopt_history(storage)
    timeline = Timeline(storage, config)
    with contextlib.closing(storage), contextlib.ExitStack() as lock:
        with failures_explained():
            storage.is_full = storage.exists and contents.free_bytes(storage) < _LEAST_FREE
        try:
            _lock_and_look(timeline, tree, lock)
        except TimelineError as error:
            if storage.is_full or not is_out_of_room(error.__cause__):
                raise
            lock.close()
            storage.close()
            storage.is_full = True
            _lock_and_look(timeline, tree, lock)
        yield timeline


def _lock_and_look(timeline: Timeline, tree: str, lock: contextlib.ExitStack) -> None:
    storage = timeline.storage
    lock.enter_context(storage.locked(_PATIENCE_S))
    with failures_explained():
        timeline.look([storage.root, tree])
        storage.sync()  # which also shows now, and not halfway, whether the database can be written
