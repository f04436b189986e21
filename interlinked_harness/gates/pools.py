"""The pool that runs a project's gates, and what it is asked."""

from typing import NamedTuple

from msgspec import Struct

from interlinked_harness.core.answers import Answer
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.events import Agent, Phase
from interlinked_harness.core.jobs import PoolSpec


class Span(NamedTuple):
    """A stretch of time in which an agent's call may have written."""

    start: float
    end: float


class GateRequest(Struct, frozen=True):
    agent: Agent
    phase: Phase
    is_continued: bool  # a Stop that follows one that a hook refused
    is_final: bool  # a Stop from which the agent cannot be sent back
    trees: list[str]  # where the call may have written
    named: frozenset[str]  # the real paths that it says it writes
    # When the change tracker noticed each change, by tree and path. A tree whose changes are unknown is missing.
    changed: dict[str, dict[bytes, int]]
    spans: list[Span]
    config: Config
    now_ns: int


GATE_POOL: PoolSpec[GateRequest, Answer] = PoolSpec(
    "gates", "interlinked_workers.gates", Answer, size=2, runs_in_hook=True
)
