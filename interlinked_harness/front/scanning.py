"""The privacy scanner in both directions: before a call may run, and behind a read."""

import asyncio
import contextlib
import time
from collections import defaultdict

import structlog
from msgspec import structs

from interlinked_harness.core.answers import Lessons, Ruling
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.config.sensitivity import Level
from interlinked_harness.core.events import Event
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.store import facts
from interlinked_harness.core.store.database import StoreError
from interlinked_harness.front.scans import Scans
from interlinked_harness.front.storage import Storage
from interlinked_harness.guard import approvals
from interlinked_harness.judge import privacy
from interlinked_harness.privacy import parts
from interlinked_harness.supervisor.supervisor import Supervisor

_PATIENCE_S = 110.0  # twice this is within the timeout of the hook before a call
_MOST_CLEAN = 1_024

log = structlog.get_logger()


class Scanning:
    def __init__(self, project: Project, storage: Storage, supervisor: Supervisor) -> None:
        self.scans = Scans(supervisor)
        self._project, self._storage = project, storage
        self._outstanding: dict[str, set[asyncio.Task[None]]] = defaultdict(set)  # by session
        self._clean: dict[int, None] = {}  # the hashes of the latest subjects that were found clean

    def is_private(self, event: Event, config: Config) -> bool:
        return privacy.is_on(config) and hash(event.subject) not in self._clean

    async def before_call(self, event: Event, ruling: Ruling, config: Config) -> Ruling:
        try:
            unseen = await self._unseen_reads(event) if ruling.reaches_out else ()
            ruling, problem = await self._scanned(event, ruling, config)
        except Exception as error:  # whose message could quote the text
            log.error("scan failed", cause=type(error).__name__)
            unseen, problem = (), f"it failed with {type(error).__name__}"
        told = (*unseen, *[privacy.unscanned(problem)] * bool(problem))
        return structs.replace(ruling, answer=ruling.answer.adding(context=told))

    def after_read(self, event: Event, config: Config) -> None:
        self._storage.write(facts.remember, event.agent.parent, Lessons(tallies=(privacy.BEGUN,)), time.time())
        self._outstanding[event.agent.parent.key].add(asyncio.create_task(self._read(event, config)))

    def has_outstanding(self, event: Event) -> bool:
        return event.agent.parent.key in self._outstanding

    async def finish_reads(self, event: Event) -> None:
        if tasks := self._outstanding.get(event.agent.parent.key):
            await asyncio.wait(set(tasks), timeout=_PATIENCE_S)

    def close(self) -> None:
        for task in (each for tasks in self._outstanding.values() for each in tasks):
            task.cancel()

    async def _scanned(self, event: Event, ruling: Ruling, config: Config) -> tuple[Ruling, str]:
        if not privacy.scans_call(event, ruling, config):
            return ruling, ""
        if ruling.spends:  # a second refusal would waste the approval
            return ruling, "a person has let it through"
        texts = await asyncio.to_thread(parts.outbound, event)
        flagged, problem = await self.scans.of(texts, config.settings.content_scanner, event.agent.key, _PATIENCE_S)
        if not (flagged or problem):
            self._clean[hash(event.subject)] = None
            if len(self._clean) > _MOST_CLEAN:
                del self._clean[next(iter(self._clean))]
        while flagged:
            given = (ruling, flagged, event, self._project, config, self._storage.store)
            stop = await asyncio.to_thread(privacy.with_findings, *given)
            if not stop.spends or await self._storage.write(approvals.spend, stop.spends):
                return stop, problem
        return ruling, problem

    async def _unseen_reads(self, event: Event) -> tuple[str, ...]:
        is_behind = await self._storage.write(privacy.scans_not_ended, event) > 0
        cause = "it is still running" if self.has_outstanding(event) else "the daemon ended during it"
        return (privacy.unscanned(cause, "something that you have read"),) * is_behind

    async def _read(self, event: Event, config: Config) -> None:
        session = event.agent.parent.key
        try:
            texts = await asyncio.to_thread(parts.inbound, event)
            flagged, problem = await self.scans.of(texts, config.settings.content_scanner, f"reads of {session}")
            level = await asyncio.to_thread(privacy.level_reached, flagged)
        except Exception as error:
            log.error("scan failed", cause=type(error).__name__)
            flagged, level, problem = [], Level.PUBLIC, f"it failed with {type(error).__name__}"
        with contextlib.suppress(*StoreError):
            await self._storage.write(privacy.note_read, event, flagged, level, problem)
        self._outstanding[session] -= {asyncio.current_task()}
        if not self._outstanding[session]:
            del self._outstanding[session]
