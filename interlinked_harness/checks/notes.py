"""What the checks note during one event."""

from typing import NamedTuple

from msgspec import Struct

from interlinked_harness.checks.advice.habits import Visit


class MergeSite(NamedTuple):
    """A file of a merge, with a check that is to look at it."""

    check: str
    tree: str
    folder: str
    path: str
    spans_files: bool  # its findings depend on other files


class CheckNotes(Struct):
    visits: list[Visit] = []  # to record if the call runs
    touched: set[str] = set()  # the keys of the agent's checks that this event has made due
    remarks: list[str] = []
    merge_sites: list[MergeSite] = []
