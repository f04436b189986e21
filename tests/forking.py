"""Runs `interlinked` commands, their daemons and those daemons' workers as forks of a Python that has imported them.

Importing is most of what these cost. Each fork is still a process of its own, with the environment, working folder,
umask and standard streams that it would have had, though not the parent. Hooks, and all that they start, are executed.
"""

import atexit
import contextlib
import gc
import importlib
import json
import multiprocessing
import os
import pkgutil
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from multiprocessing import forkserver, spawn

_BOOT = "import runpy, sys; runpy.run_path(sys.argv[1])['serve'](*map(int, sys.argv[2:4]))"
_ROOM_FOR_A_TITLE = " " * 500  # a process's title is written over its command line
_COMMAND, _DAEMON = "interlinked_harness.cli.main", "interlinked_harness.front.main"
_WORKER = "worker"
_WORKERS_CODE = ("interlinked_workers.runtime", "interlinked_workers.checking", "interlinked_workers.guard")


def _ask(requests, program, argv, cwd, env, descriptors):
    """Gives a pipe that will have the fork's pid and then its exit code, as from multiprocessing's own server."""
    reading, writing = os.pipe()
    request = json.dumps([program, list(map(os.fspath, argv)), os.fspath(cwd), dict(env)])
    socket.send_fds(requests, [request.encode()], [writing, *descriptors])
    os.close(writing)
    return reading


class Fork:
    """As much of `Popen` as its callers use."""

    def __init__(self, requests, program, argv, cwd, env, streams):
        self.returncode = None
        self._news = _ask(requests, program, argv, cwd, env, [each.fileno() for each in streams])
        self.pid = forkserver.read_signed(self._news)

    def poll(self):
        if self.returncode is None and select.select([self._news], [], [], 0)[0]:
            self.wait()
        return self.returncode

    def wait(self):
        self.returncode = forkserver.read_signed(self._news)
        os.close(self._news)
        return self.returncode


class ForkServer:
    """It ends with the process that made it. To others, its forks seem to have its own HOME."""

    def __init__(self, home):
        self.home = home
        self._requests, theirs = socket.socketpair(type=socket.SOCK_DGRAM)
        with theirs:
            ends = (theirs.fileno(), self._requests.fileno())
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-X", "utf8", "-c", _BOOT, __file__, *map(str, ends), _ROOM_FOR_A_TITLE],
                cwd=home,
                env={"HOME": str(home), "LANG": "C.UTF-8", "SPT_NOENV": "1"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pass_fds=ends,
                start_new_session=True,  # after Ctrl-C it still has daemons to stop
            )
        self._process.wait()
        assert self._process.stdout.readline() == b"ready\n"

    def run(self, argv, cwd, env, stdin):
        with contextlib.ExitStack() as stack:
            streams = [stack.enter_context(tempfile.TemporaryFile("w+")) for _ in range(3)]
            streams[0].write(stdin)
            streams[0].seek(0)
            fork = Fork(self._requests, _COMMAND, argv, cwd, env, streams)
            try:
                fork.wait()
            except BaseException:  # the test's time is up
                os.kill(fork.pid, signal.SIGKILL)
                raise
            for stream in streams:
                stream.seek(0)
            return subprocess.CompletedProcess(argv, fork.returncode, streams[1].read(), streams[2].read())

    def close(self):
        self._requests.close()
        self._process.communicate()


def serve(own_end, other_end):
    if os.fork():  # some tests count pytest's children
        os._exit(0)
    incoming, requests = socket.socket(fileno=own_end), socket.socket(fileno=other_end)
    _prepare(requests)
    signal.signal(signal.SIGCHLD, _reap)
    print("ready", flush=True)
    while sys.stdin not in select.select([incoming, sys.stdin], [], [])[0]:
        request, descriptors, _, _ = socket.recv_fds(incoming, 1 << 17, 5)
        if os.fork() == 0:
            try:
                incoming.close()
                _attend(json.loads(request), descriptors)
            except BrokenPipeError:
                pass  # a daemon outlives the command that started it
            finally:
                os._exit(0)
        for descriptor in descriptors:
            os.close(descriptor)


def _reap(*_):
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _prepare(requests):
    import setproctitle

    from interlinked_harness import cli
    from interlinked_harness.hook import daemon
    from interlinked_harness.pipeline import stages
    from interlinked_harness.search import live_index
    from interlinked_harness.supervisor import worker

    def fork_daemon(project, *flags):
        project.make_state()
        with open(os.devnull) as nothing, open(project.stderr_file, "ab") as log:
            log.truncate(0)
            argv = ["-c", project.root, *flags]
            return Fork(requests, _DAEMON, argv, project.state, daemon.environment(), (nothing, log, log))

    def fork_worker(descriptors):
        assert not descriptors
        theirs, ours = os.pipe()
        news = _ask(requests, _WORKER, [], os.getcwd(), os.environ, (0, 1, 2, theirs))
        os.close(theirs)
        return news, ours

    daemon.spawn = fork_daemon
    forkserver.connect_to_new_process = fork_worker
    worker._SPAWN = multiprocessing.get_context("forkserver")
    stages.preload()
    live_index._PATIENCE_S = 60  # or on a busy machine a search would pass through that a test expects to be narrowed
    setproctitle.getproctitle()  # it finds the command line by way of the environment, which each fork replaces
    commands = [each.name for each in pkgutil.iter_modules(cli.__path__, f"{cli.__name__}.")]
    for name in (_DAEMON, *_WORKERS_CODE, *commands):
        importlib.import_module(name)
    requests.set_inheritable(False)
    gc.freeze()


def _attend(request, descriptors):
    """Tells whoever asked the fork's pid, and later its exit code."""
    news, streams, others = descriptors[0], descriptors[1:4], descriptors[4:]
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
        os.close(descriptor)
    if (pid := os.fork()) == 0:
        os.close(news)
        os._exit(_be(*request, *others))
    for descriptor in (0, 1, 2, *others):
        os.close(descriptor)
    with contextlib.suppress(BrokenPipeError):
        forkserver.write_signed(news, pid)
    forkserver.write_signed(news, os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


def _be(program, argv, cwd, env, from_front=None):
    """From where the interpreter would have started the program to where it would end."""
    try:
        os.chdir(cwd)
        os.environ.clear()
        os.environ.update(env)
        sys.argv = argv
        if program == _DAEMON:
            os.setsid()
        if program == _WORKER:
            os.umask(0o077)  # the front's
            os.set_inheritable(from_front, False)
            code = spawn._main(from_front, os.dup(from_front))
        else:
            code = sys.modules[program].main()
    except SystemExit as ending:
        code = ending.code
    except BaseException:
        code = traceback.format_exc()
    if isinstance(code, str):
        print(code, file=sys.stderr)
        code = 1
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    return code or 0
