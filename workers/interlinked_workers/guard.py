"""The guard pool: calls too large to judge on the front's event loop."""

import gc
from functools import cache

import msgspec

from interlinked_harness.agents.payload import read_event
from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.pace import Place
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.store.store import Store
from interlinked_harness.judge.ruling import RulingRequest, rule_on

_store_of = cache(Store)

# A large command's tree is many small objects, which the collector would otherwise walk again and again.
gc.freeze()
gc.set_threshold(100_000, 50, 100)


def handle(payload: bytes, project: Project) -> bytes:
    request = msgspec.msgpack.decode(payload, type=RulingRequest)
    event = read_event(PROVIDERS[request.provider], request.event_name, request.payload, str(project.root))
    return msgspec.msgpack.encode(rule_on(event, project, request.config, _store_of(project), Place.KILLABLE))
