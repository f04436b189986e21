"""What the checks note during one event."""

from msgspec import Struct

from interlinked_harness.checks.advice.habits import Visit


class CheckNotes(Struct):
    visits: list[Visit] = []  # to record if the call runs
    touched: set[str] = set()  # the keys of the agent's checks that this event has made due
    remarks: list[str] = []
