"""The worker for the pools that run checks. Each job is one check."""

import contextlib
import os
import shutil
import time
from functools import cache
from pathlib import Path

import psutil
from msgspec import structs

from interlinked_harness.checks.catalog import check_for
from interlinked_harness.checks.compare import run_check
from interlinked_harness.checks.environments import shell
from interlinked_harness.checks.findings import CheckRequest, Outcome
from interlinked_harness.checks.warm import keeper
from interlinked_harness.core.project.locations import Project

_UNUSED_CACHE_S = 14 * 86_400


def handle(request: CheckRequest, project: Project) -> Outcome:
    request = structs.replace(request, shell=shell.recorded(project, request.tree))
    outcome = run_check(request, project, _own_scratch(project))
    keeper.stop_idle(request.tuning.longest_idle_s, time.monotonic())
    if check_for(request).stays_warm:
        keeper.stop_oversized(request.tuning.most_mb)
    return outcome


@cache
def _own_scratch(project: Project) -> Path:
    """Create this worker's scratch folder. Also delete those of dead workers, and tool caches that are long unused."""
    scratch = project.work / "scratch" / str(os.getpid())
    scratch.mkdir(parents=True, exist_ok=True)
    for other in scratch.parent.iterdir():
        if other.name.isdecimal() and not psutil.pid_exists(int(other.name)):
            shutil.rmtree(other, ignore_errors=True)
    for tool_cache in project.caches.glob("*"):
        with contextlib.suppress(FileNotFoundError):
            if time.time() - tool_cache.stat().st_mtime > _UNUSED_CACHE_S:
                shutil.rmtree(tool_cache, ignore_errors=True)
    return scratch
