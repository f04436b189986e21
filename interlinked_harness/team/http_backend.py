"""The backend for the Interlinked MCP Server, which speaks JSON over HTTP and does not push changes."""

import contextlib
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import httpx
import msgspec
from msgspec import Struct

from interlinked_harness.core.config.schema import TeamServer
from interlinked_harness.core.proxies import transport_for
from interlinked_harness.core.text import clip, moment
from interlinked_harness.team.backend import TIMEOUT_S, Listing, Unreachable
from interlinked_harness.team.identity import Identity
from interlinked_harness.team.values import LEASE_S, GuardEvent, Lease

_REFUSED = (409, 423)
_LATEST = 4e9  # as a time that can still be shown


class _Reservation(Struct):
    agent_name: str
    path_pattern: str
    expires_at: str | float | None = None


class _Reservations(Struct):
    reservations: list[_Reservation]


class _Conflict(Struct):
    reserved_by: str | None = None
    expires_at: str | float | None = None


class _Grant(Struct):
    ok: bool | None = None
    conflicts: list[_Conflict] | None = None


class HttpBackend:
    def __init__(self, server: TeamServer, identity: Identity) -> None:
        self._server = server
        self._name = server.name or f"{identity.name}-{identity.developer[:6]}"
        self._keys = {"workspace_key": server.workspace_key, "project_key": server.project_key}
        self._token = {"Authorization": f"Bearer {server.token}"} if server.token else {}
        with _reaching():
            self._client = httpx.Client(base_url=server.url, transport=transport_for(server.url), timeout=TIMEOUT_S)
            _accepted(self._client.get("/health", timeout=3))

    def reserve(self, names: Sequence[str], agent: str) -> list[Lease]:
        """Reserve all of these files or none, and return the conflicting lease if there is one.

        The server takes one path at a time, so those granted before a refusal are released again.
        """
        for number, name in enumerate(names):
            with _reaching():
                reply = self._call("file_reservation_paths", agent_name=self._name, paths=[name], ttl_seconds=LEASE_S)
                if conflict := _conflict_in(reply):
                    self.release(names[:number])
                    return [Lease(name, conflict.reserved_by or "another developer", _end(conflict.expires_at))]
        return []

    def release(self, names: Sequence[str]) -> None:
        for name in names:
            with _reaching():
                reply = self._call("release_file_reservations", agent_name=self._name, paths=[name])
                if reply.is_server_error:  # any other answer would be the same next time
                    _accepted(reply)

    def listing(self) -> Listing:
        with _reaching():
            listed = msgspec.convert(_result(self._call("list_file_reservations", brief=True)), _Reservations)
        own = {each.path_pattern for each in listed.reservations if each.agent_name == self._name}
        return Listing([_lease(each) for each in listed.reservations if each.agent_name != self._name], own)

    def changes(self) -> Iterator[list[Lease] | None]:
        yield None
        while True:
            time.sleep(1)
            yield []

    def send(self, series: str, events: Mapping[int, GuardEvent], after: int = 0) -> None:
        headers = self._token | {"X-Interlinked-Harness-Version": "1.0.0"}
        with _reaching():
            body = {"events": list(map(self._event, events.values()))}
            _accepted(self._client.post("/api/hooks/activity/batch", json=body, headers=headers))

    def stored_through(self, series: str) -> None:
        return None

    def recent_events(self, most: int) -> None:
        return None

    def publish_rules(self, rules: bytes) -> None:
        raise Unreachable("this kind of server does not carry rules")

    def close(self) -> None:
        self._client.close()

    def _call(self, tool: str, **arguments: object) -> httpx.Response:
        workspace = {"workspace_id": self._server.workspace_id} if self._server.workspace_id else {}
        body = {"tool": tool, "args": self._keys | arguments, **workspace}
        return self._client.post("/api/ui/call", json=body, headers=self._token)

    def _event(self, event: GuardEvent) -> dict[str, object]:
        kind = "block" if event.is_block else "warn"
        return {
            "agent_name": self._name,
            "event_type": f"guard_{kind}",
            "hook_event": f"guard_{kind}",
            "tool_name": event.tool,
            "tool_input_summary": event.summary,
            "occurred_at": moment(event.at),
            "error_message": clip(f"[{kind}] {event.reason}", 500),
            "source": "harness",
            **self._keys,
        }


def _conflict_in(reply: httpx.Response) -> _Conflict | None:
    if reply.status_code in _REFUSED:
        with contextlib.suppress(ValueError, AttributeError, msgspec.ValidationError):
            return next(
                iter(msgspec.convert(reply.json().get("result", reply.json()), _Grant).conflicts or ()), _Conflict()
            )
        return _Conflict()
    result = _result(reply)
    grant = msgspec.convert(result, _Grant) if isinstance(result, dict) else _Grant()
    return next(iter(grant.conflicts or ()), _Conflict() if grant.ok is False else None)


def _result(reply: httpx.Response) -> Any:
    body = _accepted(reply).json()
    if isinstance(body, dict) and "result" in body:
        return body["result"]
    if error := isinstance(body, dict) and body.get("error"):
        raise Unreachable(f"it answered: {error.get('message') if isinstance(error, dict) else error}")
    return body


def _accepted(reply: httpx.Response) -> httpx.Response:
    if not reply.is_success:
        raise Unreachable(f"it answered {reply.status_code} {reply.reason_phrase}")
    return reply


def _lease(listed: _Reservation) -> Lease:
    pattern = re.sub(r"/$", "/**", listed.path_pattern.removeprefix("./").lstrip("/"))
    return Lease(pattern, listed.agent_name, _end(listed.expires_at), is_glob=bool(re.search(r"[*?{]", pattern)))


def _end(expires_at: str | float | None) -> float:
    with contextlib.suppress(ValueError, OverflowError):
        if isinstance(expires_at, str):
            end = datetime.fromisoformat(expires_at)
            return min(end.replace(tzinfo=end.tzinfo or UTC).timestamp(), _LATEST)
    return time.time() + LEASE_S


@contextlib.contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, msgspec.ValidationError) as error:
        # A token that cannot go into a header is quoted by the error about it.
        is_ours = isinstance(error, httpx.LocalProtocolError | UnicodeError)
        raise Unreachable("the access token is not valid text" if is_ours else str(error) or repr(error)) from error
