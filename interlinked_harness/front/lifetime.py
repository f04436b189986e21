"""When a daemon ends: at a signal, or when another build is installed."""

import asyncio
import contextlib
import signal
import time

import structlog

from interlinked_harness.hook import relay

UPKEEP_S = 2.0

log = structlog.get_logger()


class Lifetime:
    """Decides when the daemon ends. Create it inside the event loop."""

    def __init__(self, build_id: str, restarted_for: str | None) -> None:
        self.build_id, self.started_at = build_id, time.time()
        self.newer_build: str | None = None  # to restart for
        # If restarting did not make us that build, doing it again would only loop.
        self._accepted_builds = {build_id, restarted_for}
        self._ending = asyncio.Event()
        for signal_number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(signal_number, self._stop)

    @property
    def is_ending(self) -> bool:
        return self._ending.is_set()

    async def rest(self, seconds: float) -> None:
        """Sleep, but no longer than the daemon is to live."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._ending.wait(), seconds)

    def accepts(self, build_id: str) -> bool:
        """Whether a hook or a worker is of our build. If it is not, the daemon ends in order to restart."""
        if build_id == "bridge":  # which belongs to no build, so the one on disk is meant
            build_id = _installed_build()
        if build_id not in self._accepted_builds and not self.is_ending:
            log.info("another build is installed", build=build_id)
            self.newer_build = build_id
            self._ending.set()
        return build_id in self._accepted_builds

    def _stop(self) -> None:
        self.newer_build = None
        self._ending.set()


def _installed_build() -> str:
    try:
        return relay.build_id()
    except OSError:
        return "gone"
