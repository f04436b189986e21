"""The loop that every worker runs: announce itself, then one job at a time."""

import faulthandler
import importlib
import traceback
from pathlib import Path

import msgspec
import zmq

from interlinked_harness.core.jobs import Done, Failed, Launch, Ready, WorkerMessage
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.project.titles import set_title
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.hook.relay import build_id


def serve(launch: Launch) -> None:
    project = Project(Path(launch.project_root))
    set_title(f"{launch.pool} worker", project)
    faulthandler.enable()
    handle = importlib.import_module(launch.module).handle
    socket = zmq.Context().socket(zmq.DEALER)
    socket.linger = 0
    socket.identity = launch.identity
    socket.connect(launch.endpoint)
    message: WorkerMessage = Ready(build_id())
    while True:
        socket.send(msgspec.msgpack.encode(message))
        payload = socket.recv()
        try:
            message = Done(handle(payload, project))
        except Exception as error:
            message = Failed(excerpt(repr(error)), traceback.format_exc())
