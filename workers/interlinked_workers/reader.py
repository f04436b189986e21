"""The reader pool: each job decodes a payload that is too large to decode in the daemon without delaying others."""

import gc

from interlinked_harness.agents.abridging import abridged
from interlinked_harness.agents.payload import read_event
from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.events import Event
from interlinked_harness.core.project.locations import Project
from interlinked_harness.pipeline.pools import ReadRequest

# A payload may be a million small objects, which the collector would otherwise walk again and again.
gc.freeze()
gc.set_threshold(100_000, 50, 100)


def handle(request: ReadRequest, project: Project) -> Event:
    return abridged(read_event(PROVIDERS[request.provider], request.event_name, request.payload, request.cwd))
