"""Decides whether a verdict still stands at Stop, so that its check need not run again."""

import time
from collections.abc import Iterable

from interlinked_harness.checks.check import Check
from interlinked_harness.checks.pending.lifecycle import PendingCheck
from interlinked_harness.core.project.files import stamp_of


class LatestChanges:
    """When a checked file last changed, and when a command last ended. Before the daemon started, either may have."""

    def __init__(self) -> None:
        self.command_ns = self._started_ns = self._edit_ns = time.time_ns()
        self._edit_ns_by_check: dict[str, int] = {}

    def note_edit(self, checks: Iterable[str], at_ns: int) -> None:
        self._edit_ns = at_ns
        self._edit_ns_by_check |= dict.fromkeys(checks, at_ns)

    def leave_settled(self, pending: PendingCheck, check: Check | None) -> bool:
        """Whether nothing has happened since a check's verdict that could have fixed its errors. This reads the disk.

        A command can change what git ignores, such as packages. A slow check of single files is not run again for that,
        nor for an edit to a kind of file that it does not cover.
        """
        if check is None or not pending.has_verdict:
            return False
        if check.whole_folder or check.stays_warm or check.quick:
            changed_ns = max(self._edit_ns, self.command_ns)
        else:
            changed_ns = self._edit_ns_by_check.get(check.id, self._started_ns)
        # Nobody is told of what a checkout writes, so the files that matter most are asked themselves.
        stamps = map(stamp_of, {*pending.files, *(each.finding.path for each in pending.open)})
        written = (stamp.changed_ns if stamp else time.time_ns() for stamp in stamps)
        return max((changed_ns, *written)) < pending.checked_as_of_ns
