"""Turns the bytes that a hook was given into an event, whatever those bytes are."""

import json
import os

import orjson
from msgspec.structs import replace

from interlinked_harness.agents.hooks import Payload, phase_of
from interlinked_harness.agents.provider import Provider
from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.events import Agent, Event, Unreadable

MAX_PAYLOAD_BYTES = 32 << 20


def read_event(provider: Provider, announced: str, raw: bytes, default_cwd: str) -> Event:
    """Decode a payload into an event, which is marked unreadable if the payload is broken.

    `announced` is the event named in the hook's command line, which is all we have in that case.
    """
    name = announced or provider.gate
    try:
        payload = _parse(raw)
        provider, name = _caller_and_event(provider, announced, payload)
        event = provider.event_from(payload, name)
    except Unreadable as error:
        return Event(Agent(provider.name, ""), name, phase_of(provider.hooks, name), default_cwd, unreadable=str(error))
    cwd = event.cwd or default_cwd
    if event.call and event.call.folder:
        cwd = os.path.normpath(os.path.join(cwd, event.call.folder))
    return event if cwd == event.cwd else replace(event, cwd=cwd)


def _caller_and_event(hooked: Provider, announced: str, payload: Payload) -> tuple[Provider, str]:
    """Find which agent really sent the payload, and for which event.

    Some agents also run the hooks in Claude Code's settings.
    """
    claimed, name = payload.get("hook_event_name"), announced or hooked.gate
    # An unknown name must not excuse a tool call from being judged.
    if isinstance(claimed, str) and (claimed in hooked.hooks or "tool_name" not in payload or not announced):
        name = claimed
    if hooked.name != "claude":  # only its hooks are run by other agents too
        return hooked, name
    caller = next((each for each in PROVIDERS.values() if each.is_behind(payload)), None)
    if caller is None:
        return hooked, name
    if isinstance(claimed, str) and claimed in caller.hooks:
        return caller, claimed
    return caller, caller.event_for(phase_of(hooked.hooks, name)) or name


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
    """Parse JSON that orjson has rejected.

    Node writes a lone surrogate when it cuts a string inside an emoji. orjson rejects that, and so would every
    later encoding, so it is replaced here once.
    """
    try:
        document = json.loads(raw.decode("utf-8-sig", "replace"))
        return json.loads(json.dumps(document, ensure_ascii=False).encode(errors="replace"))
    except RecursionError as error:
        raise Unreadable("the payload is nested too deeply") from error
    except ValueError as error:
        raise Unreadable("the payload is empty" if not raw.strip() else f"the payload is not JSON ({error})") from error
