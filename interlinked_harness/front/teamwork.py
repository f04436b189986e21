"""Keeps the cohort current, and has the sync pool keep in step with the team's server. No hook waits for that pool."""

import asyncio
import contextlib
from collections.abc import Callable

import msgspec

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.events import Event, Phase
from interlinked_harness.core.jobs import Job
from interlinked_harness.core.project.processes import ancestor_among
from interlinked_harness.core.store.database import StoreError
from interlinked_harness.front.storage import Storage
from interlinked_harness.supervisor.supervisor import Supervisor
from interlinked_harness.team import cohort
from interlinked_harness.team.values import Process

_DEADLINE_S = 120.0


class Teamwork:
    def __init__(self, storage: Storage, supervisor: Supervisor, announce: Callable[[str], None]) -> None:
        self._storage = storage
        self._supervisor = supervisor
        self._announce = announce
        self._had_server = False

    async def tick(self, config: Config) -> None:
        if self._storage.store.read_or_none(cohort.is_review_due, cohort.now()):
            with contextlib.suppress(*StoreError):
                for notice in await self._storage.write(cohort.review, cohort.now()):
                    self._announce(notice)
        self.sync(config)

    def sync(self, config: Config) -> None:
        """A job with no server makes the worker let go of the last one."""
        if config.server or self._had_server:
            payload = msgspec.msgpack.encode(config.server)
            self._supervisor.submit(
                Job("sync", "sync", "team", payload, _DEADLINE_S, replace_key="sync", affinity_key="sync")
            )
        self._had_server = config.server is not None


async def process_behind(event: Event, hook_pid: int) -> Process | None:
    """So that a closed terminal is noticed, even if its agent says no goodbye."""
    if event.phase not in (Phase.SESSION_START, Phase.PROMPT):
        return None
    return await asyncio.to_thread(ancestor_among, hook_pid, PROVIDERS[event.agent.provider].programs)
