"""One hook event on its way through the pipeline."""

import sqlite3
from collections.abc import Callable
from typing import NamedTuple

from interlinked_harness.core.answers import Answer, Verdict
from interlinked_harness.core.assessment import Assessment, Notes
from interlinked_harness.core.changes.values import OpenCall
from interlinked_harness.core.clock import Instant
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.effects import Effects
from interlinked_harness.core.events import Event, Phase

StoreWork = Callable[[sqlite3.Connection], object]


class Save(NamedTuple):
    """Something that must be in the store before a call may run."""

    work: StoreWork
    if_lost: Answer = Answer()  # what to say if the store is busy or damaged
    is_large: bool = False  # it may be many rows, so it must not run on the event loop


class Exchange:
    """An event, the answer so far, and the work that depends on that answer. Each stage adds to it."""

    def __init__(self, event: Event, payload: bytes, config: Config, hook_pid: int, began: Instant) -> None:
        self.event = event
        self.payload = payload
        self.config = config
        self.hook_pid = hook_pid
        self.began = began
        self.answered = began  # set again once the answer is final

        self.answer = Answer()
        self.notes = Notes()
        self.assessment = Assessment()  # set before a call
        self.effects: Effects | None = None  # kept, so that they are worked out only once
        self.call: OpenCall | None = None  # set after a call that may have written

        self.substitute_output = ""  # set if we have run the call, such as a search, in the agent's place
        self.is_private = False  # the call may hold private data, so only its outline is stored
        self.has_failed = False  # a step has failed, and the answer says so
        self.is_urgent = False  # its activity row must be written before the reply

        self.saves: list[Save] = []  # written in one transaction, before the reply
        self.saves_after_reply: list[StoreWork] = []  # written only once the hook has the whole reply
        self.after_reply: list[Callable[[], object]] = []

    @property
    def may_run(self) -> bool:
        """Whether this is the event before a call that has not been refused. A person may still say no."""
        return self.event.phase is Phase.BEFORE_TOOL and self.answer.verdict is not Verdict.BLOCK

    def take(self, assessment: Assessment) -> None:
        """Go on with this assessment of the call, in place of any earlier one."""
        self.assessment, self.answer = assessment, assessment.answer

    def start_over(self, answer: Answer) -> None:
        """Replace the answer after a failure. Messages that were in the old answer are not marked as delivered."""
        self.answer, self.substitute_output, self.saves_after_reply = answer, "", []

    def add(self, answer: Answer) -> None:
        self.answer = self.answer.joined_with(answer)

    def tell_agent(self, *texts: str) -> None:
        self.answer = self.answer.adding(context=texts)

    def tell_person(self, *texts: str) -> None:
        self.answer = self.answer.adding(notices=texts)
