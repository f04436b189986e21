"""The running daemon: the socket, the pipeline and the supervisor joined together, from listening to draining."""

import asyncio
import contextlib
import os
import signal
import time
from functools import partial
from typing import NamedTuple

import orjson
import structlog

from interlinked_harness import __version__
from interlinked_harness.agents.registry import by_route
from interlinked_harness.core.answers import HookOutput
from interlinked_harness.core.clock import Clock
from interlinked_harness.core.config.source import is_cleaned
from interlinked_harness.core.project import lock
from interlinked_harness.core.project.locations import Project, broken_install_pause_file
from interlinked_harness.core.project.memory import budget_mb, megabytes_of
from interlinked_harness.core.service.notify import notify
from interlinked_harness.core.store.store import Store
from interlinked_harness.core.text import moment
from interlinked_harness.front.runner import DaemonRunner
from interlinked_harness.front.server import Request, Server
from interlinked_harness.front.worktrees import WorktreeWatch
from interlinked_harness.hook import relay
from interlinked_harness.hook.daemon import CONTROL, restore
from interlinked_harness.pipeline.flow import Handled, HookRequest, Pipeline
from interlinked_harness.pipeline.stages import POOLS
from interlinked_harness.pipeline.upkeep import Upkeep
from interlinked_harness.supervisor.budget import Budget
from interlinked_harness.supervisor.supervisor import Supervisor

_UPKEEP_S = 2.0
_DRAIN_S = 1.0
_STUCK_S = 30.0

log = structlog.get_logger()


class StartMode(NamedTuple):
    """How the daemon came to be started."""

    under_service: bool
    on_demand: bool  # by a hook, which will do so again
    after_hang: bool


class Daemon:
    def __init__(self, project: Project, build_id: str, restarted_for: str | None, mode: StartMode) -> None:
        self._project, self._build_id, self._mode, self._started_at = project, build_id, mode, time.time()
        # If restarting did not make us that build, doing it again would only loop.
        self._accepted_builds = {build_id, restarted_for}
        self._newer_build: str | None = None
        self._ending = asyncio.Event()
        self._supervisor = Supervisor(POOLS, str(project.root), self._accepts)
        self._budget = Budget(self._supervisor.pools.values())
        self._runner = DaemonRunner(self._supervisor)
        self._pipeline = Pipeline(project, self._runner, Clock(), Store(project))
        self._upkeep = Upkeep(self._pipeline)
        self._server = Server(project, self._handle)
        self._worktrees = WorktreeWatch(project)

    async def run(self) -> str | None:
        """Serve until told to stop. Returns the build id to restart for, or None after a plain stop."""
        for signal_number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(signal_number, self._stop)
        try:
            await self._pipeline.config()
            await self._server.listen()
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
        return self._newer_build

    def _stop(self) -> None:
        self._newer_build = None
        self._ending.set()

    def _accepts(self, build_id: str) -> bool:
        """Whether a hook or a worker is of our build. If it is not, the daemon ends in order to restart."""
        if build_id not in self._accepted_builds and not self._ending.is_set():
            log.info("another build is installed", build=build_id)
            self._newer_build = build_id
            self._ending.set()
        return build_id in self._accepted_builds

    async def _keep_up(self) -> None:
        while not self._ending.is_set() and self._project.root.is_dir() and self._project.lock_file.exists():
            await self._beat()
            if not self._server.is_reachable():  # `git clean` takes the socket with it
                await self._server.listen()
                self._restore()
            await self._worktrees.look()
            await self._upkeep.run(self._supervisor.take_timings())
            await self._budget.keep(self._budget_mb())
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._ending.wait(), _UPKEEP_S)
            idle_s = time.time() - (self._pipeline.last_event_at or self._started_at)
            idle_exit_s = (await self._pipeline.config()).settings.idle_exit_s
            if self._mode.on_demand and 0 < idle_exit_s < idle_s and self._runner.is_idle:
                log.info("idle", seconds=round(idle_s))
                return

    def _budget_mb(self) -> int:
        return budget_mb(self._pipeline.context.config.current.settings.memory_budget_mb)

    async def _beat(self) -> None:
        """Show that we are alive. It goes through the store's thread, since hooks wait for that as for the loop."""
        beat = self._upkeep.after_waiting_writes(partial(lock.beat, self._project))
        await self._runner.wait([beat], _STUCK_S)
        if not beat.done():
            os.write(2, b"interlinked: the store's thread is stuck, so the daemon ends\n")
            os._exit(1)
        notify("WATCHDOG=1")

    def _restore(self) -> None:
        """Put back what was cleaned away with the socket. The agents' settings are ignored files too."""
        if is_cleaned(self._project):
            log.warning("our files were cleaned away")
            self._pipeline.announce("Its files were cleaned away, and are being put back. See: interlinked doctor")
            restore(self._project)

    async def _handle(self, request: Request) -> Handled | None:
        """Answer a request from the socket. With None, whoever sent it does the work by itself."""
        if not self._project.root.is_dir():  # the project has been moved, and has taken our socket along
            return None
        if (request.runner, request.event) == (CONTROL, "status"):  # which any build may ask for
            await self._pipeline.config()
            return Handled(HookOutput(stdout=orjson.dumps(await self._status())))
        # A bridge belongs to no build, so the one on disk is meant.
        if not self._accepts(_installed_build() if request.build_id == "bridge" else request.build_id):
            return None
        if request.runner == CONTROL:
            answer = await self._upkeep.serve(request.event, request.payload)
            return None if answer is None else Handled(HookOutput(stdout=answer))
        if (provider := by_route(request.runner)) is None:
            return None
        root = str(self._project.root)
        return await self._pipeline.handle(
            HookRequest(provider, request.runner, request.event, request.payload, request.pid, root)
        )

    async def _status(self) -> dict[str, object]:
        return {
            "pid": os.getpid(),
            "version": __version__,
            "socket_path": str(self._server.path),
            "build_id": self._build_id,
            "rss_mb": megabytes_of(os.getpid()),
            "memory_budget_mb": self._budget_mb(),
            "stopped_for_memory": self._budget.stopped,
            "started_at": moment(self._started_at),
            "under_service": self._mode.under_service,
            "path": os.environ.get("PATH"),
            **self._upkeep.status(),
            "pools": await self._supervisor.status(),
        }


def _installed_build() -> str:
    try:
        return relay.build_id()
    except OSError:
        return "gone"
