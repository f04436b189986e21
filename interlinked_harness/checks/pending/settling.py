"""Decides whether a verdict still stands at Stop, so that its check need not run again."""

import time
from collections.abc import Iterable

from interlinked_harness.checks.check import Check
from interlinked_harness.checks.pending.lifecycle import PendingCheck
from interlinked_harness.core.project.files import stamp_of


class LatestChanges:
    """Remembers when a checked file last changed and a command last ended. At first, both are the daemon's start."""

    def __init__(self) -> None:
        self.command_ns = self._started_ns = self._edit_ns = time.time_ns()
        self._edit_ns_by_check: dict[str, int] = {}

    def note_edit(self, checks: Iterable[str], at_ns: int) -> None:
        self._edit_ns = at_ns
        self._edit_ns_by_check |= dict.fromkeys(checks, at_ns)

    def still_holds(self, pending: PendingCheck, check: Check | None) -> bool:
        """Tell whether a check's last result still holds, because nothing has changed since. This reads the disk.

        A command can change files that git ignores, such as packages, so it normally calls for a new run. A slow check
        of single files is run again only after an edit to a file that it covers.
        """
        if check is None or not pending.has_verdict:
            return False
        if check.whole_folder or check.stays_warm or check.quick:
            changed_ns = max(self._edit_ns, self.command_ns)
        else:
            changed_ns = self._edit_ns_by_check.get(check.id, self._started_ns)
        # A git checkout is not recorded as an edit, so also look at the times of the check's own files.
        stamps = map(stamp_of, {*pending.files, *(each.finding.path for each in pending.open)})
        written = (stamp.changed_ns if stamp else time.time_ns() for stamp in stamps)
        return max((changed_ns, *written)) < pending.checked_as_of_ns
