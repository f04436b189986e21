"""Choose the backend for a server's URL. Each backend is imported only when it is used."""

from collections.abc import Callable

from interlinked_harness.core.config.schema import TeamServer
from interlinked_harness.core.project.locations import Project
from interlinked_harness.team.backend import Backend, Unreachable
from interlinked_harness.team.identity import identify


def connect(project: Project, server: TeamServer, followed: Callable[[], set[str]] | None = None) -> Backend:
    """Connect to the team's server, over Redis or HTTP. Raises Unreachable on failure.

    `followed` gives the files that a Redis backend confines itself to in a crowded repository.
    """
    if not server.is_redis:
        from interlinked_harness.team.http_backend import HttpBackend

        return HttpBackend(server, identify(project, server))
    try:
        from interlinked_harness.team.redis_backend import RedisBackend
    except ImportError as error:
        raise Unreachable("Redis needs the harness to be installed with its extra `team`") from error
    return RedisBackend(server, identify(project, server), followed=followed)
