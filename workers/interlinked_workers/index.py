"""The index pool: each job brings the search index in line with the tree."""

import multiprocessing

from interlinked_harness.core.project.locations import Project
from interlinked_harness.search.building import refresh


def handle(request: None, project: Project) -> None:
    multiprocessing.current_process().daemon = False  # so that it may have children, which end with its session
    refresh(project)
