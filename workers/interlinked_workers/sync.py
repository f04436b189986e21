"""The sync pool: it keeps the link to the team's server, and each job pushes what is new."""

from interlinked_harness.core.config.schema import TeamServer
from interlinked_harness.core.project.locations import Project
from interlinked_harness.team.link import Link

_links: dict[TeamServer, Link] = {}  # one at most


def handle(server: TeamServer | None, project: Project) -> None:
    for other in [each for each, link in _links.items() if each != server or not link.is_alive]:
        _links.pop(other).close()
    if server:
        if server not in _links:
            _links[server] = Link(project, server)
        _links[server].push()
