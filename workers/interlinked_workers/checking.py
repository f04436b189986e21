"""The quality and structural pools: one check per job."""

import os
import shutil
from functools import cache
from pathlib import Path

import msgspec
import psutil

from interlinked_harness.checks.compare import run_check
from interlinked_harness.model.findings import CheckRequest
from interlinked_harness.project.locations import Project


def handle(payload: bytes, project: Project) -> bytes:
    request = msgspec.msgpack.decode(payload, type=CheckRequest)
    return msgspec.msgpack.encode(run_check(request, project, _own_scratch(project)))


@cache
def _own_scratch(project: Project) -> Path:
    """A killed worker leaves earlier file contents in its folder, so each new one clears up after the dead."""
    scratch = project.state / "scratch" / str(os.getpid())
    scratch.mkdir(parents=True, exist_ok=True)
    for other in scratch.parent.iterdir():
        if other.name.isdecimal() and not psutil.pid_exists(int(other.name)):
            shutil.rmtree(other, ignore_errors=True)
    return scratch
