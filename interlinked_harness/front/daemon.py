"""The running daemon: its parts wired together, from listening to draining."""

import asyncio
import contextlib
import os
import signal
import time
from collections.abc import Callable
from typing import NamedTuple

import msgspec
import orjson
import psutil
import structlog

from interlinked_harness import __version__
from interlinked_harness.agents.registry import by_route
from interlinked_harness.checks.proposals import requests_for
from interlinked_harness.core.answers import HookOutput
from interlinked_harness.core.config.source import ConfigSource, is_cleaned
from interlinked_harness.core.project.locations import Project, broken_install_pause_file
from interlinked_harness.core.service.notify import notify
from interlinked_harness.core.store.store import Store
from interlinked_harness.core.text import moment
from interlinked_harness.front.events import Events
from interlinked_harness.front.server import Request, Server
from interlinked_harness.front.storage import Storage
from interlinked_harness.front.upkeep import Upkeep
from interlinked_harness.hook import relay
from interlinked_harness.hook.daemon import CONTROL, PROPOSAL, restore
from interlinked_harness.privacy.disclosure import prune_pending
from interlinked_harness.supervisor.pools import configured_pools
from interlinked_harness.supervisor.supervisor import Supervisor

_UPKEEP_S = 2.0
_DRAIN_S = 1.0

log = structlog.get_logger()


class StartMode(NamedTuple):
    """How it came to be started."""

    under_service: bool
    on_demand: bool  # by a hook, which will do so again
    after_hang: bool


class Daemon:
    def __init__(self, project: Project, build_id: str, restarted_for: str | None, manner: StartMode) -> None:
        self._manner, self._started_at = manner, time.time()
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
        self._upkeep = Upkeep(project, self._storage, self._supervisor)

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
            notify("READY=1")
            if self._manner.after_hang:
                log.warning("replaced a daemon that had hung")
                self._events.announce("The daemon had hung, and has been replaced.")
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
        while not self._ending.is_set() and self._project.root.is_dir() and self._project.lock_file.exists():
            await self._upkeep.beat()
            if not self._server.is_reachable():  # `git clean` takes the socket with it
                await self._server.listen()
                self._restore()
            config, runs = await self._events.config(), self._events.edits.runs
            await runs.start_all_due()
            await self._events.teamwork.tick(config)
            self._upkeep.tidy(config, self._events.count)
            prune_pending(self._project, time.time())
            idle_s = time.time() - (self._events.last_event_at or self._started_at)
            if self._manner.on_demand and 0 < config.settings.idle_exit_s < idle_s and runs.is_idle:
                log.info("idle", seconds=round(idle_s))
                return
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._ending.wait(), _UPKEEP_S)

    def _restore(self) -> None:
        """The agents' settings files are ignored too, so they have probably gone as well."""
        if is_cleaned(self._project):
            log.warning("our files were cleaned away")
            self._events.announce("Its files were cleaned away, and are being put back. See: interlinked doctor")
            restore(self._project)

    async def _handle(self, request: Request) -> tuple[HookOutput, Callable[[], None]] | None:
        if (request.runner, request.event) == (CONTROL, PROPOSAL):
            return await self._judge(request.payload) if self._accepts(request.build_id) else None
        if request.runner == CONTROL:
            await self._events.config()
            return HookOutput(stdout=orjson.dumps(self._status())), lambda: None
        provider = by_route(request.runner)
        # A bridge belongs to no build, so the one on disk is meant.
        if (
            not self._accepts(_installed_build() if request.build_id == "bridge" else request.build_id)
            or provider is None
        ):
            return None
        return await self._events.handle(provider, request.runner, request.event, request.payload, request.pid)

    async def _judge(self, payload: bytes) -> tuple[HookOutput, Callable[[], None]] | None:
        """Which tools run is for our own config to say, and not for the request."""
        config = await self._events.config()
        if not config.enabled:
            return None
        proposed = msgspec.msgpack.decode(payload, type=dict[str, bytes])
        requests = await asyncio.to_thread(list, requests_for(proposed, str(self._project.root), config.settings))
        outcomes = await asyncio.gather(*map(self._events.edits.runs.judge, requests))
        named = [(each.check, each.folder, outcome) for each, outcome in zip(requests, outcomes, strict=True)]
        return HookOutput(stdout=msgspec.msgpack.encode(named)), lambda: None

    def _status(self) -> dict[str, object]:
        return {
            "pid": os.getpid(),
            "version": __version__,
            "socket_path": str(self._server.path),
            "build_id": self._build_id,
            "rss_mb": round(psutil.Process().memory_info().rss / 2**20, 1),
            "last_event_at": moment(self._events.last_event_at),
            "started_at": moment(self._started_at),
            "woke_at": moment(self._upkeep.woke_at),
            "under_service": self._manner.under_service,
            "path": os.environ.get("PATH"),
            "store_problem": self._storage.problem or None,
            "change_feeds": self._events.edits.sweeping.status(),
            "search": self._events.searching.status(),
            "scans": self._events.scanning.scans.status,
            "pools": {name: pool.status(time.monotonic()) for name, pool in self._supervisor.pools.items()},
        }


def _installed_build() -> str:
    try:
        return relay.build_id()
    except OSError:
        return "gone"
