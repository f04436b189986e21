"""The shared daemon: one process that guards every project which nobody has enabled.

Each project gets a socket of its own in the state folder, so the relays reach it just as they reach a project's own
daemon. A hook that finds no socket asks for one on the shared daemon's own.
"""

import asyncio
import os
import time
from pathlib import Path

import structlog

from interlinked_harness.core.answers import HookOutput
from interlinked_harness.core.clock import Clock
from interlinked_harness.core.jobs import Job, NotChecked, Result
from interlinked_harness.core.jobs import Request as JobRequest
from interlinked_harness.core.project import git, lock, pause
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.store.store import Store
from interlinked_harness.front.daemon import hook_request, status_reply
from interlinked_harness.front.lifetime import UPKEEP_S, Lifetime
from interlinked_harness.front.runner import DaemonRunner
from interlinked_harness.front.server import Request, Server
from interlinked_harness.hook.daemon import CONTROL, SERVE, has_its_own
from interlinked_harness.pipeline.flow import Handled, Pipeline
from interlinked_harness.pipeline.pools import READING_POOL
from interlinked_harness.pipeline.stages import POOLS
from interlinked_harness.pipeline.upkeep import Upkeep
from interlinked_harness.supervisor.supervisor import Supervisor

_MOST_PROJECTS = 50
_IDLE_S = 1800.0
_DRAIN_S = 1.0

log = structlog.get_logger()


class _GuardOnlyRunner(DaemonRunner):
    """Runs only the jobs that a hook could run by itself, so no model is loaded and no tool is started."""

    async def run(self, job: Job[JobRequest, Result]) -> Result | NotChecked:
        if job.pool.runs_in_hook or job.pool is READING_POOL:
            return await super().run(job)
        return NotChecked("this project is not enabled")


class _Served:
    """One project that the shared daemon guards."""

    def __init__(self, project: Project, lifetime: Lifetime) -> None:
        project.make_state()
        self.used_at = time.monotonic()
        self._project, self._lifetime = project, lifetime
        self._supervisor = Supervisor(POOLS, str(project.root), lifetime.accepts, f"workers-{project.state.name}")
        self._runner, self._store = _GuardOnlyRunner(self._supervisor), Store(project)
        self._pipeline = Pipeline(project, self._runner, Clock(), self._store)
        self._upkeep = Upkeep(self._pipeline)
        self.server = Server(project, self._handle)

    def is_wanted(self) -> bool:
        project = self._project
        is_there = project.root.is_dir() and project.state.is_dir()
        return is_there and not has_its_own(project) and not pause.current(project, time.time())

    async def keep_up(self) -> None:
        await self._upkeep.run(self._supervisor.take_timings())

    async def close(self) -> None:
        await self.server.close(_DRAIN_S)
        self._pipeline.close()
        await asyncio.wait([asyncio.ensure_future(self._upkeep.after_waiting_writes(lambda: None))], timeout=_DRAIN_S)
        self._runner.close()
        self._store.close()

    async def _handle(self, request: Request) -> Handled | None:
        if not self.is_wanted():
            return None
        if (request.runner, request.event) == (CONTROL, "status"):
            pools = await self._supervisor.status()
            return status_reply(self._lifetime, self.server, is_shared=True, pools=pools, **self._upkeep.status())
        if not self._lifetime.accepts(request.build_id) or (asked := hook_request(request, self._project)) is None:
            return None
        self.used_at = time.monotonic()
        return await self._pipeline.handle(asked)


class SharedDaemon:
    def __init__(self, own: Project, lifetime: Lifetime, first: Path | None) -> None:
        """`own` stands for this daemon where a project is expected: it has its lock, its log and its socket."""
        self._own, self._lifetime, self._first = own, lifetime, first
        self._served: dict[Path, _Served] = {}
        self._server = Server(own, self._handle)
        self._changing = asyncio.Lock()

    async def run(self) -> None:
        """Serve until told to stop, or until no project is left."""
        git.distrust_config()
        try:
            await self._server.listen(in_project=False)
            self._own.start_attempts_file.write_bytes(b"")
            if self._first:
                await self._serve(self._first)
            while not self._lifetime.is_ending and self._own.lock_file.exists():
                lock.beat(self._own)
                await self._lifetime.rest(UPKEEP_S)
                await self._keep_up()
                if not self._served:
                    break
        finally:
            await self._server.close(_DRAIN_S)
            for served in self._served.values():
                await served.close()

    async def _keep_up(self) -> None:
        async with self._changing:
            for root, served in list(self._served.items()):
                if served.is_wanted() and served.server.is_reachable() and time.monotonic() - served.used_at < _IDLE_S:
                    await served.keep_up()
                else:
                    await self._served.pop(root).close()

    async def _serve(self, root: Path) -> None:
        async with self._changing:
            if root in self._served and self._served[root].server.is_reachable():
                return
            if root in self._served or len(self._served) >= _MOST_PROJECTS:
                oldest = min(self._served, key=lambda each: self._served[each].used_at)
                await self._served.pop(root if root in self._served else oldest).close()
            try:
                served = self._served[root] = _Served(Project(root), self._lifetime)
                if served.is_wanted():
                    await served.server.listen(in_project=False)
            except OSError as error:  # its hooks go on judging by themselves
                log.warning("not served", project=str(root), cause=str(error))

    async def _handle(self, request: Request) -> Handled | None:
        if (request.runner, request.event) == (CONTROL, "status"):
            return status_reply(self._lifetime, self._server, is_shared=True, projects=list(map(str, self._served)))
        if (request.runner, request.event) != (CONTROL, SERVE) or not self._lifetime.accepts(request.build_id):
            return None
        await self._serve(Path(os.fsdecode(request.payload)))
        return Handled(HookOutput())
