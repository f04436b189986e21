"""A verdict from a child process, which can be killed. A parser that holds the GIL cannot be interrupted."""

import os
import select
import signal

import msgspec

from interlinked_harness.core.answers import Ruling
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.events import Event
from interlinked_harness.core.pace import Place
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.store.store import Store
from interlinked_harness.judge.ruling import DEADLINE_S, rule_on, unjudged


def rule_in_time(event: Event, project: Project, config: Config, *, explains: bool = False) -> Ruling:
    """Call it before this process opens the store: a SQLite connection must not cross a fork."""
    reading, writing = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            signal.alarm(int(DEADLINE_S) + 1)  # in case the agent kills the hook first
            ruling = rule_on(event, project, config, Store(project), Place.KILLABLE, explains=explains)
            with open(writing, "wb") as pipe:
                pipe.write(msgspec.msgpack.encode(ruling))
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        in_time = select.select([pipe], [], [], DEADLINE_S)[0]
        result = pipe.read() if in_time else b""
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    if not result:
        cause = "the guard crashed" if in_time else f"it took more than {DEADLINE_S:.0f} s"
        return unjudged(event, config, Store(project), cause)
    return msgspec.msgpack.decode(result, type=Ruling)
