"""The runner of a hook that has no daemon. The few jobs that cannot wait for one run in a child process."""

import contextlib
import os
import select
import signal

import msgspec

from interlinked_harness.core.jobs import Job, NotChecked, Obstacle, Request, Result
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.secrets.redact import compile_redaction
from interlinked_harness.core.store.store import Store
from interlinked_harness.pipeline.inline import InlineRunner


class HookRunner(InlineRunner):
    outage = "the daemon is not answering"

    def __init__(self, project: Project, store: Store) -> None:
        super().__init__(project)
        self._store = store

    async def run(self, job: Job[Request, Result]) -> Result | NotChecked:
        if not job.pool.runs_in_hook:
            return NotChecked(self.outage)
        self._store.close()  # a SQLite connection must not cross a fork
        return self._in_a_child(job)

    def _in_a_child(self, job: Job[Request, Result]) -> Result | NotChecked:
        """Run a job where it can be killed, since a parser that holds the GIL cannot be interrupted."""
        reading, writing = os.pipe()
        pid = os.fork()
        if pid == 0:
            try:
                signal.alarm(int(job.deadline_s) + 1)  # in case the agent kills the hook first
                result = self.handle(job)
                ending = (result, None) if isinstance(result, NotChecked) else (None, result)
                with open(writing, "wb") as pipe:
                    pipe.write(msgspec.msgpack.encode(ending))
            finally:
                os._exit(0)
        os.close(writing)
        _prepare_what_follows()
        with open(reading, "rb") as pipe:
            poller = select.poll()  # `select` fails on a descriptor above 1023
            poller.register(pipe, select.POLLIN)
            in_time = poller.poll(job.deadline_s * 1000)
            written = pipe.read() if in_time else b""
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        if not in_time:
            return NotChecked(f"it took more than {job.deadline_s:.0f} s", Obstacle.TIMED_OUT)
        if not written:
            return NotChecked(f"the {job.pool.name} crashed")
        failure, value = msgspec.msgpack.decode(written, type=tuple[NotChecked | None, msgspec.Raw])
        return failure or msgspec.msgpack.decode(value, type=job.pool.result_type)


def _prepare_what_follows() -> None:
    """Load what usually comes after a verdict, while this process would only be waiting for its child.

    Every event is recorded with its credentials masked. Before a call that may write, git is asked which files are
    uncommitted, and those that a check covers get a baseline.
    """
    compile_redaction()
    with contextlib.suppress(Exception):  # whatever needs them will report it, and the child must still be reaped
        import subprocess  # noqa: F401

        import interlinked_harness.checks.coverage  # noqa: F401
