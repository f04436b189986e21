"""The pools that decode and assess a call which is too large for the daemon's own process."""

from msgspec import Struct

from interlinked_harness.core.assessment import Assessment
from interlinked_harness.core.clock import Instant
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.events import Event
from interlinked_harness.core.jobs import PoolSpec


class ReadRequest(Struct, frozen=True):
    provider: str
    event_name: str
    payload: bytes
    cwd: str


class AssessRequest(Struct, frozen=True):
    provider: str
    event_name: str
    payload: bytes
    cwd: str
    config: Config
    now: Instant
    is_trial: bool = False


READING_POOL: PoolSpec[ReadRequest, Event] = PoolSpec("reader", "interlinked_workers.reader", Event, size=2)
ASSESSMENT_POOL: PoolSpec[AssessRequest, Assessment] = PoolSpec(
    "guard", "interlinked_workers.guard", Assessment, size=2, queue_limit=16, runs_in_hook=True
)
