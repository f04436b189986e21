"""Answers an event only once, when it reaches us by several routes.

Copilot CLI and Cursor run Claude Code's hooks as well as their own, and some agents run both a project's hook and the
user's. No route is told to stay silent, since the other may not be running: the first to arrive is answered.

The daemon remembers its answers. With no daemon each route is a process of its own, and they meet at a locked file.
"""

import contextlib
import fcntl
import hashlib
import os
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

import msgspec
from lru import LRU
from msgspec import Struct

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.answers import Answer, Verdict
from interlinked_harness.core.events import Event
from interlinked_harness.core.exchange import Exchange
from interlinked_harness.core.runner import Future
from interlinked_harness.core.stage import Context

_KEPT_S = 60.0
_MOST_KEPT = 512


class _Answered(Struct):
    routes: list[str]
    for_repeats: Answer = Answer()  # the answer for the routes that are still to come

    def add_route(self, route: str) -> bool:
        """Add a route, and return whether it brings a repeat. What comes by the same route again is another event."""
        is_repeat = route not in self.routes
        self.routes.append(route)
        return is_repeat


class _Turn(Struct):
    answered: _Answered
    is_over: Future[None]
    ended_at: float | None = None


class Repeats:
    def __init__(self, context: Context) -> None:
        self._project, self._runner, self._clock = context.project, context.runner, context.clock
        self._turns: LRU[str, _Turn] = LRU(_MOST_KEPT)

    @contextlib.asynccontextmanager
    async def turn_of(self, exchange: Exchange, route: str) -> AsyncIterator[Answer | None]:
        """Yield the earlier answer if this event is a repeat. Otherwise yield None, and the caller answers the event.

        Repeats that arrive in the meantime wait for that answer.
        """
        event = exchange.event
        if (key := _key_of(event)) is None:
            yield None
            return
        with self._locked(key) if self._runner.outage else contextlib.nullcontext():
            if (earlier := await self._earlier_answer(key, route)) is not None:
                yield earlier
                return
            turn = self._turns[key] = _Turn(_Answered([route]), self._runner.signal())
            try:
                yield None
            finally:
                self._end(turn, event, exchange.answer)

    async def _earlier_answer(self, key: str, route: str) -> Answer | None:
        turn = self._turns.get(key)
        is_recent = turn and (turn.ended_at is None or self._clock.awake() - turn.ended_at < _KEPT_S)
        if turn and is_recent and turn.answered.add_route(route):
            await self._runner.wait([turn.is_over])
            return turn.answered.for_repeats
        return self._left_by_a_hook(key, route)

    def _end(self, turn: _Turn, event: Event, answer: Answer) -> None:
        if event.phase.can_refuse_call and answer.verdict is Verdict.BLOCK:  # whichever hook the agent listens to
            turn.answered.for_repeats = Answer(Verdict.BLOCK, answer.reason, answer.rule_id)
        turn.ended_at = self._clock.awake()
        turn.is_over.set_result(None)
        # The next hook may be shown the call as we have rewritten it.
        for key in filter(None, {_key_of(event), _key_of(event, answer.rewritten)}):
            self._turns[key] = turn
            if self._runner.outage:
                with contextlib.suppress(OSError):
                    self._file(key).write_bytes(msgspec.json.encode(turn.answered))

    def _left_by_a_hook(self, key: str, route: str) -> Answer | None:
        file = self._file(key)
        with contextlib.suppress(OSError, msgspec.DecodeError):
            answered = msgspec.json.decode(file.read_bytes(), type=_Answered)
            if answered.add_route(route) and self._clock.now() - file.stat().st_mtime < _KEPT_S:
                file.write_bytes(msgspec.json.encode(answered))
                return answered.for_repeats
            file.write_bytes(b"")
        return None

    @contextlib.contextmanager
    def _locked(self, key: str) -> Iterator[None]:
        """Hold the event's file against other hooks. On a full disk it locks nothing, and the event is judged twice."""
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError):
                self._project.make_state()
                self._project.repeats_folder.mkdir(exist_ok=True)
                fcntl.flock(stack.enter_context(open(self._file(key), "ab")), fcntl.LOCK_EX)
                for entry in os.scandir(self._project.repeats_folder):
                    if self._clock.now() - entry.stat().st_mtime > 10 * _KEPT_S:
                        os.unlink(entry)
            yield

    def _file(self, key: str) -> Path:
        return self._project.repeats_folder / key


def _key_of(event: Event, rewritten: dict[str, object] | None = None) -> str | None:
    """What is the same for every route of an event, or None for an agent that never repeats itself."""
    can = PROVIDERS[event.agent.provider].can
    if event.unreadable or not can.repeats_events:
        return None
    call = event.call and (event.call.common_name, rewritten or event.call.digest or event.call.arguments)
    call_id = event.call_id if can.number_calls.does else ""
    parts = (event.agent.key, event.phase.name, event.mark, event.continued, call_id, call)
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]
