"""The gates pool: each job runs the gates that are due after one event."""

from interlinked_harness.core.answers import Answer
from interlinked_harness.core.project.locations import Project
from interlinked_harness.gates.enforcing import enforce
from interlinked_harness.gates.pools import GateRequest


def handle(request: GateRequest, project: Project) -> Answer:
    return enforce(request, project)
