"""The loop that every worker runs: it tells the daemon that it is ready, and then handles one job at a time."""

import faulthandler
import importlib
import traceback
from pathlib import Path
from typing import get_type_hints

import msgspec
import zmq

from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.project.titles import set_title
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.hook.relay import build_id
from interlinked_harness.supervisor.messages import Done, Failed, Launch, Ready, WorkerMessage


def serve(launch: Launch) -> None:
    project = Project(Path(launch.project_root))
    set_title(f"{launch.pool} worker", project)
    faulthandler.enable()
    handle = importlib.import_module(launch.module).handle
    request_type = next(iter(get_type_hints(handle).values()))  # that of its first parameter
    socket = zmq.Context().socket(zmq.DEALER)
    socket.linger = 0
    socket.identity = launch.identity
    socket.connect(launch.endpoint)
    message: WorkerMessage = Ready(build_id())
    while True:
        socket.send(msgspec.msgpack.encode(message))
        payload = socket.recv()
        try:
            result = handle(msgspec.msgpack.decode(payload, type=request_type), project)
            message = Done(msgspec.msgpack.encode(result))
        except Exception as error:
            message = Failed(excerpt(repr(error)), traceback.format_exc())
