"""The running daemon: its parts wired together, from listening to draining."""

import asyncio
import contextlib
import os
import signal
import time
from collections.abc import Callable
from datetime import UTC, datetime

import orjson
import psutil
import structlog

from interlinked_harness import __version__
from interlinked_harness.config.source import ConfigSource
from interlinked_harness.front.events import Events
from interlinked_harness.front.server import Request, Server
from interlinked_harness.front.storage import Storage
from interlinked_harness.hook.daemon import CONTROL
from interlinked_harness.model.decisions import Reply
from interlinked_harness.project.locations import Project, broken_install_pause_file
from interlinked_harness.providers.registry import BY_EITHER_NAME
from interlinked_harness.store import database, failures
from interlinked_harness.store.store import Store
from interlinked_harness.supervisor.pools import configured_pools
from interlinked_harness.supervisor.supervisor import Supervisor

_UPKEEP_S = 2.0
_PRUNE_S = 3600.0
_DRAIN_S = 1.0

log = structlog.get_logger()


class Daemon:
    def __init__(self, project: Project, build_id: str, restarted_for: str | None) -> None:
        self._project = project
        self._build_id = build_id
        # If restarting did not make us that build, doing it again would only loop.
        self._accepted_builds = {build_id, restarted_for}
        self._newer_build: str | None = None
        self._ending = asyncio.Event()
        source = ConfigSource(project)
        self._storage = Storage(Store(project))
        self._supervisor = Supervisor(configured_pools(source.current.settings), str(project.root), self._accepts)
        self._events = Events(project, source, self._storage, self._supervisor)
        self._server = Server(project, self._handle)

    async def run(self) -> str | None:
        """Returns the build id to restart for, or None after a plain stop."""
        for signal_number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(signal_number, self._stop)
        try:
            await self._events.config()
            await self._server.listen()
            self._project.start_attempts_file.write_bytes(b"")
            broken_install_pause_file().unlink(missing_ok=True)
            log.info("listening", pid=os.getpid(), version=__version__, project=str(self._project.root))
            await self._keep_up()
        finally:
            await self._server.close(_DRAIN_S)
            self._events.close()
            self._supervisor.close()
            self._storage.close()
        return self._newer_build

    def _stop(self) -> None:
        self._newer_build = None
        self._ending.set()

    def _accepts(self, build_id: str) -> bool:
        if build_id not in self._accepted_builds and not self._ending.is_set():
            log.info("another build is installed", build=build_id)
            self._newer_build = build_id
            self._ending.set()
        return build_id in self._accepted_builds

    async def _keep_up(self) -> None:
        next_prune = 0.0
        while not self._ending.is_set() and self._project.root.is_dir() and self._project.lock_file.exists():
            if not self._server.is_reachable():  # `git clean` takes the socket with it
                await self._server.listen()
            await self._events.edits.runs.start_all_due()
            if time.monotonic() >= next_prune:
                next_prune = time.monotonic() + _PRUNE_S
                self._storage.write(database.prune, time.time())
                max_age_s = (await self._events.config()).settings.error_memory.max_age_s
                self._storage.write(failures.forget_before, time.time() - max_age_s)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._ending.wait(), _UPKEEP_S)

    async def _handle(self, request: Request) -> tuple[Reply, Callable[[], None]] | None:
        if request.runner == CONTROL:
            await self._events.config()
            return Reply(stdout=orjson.dumps(self._status())), lambda: None
        provider = BY_EITHER_NAME.get(request.runner)
        if not self._accepts(request.build_id) or provider is None:
            return None
        return await self._events.handle(provider, request.event, request.payload)

    def _status(self) -> dict[str, object]:
        last_event_at = self._events.last_event_at
        return {
            "pid": os.getpid(),
            "version": __version__,
            "build_id": self._build_id,
            "rss_mb": round(psutil.Process().memory_info().rss / 2**20, 1),
            "last_event_at": last_event_at and datetime.fromtimestamp(last_event_at, UTC).isoformat(timespec="seconds"),
            "store_problem": self._storage.problem or None,
            "change_feeds": self._events.edits.sweeping.status(),
            "pools": {name: pool.status() for name, pool in self._supervisor.pools.items()},
        }
