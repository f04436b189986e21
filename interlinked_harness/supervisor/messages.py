"""What the supervisor and a worker say to each other, apart from the jobs themselves."""

from msgspec import Struct


class Launch(Struct, frozen=True):
    """All that a new worker process is told.

    A daemon of an earlier release starts today's workers with it, so its fields and their order must stay.
    """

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
