"""Jobs that are waiting for a worker."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from interlinked_harness.core.jobs import Job, NotChecked

Result = bytes | NotChecked


@dataclass(slots=True, eq=False)
class Ticket:
    job: Job[Any, Any]
    result: asyncio.Future[Result]
    queued_at: float = 0.0
    retried: bool = False

    def finish(self, result: Result) -> None:
        if not self.result.done():
            self.result.set_result(result)


class JobQueue:
    """Owners take turns; each owner's own jobs keep their order."""

    def __init__(self) -> None:
        self._by_owner: dict[str, list[Ticket]] = {}

    def __len__(self) -> int:
        return sum(map(len, self._by_owner.values()))

    def __iter__(self) -> Iterator[Ticket]:
        return iter([ticket for tickets in self._by_owner.values() for ticket in tickets])

    def add(self, ticket: Ticket, *, first: bool = False) -> None:
        tickets = self._by_owner.setdefault(ticket.job.owner, [])
        tickets.insert(0 if first else len(tickets), ticket)

    def replace(self, ticket: Ticket) -> Ticket | None:
        """Puts `ticket` in the place of the one with its replace key, and returns that one."""
        tickets = self._by_owner.get(ticket.job.owner, [])
        for at, waiting in enumerate(tickets):
            if ticket.job.replace_key is not None and waiting.job.replace_key == ticket.job.replace_key:
                tickets[at] = ticket
                return waiting
        return None

    def make_room_for(self, owner: str) -> Ticket | None:
        """Takes out the newest job of the owner with the most, unless this one would then have more."""
        most = max(self._by_owner.values(), key=len)
        return most.pop() if len(most) > len(self._by_owner.get(owner, ())) + 1 else None

    def take(self, ticket: Ticket) -> None:
        """Take a ticket out of the queue. Its owner goes to the back of the line."""
        tickets = self._by_owner.pop(ticket.job.owner)
        tickets.remove(ticket)
        if tickets:
            self._by_owner[ticket.job.owner] = tickets
