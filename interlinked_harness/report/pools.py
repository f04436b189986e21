"""The pool that works out a session's report at Stop."""

from msgspec import Struct

from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.events import Agent
from interlinked_harness.core.jobs import PoolSpec


class StopRequest(Struct, frozen=True):
    agent: Agent
    config: Config


class StopWords(Struct, frozen=True):
    """What the agent and the person are told when the agent stops."""

    turn: int = 0
    for_the_agent: tuple[str, ...] = ()  # the reasons to send it back
    for_the_person: tuple[str, ...] = ()


REPORT_POOL: PoolSpec[StopRequest, StopWords] = PoolSpec(
    "report", "interlinked_workers.report", StopWords, idle_timeout_ms=120_000, runs_in_hook=True
)
