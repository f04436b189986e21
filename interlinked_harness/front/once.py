"""The daemon's memory of events that may come again by another route."""

import asyncio
import time
from dataclasses import dataclass, field

from interlinked_harness.core.answers import Answer
from interlinked_harness.core.events import Event
from interlinked_harness.core.project.locations import Project
from interlinked_harness.judge import repeats
from interlinked_harness.judge.repeats import Heard

_MOST_KEPT = 512


@dataclass
class Turn:
    heard: Heard
    is_answered: asyncio.Event = field(default_factory=asyncio.Event)
    answered_at: float | None = None


class Once:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._turns: dict[str, Turn] = {}

    async def earlier_answer(self, event: Event, route: str) -> Answer | Turn | None:
        """Otherwise a turn, which the caller must `finish`. None for an agent that never repeats itself."""
        if (key := repeats.key_of(event)) is None:
            return None
        turn = self._turns.get(key)
        is_recent = turn and (turn.answered_at is None or time.monotonic() - turn.answered_at < repeats.KEPT_S)
        if turn and is_recent and turn.heard.admits(route):
            await turn.is_answered.wait()
            return turn.heard.again
        if (left := repeats.left_by_a_hook(self._project, key, route)) is not None:
            return left
        return self._keep(key, Turn(Heard([route])))

    def finish(self, turn: Turn, event: Event, answer: Answer) -> None:
        turn.heard.again, turn.answered_at = repeats.said_again(event, answer), time.monotonic()
        turn.is_answered.set()
        for key in repeats.keys_after(event, answer) if answer.rewritten else ():
            self._keep(key, turn)

    def _keep(self, key: str, turn: Turn) -> Turn:
        self._turns.pop(key, None)
        self._turns[key] = turn
        if len(self._turns) > _MOST_KEPT:
            del self._turns[next(iter(self._turns))]
        return turn
