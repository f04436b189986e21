"""How a feature takes part in the pipeline. `pipeline/flow.py` shows when each method is called."""

import sqlite3
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, ClassVar, NamedTuple

from interlinked_harness.core.answers import Answer
from interlinked_harness.core.assessment import Assessment
from interlinked_harness.core.changes.tracker import ChangeListener, ChangeTracker
from interlinked_harness.core.clock import Clock
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.config.source import ConfigSource
from interlinked_harness.core.effects import Effects
from interlinked_harness.core.events import Agent, Event, Phase
from interlinked_harness.core.exchange import Exchange
from interlinked_harness.core.jobs import PoolSpec
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.runner import Runner
from interlinked_harness.core.situation import Situation
from interlinked_harness.core.store.queued import QueuedStore
from interlinked_harness.core.text import not_checked


class Context(NamedTuple):
    """The services that the pipeline gives to each stage."""

    project: Project
    runner: Runner
    clock: Clock
    store: QueuedStore
    config: ConfigSource
    changes: ChangeTracker
    announce: Callable[[str], None]  # tells the person, with the next event that can carry it
    flush_records: Callable[[], None]  # queues what earlier events have left to be recorded, ahead of later writes
    assess: Callable[[Exchange], Awaitable[Assessment]]  # judges a call, and saves nothing
    assess_here: Callable[[Event, Config], Assessment]  # likewise, on the caller's thread and with no limit


class Stage(ChangeListener):
    """A feature's part in each event. It overrides the methods that it needs, and the others do nothing.

    An exception in `assess`, `prepare` or `before_call` refuses a call that is about to run. One in any later method
    is reported as NOT CHECKED, and the other stages still run.

    A hook with no daemon imports every stage for every event. So a stage's module imports what is heavy only where it
    is needed, and once more in `preload`.
    """

    pools: ClassVar[tuple[PoolSpec[Any, Any], ...]] = ()
    days_kept: ClassVar[Mapping[str, int]] = {}  # for each table of the feature whose rows expire

    def __init__(self, context: Context) -> None:
        self.context = context

    @staticmethod
    def preload() -> None:
        """Import what this stage otherwise imports only when it is needed. The daemon calls this as it starts."""

    @staticmethod
    def add_effects(situation: Situation, effects: Effects) -> None:
        """Add what a command of this feature would do, so that every stage judges that too."""

    @staticmethod
    def assess(situation: Situation, assessment: Assessment) -> None:
        """Judge a call by its effects. This may run in a worker, and more than once, so it must change nothing else."""

    async def prepare(self, exchange: Exchange) -> None:
        """Called first, for every event."""

    async def before_call(self, exchange: Exchange) -> None:
        """Act on the assessment. This is called for a refused call too."""

    async def after_call(self, exchange: Exchange) -> None:
        """Called once the changes that the call made have been passed to `on_changes`."""

    async def on_output(self, exchange: Exchange, event: Event) -> None:
        """Look at what a tool has shown to the model, which is in `event.call.result`."""

    async def at_stop(self, exchange: Exchange) -> None:
        """Called when an agent or a subagent wants to stop."""

    async def between_calls(self, exchange: Exchange) -> None:
        """Called for any other event, such as a session's start or a prompt."""

    def record(self, db: sqlite3.Connection, exchange: Exchange) -> None:
        """Store what an answered event leaves behind, in the transaction that writes its activity row."""

    def has_jobs_for(self, agent: Agent) -> bool:
        """Whether this stage needs workers to answer the agent's Stop. A hook then waits for the daemon to start."""
        return False

    async def upkeep(self, config: Config) -> None:
        """Called by the daemon every two seconds."""

    def prune(self, db: sqlite3.Connection, config: Config, now: float) -> None:
        """Delete expired rows that `days_kept` cannot describe. The daemon calls this every hour."""

    async def serve(self, request: str, payload: bytes, config: Config) -> bytes | None:
        """Answer a request from the command line. None means that this stage has no answer to it."""
        return None

    def status(self) -> dict[str, object]:
        """Fields for `interlinked status`."""
        return {}

    def close(self) -> None:
        """Let go of what this stage holds open."""


def nothing_checked(event: Event, cause: str) -> Answer:
    """Build the NOT CHECKED answer for an event at which no check could run.

    Only a Stop and the event after a call have checks. Any other event gets an empty answer.
    """
    if event.phase.is_stop:
        return Answer(notices=(not_checked("this turn's edits", cause),))
    if event.phase is Phase.AFTER_TOOL:
        return Answer(context=(not_checked("this call's edits", cause),))
    return Answer()
