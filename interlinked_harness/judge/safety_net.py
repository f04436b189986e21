"""Takes the checkpoints that a ruling calls for."""

from collections.abc import Iterable
from pathlib import Path

from interlinked_harness.core.answers import CheckpointDue
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.project.locations import Project


def take_checkpoints(due: Iterable[CheckpointDue], project: Project, config: Config) -> tuple[str, ...]:
    """Returns what to tell the person. A call is never refused for want of a checkpoint."""
    from interlinked_harness.checkpoints.snapshots import CheckpointError, take  # few calls need it

    deadline_s = config.settings.checkpoints.timeout_ms / 1000
    notices = []
    for each in due:
        try:
            take(project, Path(each.tree), each.reason, deadline_s)
        except CheckpointError as error:
            notices.append(f"[interlinked] NO CHECKPOINT was taken {each.reason}: {error}")
    return tuple(notices)
