"""Decides whether a verdict still stands at Stop, so that its check need not run again."""

import time

from interlinked_harness.checks.check import Check
from interlinked_harness.checks.pending.lifecycle import PendingCheck
from interlinked_harness.core.project.files import stamp_of


class LatestChanges:
    """When a checked file last changed, and when a command last ended. Before the daemon started, either may have."""

    def __init__(self) -> None:
        self.edit_ns = self.command_ns = time.time_ns()

    def leave_settled(self, pending: PendingCheck, check: Check | None) -> bool:
        """Whether nothing has happened since a check's verdict that could have fixed its errors. This reads the disk.

        A command can change what git ignores, such as packages. A slow check of single files is not run again for that.
        """
        if check is None or not pending.has_verdict:
            return False
        heeds_commands = check.whole_folder or check.stays_warm or check.quick
        # Nobody is told of what a checkout writes, so the files that matter most are asked themselves.
        stamps = map(stamp_of, {*pending.files, *(each.finding.path for each in pending.open)})
        written = (stamp.changed_ns if stamp else time.time_ns() for stamp in stamps)
        return max(self.edit_ns, self.command_ns if heeds_commands else 0, *written) < pending.checked_as_of_ns
