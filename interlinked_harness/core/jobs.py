"""Work for the worker pools: how a pool is declared, what a job is, and how one can fail."""

from collections.abc import Callable
from enum import StrEnum
from functools import cached_property
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct, structs

from interlinked_harness.core.config.schema import PoolSettings, Settings

Request = TypeVar("Request")
Result = TypeVar("Result")


class Obstacle(StrEnum):
    """The kinds of NOT CHECKED that code tells apart. People read the cause instead."""

    FAILED = "failed"
    TIMED_OUT = "timed out"
    PAUSED = "paused"  # the work is under way, and asking again goes on with it
    NOT_STARTED = "not started"  # it needs a checker to be started, which the request did not allow
    QUEUE_FULL = "queue full"
    REPLACED = "replaced"


class NotChecked(Struct, frozen=True, tag=True):
    cause: str
    obstacle: Obstacle = Obstacle.FAILED

    @property
    def is_final(self) -> bool:
        return self.obstacle not in (Obstacle.PAUSED, Obstacle.NOT_STARTED)


QUEUE_FULL = NotChecked("the queue is full", Obstacle.QUEUE_FULL)
REPLACED = NotChecked("a newer job replaced it", Obstacle.REPLACED)


class Sharing(StrEnum):
    """How a pool's jobs share its workers."""

    QUICK_FIRST = "quick first"  # slow jobs leave a worker free for the quick ones
    ALIKE = "alike"
    NOT_AT_ALL = "not at all"  # each affinity key has a worker of its own


class PoolSpec(Struct, Generic[Request, Result], frozen=True):
    """Declares a pool. Requests and results may be of any type that msgspec can encode."""

    name: str
    module: str  # has `handle(request: Request, project: Project) -> Result`
    result_type: Any
    size: int = 1
    queue_limit: int = 64
    max_rss_mb: int = 400
    idle_timeout_ms: int = 300_000
    niceness: int = 10
    sharing: Sharing = Sharing.QUICK_FIRST
    is_in_budget: bool = True  # its workers count towards the user's memory budget, and stop to keep it
    stops_sooner_s: float = 0.0  # seconds added to its workers' idle time when choosing which to stop for that budget
    runs_in_hook: bool = False  # with no daemon, the hook runs its jobs in a child process
    own_settings: Callable[[Settings], PoolSettings] | None = None  # from the feature's own config keys

    def tuned(self, settings: Settings) -> "PoolSpec[Request, Result]":
        """This pool with the sizes and limits that the config chooses."""
        layers = [settings.workers.get(self.name, PoolSettings())]
        if self.own_settings:
            layers.insert(0, self.own_settings(settings))
        chosen = {key: value for layer in layers for key, value in structs.asdict(layer).items() if value is not None}
        return structs.replace(self, **chosen)


class Job(Struct, Generic[Request, Result], frozen=True, eq=False, dict=True):
    pool: PoolSpec[Request, Result]
    request: Request
    kind: str  # jobs of one kind take about as long as each other
    owner: str  # owners take turns
    deadline_s: float  # counted from when a worker takes it
    quick: bool = False  # what to expect of its kind before one has run
    replace_key: str | None = None  # a newer job with this key takes this one's place in the queue
    affinity_key: str | None = None  # jobs with this key go to the worker that holds its warm state
    is_warm_up: bool = False  # nobody needs its result, so `status` does not count it as NOT CHECKED
    on_timed: Callable[[float], None] | None = None  # is told for how many seconds a worker has run it

    @cached_property
    def payload(self) -> bytes:
        return msgspec.msgpack.encode(self.request)
