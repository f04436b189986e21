"""What the checks remember from one step of an event to the next."""

from typing import NamedTuple

from msgspec import Struct

from interlinked_harness.checks.advice.habits import Visit


class FileSite(NamedTuple):
    """A check that is in use for a file, and where it runs."""

    check: str
    tree: str
    folder: str


class CheckNotes(Struct):
    visits: list[Visit] = []  # to record if the call runs
    touched: set[str] = set()  # the keys of the agent's checks that this event has made due
    told: list[tuple[str, int]] = []  # the file and line of each proven error that the agent is shown
    remarks: list[str] = []
    at_every_stop: tuple[str, ...] = ()  # the notices that the next Stop gives again, if this one is refused
    sites: dict[str, list[FileSite]] = {}  # of each changed file
