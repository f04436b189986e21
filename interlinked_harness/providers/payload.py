"""From the bytes that a hook was given to an event, whatever those bytes are."""

import json
from dataclasses import replace

import orjson

from interlinked_harness.model.events import Agent, Event, Phase, Unreadable
from interlinked_harness.providers.provider import Payload, Provider

MAX_PAYLOAD_BYTES = 32 << 20


def read_event(provider: Provider, announced: str, raw: bytes, default_cwd: str) -> Event:
    """`announced` is the event named in the hook's command line, which is all we have if the payload is broken."""
    name = announced
    try:
        payload = _parse(raw)
        claimed = payload.get("hook_event_name")
        # An unknown name must not excuse a tool call from being judged.
        if isinstance(claimed, str) and (claimed in provider.hooks or "tool_name" not in payload or not announced):
            name = claimed
        event = provider.decode(payload, name or _gate_of(provider))
    except Unreadable as error:
        name = name or _gate_of(provider)
        phase = provider.hooks[name].phase if name in provider.hooks else Phase.OTHER
        return Event(Agent(provider.name, ""), name, phase, default_cwd, unreadable=str(error))
    return event if event.cwd else replace(event, cwd=default_cwd)


def _gate_of(provider: Provider) -> str:
    return next(name for name, hook in provider.hooks.items() if hook.phase is Phase.BEFORE_TOOL)


def _parse(raw: bytes) -> Payload:
    if len(raw) > MAX_PAYLOAD_BYTES:
        raise Unreadable(f"the payload is larger than {MAX_PAYLOAD_BYTES >> 20} MB")
    try:
        payload = orjson.loads(raw)
    except orjson.JSONDecodeError:
        payload = _parse_leniently(raw)
    if not isinstance(payload, dict):
        raise Unreadable("the payload is not a JSON object")
    return payload


def _parse_leniently(raw: bytes) -> object:
    """Node writes a lone surrogate when it cuts a string inside an emoji. orjson rejects that, and so
    would every later encoding, so it is replaced here once."""
    try:
        document = json.loads(raw.decode("utf-8-sig", "replace"))
        return json.loads(json.dumps(document, ensure_ascii=False).encode(errors="replace"))
    except RecursionError as error:
        raise Unreadable("the payload is nested too deeply") from error
    except ValueError as error:
        raise Unreadable("the payload is empty" if not raw.strip() else f"the payload is not JSON ({error})") from error
