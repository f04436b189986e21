"""Runs the analyzers on a proposal: in the daemon, which keeps them warm, or else in this process."""

import contextlib
import os
import tempfile
from collections.abc import Iterator, Mapping

import msgspec

from interlinked_harness.checks.findings import CheckRequest, Outcome
from interlinked_harness.checks.on_demand import run_here
from interlinked_harness.checks.proposals import requests_for
from interlinked_harness.checks.stage import PROPOSAL
from interlinked_harness.core.config.schema import Settings
from interlinked_harness.core.jobs import NotChecked
from interlinked_harness.core.project.locations import STATE_VARIABLE, Project, user_state_dir
from interlinked_harness.hook import relay
from interlinked_harness.hook.daemon import CONTROL


def analyze(proposed: Mapping[str, bytes], project: Project, settings: Settings) -> list[tuple[CheckRequest, Outcome]]:
    requests = list(requests_for(proposed, str(project.root), settings))
    outcomes = _from_daemon(proposed, project) if requests else {}
    if left := [each for each in requests if (each.check, each.folder) not in outcomes]:
        with _with_writable_state(project) as here:
            outcomes |= zip(((each.check, each.folder) for each in left), run_here(left, here), strict=True)
    return [(each, outcomes[each.check, each.folder]) for each in requests]


def _from_daemon(proposed: Mapping[str, bytes], project: Project) -> dict[tuple[str, str], Outcome]:
    """Ask the daemon to run the analyzers, and return the outcomes of those that it could run.

    The others are left to this process, since the daemon's queue may be full or its PATH may lack a tool.
    """
    with contextlib.chdir("."):
        reply = relay.exchange(
            str(project.root), CONTROL, PROPOSAL, msgspec.msgpack.encode(proposed), str(user_state_dir())
        )
    try:
        named = msgspec.msgpack.decode(reply[1], type=list[tuple[str, str, Outcome]]) if reply else []
    except msgspec.DecodeError:  # an older daemon answers with its status
        return {}
    return {(check, folder): outcome for check, folder, outcome in named if not isinstance(outcome, NotChecked)}


@contextlib.contextmanager
def _with_writable_state(project: Project) -> Iterator[Project]:
    """The project, with a temporary state folder if an agent's sandbox does not let us write to the real one."""
    try:
        project.make_state()
        tempfile.TemporaryFile(dir=project.state).close()
    except OSError:
        with tempfile.TemporaryDirectory() as folder:
            os.environ[STATE_VARIABLE] = folder
            yield Project(project.root)
    else:
        yield project
