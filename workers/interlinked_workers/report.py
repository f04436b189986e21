"""The report pool: each job works out what to say when one session stops."""

from interlinked_harness.core.project.locations import Project
from interlinked_harness.report.pools import StopRequest, StopWords
from interlinked_harness.report.stopping import words_at_stop


def handle(request: StopRequest, project: Project) -> StopWords:
    return words_at_stop(request, project)
