"""What is known about a call once it has been judged, and before anything has been saved."""

from typing import Any, TypeVar

import msgspec
from msgspec import Struct, field

from interlinked_harness.core.answers import Answer, Verdict
from interlinked_harness.core.changes.values import PlannedWrites

_N = TypeVar("_N", bound=Struct)


class Notes(Struct):
    """Values that a feature keeps from one step of an event to the next. Each feature declares its own type."""

    by_type: dict[str, Any] = {}

    def of(self, kind: type[_N]) -> _N:
        """The note of this type, which the caller may change. It starts with the type's defaults."""
        note = self.by_type.get(kind.__name__, {})
        if not isinstance(note, kind):  # a note that has come from another process is plain data
            note = self.by_type[kind.__name__] = msgspec.convert(note, kind)
        return note


class Assessment(Struct):
    """The answer to a call, and what must be saved before that answer is given.

    Assessing a call has no side effects, so the work can be dropped halfway and started again in a thread or a worker.
    """

    answer: Answer = Answer()
    call_id: str = ""  # the id of the call as it will run; an id that we generated changes with a rewrite
    subject: str = ""  # how the timeline may name the call
    writes: PlannedWrites = PlannedWrites()
    facts: list[str] = []  # to remember about the agent
    tallies: list[str] = []  # the names of the agent's counters that go up by one
    notes: Notes = field(default_factory=Notes)
    explanation: dict[str, list[str]] = {}  # the effects by kind, if they were asked for

    @property
    def is_refused(self) -> bool:
        return self.answer.verdict is Verdict.BLOCK
