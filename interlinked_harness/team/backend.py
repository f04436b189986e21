"""What a team's server must be able to do."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from interlinked_harness.team.values import GuardEvent, Lease

TIMEOUT_S = 5.0


class Unreachable(Exception):
    """There is no answer that can be trusted. Any method may raise it."""


class Listing(NamedTuple):
    others: list[Lease]
    own: set[str]
    rules: bytes | None = None


class Backend(Protocol):
    def reserve(self, names: Sequence[str], agent: str) -> list[Lease]:
        """Takes or renews all of them, or else none, and then gives the leases that are in the way."""

    def release(self, names: Sequence[str]) -> None: ...

    def listing(self) -> Listing: ...

    def changes(self) -> Iterator[list[Lease] | None]:
        """Yields about once a second. None asks for a new listing, and comes first once nothing can be missed."""

    def send(self, series: str, events: Mapping[int, GuardEvent]) -> None: ...

    def recent_events(self, most: int) -> list[GuardEvent] | None:
        """Newest first. None if the server does not give them out."""

    def publish_rules(self, rules: bytes) -> None: ...

    def close(self) -> None: ...
