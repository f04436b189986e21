"""Cuts a large call's arguments and result down to what the daemon's own process needs of them."""

import hashlib
import itertools
from typing import Any

import msgspec
from msgspec.structs import replace

from interlinked_harness.core.events import Event

# The output scan looks no further than this, whatever the config says.
_MOST_PARTS = 10_000
_CHARACTERS_AT_EACH_END = 500_000
_DEEPEST = 100


def abridged(event: Event) -> Event:
    """Return the event with its call's arguments and result shortened: fewer parts, and only the ends of long text.

    The call's intent is not shortened, so its command, paths and new text stay complete.
    """
    if (call := event.call) is None:
        return event
    whole = call.arguments, call.renamed, call.result
    arguments, renamed, result = short = tuple(map(_shortened, whole))
    if short == whole:
        return event
    digest = hashlib.sha256(msgspec.json.encode(call.arguments)).hexdigest()
    return replace(event, call=replace(call, arguments=arguments, renamed=renamed, result=result, digest=digest))


def _shortened(value: object) -> Any:
    top: list[object] = [None]
    texts: list[tuple[Any, object]] = []  # each one's container and key, in the order of the payload
    pending: list[tuple[Any, object, object, int]] = [(top, 0, value, 0)]
    for _ in range(_MOST_PARTS):
        if not pending:
            break
        container, key, part, depth = pending.pop()
        if isinstance(part, dict | list):
            items = part.items() if isinstance(part, dict) else enumerate(part)
            kept = list(itertools.islice(items, _MOST_PARTS if depth < _DEEPEST else 0))
            part = {} if isinstance(part, dict) else []
            pending += ((part, name, each, depth + 1) for name, each in reversed(kept))
        elif isinstance(part, int) and part.bit_length() > 63:  # which msgpack cannot carry
            part = str(part)
        if isinstance(container, list) and container is not top:
            container.append(part)
        else:
            container[key] = part
        if isinstance(part, str):
            texts.append((container, key))
    _keep_the_ends(texts)
    return top[0]


def _keep_the_ends(texts: list[tuple[Any, object]]) -> None:
    before, after = 0, sum(len(container[key]) for container, key in texts)
    for container, key in texts:
        text = container[key]
        after -= len(text)
        head, tail = (max(0, _CHARACTERS_AT_EACH_END - each) for each in (before, after))
        if head + tail < len(text):
            container[key] = f"{text[:head]}\n{text[len(text) - tail :]}"
        before += len(text)
