"""What the checks note during one event."""

from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from interlinked_harness.checks.advice.habits import Visit

if TYPE_CHECKING:
    from interlinked_harness.checks.check import Check


class FileSite(NamedTuple):
    """A check that is in use for a file, and where it runs."""

    check: "Check"
    tree: str
    folder: str
    path: str


class CheckNotes(Struct):
    visits: list[Visit] = []  # to record if the call runs
    touched: set[str] = set()  # the keys of the agent's checks that this event has made due
    remarks: list[str] = []
    sites: dict[str, list[FileSite]] = {}  # of each changed file
