"""Finds what a change of setup has broken: the findings that the earlier config or packages did not give."""

from collections.abc import Collection, Sequence

from msgspec import structs

from interlinked_harness.checks.findings import Checked, Finding
from interlinked_harness.checks.matching import pair
from interlinked_harness.checks.setup.snapshots import Snapshot
from interlinked_harness.core.project import git
from interlinked_harness.core.text import count


def against_earlier_config(run: Checked, earlier: Sequence[Finding]) -> Checked:
    """Move to `introduced` the findings that are not among `earlier`, those under the old config."""
    paired = pair(earlier, run.older)
    new = {at for at in range(len(run.older)) if at not in paired}
    return _with_introduced(run, new, may_predate=any(each.halts for each in earlier))


def against_earlier_packages(run: Checked, snapshot: Snapshot | None, tree: str) -> Checked:
    """Move to `introduced` the findings that are new since packages were installed.

    If a file was not checked before the install, its findings cannot be dated. They are reported as NOT CHECKED.
    """
    seen = set(snapshot.seen) if snapshot and snapshot.seen is not None else None
    known = {at for at, each in enumerate(run.older) if snapshot and (seen is None or each.path in seen)}
    if unknown := len(run.older) - len(known):
        cause = f"it finds {count(unknown, 'error')} in files that were not checked before the packages changed"
        run = structs.replace(run, gap=f"{cause}; run `interlinked check .`")
    if snapshot is None:
        return run
    new = known - pair(snapshot.findings, run.older).keys()
    return _with_introduced(run, new, may_predate=git.head_stamp(tree) != snapshot.head_stamp)


def _with_introduced(run: Checked, new: Collection[int], *, may_predate: bool) -> Checked:
    return structs.replace(
        run,
        introduced=(*run.introduced, *(each for at, each in enumerate(run.older) if at in new)),
        older=tuple(each for at, each in enumerate(run.older) if at not in new),
        may_predate=run.may_predate or may_predate,
    )
