"""Hands the project's gates to their pool."""

import asyncio
import contextlib

import msgspec

from interlinked_harness.checks.findings import NotChecked
from interlinked_harness.core.answers import Answer, Ruling, Verdict
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.events import Event, Phase
from interlinked_harness.core.jobs import Job
from interlinked_harness.core.project.locations import Project
from interlinked_harness.front.storage import Storage
from interlinked_harness.gates import enforcing as gating
from interlinked_harness.gates.citekey import Span
from interlinked_harness.supervisor.supervisor import Supervisor

_LISTING_S = 1.0
_DEADLINE_S = 100.0  # within the timeout of the hook after a tool


class Gating:
    def __init__(self, project: Project, storage: Storage, supervisor: Supervisor) -> None:
        self._project = project
        self._storage = storage
        self._supervisor = supervisor

    async def before_call(self, event: Event, ruling: Ruling, config: Config) -> None:
        may_run = event.phase is Phase.BEFORE_TOOL and ruling.answer.verdict is not Verdict.BLOCK
        if may_run and gating.may_write(event, config, is_open=bool(ruling.trees)):
            listing = asyncio.to_thread(gating.before_write, event, self._project, config, self.spans(event))
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(listing, _LISTING_S)

    def spans(self, event: Event) -> list[Span]:
        return self._storage.store.read_or_none(gating.writing_spans, event) or []

    async def enforce(self, event: Event, payload: bytes, config: Config, spans: list[Span]) -> Answer:
        request = gating.GateRequest(event.agent.provider, event.name, payload, config, spans)
        job = Job("gates", "gates", event.agent.key, msgspec.msgpack.encode(request), _DEADLINE_S, quick=True)
        result = await self._supervisor.submit(job)
        if isinstance(result, NotChecked):
            return await asyncio.to_thread(gating.enforce, event, self._project, config, spans, result.cause)
        return msgspec.msgpack.decode(result, type=Answer)
