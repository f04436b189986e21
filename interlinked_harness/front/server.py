"""The socket, and the protocol on it.

A request is the line `interlinked/1 <build id>@<home> <runner> <event> <size>` and then that many bytes. The home,
which may be left out, tells the sender's state folder from that of another home which shares the checkout.
The reply is a dot now and then while work goes on, the line `<exit code> <stdout size> <stderr size>`,
and those two. Closing without a reply makes the hook answer by itself.
"""

import asyncio
import contextlib
import errno
import os
import select
import socket
import struct
import sys
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

import structlog

from interlinked_harness.core.project.locations import SOCKET_NAME, Project, user_state_dir
from interlinked_harness.hook.relay import PROTOCOL, READ_LIMIT, SILENCE_S, home_id, spare_folder
from interlinked_harness.pipeline.flow import Handled

_REQUEST_TIMEOUT_S = 10.0
_KEEPALIVE_S = SILENCE_S / 8
_BACKLOG = 1024
_PIECE = 1 << 20
_HOLDS_NO_SOCKETS = (errno.EOPNOTSUPP, errno.ENOTSUP, errno.EPERM)

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Request:
    build_id: str
    runner: str
    event: str
    payload: bytes
    pid: int  # of whoever sent it


Handler = Callable[[Request], Awaitable[Handled | None]]


class Server:
    def __init__(self, project: Project, handler: Handler) -> None:
        self.path = project.socket
        self._project = project
        self._handler = handler
        self._listener: asyncio.Server | None = None
        self._inode = 0
        self._home = home_id(str(user_state_dir()))
        self.is_wanted_in_project = False
        self._connections: set[asyncio.Task[None]] = set()

    async def listen(self, *, in_project: bool) -> None:
        """Bind the socket, in the project if that is wanted and can be done, and otherwise in the state folder."""
        listening = self._bound(in_project=in_project)
        if self._listener:
            self._listener.close()
        self._listener = await asyncio.start_unix_server(self._accept, sock=listening, backlog=_BACKLOG)

    def _bound(self, *, in_project: bool) -> socket.socket:
        is_taken = in_project and self._is_taken_in_project()
        if self.is_reachable():
            self.path.unlink()
        self.is_wanted_in_project, listening = in_project, socket.socket(socket.AF_UNIX)
        spare = Path(spare_folder(str(self._project.root), str(user_state_dir())), SOCKET_NAME)
        spare.unlink(missing_ok=True)  # which a relay would try first
        if not in_project or is_taken or not self._binds_in_project(listening):
            self._bind(listening, spare.parent)
            # For the bridges, which cannot change their folder, and so need a path that is short enough.
            link = self._project.state / SOCKET_NAME
            link.unlink(missing_ok=True)
            link.symlink_to(spare)
        return listening

    def _is_taken_in_project(self) -> bool:
        """Whether a daemon under another home has the project's socket, as a dev container's may.

        Its socket may not answer from here. Then we take the place once, and the one that loses it stays away.
        """
        if not self._project.socket.is_socket():
            return False
        if self._listener:
            return True
        with socket.socket(socket.AF_UNIX) as probe, contextlib.chdir(self._project.folder):
            probe.setblocking(False)
            return probe.connect_ex(SOCKET_NAME) == 0

    def _binds_in_project(self, listening: socket.socket) -> bool:
        self._project.make_folder()
        try:
            self._bind(listening, self._project.folder)
        except OSError as error:
            if error.errno not in _HOLDS_NO_SOCKETS:
                raise
            return False
        return True

    def _bind(self, listening: socket.socket, folder: Path) -> None:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        self.path = folder / SOCKET_NAME
        self.path.unlink(missing_ok=True)
        with contextlib.chdir(folder):  # the full path could be too long to bind
            listening.bind(SOCKET_NAME)
        self.path.chmod(0o600)
        self._inode = self.path.stat().st_ino

    def is_reachable(self) -> bool:
        try:
            return self.path.lstat().st_ino == self._inode
        except OSError:
            return False

    async def close(self, drain_s: float) -> None:
        """Stop listening, and give open requests time to end. A hook that is cut off answers by itself."""
        if self._listener:
            self._listener.close()
        if self.is_reachable():
            self.path.unlink()
        if self._connections:
            await asyncio.wait(self._connections, timeout=drain_s)
        for connection in self._connections:
            connection.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = asyncio.create_task(self._serve(reader, writer))
        self._connections.add(connection)
        connection.add_done_callback(self._connections.discard)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        peer = writer.get_extra_info("socket")
        try:
            if _peer_uid(peer) != os.geteuid():
                return
            async with asyncio.timeout(_REQUEST_TIMEOUT_S):
                request = await _read_request(reader, _peer_pid(peer), self._home)
            # A hook that gave up on a frozen daemon has answered by itself, and its call may have run since.
            if _has_hung_up(peer.fileno()) or (handled := await self._handle(request, writer)) is None:
                return
            reply = handled.output
            writer.write(
                b"%d %d %d\n%b%b" % (reply.exit_code, len(reply.stdout), len(reply.stderr), reply.stdout, reply.stderr)
            )
            writer.write_eof()  # so that the hook does not wait for what we do next
            async with asyncio.timeout(_REQUEST_TIMEOUT_S):
                await writer.drain()
            handled.on_delivery()
        except (OSError, EOFError, ValueError) as error:
            log.debug("request dropped", cause=repr(error))
        finally:
            writer.close()

    async def _handle(self, request: Request, writer: asyncio.StreamWriter) -> Handled | None:
        loop = asyncio.get_running_loop()
        timer: asyncio.TimerHandle

        def keep_alive() -> None:
            nonlocal timer
            if not writer.is_closing():
                writer.write(b".")
                timer = loop.call_later(_KEEPALIVE_S, keep_alive)

        timer = loop.call_later(_KEEPALIVE_S, keep_alive)
        try:
            return await self._handler(request)
        finally:
            timer.cancel()


async def _read_request(reader: asyncio.StreamReader, pid: int, own_home: str) -> Request:
    protocol, sender, runner, event, size = (await reader.readline()).decode().removesuffix("\n").split(" ")
    if protocol != PROTOCOL or not 0 <= int(size) <= READ_LIMIT:
        raise ValueError("not a request of ours")
    build_id, _, home = sender.partition("@")
    if home and home != own_home:  # its hook then starts a daemon that has its own state
        raise ValueError("a request from under another home")
    return Request(build_id, runner, event, await _read_payload(reader, int(size)), pid)


async def _read_payload(reader: asyncio.StreamReader, size: int) -> bytes:
    """Read a request's payload. A large one is read in pieces and joined on a thread, which spares the event loop."""
    if size <= _PIECE:
        return await reader.readexactly(size)
    pieces = [await reader.readexactly(min(_PIECE, size - start)) for start in range(0, size, _PIECE)]
    return await asyncio.to_thread(b"".join, pieces)


def _peer_uid(peer: socket.socket) -> int:
    if sys.platform == "darwin":
        level, local_peercred, xucred_size = 0, 1, 76
        return int(struct.unpack_from("II", peer.getsockopt(level, local_peercred, xucred_size))[1])
    return int(struct.unpack("iII", peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[1])


def _peer_pid(peer: socket.socket) -> int:
    if sys.platform == "darwin":
        level, local_peerpid = 0, 2
        return peer.getsockopt(level, local_peerpid)
    return int(struct.unpack("iII", peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0])


def _has_hung_up(descriptor: int) -> bool:
    if descriptor < 0:
        return True
    poller = select.poll()
    poller.register(descriptor, select.POLLHUP)
    return bool(poller.poll(0))
