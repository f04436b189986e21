"""Runs `interlinked` commands, and the daemons that they start, as forks of a Python that has imported them already.

Importing is nine tenths of what a short command costs. Each fork is still a process of its own, with the
environment, working folder and standard streams that it would have had. Hooks and workers are always executed.
"""

import atexit
import contextlib
import gc
import importlib
import json
import os
import pkgutil
import select
import signal
import socket
import subprocess
import sys
import threading
import traceback

_BOOT = "import runpy, sys; runpy.run_path(sys.argv[1])['serve'](*map(int, sys.argv[2:4]))"
_ROOM_FOR_A_TITLE = " " * 500  # a process's title is written over its command line
_COMMAND, _DAEMON = "interlinked_harness.cli.main", "interlinked_harness.front.main"


class Fork:
    """As much of `Popen` as its callers use."""

    def __init__(self, requests, module, argv, cwd, env, streams):
        self.returncode = None
        reading, writing = os.pipe()
        self._news = open(reading, "rb", buffering=0)  # noqa: SIM115 - until the fork has ended
        request = json.dumps([module, list(map(os.fspath, argv)), os.fspath(cwd), env])
        socket.send_fds(requests, [request.encode()], [writing, *(each.fileno() for each in streams)])
        os.close(writing)
        self.pid = int(self._news.readline())

    def poll(self):
        if self.returncode is None and select.select([self._news], [], [], 0)[0]:
            self.wait()
        return self.returncode

    def wait(self):
        with self._news:
            self.returncode = int(self._news.readline())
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
            )
        assert self._process.stdout.readline() == b"ready\n"

    def run(self, argv, cwd, env, stdin):
        with contextlib.ExitStack() as stack:
            streams = [stack.enter_context(open(os.memfd_create("stream"), "w+")) for _ in range(3)]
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
    incoming, requests = socket.socket(fileno=own_end), socket.socket(fileno=other_end)
    _prepare(requests)
    signal.signal(signal.SIGCHLD, _reap)
    print("ready", flush=True)
    while sys.stdin not in select.select([incoming, sys.stdin], [], [])[0]:
        request, descriptors, _, _ = socket.recv_fds(incoming, 1 << 17, 4)
        if os.fork() == 0:
            try:
                incoming.close()
                _attend(json.loads(request), descriptors, requests)
            except BrokenPipeError:
                pass  # a daemon outlives the command that started it
            finally:
                os._exit(0)
        for descriptor in descriptors:
            os.close(descriptor)


def _reap(*_):
    """Ignoring the signal would do this too, but `time` would then leave the forks out."""
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _prepare(requests):
    import setproctitle

    from interlinked_harness import cli
    from interlinked_harness.hook import daemon

    def spawn(project, *flags):
        project.make_state()
        with open(os.devnull) as nothing, open(project.stderr_file, "ab") as log:
            log.truncate(0)
            argv = ["-c", project.root, *flags]
            return Fork(requests, _DAEMON, argv, project.state, daemon.environment(), (nothing, log, log))

    daemon.spawn = spawn
    setproctitle.getproctitle()  # it finds the command line by way of the environment, which each fork replaces
    for name in (_DAEMON, *(each.name for each in pkgutil.iter_modules(cli.__path__, f"{cli.__name__}."))):
        importlib.import_module(name)
    requests.set_inheritable(False)
    gc.freeze()


def _attend(request, descriptors, requests):
    """Tells whoever asked the fork's pid, and later its exit code."""
    news, *streams = descriptors
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
        os.close(descriptor)
    if (pid := os.fork()) == 0:
        os.close(news)
        os._exit(_be(*request, requests))
    os.closerange(0, 3)
    with contextlib.suppress(BrokenPipeError):
        os.write(news, b"%d\n" % pid)
    os.write(news, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


def _be(module, argv, cwd, env, requests):
    """From where the interpreter would have started the program to where it would end."""
    try:
        if module == _DAEMON:
            os.setsid()
            requests.close()
        os.chdir(cwd)
        os.environ.clear()
        os.environ.update(env)
        sys.argv = argv
        code = sys.modules[module].main()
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
