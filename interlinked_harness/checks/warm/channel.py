"""A server process that answers in JSON messages, each after a Content-Length header."""

import contextlib
import os
import re
import select
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from typing import Any

import orjson

from interlinked_harness.checks.inspection import CannotCheck, Inspection, TimedOut
from interlinked_harness.core.project.processes import kill_with_children
from interlinked_harness.core.text import one_line

Message = dict[str, Any]

_LOG_TAIL_BYTES = 1 << 14  # how much of a failed server's error output is read
_HEADER = re.compile(rb"Content-Length: (\d+)\r\n(?:[^\r\n]+\r\n)*\r\n")


class ServerFailed(CannotCheck):
    """The server died or sent something unreadable. A restart may help."""


class OutOfMemory(ServerFailed):
    """The server ran out of heap."""


class ServerLate(TimedOut):
    """The server did not answer within the check's timeout."""


class Server:
    """A checker's long-running process. It stays in the worker's process group, so it ends with the worker."""

    def __init__(self, name: str, argv: Sequence[str], inspection: Inspection, env: Mapping[str, str] = {}) -> None:
        self.name = name
        self._log = tempfile.TemporaryFile(dir=inspection.cache)  # noqa: SIM115 - it lives as long as the process
        try:
            self.process = subprocess.Popen(
                argv,
                cwd=inspection.folder,
                env={**inspection.environment(), **env},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                bufsize=0,
            )
        except OSError as error:
            raise CannotCheck(f"{name} could not be started: {error}") from error

    def failure(self, cause: str = "") -> ServerFailed:
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES))
        lines = self._log.read().decode(errors="replace").strip().splitlines()
        if any("heap out of memory" in line for line in lines):
            return OutOfMemory(f"{self.name} ran out of memory (raise workers.quality.max_rss_mb)")
        return ServerFailed(
            f"{self.name} failed: {one_line(cause or (lines[-1] if lines else 'it exited with no error message'))}"
        )

    def close(self) -> None:
        kill_with_children(self.process)
        for stream in (self.process.stdin, self.process.stdout, self._log):
            if stream:
                stream.close()


class Channel(Server):
    """A server that we talk to over its standard input and output."""

    def __init__(self, name: str, argv: Sequence[str], inspection: Inspection, env: Mapping[str, str] = {}) -> None:
        super().__init__(name, argv, inspection, env)
        assert self.process.stdin
        assert self.process.stdout
        self.deadline = time.monotonic() + inspection.timeout_s
        self._input, self._output = self.process.stdin.fileno(), self.process.stdout.fileno()
        os.set_blocking(self._input, False)
        self._unsent, self._unread = bytearray(), bytearray()

    def send(self, data: bytes) -> None:
        """Queue data for the server. It is written while we wait for an answer, so full pipes cannot deadlock."""
        self._unsent += data

    def receive(self) -> Message:
        while not (header := _HEADER.search(self._unread)) or len(self._unread) < header.end() + int(header[1]):
            self._exchange()
        start, end = header.end(), header.end() + int(header[1])
        body = bytes(self._unread[start:end])
        del self._unread[:end]
        with contextlib.suppress(orjson.JSONDecodeError):
            if isinstance(message := orjson.loads(body), dict):
                return message
        raise self.failure("its answer cannot be read")

    def _exchange(self) -> None:
        wait_s = max(0, self.deadline - time.monotonic())
        poller = select.poll()  # unlike `select`, it takes descriptors above 1023
        poller.register(self._output, select.POLLIN)
        if self._unsent:
            poller.register(self._input, select.POLLOUT)
        ready = {descriptor for descriptor, _ in poller.poll(wait_s * 1000)}
        readable, writable = self._output in ready, self._input in ready
        if not wait_s or not (readable or writable):
            raise ServerLate(f"{self.name} took longer than the check's timeout_ms")
        if writable:
            with contextlib.suppress(BrokenPipeError, BlockingIOError):
                written = os.write(self._input, self._unsent)
                del self._unsent[:written]
        if readable:
            if not (data := os.read(self._output, 1 << 20)):
                raise self.failure()
            self._unread += data
