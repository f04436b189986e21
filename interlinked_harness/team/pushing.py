"""Push our reservations and events from the store to the server. Any step can be interrupted and repeated."""

import sqlite3
import time
from collections import defaultdict

from msgspec import structs

from interlinked_harness.core.doubt import assuming
from interlinked_harness.core.events import Agent
from interlinked_harness.core.project import git
from interlinked_harness.core.store import queued_messages
from interlinked_harness.core.store.store import Store
from interlinked_harness.core.text import listed
from interlinked_harness.team import cohort, leases, outbox, reservations
from interlinked_harness.team.backend import Backend, Forgotten
from interlinked_harness.team.conflicts import described, leases_on
from interlinked_harness.team.reservations import Reservation
from interlinked_harness.team.values import LEASE_S, GuardEvent, Lease

_RENEW_S = LEASE_S / 3
_EVENTS_PER_BATCH = 50
_SENDING_S = 0.5  # after which the reservations have their turn again


def push_reservations(backend: Backend, store: Store, now: float) -> None:
    wanted = [each for each in store.read(reservations.in_force, now) if not each.is_local]
    own = store.read(leases.own)
    if spare := sorted(own.keys() - {each.name for each in wanted}):
        backend.release(spare)
        store.write(leases.forget_own, spare)
    calls: dict[tuple[str, str, str], list[Reservation]] = defaultdict(list)
    for each in wanted:
        is_due = now - own.get(each.name, 0) > _RENEW_S
        if is_due and not any(lease.is_mine for lease in store.read(leases_on, each.name, now)):
            calls[each.agent, each.tree, each.call_id].append(each)
    for call in calls.values():
        _ask_for(call, backend, store)


def push_events(backend: Backend, store: Store, developer: str) -> None:
    deadline = time.monotonic() + _SENDING_S
    while time.monotonic() < deadline and store.read(outbox.size):
        series, after, events = store.write(_next_batch)
        if not events:  # another process has just sent them
            return
        signed = {number: structs.replace(event, developer=developer) for number, event in events.items()}
        try:
            backend.send(series, signed, after)
        except Forgotten as lost:
            store.write(outbox.queue_again, lost.stored_through, time.time())
        else:
            store.write(outbox.mark_sent, events, time.time())


def queue_lost_events(backend: Backend, store: Store) -> None:
    """Queue again what the server accepted and no longer has. A clone with nothing new to send learns of it here."""
    if last_sent := store.read(outbox.last_sent):
        stored_through = backend.stored_through(store.write(outbox.series))
        if stored_through is not None and stored_through < last_sent:
            store.write(outbox.queue_again, stored_through, time.time())


def _next_batch(db: sqlite3.Connection) -> tuple[str, int, dict[int, GuardEvent]]:
    """Read what one `send` needs in one transaction, since the listener may queue older events at any time."""
    return outbox.series(db), outbox.last_sent(db), outbox.oldest(db, _EVENTS_PER_BATCH)


def _ask_for(call: list[Reservation], backend: Backend, store: Store) -> None:
    tree = call[0].tree
    ignored = assuming(set(), git.ignored, git.checkout_of(tree), [f"{tree}/{each.name}" for each in call])
    if ignored:
        store.write(reservations.keep_local, [each for each in call if f"{tree}/{each.name}" in ignored])
    if not (shared := [each for each in call if f"{tree}/{each.name}" not in ignored]):
        return
    names, asked_at = [each.name for each in shared], time.time()
    store.write(leases.note_own, names, 0)  # so that one granted just before a crash is still released
    if conflicts := backend.reserve(names, cohort.label(call[0].agent)):
        store.write(_take_refusal, shared, conflicts)
    else:
        store.write(leases.note_own, names, asked_at)


def _take_refusal(db: sqlite3.Connection, call: list[Reservation], conflicts: list[Lease]) -> None:
    leases.update(db, conflicts)
    leases.forget_own(db, (each.pattern for each in conflicts))
    if all(each.is_mine for each in conflicts):  # the rest is asked for again, and these once they are free
        return
    reservations.release(db, call)
    now, (provider, _, rest) = time.time(), call[0].agent.partition("/")
    text = (
        f"[interlinked:builtin-reserved-by-teammate] The team's server refused your reservation of "
        f"{listed([each.name for each in call], 5)}: {'; '.join(described(each, now) for each in conflicts[:3])}. "
        "Leave those files alone for now, and tell the person that your change may conflict with a teammate's."
    )
    queued_messages.add(db, Agent(provider, *rest.rsplit("/", 1)), [text], now)
