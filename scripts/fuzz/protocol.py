"""Fuzz both ends of the hook's protocol, over sockets in the scratch project."""

import asyncio
import contextlib
import re
import shutil
import socket
import subprocess
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

import structlog

from interlinked_harness.core.answers import HookOutput
from interlinked_harness.core.project.locations import SOCKET_NAME, Project, launcher_file
from interlinked_harness.front.server import Request, Server
from interlinked_harness.hook import relay
from interlinked_harness.hook.launcher import install_launcher
from interlinked_harness.pipeline.flow import Handled
from scripts.fuzz.running import Target
from scripts.sandbox import Sandbox

Reply = tuple[int, bytes, bytes]

_REQUESTS = (f"{relay.PROTOCOL} 1-2 claude-code Stop 2\n{{}}", f"{relay.PROTOCOL} 1-2@ codex/user  0\n")
_REPLIES = ("0 0 0\n", "0 2 0\n{}", "...2 3 4\nout\nerr", ".1 0 1\n\n")
_REQUEST = re.compile(rb"interlinked/1 [!-?A-~]*@? [!-~]* [!-~]* (\d{1,7})\n(.*)", re.S)
_REPLY = re.compile(rb"\.*+0*(\d{1,3}) 0*(\d{1,9}) 0*(\d{1,9})\n(.*)", re.S)
_LONGEST_HEAD = 1000  # a reader may take or leave a first line that is longer
_HANDED_OVER = b"the launcher took over"
# The sanitizers reserve terabytes of address space, so their own limit on memory stands in for ours.
_UNDER_CAPS = 'ulimit -S -v "$(ulimit -H -v)"; ulimit -t 2; ASAN_OPTIONS=hard_rss_limit_mb=512 exec "$@"'


def _as_bytes(text: str) -> bytes:
    return text.encode("latin-1", "replace")  # so that some inputs are not valid UTF-8


def _has_short_head(message: bytes) -> bool:
    return b"\n" in message[:_LONGEST_HEAD]


@contextlib.contextmanager
def requests(box: Sandbox) -> Iterator[Target]:
    """The server must answer a whole request, and raise nothing on any other."""
    project, errors = Project(box.project), list[object]()

    async def echo(request: Request) -> Handled:
        return Handled(HookOutput(0, request.payload))

    async def ask(request: bytes) -> bytes:
        reader, writer = await asyncio.open_unix_connection(SOCKET_NAME)
        with contextlib.closing(writer), contextlib.suppress(OSError):  # the server hangs up on what it rejects
            writer.write(request)
            writer.write_eof()
            return await reader.read()
        return b""

    def read(text: str) -> None:
        request = _as_bytes(text)
        errors.clear()
        reply = _meaning_of(runner.run(ask(request)))
        assert not errors, errors
        assert reply is None or request.partition(b"\n")[2].startswith(reply[1])
        whole = _REQUEST.fullmatch(request)
        if whole and int(whole[1]) == len(whole[2]) and _has_short_head(request):
            assert reply == (0, whole[2], b"")

    project.make_state()
    project.make_folder()
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    with asyncio.Runner() as runner, contextlib.chdir(project.folder):
        runner.get_loop().set_exception_handler(lambda loop, context: errors.append(context))
        server = Server(project, echo)
        runner.run(server.listen(in_project=True))
        yield Target(_REQUESTS, read)
        runner.run(server.close(0))


@contextlib.contextmanager
def python_relay(box: Sandbox) -> Iterator[Target]:
    with contextlib.chdir(box.project):  # to come back, since the relay changes its folder
        yield from _replies_to(box, lambda: relay.exchange(str(box.project), "claude-code", "Stop", b""))


@contextlib.contextmanager
def native_relay(box: Sandbox) -> Iterator[Target]:
    """The native relay, built with the address and undefined-behaviour sanitizers."""
    install_launcher()
    hook, source = launcher_file(), Path(relay.__file__).with_suffix(".c")
    flags = ["-std=c11", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    subprocess.run([shutil.which("cc") or "cc", *flags, "-o", hook, source], check=True)
    hook.with_suffix(".sh").write_bytes(b"#!/bin/sh\nprintf '%b'\n" % _HANDED_OVER)

    def run() -> Reply | None:
        command = ["/bin/sh", "-c", _UNDER_CAPS, "sh", str(hook), "--runner", "claude-code", "--event", "Stop"]
        done = subprocess.run(command, cwd=box.project, input=b"", capture_output=True, check=False)
        reply = (done.returncode, done.stdout, done.stderr)
        return None if reply == (0, _HANDED_OVER, b"") else reply

    yield from _replies_to(box, run)


def _replies_to(box: Sandbox, run_relay: Callable[[], Reply | None]) -> Iterator[Target]:
    """A relay must pass on a whole reply exactly, and nothing of any other."""

    def serve(reply: bytes) -> None:
        with contextlib.suppress(OSError), listening.accept()[0] as client:
            client.recv(4096)
            client.sendall(reply)

    def read(text: str) -> None:
        reply = _as_bytes(text)
        daemon = threading.Thread(target=serve, args=(reply,))
        daemon.start()
        passed_on = run_relay()
        daemon.join()
        if passed_on or _has_short_head(reply):
            assert passed_on == _meaning_of(reply)

    folder = box.project / ".interlinked"
    folder.mkdir(exist_ok=True)
    with socket.socket(socket.AF_UNIX) as listening:
        with contextlib.chdir(folder):
            listening.bind(SOCKET_NAME)
        listening.listen()
        listening.settimeout(60)
        yield Target(_REPLIES, read)
    (folder / SOCKET_NAME).unlink()


def _meaning_of(reply: bytes) -> Reply | None:
    """Read a reply as the protocol defines it, with none of the relays' code."""
    if not (parts := _REPLY.fullmatch(reply)):
        return None
    code, stdout_size, stderr_size = map(int, parts.groups()[:3])
    if code > 255 or len(parts[4]) != stdout_size + stderr_size:
        return None
    return code, parts[4][:stdout_size], parts[4][stdout_size:]
