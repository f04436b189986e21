"""Work for the pools, and the messages that carry it."""

from dataclasses import dataclass

from msgspec import Struct


@dataclass(frozen=True, slots=True)
class PoolSpec:
    name: str
    module: str  # has `handle(payload: bytes, project: Project) -> bytes`
    size: int = 1
    queue_limit: int = 64
    max_rss_mb: int = 400
    idle_timeout_ms: int = 300_000
    niceness: int = 10


@dataclass(frozen=True, slots=True, eq=False)
class Job:
    pool: str
    kind: str  # jobs of one kind take about as long as each other
    owner: str  # owners take turns
    payload: bytes
    deadline_s: float  # counted from when a worker takes it
    quick: bool = False  # what to expect of its kind before one has run
    replace_key: str | None = None  # a newer job with this key takes this one's place in the queue
    affinity_key: str | None = None  # jobs with this key go to the worker that holds its warm state


class Launch(Struct, frozen=True):
    """All that a new worker process is told."""

    pool: str
    module: str
    identity: bytes
    endpoint: str
    project_root: str
    niceness: int


class Ready(Struct, frozen=True, tag=True):
    build_id: str


class Done(Struct, frozen=True, tag=True):
    result: bytes


class Failed(Struct, frozen=True, tag=True):
    error: str
    traceback: str


WorkerMessage = Ready | Done | Failed
