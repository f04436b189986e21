"""Keeps a type checker's latest findings for each set of installed packages.

After an install, the old packages are gone, so the checker cannot be run on the earlier state. These snapshots are the
only record of it.
"""

import os
from pathlib import Path

import msgspec
from msgspec import Struct

from interlinked_harness.checks.check import Check
from interlinked_harness.checks.environments.installation import Installation
from interlinked_harness.checks.findings import Finding
from interlinked_harness.core.project.files import replace_file, stamp_of

_KEPT = 8


class Snapshot(Struct, frozen=True):
    findings: list[Finding]
    seen: list[str] | None  # the files that were looked at, or None for all
    head_stamp: int  # another branch may have been checked out since


def last_install_ns(check: Check, installation: Installation) -> int:
    """When the packages that the check reads were last changed, or 0 if it reads none."""
    records = check.setup.install_records(installation) if check.setup and check.setup.install_records else ()
    return max((stamp.changed_ns for path in records if (stamp := stamp_of(str(path)))), default=0)


def keep(cache: Path, install_ns: int, snapshot: Snapshot) -> None:
    replace_file(cache / "installs" / str(install_ns), msgspec.msgpack.encode(snapshot))
    for older in _installs(cache)[:-_KEPT]:
        (cache / "installs" / str(older)).unlink(missing_ok=True)


def as_of(cache: Path, moment_ns: int) -> Snapshot | None:
    """The findings under the last install that was checked before a moment."""
    earlier = [each for each in _installs(cache) if each <= moment_ns]
    if not earlier:
        return None
    return msgspec.msgpack.decode((cache / "installs" / str(earlier[-1])).read_bytes(), type=Snapshot)


def _installs(cache: Path) -> list[int]:
    names = os.listdir(cache / "installs") if (cache / "installs").is_dir() else ()
    return sorted(int(name) for name in names if name.isdecimal())
