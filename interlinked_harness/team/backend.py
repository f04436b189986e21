"""The interface that every kind of team server implements."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from interlinked_harness.team.values import GuardEvent, Lease

TIMEOUT_S = 5.0


class Unreachable(Exception):
    """The server gave no answer that can be trusted. Any method of a backend may raise this."""


class Forgotten(Unreachable):
    """The server has lost events that it had accepted, as it can in a failover."""

    def __init__(self, stored_through: int) -> None:
        super().__init__("the server has lost events, which will be sent again")
        self.stored_through = stored_through


class Listing(NamedTuple):
    others: list[Lease]
    own: set[str]
    rules: bytes | None = None
    is_partial: bool = False  # the repository is crowded, so this has only the followed files


class Backend(Protocol):
    def reserve(self, names: Sequence[str], agent: str) -> list[Lease]:
        """Reserve or renew all of these files, or none of them. Returns the conflicting leases, if there are any."""

    def release(self, names: Sequence[str]) -> None: ...

    def listing(self) -> Listing: ...

    def changes(self) -> Iterator[list[Lease] | None]:
        """Yield the leases that have changed, about once a second.

        None asks the caller to fetch a new listing. The first item is None, and comes only once no later change can be
        missed.
        """

    def send(self, series: str, events: Mapping[int, GuardEvent], after: int = 0) -> None:
        """Store these numbered events. Raises Forgotten, and stores none, if the event numbered `after` is gone."""

    def stored_through(self, series: str) -> int | None:
        """Return the number of this series' last stored event, or None if the server cannot tell."""

    def recent_events(self, most: int) -> list[GuardEvent] | None:
        """Return the team's latest guard events, newest first, or None if the server does not provide them."""

    def publish_rules(self, rules: bytes) -> None: ...

    def close(self) -> None: ...
