"""Gets a call its ruling, in the cheapest place that is safe, and does what must be done before the reply."""

import asyncio
import contextlib
from concurrent.futures import ThreadPoolExecutor

import msgspec
import structlog

from interlinked_harness.checks.findings import NotChecked
from interlinked_harness.core.answers import Ruling
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.events import Event
from interlinked_harness.core.jobs import Job
from interlinked_harness.core.pace import NeedsThread, Outsized, Place
from interlinked_harness.core.project.locations import Project
from interlinked_harness.front.storage import Storage
from interlinked_harness.guard import approvals
from interlinked_harness.judge.ruling import DEADLINE_S, RulingRequest, rule_on, unjudged
from interlinked_harness.judge.safety_net import take_checkpoints
from interlinked_harness.supervisor.supervisor import Supervisor

log = structlog.get_logger()


class Guarding:
    def __init__(self, project: Project, storage: Storage, supervisor: Supervisor) -> None:
        self._project = project
        self._storage = storage
        self._supervisor = supervisor
        # Threads of their own, so that waiting for the vault never holds up a verdict.
        self._checkpoints = ThreadPoolExecutor(8, "checkpoint")

    async def ruling(self, event: Event, payload: bytes, config: Config) -> Ruling:
        while (ruling := await self.look_at(event, payload, config)).spends:
            if await self._storage.write(approvals.spend, ruling.spends):
                break
        return ruling

    async def checkpoint(self, ruling: Ruling, config: Config) -> tuple[str, ...]:
        """Returns what to tell the person."""
        if not ruling.checkpoints:
            return ()
        is_awaited = not ruling.checkpoints[0].is_routine

        def take() -> tuple[str, ...]:
            problems = take_checkpoints(ruling.checkpoints, self._project, config)
            for problem in problems:
                log.warning("no checkpoint", cause=problem)
            return problems

        taken = self._checkpoints.submit(take)
        return await asyncio.wrap_future(taken) if is_awaited else ()

    def close(self) -> None:
        self._checkpoints.shutdown(wait=False, cancel_futures=True)

    async def look_at(self, event: Event, payload: bytes, config: Config) -> Ruling:
        """A ruling that uses up no approval."""
        store = self._storage.store
        with contextlib.suppress(Outsized):
            try:
                return rule_on(event, self._project, config, store, Place.EVENT_LOOP)
            except NeedsThread:
                return await asyncio.to_thread(rule_on, event, self._project, config, store, Place.THREAD)
        request = msgspec.msgpack.encode(RulingRequest(event.agent.provider, event.name, payload, config))
        try:
            job = Job("guard", "ruling", event.agent.key, request, DEADLINE_S)
            result = await asyncio.wait_for(self._supervisor.submit(job), DEADLINE_S)
        except TimeoutError:
            result = NotChecked(f"it took more than {DEADLINE_S:.0f} s")
        if isinstance(result, NotChecked):
            return unjudged(event, config, store, result.cause)
        return msgspec.msgpack.decode(result, type=Ruling)
