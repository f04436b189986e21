"""The gates pool: one event per job."""

import msgspec

from interlinked_harness.agents.payload import read_event
from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.project.locations import Project
from interlinked_harness.gates.enforcing import GateRequest, enforce


def handle(payload: bytes, project: Project) -> bytes:
    request = msgspec.msgpack.decode(payload, type=GateRequest)
    event = read_event(PROVIDERS[request.provider], request.event_name, request.payload, str(project.root))
    return msgspec.msgpack.encode(enforce(event, project, request.config, request.spans))
