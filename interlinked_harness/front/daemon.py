"""The running daemon: the socket, the pipeline and the supervisor joined together, from listening to draining."""

import os
import time
from functools import partial
from typing import NamedTuple

import orjson
import structlog

from interlinked_harness import __version__
from interlinked_harness.agents.registry import by_route
from interlinked_harness.core.answers import HookOutput
from interlinked_harness.core.clock import Clock
from interlinked_harness.core.project import lock
from interlinked_harness.core.project.locations import Project, broken_install_pause_file
from interlinked_harness.core.project.manifest import is_cleaned
from interlinked_harness.core.project.memory import budget_mb, megabytes_of
from interlinked_harness.core.service.notify import notify
from interlinked_harness.core.store.store import Store
from interlinked_harness.core.text import moment
from interlinked_harness.front.lifetime import UPKEEP_S, Lifetime
from interlinked_harness.front.runner import DaemonRunner
from interlinked_harness.front.server import Request, Server
from interlinked_harness.front.worktrees import WorktreeWatch
from interlinked_harness.hook.daemon import CONTROL, restore
from interlinked_harness.pipeline.flow import Handled, HookRequest, Pipeline
from interlinked_harness.pipeline.stages import POOLS
from interlinked_harness.pipeline.upkeep import Upkeep
from interlinked_harness.supervisor.budget import Budget
from interlinked_harness.supervisor.supervisor import Supervisor

_DRAIN_S = 1.0
_STUCK_S = 30.0

log = structlog.get_logger()


class StartMode(NamedTuple):
    """How the daemon came to be started."""

    under_service: bool
    on_demand: bool  # by a hook, which will do so again
    after_hang: bool


class Daemon:
    def __init__(self, project: Project, lifetime: Lifetime, mode: StartMode) -> None:
        self._project, self._lifetime, self._mode = project, lifetime, mode
        self._was_cleaned = is_cleaned(project)  # if so, the hook that has started us is putting things back
        self._supervisor = Supervisor(POOLS, str(project.root), lifetime.accepts)
        self._budget = Budget(self._supervisor.pools.values())
        self._runner = DaemonRunner(self._supervisor)
        self._pipeline = Pipeline(project, self._runner, Clock(), Store(project))
        self._upkeep = Upkeep(self._pipeline)
        self._server = Server(project, self._handle)
        self._worktrees = WorktreeWatch(project)

    async def run(self) -> None:
        """Serve until told to stop, or until another build is installed."""
        try:
            await self._listen_where_wanted()
            self._project.start_attempts_file.write_bytes(b"")
            broken_install_pause_file().unlink(missing_ok=True)
            log.info("listening", pid=os.getpid(), version=__version__, project=str(self._project.root))
            notify("READY=1")
            if self._mode.after_hang:
                log.warning("replaced a daemon that had hung")
                self._pipeline.announce("The daemon had hung, and has been replaced.")
            await self._keep_up()
        finally:
            await self._server.close(_DRAIN_S)
            self._pipeline.close()
            self._runner.close()
            self._budget.close()

    async def _keep_up(self) -> None:
        while not self._lifetime.is_ending and self._project.root.is_dir() and self._project.lock_file.exists():
            await self._beat()
            await self._listen_where_wanted()
            self._restore()
            await self._worktrees.look()
            await self._upkeep.run(self._supervisor.take_timings())
            await self._budget.keep(self._budget_mb())
            await self._lifetime.rest(UPKEEP_S)
            idle_s = time.time() - (self._pipeline.last_event_at or self._lifetime.started_at)
            idle_exit_s = (await self._pipeline.config()).settings.idle_exit_s
            if self._mode.on_demand and 0 < idle_exit_s < idle_s and self._runner.is_idle:
                log.info("idle", seconds=round(idle_s))
                return

    async def _listen_where_wanted(self) -> None:
        """Make the socket, or make it again: `git clean` takes it, and a setting can move it."""
        in_project = (await self._pipeline.config()).settings.socket_in_project
        if not self._server.is_reachable() or in_project != self._server.is_wanted_in_project:
            await self._server.listen(in_project=in_project)

    def _budget_mb(self) -> int:
        return budget_mb(self._pipeline.context.config.current.settings.memory_budget_mb)

    async def _beat(self) -> None:
        """Write the heartbeat. It goes through the store's thread, since every hook is stuck if that thread is."""
        beat = self._upkeep.after_waiting_writes(partial(lock.beat, self._project))
        await self._runner.wait([beat], _STUCK_S)
        if not beat.done():
            os.write(2, b"interlinked: the store's thread is stuck, so the daemon ends\n")
            os._exit(1)
        notify("WATCHDOG=1")

    def _restore(self) -> None:
        """Put back what `git clean` has taken. The agents' settings are ignored files too."""
        was_cleaned, self._was_cleaned = self._was_cleaned, is_cleaned(self._project)
        if self._was_cleaned and not was_cleaned:
            log.warning("our files were cleaned away")
            self._pipeline.announce("Harness files were deleted and are being restored. See: interlinked doctor")
            restore(self._project)

    async def _handle(self, request: Request) -> Handled | None:
        """Answer a request from the socket. With None, whoever sent it does the work by itself."""
        if not self._project.root.is_dir():  # the project has been moved, and has taken our socket along
            return None
        if (request.runner, request.event) == (CONTROL, "status"):  # which any build may ask for
            await self._pipeline.config()
            return await self._status()
        if not self._lifetime.accepts(request.build_id):
            return None
        if request.runner == CONTROL:
            answer = await self._upkeep.serve(request.event, request.payload)
            return None if answer is None else Handled(HookOutput(stdout=answer))
        asked = hook_request(request, self._project)
        return await self._pipeline.handle(asked) if asked else None

    async def _status(self) -> Handled:
        return status_reply(
            self._lifetime,
            self._server,
            memory_budget_mb=self._budget_mb(),
            stopped_for_memory=self._budget.stopped,
            under_service=self._mode.under_service,
            **self._upkeep.status(),
            pools=await self._supervisor.status(),
        )


def hook_request(request: Request, project: Project) -> HookRequest | None:
    if (provider := by_route(request.runner)) is None:
        return None
    return HookRequest(provider, request.runner, request.event, request.payload, request.pid, str(project.root))


def status_reply(lifetime: Lifetime, server: Server, **particulars: object) -> Handled:
    status = {
        "pid": os.getpid(),
        "version": __version__,
        "socket_path": str(server.path),
        "build_id": lifetime.build_id,
        "rss_mb": megabytes_of(os.getpid()),
        "started_at": moment(lifetime.started_at),
        "path": os.environ.get("PATH"),
    }
    return Handled(HookOutput(stdout=orjson.dumps(status | particulars)))
