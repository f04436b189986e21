"""Finds the call that an after-event ends, for an agent that does not number its calls."""

from dataclasses import replace

from interlinked_harness.agents.toolbox import MADE_UP
from interlinked_harness.core.changes import open_calls
from interlinked_harness.core.events import Event, Phase
from interlinked_harness.core.store.store import Store


def paired(event: Event, store: Store) -> Event:
    """The call with the very same input, or else the latest by this tool on this file."""
    if event.phase is not Phase.AFTER_TOOL or event.call is None or not event.call.id.startswith(MADE_UP):
        return event
    alike = store.read_or_none(open_calls.ids_starting_with, event.agent, event.call.id.partition("/")[0])
    return event if not alike or event.call.id in alike else replace(event, call=replace(event.call, id=alike[-1]))
