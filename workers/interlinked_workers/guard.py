"""The guard pool: each job assesses a call that is too large for the daemon's own process."""

import gc
from functools import cache

from interlinked_harness.core.assessment import Assessment
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.store.store import Store
from interlinked_harness.pipeline.assessing import assess_request
from interlinked_harness.pipeline.pools import AssessRequest

_store_of = cache(Store)

# A large command's tree is many small objects, which the collector would otherwise walk again and again.
gc.freeze()
gc.set_threshold(100_000, 50, 100)


def handle(request: AssessRequest, project: Project) -> Assessment:
    return assess_request(request, project, _store_of(project))
